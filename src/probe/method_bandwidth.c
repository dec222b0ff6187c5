/* Streams in bursts, each timed from its first post to its last completion. A late poll can then
 * only lower a rate, never raise it, so the best stretch is the truest.
 *
 * The same bytes over the time for which the HCA is known to have had work give a rate that the
 * path cannot have exceeded. The path's true rate lies between the two, and a result is fair when
 * it makes no difference where. */
#include "method.h"

#include <math.h>

/* The round trip that ends a burst is under 1% of this. */
static const int64_t shortest_burst_ns = NS_PER_MS;
/* A burst has LEAST_MESSAGES, or half as many if they take long, or fewer if very long. */
static const int64_t long_burst_ns = 25 * NS_PER_MS, longest_burst_ns = 100 * NS_PER_MS;
enum {
    LEAST_MESSAGES = 8,
    MOST_GROWTH = 32
};
static const double steady_within = 0.02, near_goal = 0.97;
enum {
    AGREEING_BURSTS = 3
};
/* How far above a rate its upper bound may lie: when both fall short of the pass mark, when the
 * mark lies between them, and when there is no mark. */
static const double slack_when_slow = 1.1, slack_across_mark = 1.02, slack_without_goal = 1.05;
/* A rate this far above the goal disproves the goal. */
static const double beyond_goal = 1.1;

struct burst {
    uint64_t messages;
    int64_t ns, busy_ns;
};

static double gbps_of(const struct flow *flow, struct burst burst)
{
    return 8.0 * flow->step->size_bytes * (double)burst.messages / (double)GREATER(burst.ns, 1);
}

static struct burst join(struct burst a, struct burst b)
{
    return (struct burst){a.messages + b.messages, a.ns + b.ns, a.busy_ns + b.busy_ns};
}

static bool send_burst(struct flow *flow, uint64_t messages, struct burst *burst)
{
    flow->probe->setup.tick(flow->probe->setup.tick_context);
    if (flow->prepare && !flow->prepare(flow, messages))
        return false;
    flow->sample->bytes += messages * flow->step->size_bytes;
    int64_t start = flow->now_ns();
    flow->busy_ns = INT64_MAX;
    bool arrived = flow->burst(flow, messages);
    int64_t ns = flow->now_ns() - start;
    *burst = (struct burst){messages, ns, LESSER(flow->busy_ns, ns)};
    return arrived && (!flow->check || flow->check(flow));
}

static double upper_gbps_of(const struct flow *flow, struct burst burst)
{
    return gbps_of(flow, (struct burst){.messages = burst.messages, .ns = burst.busy_ns});
}

/* 0 for a goal that cannot be relied on: a flow of the load test gets only a share of it, and a
 * PCIe ceiling may be wrong. --expect is only a minimum, so no rate disproves it. */
static double trusted_goal(const struct flow *flow, double goal_gbps, double gbps)
{
    bool is_disproved = gbps > beyond_goal * goal_gbps && !flow->probe->setup.settings.expect_gbps;
    return is_disproved || flow->step->test == TEST_LOAD ? 0 : goal_gbps;
}

static double pass_share(const struct flow *flow)
{
    return flow->probe->setup.settings.threshold_percent / 100;
}

static bool is_fair(const struct flow *flow, double goal_gbps, double gbps, double upper_gbps)
{
    const struct settings *settings = &flow->probe->setup.settings;
    double goal = trusted_goal(flow, goal_gbps, gbps);
    double fallback = settings->expect_gbps ? settings->expect_gbps : flow->probe->port.link_gbps;
    double mark = pass_share(flow) * (goal ? goal : fallback);
    if (flow->step->size_bytes < LINK_BOUND_BYTES || (mark && gbps >= mark))
        return true;
    double slack = !goal               ? slack_without_goal
                   : upper_gbps < mark ? slack_when_slow
                                       : slack_across_mark;
    return upper_gbps <= slack * gbps;
}

static uint64_t messages_in(const struct flow *flow, int64_t ns, double gbps)
{
    return (uint64_t)ceil((double)ns * gbps / (8.0 * flow->step->size_bytes));
}

static uint64_t next_length(const struct flow *flow, int64_t wanted_ns, double gbps,
                            struct burst last)
{
    uint64_t least = LESSER(LEAST_MESSAGES, messages_in(flow, long_burst_ns, gbps));
    least = LESSER(GREATER(least, LEAST_MESSAGES / 2), messages_in(flow, longest_burst_ns, gbps));
    uint64_t wanted = LESSER(messages_in(flow, wanted_ns, gbps), last.messages * MOST_GROWTH);
    return GREATER(wanted, least);
}

static int64_t time_of(const struct flow *flow, uint64_t messages, double gbps)
{
    return (int64_t)(8.0 * flow->step->size_bytes * (double)messages / gbps);
}

/* How long a rate that will not settle is given. */
static int64_t budget_ns(const struct flow *flow, double gbps)
{
    int64_t for_slow_links = LESSER(time_of(flow, 4 * LEAST_MESSAGES, gbps), NS_PER_S);
    /* Time does not help a rate that the processor limits. */
    int64_t least_ms = flow->step->size_bytes < LINK_BOUND_BYTES ? 20 : 100;
    return GREATER(least_ms * NS_PER_MS, for_slow_links);
}

struct progress_so_far {
    double fastest, slowest; /* single bursts of full length */
    double best_stretch;     /* two in a row, which evens out a shaper's saved-up credit */
    struct burst surest;     /* the two in a row that were known to be busy for the largest share */
    unsigned agreeing;       /* bursts in a row at the same rate */
    struct burst previous;
};

static void note_burst(const struct flow *flow, struct progress_so_far *so_far, struct burst burst)
{
    double gbps = gbps_of(flow, burst);
    if (so_far->previous.messages) {
        struct burst stretch = join(so_far->previous, burst);
        so_far->best_stretch = fmax(so_far->best_stretch, gbps_of(flow, stretch));
        if ((double)stretch.busy_ns * (double)so_far->surest.ns >=
            (double)so_far->surest.busy_ns * (double)stretch.ns)
            so_far->surest = stretch;
    }
    so_far->fastest = fmax(so_far->fastest, gbps);
    so_far->slowest = so_far->slowest ? fmin(so_far->slowest, gbps) : gbps;
    bool agrees = fabs(gbps - gbps_of(flow, so_far->previous)) <= steady_within * gbps &&
                  gbps >= (1 - 3 * steady_within) * so_far->fastest;
    so_far->agreeing = agrees ? so_far->agreeing + 1 : 1;
    so_far->previous = burst;
}

static void stream_until_steady(struct flow *flow, double goal_gbps, struct burst burst)
{
    int64_t start = flow->now_ns(), wanted_ns = shortest_burst_ns;
    bool fair = false;
    double guess = gbps_of(flow, burst);
    struct progress_so_far so_far = {0};
    for (unsigned counted = 0;;) {
        if (!send_burst(flow, next_length(flow, wanted_ns, guess, burst), &burst))
            return;
        guess = fmax(guess, gbps_of(flow, burst));
        if (2 * burst.messages < messages_in(flow, shortest_burst_ns, guess))
            continue;
        note_burst(flow, &so_far, burst);
        if (++counted < 2)
            continue;
        double best = so_far.best_stretch, goal = trusted_goal(flow, goal_gbps, best);
        int64_t elapsed_ns = flow->now_ns() - start;
        double upper = upper_gbps_of(flow, so_far.surest);
        fair = is_fair(flow, goal_gbps, best, upper);
        bool at_goal = best >= near_goal * (goal ? goal : so_far.fastest);
        /* Sound links fall a few percent short of the goal, and need no long proof of that. */
        bool passes = goal && best >= pass_share(flow) * goal && upper <= slack_when_slow * best;
        bool is_settled = fair && (at_goal || so_far.agreeing >= (passes ? 2 : AGREEING_BURSTS));
        bool out_of_time = elapsed_ns > budget_ns(flow, guess) && counted > 2;
        bool has_enough =
            flow->sample->bytes >= flow->step->least_bytes && elapsed_ns >= flow->step->least_ns;
        if (has_enough && (is_settled || out_of_time))
            break;
        /* Longer bursts make a late poll matter less, which a rate that passes can do without. */
        if (!fair || (so_far.agreeing < 2 && !passes) ||
            flow->sample->bytes < flow->step->least_bytes)
            wanted_ns = LESSER(2 * GREATER(wanted_ns, time_of(flow, burst.messages, guess)),
                               budget_ns(flow, guess) / 3);
    }
    flow->sample->unfair = fair ? UNFAIR_NOT : UNFAIR_QUEUE_DRY;
    flow->sample->gbps = (float)so_far.best_stretch;
    flow->sample->spread = (float)(1 - so_far.slowest / so_far.fastest);
}

/* The ends are sent but not counted, since the other flows start and stop a little apart. */
static void stream_for_a_time(struct flow *flow, double goal_gbps, struct burst burst)
{
    int64_t start = flow->now_ns(), hold_ns = flow->step->hold_ns;
    /* The end of a burst is uncertain by a message, so even a short stream needs long bursts. */
    int64_t wanted_ns =
        LESSER(GREATER(hold_ns / 8, LESSER(hold_ns / 3, 30 * NS_PER_MS)), longest_burst_ns);
    struct progress_so_far so_far = {0};
    struct burst counted = {0};
    double fastest = 0;
    for (int64_t at = 0; at < hold_ns; at = flow->now_ns() - start) {
        /* Going by a stalled burst alone would shorten the next, which stalls cost still more. */
        fastest = fmax(fastest, gbps_of(flow, burst));
        double guess = fmax(gbps_of(flow, burst), fastest / 4);
        uint64_t messages = messages_in(flow, LESSER(wanted_ns, hold_ns - at), guess);
        if (!send_burst(flow, LESSER(messages, burst.messages * MOST_GROWTH), &burst))
            return;
        if (at >= hold_ns / 8 && at + burst.ns <= hold_ns - hold_ns / 8) {
            counted = join(counted, burst);
            note_burst(flow, &so_far, burst);
        }
    }
    struct burst whole = counted.messages ? counted : burst;
    flow->sample->gbps = (float)gbps_of(flow, whole);
    if (!is_fair(flow, goal_gbps, gbps_of(flow, whole), upper_gbps_of(flow, whole)))
        flow->sample->unfair = UNFAIR_QUEUE_DRY;
    flow->sample->spread = counted.messages ? (float)(1 - so_far.slowest / so_far.fastest) : 0;
}

void method_bandwidth(struct flow *flow, double goal_gbps)
{
    struct burst warm_up;
    if (!send_burst(flow, GREATER(flow->step->only_messages, 1), &warm_up) ||
        flow->step->only_messages)
        return;
    if (flow->step->hold_ns)
        stream_for_a_time(flow, goal_gbps, warm_up);
    else
        stream_until_steady(flow, goal_gbps, warm_up);
}
