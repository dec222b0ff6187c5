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
    /* Optional: gets ready for a burst, before the time measured. */
    bool (*prepare)(struct flow *flow, uint64_t messages);
    /* Optional: checks payload after each round trip or burst, outside the time measured. */
    bool (*check)(struct flow *flow);
    /* burst may set this: for how long it knows that the HCA had messages waiting to be sent. */
    int64_t busy_ns;
    bool is_corrupt;
};

void method_latency(struct flow *flow);
/* For a flow's check: compares an echo with what was sent. */
void method_check_echo(struct flow *flow, const void *sent, const void *echo);
/* Fails a sample that has not failed yet, if any check found its payload changed. */
void method_finish(const struct flow *flow);
void method_bandwidth(struct flow *flow, double goal_gbps);

/* Sorts the times, and sets the sample's minimum, median and upper figure from them. */
void method_summarize(float *usec, size_t count, double upper_share, struct sample *sample);

/* How long to wait for this many bytes before calling the path dead. */
int64_t method_timeout_ns(uint64_t bytes);

/* Spins at first, since a pause would show in the figures. Then yields, and then sleeps, since the
 * thread may share its core. */
void method_back_off(struct probe *probe, int64_t idle_ns);

void payload_fill(void *buffer, size_t size, uint64_t seed);
/* part holds the payload from offset on, which is a multiple of 8. */
bool payload_matches(const void *part, size_t offset, size_t size, uint64_t seed);

static inline uint64_t payload_seed(const struct probe *probe, const struct probe_step *step)
{
    return probe->port.guid ^ probe->setup.job_id ^ (uint64_t)step->serial << 32;
}

#endif
