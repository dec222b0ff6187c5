/* The course of a watch: its pairs, its ticks, and the note that sums it up. */
#include "link_watch.h"
#include "counters.h"
#include "ibmatrix/named_links.h"
#include "saver.h"

#include <math.h>
#include <time.h>

enum {
    PINGS_A_PAIR = 3,
    /* Reading that was slow met silent switches, and then rests for this many times as long. */
    REST_FACTOR = 20
};
static const double slow_reading_seconds = 0.5;
/* A watch in which more of the pings were unfair may have missed a fault. */
static const double most_unfair_share = 0.1;

static void add_pairs(struct link_watch *watch, const struct plan *plan, size_t *rounds)
{
    ARRAY_EACH (pair, plan->pairs)
        ARRAY_ADD(watch->pairs)->tally = (struct sample){
            .src = pair->src, .dst = pair->dst, .test = TEST_PING, .variant = plan->variant};
    *rounds += plan->round_ends.count;
}

/* A port is in at most one pair of a round each way, so the rounds bound what it sends. */
static void choose_pairs(struct link_watch *watch, const struct plan *scan,
                         const plan_list *further_lids)
{
    size_t rounds = 0;
    watch->pairs.count = 0;
    add_pairs(watch, scan, &rounds);
    ARRAY_EACH (plan, *further_lids)
        add_pairs(watch, plan, &rounds);
    rounds = GREATER(rounds, 1);
    watch->ping_count = (unsigned)GREATER(LESSER(WATCH_PINGS_A_PORT / rounds, PINGS_A_PAIR), 1);
    watch->interval_seconds = fmax(1, (double)rounds / WATCH_PINGS_A_PORT);
}

static void plan_again(struct link_watch *watch)
{
    const struct record *view = &watch->view;
    struct plan_input input = leader_plan_input(watch->job, (struct variant){0});
    input.fabric = &view->fabric;
    struct plan scan = {0}, load = {0};
    plan_list further_lids = {0};
    if (*view->settings.links) {
        plan_links(&input, &scan);
        plan_links_after_scan(&input, &further_lids, &load);
    } else if (!view->settings.chosen_pairs) {
        plan_scan(&input, &scan);
        plan_further_lids(&input, &further_lids);
    }
    if (scan.pairs.count)
        choose_pairs(watch, &scan, &further_lids);
    ARRAY_EACH (plan, further_lids)
        plan_free(plan);
    ARRAY_FREE(further_lids);
    plan_free(&scan);
    plan_free(&load);
}

void link_watch_reroute(struct link_watch *watch, const route_changes *routes, double seconds)
{
    struct fabric *fabric = &watch->view.fabric;
    struct findings findings = {0};
    if (watch->view.changes.count)
        link_watch_diagnose(watch, &(sample_list){0}, &findings);
    watch->view.changes.count = 0;
    link_watch_flush(watch);
    ARRAY_EACH (change, *routes) {
        fabric_size_routes(fabric, change->index, change->lid + 1U, ROUTE_UNKNOWN);
        fabric->nodes.items[change->index].routes[change->lid] = (uint8_t)change->after;
        /* A cable that the survey did not see leads somewhere unknown, and is no hole. */
        uint32_t exit = fabric_port_of(fabric, change->index, change->after);
        if (exit != NONE && fabric->ports.items[exit].peer == NONE)
            fabric->ports.items[exit].state = PORT_ACTIVE;
    }
    struct finding *finding =
        findings_add(&findings, "rerouted", SEVERITY_WARNING, "the routes changed");
    finding_detail(finding,
                   "The first change seen was in the table of %s. The probes followed the "
                   "new routes.",
                   place_of_node(fabric, routes->items->index).name);
    finding_advise(finding, "The subnet manager's log says why it rerouted.");
    ARRAY_EACH (each, findings.all)
        events_note(&watch->log, each, (struct sighting){{seconds, seconds}, 5, false});
    findings_free(&findings);
    watch->has_rerouted = true;
    plan_again(watch);
}

bool link_watch_save(struct link_watch *watch, sample_list *samples)
{
    struct job *job = watch->job;
    for (size_t i = 0; !watch->has_rerouted && i < samples->count; i++) {
        struct sample *sample = &samples->items[i];
        job->rounds_used += !i || variant_key(sample->variant) != variant_key(sample[-1].variant);
        sample->round = job->rounds_used;
    }
    return watch->has_rerouted || saver_save_now(job, samples);
}

static bool probe_every_link(struct link_watch *watch)
{
    sample_list samples = {0}, first_answers = {0};
    ARRAY_EACH (pair, watch->pairs)
        *ARRAY_ADD(samples) = (struct sample){.src = pair->tally.src,
                                              .dst = pair->tally.dst,
                                              .test = TEST_PING,
                                              .variant = pair->tally.variant};
    bool done = link_watch_ping(watch, &samples);
    for (size_t i = 0; done && i < samples.count; i++) {
        const struct sample *sample = &samples.items[i];
        if (watch->pairs.items[i].is_saved || sample->unfair || sample->status == STATUS_FAILED ||
            sample->answered < sample->sent)
            continue;
        watch->pairs.items[i].is_saved = true;
        *ARRAY_ADD(first_answers) = *sample;
    }
    done = done && link_watch_save(watch, &first_answers) && link_watch_examine(watch, &samples);
    ARRAY_FREE(samples);
    ARRAY_FREE(first_answers);
    return done;
}

static bool follow_tables(struct link_watch *watch)
{
    route_changes routes = {0};
    double seconds = leader_seconds(watch->job);
    bool done = link_watch_read_tables(watch, &routes);
    if (done && routes.count)
        link_watch_reroute(watch, &routes, seconds);
    ARRAY_FREE(routes);
    return done;
}

static bool follow_counters(struct link_watch *watch)
{
    return link_watch_read_counters(watch, false);
}

/* A query across a dead link waits for its timeout, and would hold up the probes. So none is sent
 * in the first minute of an outage. */
static bool read_in_turn(struct link_watch *watch, struct round_robin *work,
                         bool (*read)(struct link_watch *watch))
{
    const double short_outage_seconds = 60;
    double began = leader_seconds(watch->job);
    if (began < work->resume_seconds || watch->stalled_seconds > 0 ||
        (watch->outage.pairs_hash && began < watch->outage.when.first + short_outage_seconds))
        return true;
    bool done = read(watch);
    double took = leader_seconds(watch->job) - began;
    if (took > slow_reading_seconds) {
        work->resume_seconds = began + REST_FACTOR * took;
        watch->stalled_seconds = began;
    }
    return done;
}

static bool show_events(struct link_watch *watch)
{
    struct job *job = watch->job;
    if (watch->log.unprinted && !job->cannot_save)
        job->cannot_save = !job->listener->event(job->listener->context, watch->log.unprinted);
    free(watch->log.unprinted);
    watch->log.unprinted = NULL;
    return !job->cannot_save;
}

static bool wait_until(struct job *job, double seconds)
{
    for (double left; leader_may_go_on(job) && (left = seconds - leader_seconds(job)) > 0;)
        clock_sleep_ns((int64_t)(fmin(left, 0.05) * NS_PER_S));
    return leader_may_go_on(job);
}

static void sum_up(struct link_watch *watch, double seconds, double longest_gap)
{
    struct record *record = watch->job->record;
    struct finding *finding = findings_add(&record->remarks, "watch", SEVERITY_NOTE,
                                           "watched for %s with %s", words_time(1e6 * seconds).text,
                                           words_counted(watch->pings_sent, "ping", "pings").text);
    finding_detail(finding, "The longest gap between probes was %.1f s.", longest_gap);
    if (watch->pings_scattered)
        finding_append(finding, "%s got no answer, but did not gather on any component.",
                       words_counted(watch->pings_scattered, "ping", "pings").text);
    if (!watch->job->surveyors.count)
        finding_append(finding, "The switches were not read, so a reroute would go unseen.");
    finding_number(finding, "pings", (double)watch->pings_sent);
    finding_number(finding, "scattered_losses", (double)watch->pings_scattered);
    finding_number(finding, "longest_gap_seconds", round(longest_gap * 10) / 10);
    if ((double)watch->pings_unfair <= most_unfair_share * (double)watch->pings_sent)
        return;
    finding_advise(findings_add(&record->remarks, "unfair", SEVERITY_WARNING,
                                "%s showed hosts short of processors, and blame nothing",
                                words_counted(watch->pings_unfair, "ping", "pings").text),
                   "Leave a processor free on each host.");
}

static bool keep_watch(struct link_watch *watch)
{
    struct job *job = watch->job;
    double began = leader_seconds(job), ends = began + job->record->settings.watch_seconds;
    double due = began, last = began, longest_gap = 0;
    bool done = true;
    while (done && last < ends && (done = wait_until(job, fmin(due, ends)))) {
        longest_gap = fmax(longest_gap, leader_seconds(job) - last);
        last = leader_seconds(job);
        done = probe_every_link(watch) && show_events(watch) &&
               read_in_turn(watch, &watch->tables, follow_tables) &&
               read_in_turn(watch, &watch->counters, follow_counters);
        events_advance(&watch->log, last);
        done = done && show_events(watch);
        due = last + watch->interval_seconds;
    }
    link_watch_flush(watch);
    if (!job->is_broken && !job->cannot_save)
        done = link_watch_read_counters(watch, true) && recheck_ports(job) && done;
    events_finish(&watch->log, last);
    sum_up(watch, last - began, longest_gap);
    return show_events(watch) && done;
}

bool link_watch_run(struct job *job, const struct plan *scan, const plan_list *further_lids)
{
    struct record *record = job->record;
    struct link_watch watch = {.job = job,
                               .view = {.settings = record->settings,
                                        .roster = record->roster,
                                        .pinning = record->pinning,
                                        .pairs_planned = scan->pairs.count,
                                        .rounds_planned = scan->round_ends.count,
                                        .finished = true},
                               .log.remarks = &record->remarks};
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    watch.log.zero_unix_seconds =
        (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S - leader_seconds(job);
    void *packed = fabric_pack(&record->fabric, &(size_t){0});
    fabric_unpack(&watch.view.fabric, packed);
    free(packed);
    watch.view.fabric.traced = record->fabric.traced;
    choose_pairs(&watch, scan, further_lids);

    int64_t since_ns = clock_now_ns();
    bool done = !watch.pairs.count || keep_watch(&watch);
    record_time_phase(record, PHASE_PING, &since_ns);

    watch.view.roster = (struct roster){0};
    watch.view.fabric.traced = (struct traced_paths){0};
    record_free(&watch.view);
    events_free(&watch.log);
    ARRAY_FREE(watch.pairs);
    map_free(&watch.extras_saved);
    free(watch.latest_reading);
    return done;
}
