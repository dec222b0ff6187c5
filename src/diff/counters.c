/* Error counters that rose between the end of one run and the start of the next. */
#include "ibmatrix/link_errors.h"
#include "ibmatrix/words.h"
#include "match.h"

#include <math.h>
#include <time.h>

/* The rise that a sound link may show in a day. Reseating a cable drops its link once or twice.
 * Discards and relayed errors are left out, since their cause lies elsewhere. */
static const double allowed_daily[COUNTER_COUNT] = {
    [COUNTER_SYMBOL_ERRORS] = 100, [COUNTER_LINK_RECOVERIES] = 2,  [COUNTER_LINK_DOWNED] = 2,
    [COUNTER_RCV_ERRORS] = 10,     [COUNTER_INTEGRITY_ERRORS] = 2, [COUNTER_BUFFER_OVERRUNS] = 2};
/* A switch sees its link to a host drop a few times in each reboot. */
static const double reboot_downs_daily = 8;

struct rise {
    uint64_t of[COUNTER_COUNT];
    bool cleared;
};

static double days_between(const struct record *before, const struct record *after)
{
    struct tm was = {0}, is = {0};
    if (!strptime(before->started, "%FT%T", &was) || !strptime(after->started, "%FT%T", &is))
        return 1;
    return fmax(1, difftime(timegm(&is), timegm(&was)) / 86400);
}

/* A port's error counters are cleared together, so one that fell shows that all began again. */
static struct rise rise_between(const struct counter_reading *was, const struct counter_reading *is)
{
    struct rise rise = {0};
    for (unsigned counter = 0; was && is && counter < COUNTER_COUNT; counter++)
        rise.cleared |= link_errors_has(was, counter) && link_errors_has(is, counter) &&
                        is->values[counter] < was->values[counter];
    for (unsigned counter = 0; was && is && counter < COUNTER_COUNT; counter++)
        if (link_errors_has(was, counter) && link_errors_has(is, counter))
            rise.of[counter] = is->values[counter] - (rise.cleared ? 0 : was->values[counter]);
    return rise;
}

static void report_rise(struct comparison *comparison, uint32_t port, const struct rise ends[2],
                        double days)
{
    const struct record *record = &comparison->after->record;
    const struct fabric *fabric = &record->fabric;
    uint32_t peer = fabric->ports.items[port].peer;
    uint64_t rise[COUNTER_COUNT];
    bool too_many = false;
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        /* Both ends count the same drop. */
        rise[counter] = counter == COUNTER_LINK_DOWNED
                            ? GREATER(ends[0].of[counter], ends[1].of[counter])
                            : ends[0].of[counter] + ends[1].of[counter];
        too_many |=
            allowed_daily[counter] > 0 && (double)rise[counter] > allowed_daily[counter] * days;
    }
    if (!too_many)
        return;
    /* A link that drops counts errors as it does. An HCA's own count starts again at a reboot. */
    bool is_host = fabric_is_host_port(fabric, port);
    bool rebooted =
        is_host && rise[COUNTER_LINK_DOWNED] &&
        (double)rise[COUNTER_LINK_DOWNED] <= reboot_downs_daily * days &&
        (double)ends[0].of[COUNTER_LINK_DOWNED] <= allowed_daily[COUNTER_LINK_DOWNED] * days &&
        (double)ends[0].of[COUNTER_SYMBOL_ERRORS] <= allowed_daily[COUNTER_SYMBOL_ERRORS] * days &&
        (double)(ends[0].of[COUNTER_RCV_ERRORS] + ends[1].of[COUNTER_RCV_ERRORS]) <=
            allowed_daily[COUNTER_RCV_ERRORS] * days;
    struct finding *change = DIFF_ADD(comparison, "errors-rose", !rebooted, "%s", "");
    places_add_link(&change->where, fabric, &record->roster, port);
    char *text = text_format("%s <-> %s counted", place_label(change->where.items[0]).text,
                             place_label(place_of_port(fabric, &record->roster, peer)).text);
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        if (!(allowed_daily[counter] > 0) || !rise[counter])
            continue;
        char *longer = text_format("%s%s %s %s", text, change->evidence.count ? "," : "",
                                   words_count(rise[counter]).text, counter_names[counter]);
        free(text);
        text = longer;
        finding_number(change, counter_names[counter], (double)rise[counter]);
    }
    free(change->message);
    change->message = text_format(
        "%s %s%s", text,
        ends[0].cleared || ends[1].cleared ? "since its counters were cleared" : "between the runs",
        rebooted ? ", as when its host reboots" : "");
    free(text);
}

void diff_counters(const struct match *match, struct comparison *comparison)
{
    const struct fabric *fabric = &match->after->fabric;
    const struct counter_reading **earlier = link_errors_last_readings(match->before);
    const struct counter_reading **later = link_errors_first_readings(match->after);
    double days = days_between(match->before, match->after);
    bool any_stuck = false;
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        uint32_t ends[] = {port, fabric->ports.items[port].peer};
        /* Each cable once, from its host's end if it has one. */
        if (ends[1] == NONE ||
            (fabric_is_host_port(fabric, port) == fabric_is_host_port(fabric, ends[1])
                 ? ends[1] < port
                 : fabric_is_host_port(fabric, ends[1])))
            continue;
        struct rise rises[2];
        for (size_t end = 0; end < COUNT_OF(ends); end++) {
            uint32_t before = match_port_before(match, ends[end]);
            const struct counter_reading *was = before == NONE ? NULL : earlier[before],
                                         *is = later[ends[end]];
            rises[end] = rise_between(was, is);
            for (unsigned counter = 0; was && is && counter < COUNTER_COUNT; counter++)
                any_stuck |= allowed_daily[counter] > 0 && (was->stuck & is->stuck) >> counter & 1;
        }
        report_rise(comparison, port, rises, days);
    }
    if (any_stuck)
        *ARRAY_ADD(comparison->not_compared) =
            "error counters that are stuck at their maximum in both runs";
    free(earlier);
    free(later);
}
