/* The events of a watch. Each component that was at fault has one finding, however often it was,
 * so the log is bounded by the fabric and not by time. Touches nothing. */
#ifndef IBMATRIX_EVENTS_H
#define IBMATRIX_EVENTS_H

#include "ibmatrix/record.h"

/* On the clock of samples. */
struct time_span {
    double first, last;
};

/* Empty when zeroed, but for the first two members. */
struct event_log {
    struct findings *remarks; /* holds the events' findings, and may gain others */
    double zero_unix_seconds; /* when the clock of samples began */
    ARRAY(struct event) events;
    struct map by_places;
    char *unprinted; /* lines for the terminal, which the caller takes and frees; or NULL */
};

struct sighting {
    struct time_span when;
    double quiet_seconds; /* a sighting this soon after another belongs to the same event */
    bool lasts;           /* probes were lost throughout, so the event has a length and an end */
};

/* Returns the index of the event, or NONE once the log is full. */
uint32_t events_note(struct event_log *log, const struct finding *finding,
                     struct sighting sighting);
void events_extend(struct event_log *log, uint32_t index, double last_seconds);
/* Ends the events that have been quiet for long enough. */
void events_advance(struct event_log *log, double now_seconds);
/* Ends them all, given when the last probes were sent. */
void events_finish(struct event_log *log, double last_probe_seconds);
void events_free(struct event_log *log);

/* The diagnosis of traffic and counters alone, for a record that holds a few recent probes. Gives
 * the faults, and the warnings about a link's errors. */
void diagnose_window(const struct record *window, struct findings *findings);

#endif
