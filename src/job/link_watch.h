/* --watch: pings over every link each second, and finds the cause of losses while they last.
 *
 * The job's record gets one answered probe of each pair, the first and the latest counters, and a
 * remark for each component at fault. All else is held only while it is recent. */
#ifndef IBMATRIX_JOB_LINK_WATCH_H
#define IBMATRIX_JOB_LINK_WATCH_H

#include "ibmatrix/events.h"
#include "steps.h"

/* What one port may send in a second, in packets of at most 330 bytes: 48 pings and as many
 * answers, 24 more of each to localise a fault, and 96 queries each for tables and counters. That
 * is 0.89 Mb/s. */
enum {
    WATCH_PINGS_A_PORT = 48,
    WATCH_EXTRA_PINGS_A_PORT = 24,
    WATCH_QUERIES_A_PORT = 96
};

struct watched_pair {
    struct sample tally; /* its ports and variant, and its pings since the tallies were cleared */
    bool is_saved;
};

/* Ticks in a row in which the same pairs lost all their pings. */
struct outage {
    uint64_t pairs_hash; /* 0 for no outage */
    struct time_span when;
    sample_list samples; /* those ticks' probes, and the extra ones */
    unsigned ticks;
    bool is_settled;
    index_list events; /* what it was put down to */
};

/* Work that goes round the fabric a slice at a time. */
struct round_robin {
    size_t next;
    double resume_seconds;
};

struct link_watch {
    struct job *job;
    /* Shares the job's roster, but has the tables as they are now, and only recent evidence. */
    struct record view;
    struct event_log log;
    ARRAY(struct watched_pair) pairs;
    unsigned ping_count;
    double interval_seconds;
    struct outage outage;
    struct time_span tallied_losses;
    uint64_t losses_tallied, losses_diagnosed;
    bool has_rerouted;
    struct map extras_saved;
    struct round_robin tables, counters;
    double stalled_seconds;   /* when queries met silence since the last probes; or 0 */
    uint32_t *latest_reading; /* by fabric port: an index into the job's counters, or NONE */
    uint64_t pings_sent, pings_unfair, pings_scattered;
};

/* Stands in for the rounds and the retests, after the first counters have been read. */
bool link_watch_run(struct job *job, const struct plan *scan, const plan_list *further_lids);

/* Pings each sample's pair, all at once. Losses that a busy host may have caused are unfair. */
bool link_watch_ping(struct link_watch *watch, sample_list *samples);

/* Takes a tick's probes: tallies them, follows up their losses, and logs what is at fault. */
bool link_watch_examine(struct link_watch *watch, const sample_list *samples);
/* Diagnoses what is still held, and forgets it: at the end, and before the pairs change. */
void link_watch_flush(struct link_watch *watch);
/* Diagnoses these samples, with whatever changes and counters the view holds. */
void link_watch_diagnose(struct link_watch *watch, const sample_list *samples,
                         struct findings *findings);
/* Adds answered probes to the job's record, unless the tables have changed since it was made. */
bool link_watch_save(struct link_watch *watch, sample_list *samples);

/* Adds a tick's answered probes, which are in the order of the pairs, to their tallies. */
void link_watch_tally(struct link_watch *watch, const sample_list *samples);
void link_watch_add_to_tally(struct link_watch *watch, struct sample *tally,
                             const struct sample *sample);
/* Diagnoses the tallies a last time first. */
void link_watch_clear_tallies(struct link_watch *watch);
/* For losses that are no chance, but name no component. Returns the event. */
uint32_t link_watch_log_untraced(struct link_watch *watch, const struct sample *example,
                                 struct sighting sighting);

/* These read switches again. Links that are down go into the view's changes, and table entries that
 * differ into `routes`, for link_watch_reroute. */
typedef ARRAY(struct change) route_changes;
bool link_watch_read_paths(struct link_watch *watch, const sample_list *samples,
                           route_changes *routes);
bool link_watch_read_tables(struct link_watch *watch, route_changes *routes);
/* Logs the reroute and the links that are down, updates the view, and chooses the pairs anew. */
void link_watch_reroute(struct link_watch *watch, const route_changes *routes, double seconds);

/* Reads the next slice of the counters, or all of them, and logs errors that have risen. */
bool link_watch_read_counters(struct link_watch *watch, bool all);

static inline bool sample_is_lost(const struct sample *sample)
{
    return sample->status == STATUS_FAILED && !sample->unfair;
}

static inline bool finding_names_one_cause(const struct finding *finding)
{
    return !finding->alternatives.count && strcmp(finding->kind, "unexplained") != 0;
}

#endif
