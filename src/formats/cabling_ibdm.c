/* ibdiagnet's .topo: a line "TYPE NAME", then a line "PORT -4x-5G-> TYPE NAME PORT" for each of
 * that system's cables. */
#include "cabling.h"

bool ibdm_recognises(const char *line)
{
    size_t port = strcspn(line, " \t-#\"");
    const char *arrow = line + port + strspn(line + port, " \t");
    size_t length = strcspn(arrow, " \t>");
    return port && *arrow == '-' && arrow[length] == '>' && arrow[length - 1] == '-';
}

static void set_end(struct planned_end *end, const char *device, const char *port)
{
    TEXT_COPY(end->device, device);
    TEXT_COPY(end->port, port);
    text_make_printable(end->device);
    text_make_printable(end->port);
}

static bool read_cable(char *line, const char *system, struct planned_cable *cable)
{
    char *rate = strchr(line, '-'), *rest = strchr(rate, '>');
    rest[-1] = '\0';
    *rate = '\0';
    rate += rate < rest - 1;
    rest++;
    const char *port = scan_field(&line, " \t"), *type = scan_field(&rest, " \t");
    const char *name = scan_field(&rest, " \t"), *far_port = scan_field(&rest, " \t");
    if (!type || !name || !far_port)
        return false;
    set_end(&cable->ends[0], system, port);
    set_end(&cable->ends[1], name, far_port);
    cable->gbps = cabling_gbps(rate);
    return !*rate || cable->gbps > 0;
}

static void read_heading(char *line, char *system, size_t size)
{
    const char *type = scan_field(&line, " \t"), *name = type ? scan_field(&line, " \t") : NULL;
    text_copy(system, size, name ? name : "");
}

void ibdm_read(struct lines *lines, char *heading, cabling_plan *plan)
{
    char system[sizeof plan->items->ends->device];
    read_heading(heading, system, sizeof system);
    do {
        char *line = lines->text;
        line[strcspn(line, "#")] = '\0';
        if (!ibdm_recognises(line)) {
            if (strstr(line, "->") || (lines->unterminated && *line == 'P'))
                lines_fail_damaged(lines);
            else if (*line)
                read_heading(line, system, sizeof system);
        } else if (!*system) {
            lines_fail(lines, "this cable belongs to no system: expected a line 'TYPE NAME' first");
        } else if (plan->count == PLANNED_CABLES_MAX) {
            lines_fail(lines, "there are more than %d cables", PLANNED_CABLES_MAX);
        } else if (!read_cable(line, system, ARRAY_ADD(*plan))) {
            lines_fail(lines, "expected a cable, as in 'P1 -4x-25G-> TYPE NAME P2'");
        }
    } while (lines_next(lines));
}
