/* Reads the counters during a watch, a slice at a time, and logs the errors that rise. */
#include "counter_readers.h"
#include "counters.h"
#include "link_watch.h"

#include <math.h>

enum {
    LEAST_LAP_TICKS = 10,
    /* Each port takes two queries. */
    PORTS_A_TICK = WATCH_QUERIES_A_PORT / 2
};

static bool has_more_errors(const struct counter_reading *before,
                            const struct counter_reading *after)
{
    for (enum counter counter = COUNTER_SYMBOL_ERRORS; counter < COUNTER_XMIT_WAIT; counter++)
        if (after->values[counter] > before->values[counter])
            return true;
    return false;
}

/* Keeps each port's first reading and its latest. Where errors have risen, the view gets the
 * reading before and this one. Returns when the earliest of those was taken. */
static double keep_latest(struct link_watch *watch, size_t first_new)
{
    struct record *record = watch->job->record;
    size_t kept = first_new;
    double since = leader_seconds(watch->job);
    for (size_t i = first_new; i < record->counters.count; i++) {
        struct counter_reading reading = record->counters.items[i];
        uint32_t *latest = &watch->latest_reading[reading.fabric_port];
        if (*latest == NONE)
            continue;
        struct counter_reading earlier = record->counters.items[*latest];
        if (earlier.phase == COUNTERS_BEFORE)
            *latest = (uint32_t)kept++;
        record->counters.items[*latest] = reading;
        if (!has_more_errors(&earlier, &reading))
            continue;
        earlier.phase = COUNTERS_BEFORE;
        *ARRAY_ADD(watch->view.counters) = earlier;
        *ARRAY_ADD(watch->view.counters) = reading;
        since = LESSER(since, earlier.seconds);
    }
    record->counters.count = kept;
    return since;
}

/* counters_read would try a silent port again by other readers, and then give it up. Here that
 * would hold up the probes, and the port is asked again in the next lap anyway. */
static bool ask_once(struct job *job, const index_list *ports)
{
    double sent_seconds = leader_seconds(job);
    struct message *reply = leader_exchange(job, readers_usual_order(job, ports));
    if (!reply)
        return false;
    MESSAGE_EACH (const struct counters_item, item, reply) {
        struct counter_reading reading = item->counters.reading;
        reading.phase = COUNTERS_AFTER;
        reading.seconds = round((reading.seconds + sent_seconds) * 1e4) / 1e4;
        if (reading.valid || reading.stuck)
            *ARRAY_ADD(job->record->counters) = reading;
    }
    free(reply);
    return true;
}

static size_t ticks_a_lap(const struct link_watch *watch)
{
    size_t ports = 0;
    for (size_t port = 0; port < watch->view.fabric.ports.count; port++)
        ports += watch->latest_reading[port] != NONE;
    return GREATER((ports + PORTS_A_TICK - 1) / PORTS_A_TICK, LEAST_LAP_TICKS);
}

/* A switch's ports are asked one after another, so a slice takes few of each. */
static bool read_slice(struct link_watch *watch, size_t lap_ticks)
{
    size_t count = watch->view.fabric.ports.count, slice = watch->counters.next++ % lap_ticks;
    bool *by_sysfs = memory_new(count, sizeof *by_sysfs);
    index_list by_mads = {0};
    for (uint32_t port = 0, ordinal = 0; port < count; port++) {
        if (watch->latest_reading[port] == NONE || ordinal++ % lap_ticks != slice)
            continue;
        by_sysfs[port] = !counters_came_by_mads(watch->job, port);
        if (!by_sysfs[port])
            *ARRAY_ADD(by_mads) = port;
    }
    bool done =
        ask_once(watch->job, &by_mads) && counters_read(watch->job, by_sysfs, COUNTERS_AFTER);
    ARRAY_FREE(by_mads);
    free(by_sysfs);
    return done;
}

bool link_watch_read_counters(struct link_watch *watch, bool all)
{
    struct job *job = watch->job;
    struct record *record = job->record;
    if (!watch->latest_reading) {
        watch->latest_reading = indices_new(record->fabric.ports.count);
        for (uint32_t i = 0; i < record->counters.count; i++)
            watch->latest_reading[record->counters.items[i].fabric_port] = i;
    }
    size_t lap_ticks = ticks_a_lap(watch);
    double lap_seconds = (double)lap_ticks * watch->interval_seconds;
    size_t first_new = record->counters.count;
    bool done = all ? counters_read(job, NULL, COUNTERS_AFTER) : read_slice(watch, lap_ticks);
    struct time_span when = {keep_latest(watch, first_new), leader_seconds(job)};
    if (!watch->view.counters.count)
        return done;
    struct findings findings = {0};
    link_watch_diagnose(watch, &(sample_list){0}, &findings);
    watch->view.counters.count = 0;
    ARRAY_EACH (finding, findings.all) {
        finding_append(finding, "That was within %.0f s of the time given.",
                       GREATER(when.last - when.first, 1));
        events_note(&watch->log, finding, (struct sighting){when, 3 * lap_seconds, false});
    }
    findings_free(&findings);
    return done;
}
