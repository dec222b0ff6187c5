/* How latency and bandwidth are measured, whatever carries the bytes. */
#ifndef IBMATRIX_PROBE_METHOD_H
#define IBMATRIX_PROBE_METHOD_H

#include "ibmatrix/probe.h"

/* Each operation returns false once it has put its failure into the sample. */
struct flow {
    struct probe *probe;
    void *peer;
    const struct probe_step *step;
    struct sample *sample;
    int64_t (*now_ns)(void);
    bool (*round_trip)(struct flow *flow);
    /* Returns when the last message is known to have arrived. */
    bool (*burst)(struct flow *flow, uint64_t messages);
};

void method_latency(struct flow *flow);
void method_bandwidth(struct flow *flow, double goal_gbps);

/* Sorts the times, and sets the sample's minimum, median and upper figure from them. */
void method_summarize(float *usec, size_t count, double upper_share, struct sample *sample);

/* How long to wait for this many bytes before calling the path dead. */
int64_t method_timeout_ns(uint64_t bytes);

/* Not at all at first, since that would show in the figures, and then ever more, since the thread
 * may share its core. */
void method_back_off(struct probe *probe, int64_t idle_ns);

void payload_fill(void *buffer, size_t size, uint64_t seed);
bool payload_matches(const void *buffer, size_t size, uint64_t seed);

static inline uint64_t payload_seed(const struct probe *probe, const struct probe_step *step)
{
    return probe->port.guid ^ probe->setup.job_id ^ (uint64_t)step->serial << 32;
}

#endif
