/* Turns counter readings into what each link direction carried and suffered. */
#include "judge.h"

/* Headers only add to the bytes, so a static route never shows much less than its payload. */
static const double least_carried_share = 0.9;
static const double least_routed_bytes = 64 * 1024;
/* Others' traffic from this share of a link up can push a flow below the threshold. */
static const double busy_share = 0.05;

typedef const struct counter_reading *phase_readings[COUNTERS_IDLE + 1];

/* A counter that fell was reset by someone, and says nothing. */
static bool find_rise(const struct counter_reading *before, const struct counter_reading *after,
                      enum counter counter, uint64_t *rise)
{
    if (!before || !after || !((before->valid & after->valid) >> counter & 1) ||
        after->values[counter] < before->values[counter])
        return false;
    *rise = after->values[counter] - before->values[counter];
    return true;
}

static bool is_counted_on_receipt(enum counter counter)
{
    return counter != COUNTER_XMIT_BYTES && counter != COUNTER_XMIT_PACKETS &&
           counter != COUNTER_XMIT_DISCARDS && counter != COUNTER_XMIT_WAIT;
}

static double gbps_between(const struct counter_reading *before,
                           const struct counter_reading *after, double bytes)
{
    double seconds = after->seconds - before->seconds;
    return seconds > 0 && bytes > 0 ? bytes * 8e-9 / seconds : 0;
}

/* The link's bytes can be counted at either end. Returns whether this end had them. */
static bool count_bytes(struct judge *judge, uint32_t link, phase_readings end,
                        enum counter counter, bool retransmissions)
{
    struct link_counters *counters = &judge->counters[link];
    uint64_t *carried = &counters->rose[COUNTER_XMIT_BYTES], idle;
    counters->bytes_known = find_rise(end[COUNTERS_BEFORE], end[COUNTERS_AFTER], counter, carried);
    if (find_rise(end[COUNTERS_AFTER], end[COUNTERS_IDLE], counter, &idle))
        counters->idle_gbps = gbps_between(end[COUNTERS_AFTER], end[COUNTERS_IDLE], (double)idle);
    /* Another job may have paused by the idle reading. Twice the payload allows for headers. */
    if (counters->bytes_known && !retransmissions && judge->record->routed_bytes) {
        double excess = (double)*carried - 2 * (double)judge->record->routed_bytes[link];
        counters->excess_gbps = gbps_between(end[COUNTERS_BEFORE], end[COUNTERS_AFTER], excess);
    }
    return counters->bytes_known || counters->idle_gbps > 0;
}

static bool any_link_errors(const struct judge *judge)
{
    for (uint32_t link = 0; link < judge->record->fabric.ports.count; link++)
        if (counters_errors(judge, link))
            return true;
    return false;
}

void counters_tally(struct judge *judge)
{
    const struct record *record = judge->record;
    size_t count = record->fabric.ports.count;
    bool any_after = false;
    ARRAY_EACH (reading, record->counters)
        any_after |= reading->phase == COUNTERS_AFTER;
    if (!any_after)
        return;
    phase_readings *ends = memory_new(count, sizeof *ends);
    ARRAY_EACH (reading, record->counters)
        if (reading->fabric_port < count && reading->phase <= COUNTERS_IDLE)
            ends[reading->fabric_port][reading->phase] = reading;
    judge->counters = memory_new(count, sizeof *judge->counters);
    for (uint32_t link = 0; link < count; link++) {
        uint32_t peer = record->fabric.ports.items[link].peer;
        for (enum counter counter = 0; counter < COUNTER_COUNT && peer != NONE; counter++) {
            uint32_t end = is_counted_on_receipt(counter) ? peer : link;
            bool known = find_rise(ends[end][COUNTERS_BEFORE], ends[end][COUNTERS_AFTER], counter,
                                   &judge->counters[link].rose[counter]);
            judge->counters[link].errors_known |= known && counter == COUNTER_RCV_ERRORS;
        }
    }
    bool retransmissions = any_link_errors(judge);
    for (uint32_t link = 0; link < count; link++) {
        uint32_t peer = record->fabric.ports.items[link].peer;
        if (peer != NONE &&
            !count_bytes(judge, link, ends[link], COUNTER_XMIT_BYTES, retransmissions))
            count_bytes(judge, link, ends[peer], COUNTER_RCV_BYTES, retransmissions);
    }
    free(ends);
}

static bool is_counted(const struct judge *judge, uint32_t link)
{
    return judge->counters && link < judge->record->fabric.ports.count;
}

bool counters_fall_short(const struct judge *judge, uint32_t link)
{
    if (!is_counted(judge, link) || !judge->counters[link].bytes_known ||
        !judge->record->routed_bytes)
        return false;
    double routed = (double)judge->record->routed_bytes[link];
    return routed >= least_routed_bytes &&
           (double)judge->counters[link].rose[COUNTER_XMIT_BYTES] < least_carried_share * routed;
}

uint64_t counters_errors(const struct judge *judge, uint32_t link)
{
    if (!is_counted(judge, link))
        return 0;
    const uint64_t *rose = judge->counters[link].rose;
    return rose[COUNTER_RCV_ERRORS] + rose[COUNTER_INTEGRITY_ERRORS] +
           rose[COUNTER_BUFFER_OVERRUNS] + rose[COUNTER_LINK_RECOVERIES] +
           rose[COUNTER_LINK_DOWNED];
}

uint64_t counters_discards(const struct judge *judge, uint32_t link)
{
    return is_counted(judge, link) ? judge->counters[link].rose[COUNTER_XMIT_DISCARDS] : 0;
}

double counters_others_gbps(const struct judge *judge, uint32_t link)
{
    if (!is_counted(judge, link))
        return 0;
    const struct link_counters *counters = &judge->counters[link];
    bool bytes_predicted = judge->routing == ROUTING_STATIC && judge->parts.tables_hold;
    return GREATER(counters->idle_gbps, bytes_predicted ? counters->excess_gbps : 0);
}

bool counters_show_busy(const struct judge *judge, uint32_t link)
{
    if (!is_counted(judge, link))
        return false;
    double capacity = lesser_known(fabric_link_gbps(&judge->record->fabric, link),
                                   judge->record->settings.expect_gbps);
    return capacity > 0 && counters_others_gbps(judge, link) >= busy_share * capacity;
}
