/* What the measuring methods share. */
#include "method.h"

#include <math.h>
#include <sched.h>

static int compare_floats(const void *a, const void *b)
{
    return COMPARE(*(const float *)a, *(const float *)b);
}

void method_summarize(float *usec, size_t count, double upper_share, struct sample *sample)
{
    if (!count)
        return;
    qsort(usec, count, sizeof *usec, compare_floats);
    sample->usec_min = usec[0];
    sample->usec = (usec[(count - 1) / 2] + usec[count / 2]) / 2;
    sample->usec_max = usec[(size_t)ceil(upper_share * (double)count) - 1];
}

int64_t method_timeout_ns(uint64_t bytes)
{
    /* Two retransmissions at the slowest timer that HCAs enforce, plus the bytes at 8 Mb/s. */
    return 1200 * NS_PER_MS + (int64_t)bytes * NS_PER_US;
}

void method_back_off(struct probe *probe, int64_t idle_ns)
{
    (void)probe;
    if (idle_ns > NS_PER_MS)
        clock_sleep_ns(LESSER(idle_ns / 32, NS_PER_MS));
    else if (idle_ns > 50 * NS_PER_US)
        sched_yield();
}

void method_check_echo(struct flow *flow, const void *sent, const void *echo)
{
    flow->is_corrupt |= memcmp(sent, echo, flow->step->size_bytes) != 0;
    flow->sample->checked_bytes += flow->step->size_bytes;
}

void method_finish(const struct flow *flow)
{
    if (flow->is_corrupt && !flow->sample->failure)
        sample_fail(flow->sample, FAILURE_CORRUPT, "");
    if (flow->sample->failure)
        flow->sample->unfair = UNFAIR_NOT;
}
