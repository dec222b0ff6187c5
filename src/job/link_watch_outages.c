/* Pairs that lose all their pings make an outage, which is localised at once, with extra probes. */
#include "ibmatrix/diagnose.h"
#include "link_watch.h"

enum {
    /* Rivals that extra probes have not told apart by then are named together. */
    OUTAGE_TICKS_MAX = 3,
    /* Lost pairs that are probed again with the extras, to show that the fault was still there. */
    CONTROLS = 2,
    EXTRAS_SAVED_MAX = 256
};
static const double outage_quiet_seconds = OUTAGE_TICKS_MAX + 2;

static uint64_t probe_key(const struct sample *sample)
{
    return (uint64_t)variant_key(sample->variant) << 32 | (uint32_t)sample->src << 16 | sample->dst;
}

static void fill_view(struct record *view, const sample_list *samples)
{
    results_free(&view->results);
    view->results = (struct results){0};
    uint32_t round = 0;
    ARRAY_EACH (sample, *samples) {
        round += !round || sample->seconds != sample[-1].seconds ||
                 variant_key(sample->variant) != variant_key(sample[-1].variant);
        struct sample numbered = *sample;
        numbered.round = round;
        record_add_sample(view, &numbered);
    }
    results_sort(&view->results);
}

void link_watch_diagnose(struct link_watch *watch, const sample_list *samples,
                         struct findings *findings)
{
    fill_view(&watch->view, samples);
    diagnose_window(&watch->view, findings);
}

/* One lost probe may be chance, and is tallied. More than one at a time is not. */
static void settle_untraced(struct link_watch *watch)
{
    const struct outage *outage = &watch->outage;
    const struct sample *example = NULL;
    size_t lost = 0;
    ARRAY_EACH (sample, outage->samples) {
        example = sample_is_lost(sample) && !example ? sample : example;
        lost += sample_is_lost(sample);
    }
    ARRAY_EACH (pair, watch->pairs)
        if (lost == 1 && probe_key(&pair->tally) == probe_key(example))
            link_watch_add_to_tally(watch, &pair->tally, example);
    if (lost > 1)
        *ARRAY_ADD(watch->outage.events) = link_watch_log_untraced(
            watch, example, (struct sighting){outage->when, outage_quiet_seconds, true});
}

/* Unless it is final, waits for more ticks while the cause is in doubt. */
static void settle_outage(struct link_watch *watch, bool is_final)
{
    struct outage *outage = &watch->outage;
    struct findings findings = {0};
    link_watch_diagnose(watch, &outage->samples, &findings);
    bool is_clear = findings.all.count;
    ARRAY_EACH (finding, findings.all)
        is_clear &= finding_names_one_cause(finding);
    outage->is_settled = is_clear || is_final;
    for (size_t i = 0; outage->is_settled && i < findings.all.count; i++)
        *ARRAY_ADD(outage->events) =
            events_note(&watch->log, &findings.all.items[i],
                        (struct sighting){outage->when, outage_quiet_seconds, true});
    if (outage->is_settled && !findings.all.count)
        settle_untraced(watch);
    if (outage->is_settled)
        watch->view.changes.count = 0;
    findings_free(&findings);
}

static void forget_outage(struct link_watch *watch)
{
    ARRAY_FREE(watch->outage.samples);
    ARRAY_FREE(watch->outage.events);
    watch->outage = (struct outage){0};
}

static void end_outage(struct link_watch *watch)
{
    if (watch->outage.pairs_hash && !watch->outage.is_settled)
        settle_outage(watch, true);
    forget_outage(watch);
}

void link_watch_flush(struct link_watch *watch)
{
    end_outage(watch);
    link_watch_clear_tallies(watch);
}

struct extras {
    sample_list samples;
    struct map listed, pings_from, pings_to;
};

static uint32_t count_of(const struct map *map, uint64_t key)
{
    return map_get(map, key) == NONE ? 0 : map_get(map, key);
}

static void add_extra(struct extras *extras, struct pair pair, struct variant variant,
                      unsigned ping_count)
{
    struct sample sample = {
        .src = pair.src, .dst = pair.dst, .test = TEST_PING, .retest = true, .variant = variant};
    uint32_t from = count_of(&extras->pings_from, pair.src) + ping_count;
    uint32_t to = count_of(&extras->pings_to, pair.dst) + ping_count;
    if (GREATER(from, to) > WATCH_EXTRA_PINGS_A_PORT ||
        map_get(&extras->listed, probe_key(&sample)) != NONE)
        return;
    map_put(&extras->listed, probe_key(&sample), 0);
    map_put(&extras->pings_from, pair.src, from);
    map_put(&extras->pings_to, pair.dst, to);
    *ARRAY_ADD(extras->samples) = sample;
}

/* The controls come first. Returns how many there are. */
static size_t choose_extras(struct link_watch *watch, const sample_list *tick, sample_list *chosen)
{
    struct extras extras = {0};
    ARRAY_EACH (sample, *tick)
        if (sample_is_lost(sample) && extras.samples.count < CONTROLS)
            add_extra(&extras, (struct pair){sample->src, sample->dst}, sample->variant,
                      watch->ping_count);
    size_t controls = extras.samples.count;
    follow_up_list follow_ups = {0};
    fill_view(&watch->view, &watch->outage.samples);
    /* Each pass draws other pairs, and a short outage leaves no time to run them in turn. */
    for (unsigned pass = 0; pass < 2; pass++)
        diagnose_follow_ups(&watch->view, 2 * (watch->outage.ticks - 1) + pass, &follow_ups);
    ARRAY_EACH (follow_up, follow_ups)
        if (follow_up->test == TEST_PING)
            add_extra(&extras, follow_up->pair, follow_up->variant, watch->ping_count);
    ARRAY_FREE(follow_ups);
    map_free(&extras.listed);
    map_free(&extras.pings_from);
    map_free(&extras.pings_to);
    *chosen = extras.samples;
    return controls;
}

/* Links that the usual pairs cross only together with a dead one are tested by the extras. */
static bool save_extras(struct link_watch *watch, const sample_list *extras)
{
    sample_list answered = {0};
    ARRAY_EACH (sample, *extras) {
        if (sample->status != STATUS_OK || sample->answered < sample->sent ||
            watch->extras_saved.count == EXTRAS_SAVED_MAX ||
            map_get(&watch->extras_saved, probe_key(sample)) != NONE)
            continue;
        map_put(&watch->extras_saved, probe_key(sample), 0);
        *ARRAY_ADD(answered) = *sample;
    }
    bool done = link_watch_save(watch, &answered);
    ARRAY_FREE(answered);
    return done;
}

static bool investigate(struct link_watch *watch, const sample_list *tick)
{
    struct outage *outage = &watch->outage;
    ARRAY_EACH (sample, *tick)
        *ARRAY_ADD(outage->samples) = *sample;
    outage->ticks++;
    sample_list extras;
    size_t controls = choose_extras(watch, tick, &extras);
    route_changes routes = {0};
    bool done = link_watch_ping(watch, &extras) && link_watch_read_paths(watch, &extras, &routes);
    /* Probes that came after the fault had gone would clear the very link that had it. */
    bool fault_lasted = false;
    for (size_t i = 0; i < controls; i++)
        fault_lasted |= sample_is_lost(&extras.items[i]);
    for (size_t i = 0; done && fault_lasted && i < extras.count; i++)
        *ARRAY_ADD(outage->samples) = extras.items[i];
    if (done && routes.count) {
        /* There is no telling which of the two paths a probe took. */
        double seconds = outage->when.first;
        forget_outage(watch);
        link_watch_reroute(watch, &routes, seconds);
    } else if (done) {
        settle_outage(watch, outage->ticks == OUTAGE_TICKS_MAX);
        done = save_extras(watch, &extras);
    }
    ARRAY_FREE(routes);
    ARRAY_FREE(extras);
    return done;
}

static void extend_events(struct link_watch *watch)
{
    ARRAY_EACH (event, watch->outage.events)
        if (*event != NONE)
            events_extend(&watch->log, *event, watch->outage.when.last);
}

bool link_watch_examine(struct link_watch *watch, const sample_list *samples)
{
    struct outage *outage = &watch->outage;
    uint64_t hash = 0;
    double seconds = 0;
    ARRAY_EACH (sample, *samples) {
        if (!sample_is_lost(sample))
            continue;
        hash += random_next(&(uint64_t){probe_key(sample)});
        seconds = sample->seconds;
    }
    if (hash != outage->pairs_hash) {
        /* After a long gap between probes, the best guess is that it ended halfway. */
        double gap = samples->items->seconds - outage->when.last;
        outage->when.last += GREATER(gap - 1, 0) / 2;
        extend_events(watch);
        end_outage(watch);
        *outage = (struct outage){.pairs_hash = hash,
                                  .when.first = watch->stalled_seconds > 0 ? watch->stalled_seconds
                                                                           : seconds};
    }
    watch->stalled_seconds = 0;
    outage->when.last = seconds;
    extend_events(watch);
    link_watch_tally(watch, samples);
    return !hash || outage->is_settled || investigate(watch, samples);
}
