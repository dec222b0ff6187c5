/* Finds what keeps a flow on the path that the LFTs give, so that a bad result can name a cable. */
#include "connections.h"
#include "path_trials.h"

enum {
    /* One path can match the LFTs by chance. A pin that keeps to some other fixed path does so for
     * half of all paths when there are two spines. */
    PATHS_FOR_PLAIN = 4,
    PATHS_FOR_A_PIN = 16,
    MOST_TRIALS = 8,
    /* There are at most eight data VLs, so higher SLs are seldom set up differently. */
    SERVICE_LEVELS = 8
};
static const int64_t short_stream_ns = NS_PER_MS / 2, long_stream_ns = 30 * NS_PER_MS;
/* Each trial on a fabric with a dead link may cost a timeout. */
static const double most_seconds_a_method = 1, most_seconds_for_levels = 5;

static bool try_method(struct job *job, struct pinning pinning, unsigned paths,
                       struct path_outcomes *outcomes)
{
    struct pinning *current = &job->record->pinning;
    if (current->method != PIN_UNKNOWN)
        connections_drop_kept(job);
    *current = pinning;
    *outcomes = (struct path_outcomes){0};
    double until_seconds = leader_seconds(job) + most_seconds_a_method;
    bool done = true;
    for (unsigned trial = 0;
         done && trial < MOST_TRIALS && !outcomes->left && outcomes->followed < paths &&
         ((trial < 2 && !outcomes->failed) || leader_seconds(job) < until_seconds);
         trial++) {
        pair_list pairs = path_trial_pairs(job, trial);
        done = path_trial_run(job, &pairs, outcomes->busy ? long_stream_ns : short_stream_ns,
                              outcomes);
        ARRAY_FREE(pairs);
    }
    return done;
}

/* Where others send, a burst of theirs may make up for the bytes that left one path. */
static bool follows(const struct path_outcomes *outcomes)
{
    return outcomes->followed >= (outcomes->busy ? PATHS_FOR_PLAIN : 1) && !outcomes->left;
}

/* A stream that is spread over a dead link fails, though small writes get through. If no stream
 * passed, its path is as much in doubt as one that was seen to leave. */
static bool may_leave(const struct path_outcomes *outcomes)
{
    return outcomes->left || (outcomes->failed && !outcomes->followed && !outcomes->busy);
}

static bool find_service_level(struct job *job, bool is_known_adaptive)
{
    struct record *record = job->record;
    double until_seconds = leader_seconds(job) + most_seconds_for_levels;
    /* A level that the user chose may be the only one that is safe to use. */
    for (uint8_t level = 1; !record->settings.service_level && level < SERVICE_LEVELS &&
                            leader_seconds(job) < until_seconds;
         level++) {
        struct path_outcomes outcomes;
        if (!try_method(job, (struct pinning){PIN_SERVICE_LEVEL, level, true}, PATHS_FOR_A_PIN,
                        &outcomes))
            return false;
        if (follows(&outcomes))
            return true;
    }
    connections_drop_kept(job);
    record->pinning = (struct pinning){.method = PIN_NONE, .proved = is_known_adaptive};
    return true;
}

static bool find_pinning(struct job *job)
{
    struct record *record = job->record;
    struct path_outcomes plain = {0}, immediate;
    if (record->settings.routing != ROUTING_ADAPTIVE &&
        !try_method(job, (struct pinning){.method = PIN_NOT_NEEDED, .proved = true},
                    PATHS_FOR_PLAIN, &plain))
        return false;
    if (follows(&plain))
        return true;
    if (!try_method(job, (struct pinning){.method = PIN_IMMEDIATE}, PATHS_FOR_A_PIN, &immediate))
        return false;
    record->pinning.proved = follows(&immediate);
    return !may_leave(&immediate) || find_service_level(job, plain.left || immediate.left);
}

bool job_find_pinning(struct job *job)
{
    struct record *record = job->record;
    const struct settings *settings = &record->settings;
    if (settings->routing == ROUTING_STATIC || settings->transport != TRANSPORT_VERBS ||
        settings->tests == 1U << TEST_PING || settings->watch_seconds > 0 ||
        !fabric_has_routes(&record->fabric) || !record->roster.ports.count)
        return true;
    pair_list pairs = path_trial_pairs(job, 0);
    bool has_choices = pairs.count;
    ARRAY_FREE(pairs);
    bool done = !has_choices || find_pinning(job);
    if (!done)
        record->pinning = (struct pinning){0};
    return done;
}
