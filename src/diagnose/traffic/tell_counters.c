/* Findings from port counters: errors that rose, and links that others kept busy. */
#include "telling.h"

#include <stdio.h>

static const enum counter error_counters[] = {COUNTER_LINK_DOWNED,     COUNTER_LINK_RECOVERIES,
                                              COUNTER_RCV_ERRORS,      COUNTER_INTEGRITY_ERRORS,
                                              COUNTER_BUFFER_OVERRUNS, COUNTER_SYMBOL_ERRORS,
                                              COUNTER_XMIT_DISCARDS};

struct part_name counters_as_evidence(const struct judge *judge, const uint32_t *links,
                                      unsigned link_count, struct finding *finding)
{
    struct part_name words = {0};
    for (size_t i = 0; judge->counters && i < COUNT_OF(error_counters); i++) {
        uint64_t rise = 0;
        for (unsigned j = 0; j < link_count; j++)
            if (parts_is_cabled(&judge->parts, links[j]))
                rise += judge->counters[links[j]].rose[error_counters[i]];
        if (!rise)
            continue;
        const char *name = counter_names[error_counters[i]];
        finding_number(finding, name, (double)rise);
        size_t length = strlen(words.text);
        snprintf(words.text + length, sizeof words.text - length, "%s%s +%s", length ? ", " : "",
                 name, words_count(rise).text);
    }
    return words;
}

/* Mildest first. */
enum harm {
    HARM_NONE,
    HARM_DISCARDS,
    HARM_SYMBOLS,
    HARM_LOSS,
    HARM_FLAPS
};

static const struct {
    const char *kind, *message, *advice;
    enum severity severity;
} harms[] = {
    [HARM_DISCARDS] = {"link-errors", "discarded packets",
                       "Look for congestion or a stalled receiver beyond it.", SEVERITY_WARNING},
    [HARM_SYMBOLS] = {"link-errors", "had bit errors",
                      "Reseat that cable if they keep rising; --tests load soaks it.",
                      SEVERITY_WARNING},
    [HARM_LOSS] = {"lossy-link", "damaged packets", "Reseat or replace that cable.",
                   SEVERITY_FAULT},
    [HARM_FLAPS] = {"flapping-link", "dropped or retrained", "Reseat or replace that cable.",
                    SEVERITY_FAULT},
};

static enum harm harm_on(const struct telling *telling, uint32_t link)
{
    const uint64_t *rose = telling->judge->counters[link].rose;
    if (rose[COUNTER_LINK_DOWNED] || rose[COUNTER_LINK_RECOVERIES])
        return HARM_FLAPS;
    if (counters_errors(telling->judge, link))
        return HARM_LOSS;
    if (rose[COUNTER_SYMBOL_ERRORS])
        return HARM_SYMBOLS;
    /* Switches discard what they cannot deliver, far from the cause. */
    return rose[COUNTER_XMIT_DISCARDS] && !telling->any_failure_told ? HARM_DISCARDS : HARM_NONE;
}

static void tell_cable(struct telling *telling, uint32_t links[2])
{
    const struct parts *parts = telling->parts;
    enum harm by_link[] = {harm_on(telling, links[0]), harm_on(telling, links[1])};
    enum harm harm = GREATER(by_link[0], by_link[1]);
    if (!harm)
        return;
    bool both = by_link[0] == by_link[1] || harm == HARM_FLAPS;
    uint32_t part = both ? parts_id(parts, PART_CABLE, links[0]) : links[by_link[1] == harm];
    const uint8_t *coverage = telling->diagnosis->coverage.link;
    bool ours = coverage[links[0]] > LINK_NO_ROUTE || coverage[links[1]] > LINK_NO_ROUTE;
    struct finding *finding = findings_add(
        telling->findings, harms[harm].kind, ours ? harms[harm].severity : SEVERITY_NOTE,
        "%s %s during the run", part_name(telling->inquiry, part).text, harms[harm].message);
    finding_detail(finding, "Counters rose: %s.",
                   counters_as_evidence(telling->judge, links, 2, finding).text);
    if (!ours)
        detail_append(finding, "No path between this job's ports crosses it.");
    finding_advise(finding, "%s", harms[harm].advice);
    part_places(telling->inquiry, part, &finding->where);
}

void tell_counters(struct telling *telling)
{
    for (uint32_t link = 0; telling->judge->counters && link < telling->record->fabric.ports.count;
         link++) {
        uint32_t links[] = {link, parts_opposite(telling->parts, link)};
        if (links[0] < links[1] && !telling->link_told[links[0]] && !telling->link_told[links[1]])
            tell_cable(telling, links);
    }
}

void tell_busy_links(struct telling *telling)
{
    const struct parts *parts = telling->parts;
    const struct cause *link = NULL, *worst = NULL;
    double pairs = 0, most = 0;
    ARRAY_EACH (cause, telling->inquiry->causes) {
        if (cause->effect != EFFECT_BUSY)
            continue;
        /* A set of trunks follows the link that made it busy. */
        link = parts_is_cabled(parts, cause->part) ? cause : link;
        double spoiled = cause->explained[SYMPTOM_SLOW] + cause->explained[SYMPTOM_LATE];
        pairs += spoiled;
        worst = spoiled > most ? link : worst;
        most = GREATER(most, spoiled);
    }
    if (!worst)
        return;
    double gbps = counters_others_gbps(telling->judge, worst->part);
    struct finding *finding = findings_add(
        telling->findings, "busy-link", SEVERITY_WARNING, "%s was busy with %s of other traffic",
        part_name(telling->inquiry, worst->part).text, words_rate(gbps).text);
    finding_detail(
        finding, "%s across it or other busy links fell short, and count%s as inconclusive.",
        words_counted((uint64_t)pairs, "measurement", "measurements").text, pairs > 1 ? "" : "s");
    finding_advise(finding, "Run again when the other job has ended.");
    finding_number(finding, "others_gbps", gbps);
    finding_number(finding, "measurements", pairs);
    part_places(telling->inquiry, worst->part, &finding->where);
    telling->inconclusive = true;
}
