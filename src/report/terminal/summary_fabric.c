/* The head of the summary for a fabric that was checked without traffic. */
#include "../writers.h"
#include "terminal.h"

static void print_shape(FILE *stream, const struct fabric_summary *summary)
{
    if (!summary->levels)
        return;
    fprintf(stream, "%-10s %s, %s: %s, %s", "shape",
            summary->is_fat_tree ? "fat tree" : "not a fat tree",
            words_counted(summary->levels, "level", "levels").text,
            words_counted(summary->leaves, "leaf", "leaves").text,
            words_counted(summary->roots, "root", "roots").text);
    if (summary->worst_oversubscription > 1.005)
        fprintf(stream, ", oversubscribed up to %.3g:1", summary->worst_oversubscription);
    else if (summary->worst_oversubscription > 0)
        fputs(", not oversubscribed", stream);
    fputc('\n', stream);
}

static void print_links(FILE *stream, const struct fabric_summary *summary)
{
    fprintf(stream, "%-10s %s", "links", words_counted(summary->cables, "cable", "cables").text);
    const char *separator = ": ";
    for (unsigned speed = SPEED_COUNT; speed--;) {
        if (!summary->cables_by_speed[speed])
            continue;
        fprintf(stream, "%s%s %s", separator, words_count(summary->cables_by_speed[speed]).text,
                speed ? link_speed_name(speed) : "of unknown speed");
        separator = ", ";
    }
    if (summary->uncabled_ports)
        fprintf(stream, "; %s uncabled",
                words_counted(summary->uncabled_ports, "port", "ports").text);
    if (summary->disabled_ports)
        fprintf(stream, "; %s disabled",
                words_counted(summary->disabled_ports, "port", "ports").text);
    fputc('\n', stream);
}

static void print_routes(FILE *stream, const struct record *record,
                         const struct fabric_summary *summary)
{
    if (!fabric_has_routes(&record->fabric))
        terminal_row(stream, "routes", "not checked: no forwarding tables were read");
    else if (summary->unrouted_pairs)
        terminal_row(stream, "routes", "%s of host ports unrouted",
                     words_counted(summary->unrouted_pairs, "pair", "pairs").text);
    else
        terminal_row(stream, "routes", "no pair of host ports is unrouted");
    struct trunk_loads loads = fabric_trunk_loads(&record->fabric, summary->link_load);
    if (loads.directions && loads.least == loads.most)
        terminal_row(stream, "load", "%s on every link between switches",
                     words_counted(loads.most, "pair", "pairs").text);
    else if (loads.directions)
        terminal_row(
            stream, "load",
            "%s to %s pairs on a link between switches, mean %s; %s of %s directions unused",
            words_count(loads.least).text, words_count(loads.most).text,
            words_count((loads.total + loads.directions / 2) / loads.directions).text,
            words_count(loads.unused).text, words_count(loads.directions).text);
    const char *used = record->sm_engine_used, *wanted = record->sm_engine_wanted;
    if (*used && *wanted && strcmp(used, wanted) != 0)
        terminal_row(stream, "engine", "%s (asked for %s)", used, wanted);
    else
        terminal_row(stream, "engine", "%s",
                     *used ? used : "unknown; --sm-log reads it from OpenSM's log");
}

void summary_print_fabric(FILE *stream, const struct report *report)
{
    const struct fabric_summary *summary = &report->diagnosis->fabric;
    size_t subnets = report->record->fabric.subnets.count;
    fprintf(stream, "%s, %s", words_counted(summary->host_ports, "host port", "host ports").text,
            words_counted(summary->switches, "switch", "switches").text);
    if (subnets > 1)
        fprintf(stream, ", %zu subnets", subnets);
    fputc('\n', stream);
    print_shape(stream, summary);
    print_links(stream, summary);
    print_routes(stream, report->record, summary);
}
