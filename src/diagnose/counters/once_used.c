/* Switch ports that are down, though their counters show that they were in use. The subnet manager
 * routes around a cable that was left unplugged, so no test misses it. */
#include "counter_checks.h"
#include "ibmatrix/link_errors.h"
#include "ibmatrix/words.h"

#include <math.h>

enum {
    /* Pairing them off takes time in the square of their number. */
    PAIRED_PORTS_MAX = 2048,
    PLACES_LISTED = 64
};
/* Each end also counts a few packets that the other lost as the link went down. */
static const double MISMATCH_MAX = 0.02;

struct down_port {
    uint32_t port, node;
    double sent, received;
    bool reported;
};
typedef ARRAY(struct down_port) down_port_list;

static down_port_list list_once_used(const struct counter_check *check)
{
    const struct fabric *fabric = &check->record->fabric;
    const struct counter_reading **first = link_errors_first_readings(check->record);
    down_port_list ports = {0};
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        const uint64_t *values = first[port] ? first[port]->values : NULL;
        if (values && fabric_is_down_switch_port(fabric, port) && check->finding_at[port] == NONE &&
            (values[COUNTER_RCV_BYTES] || values[COUNTER_XMIT_BYTES] ||
             values[COUNTER_LINK_DOWNED]))
            *ARRAY_ADD(ports) = (struct down_port){port, fabric->ports.items[port].node,
                                                   (double)values[COUNTER_XMIT_BYTES],
                                                   (double)values[COUNTER_RCV_BYTES], false};
    }
    free(first);
    return ports;
}

/* The only other port that received what this one sent, and sent what it received. */
static struct down_port *other_end(const down_port_list *ports, const struct down_port *end)
{
    struct down_port *best = NULL;
    double least = MISMATCH_MAX;
    ARRAY_EACH (other, *ports) {
        double mismatch = (fabs(end->sent - other->received) + fabs(end->received - other->sent)) /
                          GREATER(end->sent + end->received, 1);
        if (other->node == end->node || mismatch > least)
            continue;
        best = mismatch < least ? other : NULL;
        least = mismatch;
    }
    return best;
}

static void add_place(const struct counter_check *check, struct finding *finding,
                      struct down_port *end)
{
    if (finding->where.count < PLACES_LISTED)
        places_add(&finding->where, place_of_port(&check->record->fabric, NULL, end->port));
    end->reported = true;
}

static void report_cable(const struct counter_check *check, struct down_port *a,
                         struct down_port *b)
{
    struct finding *finding = findings_add(&check->diagnosis->findings, "error-history",
                                           SEVERITY_WARNING, "%s <-> %s was in use and is now down",
                                           counter_check_label(check, a->port).text,
                                           counter_check_label(check, b->port).text);
    finding_detail(finding, "Neither port has a link, and each counted what the other sent.");
    finding_advise(finding, "Plug that cable in again, or replace it. If it was removed on "
                            "purpose, clear both ports' counters with perfquery -R.");
    add_place(check, finding, a);
    add_place(check, finding, b);
}

static void report_switch(const struct counter_check *check, const down_port_list *ports,
                          struct down_port *first)
{
    struct down_port *end = first;
    size_t count = 0;
    for (; end < ports->items + ports->count && end->node == first->node; end++)
        count += !end->reported;
    struct label label = counter_check_label(check, first->port);
    struct findings *findings = &check->diagnosis->findings;
    struct finding *finding =
        count == 1
            ? findings_add(findings, "error-history", SEVERITY_WARNING,
                           "%s was in use and is now down", label.text)
            : findings_add(findings, "error-history", SEVERITY_WARNING,
                           "%s and %s of that switch were in use and are now down", label.text,
                           words_counted(count - 1, "more port", "more ports").text);
    finding_advise(finding, "Unless what was cabled there is off or was removed, check the cable. "
                            "perfquery -R clears a port's counters.");
    finding_number(finding, "ports", (double)count);
    for (struct down_port *port = first; port < end; port++)
        if (!port->reported)
            add_place(check, finding, port);
}

void check_ports_once_used(struct counter_check *check)
{
    down_port_list ports = list_once_used(check);
    ARRAY_EACH (end, ports) {
        struct down_port *other =
            end->reported || ports.count > PAIRED_PORTS_MAX ? NULL : other_end(&ports, end);
        if (other && other_end(&ports, other) == end)
            report_cable(check, end, other);
    }
    ARRAY_EACH (port, ports)
        if (!port->reported)
            report_switch(check, &ports, port);
    ARRAY_FREE(ports);
}
