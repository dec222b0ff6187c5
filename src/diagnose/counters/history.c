/* What the error counters held before this run sent anything. */
#include "counter_checks.h"
#include "ibmatrix/error_history.h"
#include "ibmatrix/link_errors.h"
#include "ibmatrix/words.h"

/* The example thresholds that ship with ibqueryerrors. The counters without one count packets that
 * were lost for a cause elsewhere, so they tell of this link only when they are stuck. */
static const uint64_t thresholds[COUNTER_COUNT] = {
    [COUNTER_SYMBOL_ERRORS] = 10, [COUNTER_LINK_RECOVERIES] = 10,  [COUNTER_LINK_DOWNED] = 10,
    [COUNTER_RCV_ERRORS] = 10,    [COUNTER_INTEGRITY_ERRORS] = 10, [COUNTER_BUFFER_OVERRUNS] = 10};

struct history {
    const struct counter_check *check;
    const struct counter_reading **first, **last;
};

/* Masks of 1 << enum counter. */
struct port_history {
    uint32_t nonzero, telling, stuck;
};

static struct port_history history_in(const struct counter_reading *reading,
                                      const struct counter_reading *last, bool faces_host)
{
    struct port_history found = {0};
    for (unsigned counter = 0; reading && counter < COUNTER_COUNT; counter++) {
        if (!link_errors_has(reading, counter))
            continue;
        found.nonzero |= (uint32_t)(reading->values[counter] > 0) << counter;
        /* A switch counts each reboot of a host as a link that went down. The adapter's own count
         * starts again at every boot, so only that one shows flaps. */
        if (counter == COUNTER_LINK_DOWNED && faces_host)
            continue;
        found.stuck |= (reading->stuck | last->stuck) & 1U << counter;
        found.telling |=
            (uint32_t)(thresholds[counter] && reading->values[counter] > thresholds[counter])
            << counter;
    }
    return (struct port_history){found.nonzero | found.stuck, found.telling | found.stuck,
                                 found.stuck};
}

static struct port_history history_of(const struct history *history, uint32_t port)
{
    const struct fabric *fabric = &history->check->record->fabric;
    return history_in(history->first[port], history->last[port],
                      fabric_node_of(fabric, port)->type == NODE_SWITCH &&
                          fabric_is_host_port(fabric, fabric->ports.items[port].peer));
}

/* NULL where the mask is empty. */
static char *list_counters(const struct counter_reading *reading, uint32_t mask, uint32_t stuck)
{
    char *text = NULL;
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        if (!(mask >> counter & 1))
            continue;
        char *longer =
            text_format("%s%s%s %s", text ? text : "", text ? ", " : "", counter_names[counter],
                        stuck >> counter & 1 ? "stuck at its maximum"
                                             : words_count(reading->values[counter]).text);
        free(text);
        text = longer;
    }
    return text;
}

char *error_history_of_adapter(const struct counter_reading *reading)
{
    struct port_history found = history_in(reading, reading, false);
    return list_counters(reading, found.telling, found.stuck);
}

static void describe_end(const struct history *history, uint32_t port, struct finding *finding)
{
    struct port_history found = history_of(history, port);
    char *text = list_counters(history->first[port], found.nonzero, found.stuck);
    if (text)
        finding_append(finding, "%s has %s.", counter_check_label(history->check, port).text, text);
    free(text);
}

static void report(const struct history *history, const uint32_t ends[2], struct port_history found)
{
    const struct counter_check *check = history->check;
    uint32_t flaps = 1U << COUNTER_LINK_DOWNED | 1U << COUNTER_LINK_RECOVERIES;
    struct finding *finding =
        findings_add(&check->diagnosis->findings, "error-history", SEVERITY_WARNING,
                     "%s <-> %s has a history of %s%s", counter_check_label(check, ends[0]).text,
                     counter_check_label(check, ends[1]).text,
                     !(found.telling & flaps) ? "errors"
                     : found.telling & ~flaps ? "flaps and errors"
                                              : "flaps",
                     found.stuck ? ", and counters that are stuck" : "");
    for (size_t end = 0; end < 2; end++)
        describe_end(history, ends[end], finding);
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        double total = 0;
        for (size_t end = 0; end < 2 && found.nonzero >> counter & 1; end++)
            total +=
                history->first[ends[end]] ? (double)history->first[ends[end]]->values[counter] : 0;
        if (total > 0)
            finding_number(finding, counter_names[counter], total);
    }
    if (found.stuck)
        finding_append(finding, "A stuck counter cannot show new errors.");
    finding_advise(finding,
                   "The counters do not say when this happened. Note them, clear them with "
                   "perfquery -R, and reseat or replace the cable if they rise again.");
    places_add_link(&finding->where, &check->record->fabric, &check->record->roster, ends[0]);
}

void check_error_history(struct counter_check *check)
{
    enum {
        PLACES_LISTED = 64
    };
    const struct record *record = check->record;
    struct history history = {check, link_errors_first_readings(record),
                              link_errors_last_readings(record)};
    place_list slight = {0};
    size_t slight_count = 0;
    for (uint32_t port = 0; port < record->fabric.ports.count && record->counters.count; port++) {
        if (!fabric_starts_cable(&record->fabric, port))
            continue;
        uint32_t ends[] = {port, record->fabric.ports.items[port].peer};
        struct port_history near = history_of(&history, ends[0]),
                            far = history_of(&history, ends[1]);
        struct port_history found = {near.nonzero | far.nonzero, near.telling | far.telling,
                                     near.stuck | far.stuck};
        uint32_t named = check->finding_at[port];
        struct finding *other = named == NONE ? NULL : &check->diagnosis->findings.all.items[named];
        /* Stuck counters need clearing even after the cable has been dealt with. */
        if (found.stuck || (found.telling && (!other || !strcmp(other->kind, "miscabled")))) {
            report(&history, ends, found);
        } else if (found.telling) {
            finding_append(other, "The link also has a history.");
            describe_end(&history, ends[0], other);
            describe_end(&history, ends[1], other);
        } else if (found.nonzero && !other && slight_count++ < PLACES_LISTED) {
            places_add(&slight,
                       place_of_port(&record->fabric, &record->roster, ends[!near.nonzero]));
        }
    }
    if (slight.items) {
        struct finding *finding = findings_add(
            &check->diagnosis->findings, "error-history", SEVERITY_NOTE,
            "%s counted a few errors, discards or reboots in the past, such as at %s",
            words_counted(slight_count, "link", "links").text, place_label(*slight.items).text);
        finding_number(finding, "links", (double)slight_count);
        finding->where = slight;
    }
    free(history.first);
    free(history.last);
}
