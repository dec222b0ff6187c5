/* Pingpongs in blocks, until two blocks have the same median or the time is up. */
#include "method.h"

#include <math.h>

enum {
    WARM_UP_TRIPS = 2,
    LEAST_TRIPS = 8,
    BLOCK_TRIPS = 100,
    MOST_TRIPS = 1000
};
static const double steady_within = 0.05;

static bool block_is_steady(float *block, float *previous_median)
{
    struct sample summary = {0};
    method_summarize(block, BLOCK_TRIPS, 1, &summary);
    bool steady = fabsf(summary.usec - *previous_median) <= steady_within * summary.usec;
    *previous_median = summary.usec;
    return steady;
}

static bool trip(struct flow *flow, float *usec)
{
    flow->sample->bytes += flow->step->size_bytes;
    int64_t start = flow->now_ns();
    if (!flow->round_trip(flow))
        return false;
    *usec = (float)(flow->now_ns() - start) / (2 * NS_PER_US);
    return !flow->check || flow->check(flow);
}

void method_latency(struct flow *flow)
{
    float usec[MOST_TRIPS], previous_median = 0;
    /* The first trips wait for the peer to wake, and fill the HCAs' caches. */
    for (int i = 0; i < WARM_UP_TRIPS; i++)
        if (!trip(flow, usec))
            return;
    size_t count = 0;
    int64_t deadline = flow->now_ns() + (flow->step->thorough ? 50 : 5) * NS_PER_MS;
    while (count < MOST_TRIPS && (count < LEAST_TRIPS || flow->now_ns() < deadline)) {
        if (!trip(flow, &usec[count++]))
            return;
        if (count % BLOCK_TRIPS == 0 &&
            block_is_steady(&usec[count - BLOCK_TRIPS], &previous_median) && !flow->step->thorough)
            break;
    }
    method_summarize(usec, count, 0.99, flow->sample);
}
