/* A stream between two QPs of one port. The HCA turns it round, so it crosses PCIe both ways and
 * never the cable, and no other job's traffic in the fabric can slow it. */
#include "ibmatrix/hca_counters.h"
#include "ibmatrix/host.h"
#include "ibmatrix/node.h"
#include "ibmatrix/probe.h"

#include <pthread.h>

enum {
    ENDS = 2,
    TRIES = 3,
    /* Less than this on an adapter's counters is management traffic. */
    OTHERS_BYTES = 256 * 1024
};
static const int64_t stream_ns = 3 * NS_PER_MS;

/* Adapters may share a PCIe link, and threads a processor. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void no_other_duties(void *context)
{
    (void)context;
}

static bool connect_to_itself(struct probe *probe, struct sample *sample)
{
    const struct roster_port *port = &probe->port;
    const struct settings *settings = &probe->setup.settings;
    struct probe_path path = {.guid = port->guid,
                              .lid = port->lid,
                              .base_lid = port->lid,
                              .mtu_bytes = GREATER(port->mtu_bytes, 256),
                              .global = port->layer == LAYER_ETHERNET || port->needs_grh ||
                                        settings->gid_index != NONE};
    memcpy(path.gid, port->gid, sizeof path.gid);
    if (!roster_common_pkey(port, port, (uint16_t)settings->pkey, &path.pkey_index, &(uint16_t){0}))
        return sample_fail(sample, FAILURE_NO_PARTITION, "it is only a limited member");
    struct probe_connection ends[ENDS];
    for (unsigned end = 0; end < ENDS; end++) {
        ends[end] = (struct probe_connection){.peer = (uint16_t)end, .count = 1, .batch = 1};
        probe->ops->offer(probe, &ends[end]);
        if (ends[end].failure)
            return sample_fail(sample, ends[end].failure, ends[end].detail);
    }
    for (unsigned end = 0; end < ENDS; end++) {
        struct probe_connection connection = ends[end];
        connection.address = ends[!end].address;
        connection.path = path;
        probe->ops->connect(probe, &connection);
        if (connection.failure)
            return sample_fail(sample, connection.failure, connection.detail);
    }
    return true;
}

static uint64_t bytes_on_host(const struct roster *roster)
{
    uint64_t bytes = 0;
    ARRAY_EACH (port, roster->ports) {
        struct counter_reading reading = {0};
        hca_read_port_counters(port, &reading);
        bytes += reading.values[COUNTER_XMIT_BYTES] + reading.values[COUNTER_RCV_BYTES];
    }
    return bytes;
}

static bool others_are_active(const struct roster *roster)
{
    uint64_t before = bytes_on_host(roster);
    clock_sleep_ns(10 * NS_PER_MS);
    return bytes_on_host(roster) - before > OTHERS_BYTES;
}

/* Only a stream that looks slow is given the time to settle, and then to show that again. */
static void stream(struct probe *probe, const struct roster *roster, double expected_gbps,
                   struct node_port *seen)
{
    struct probe_step step = {
        .size_bytes = probe->setup.largest_bytes, .test = TEST_BANDWIDTH, .hold_ns = stream_ns};
    struct probe_task task = {.goal_gbps = (float)expected_gbps};
    for (step.serial = 1; step.serial <= TRIES; step.serial++, step.hold_ns = 0) {
        seen->stream = (struct sample){0};
        probe->ops->measure(probe, &step, &task, 1, &seen->stream);
        if (seen->stream.failure || 100 * seen->stream.gbps >= LOOPBACK_PERCENT * expected_gbps ||
            (seen->stream.unfair && !step.hold_ns))
            return;
        seen->others_were_active = others_are_active(roster);
        if (seen->others_were_active)
            return;
    }
}

void node_stream(const struct settings *settings, const struct roster *roster,
                 struct roster_port *port, struct node_port *seen)
{
    struct cpu_watch watch;
    cpu_watch_open(&watch);
    struct probe_setup setup = {.settings = *settings,
                                .job_id = (uint64_t)clock_now_ns(),
                                .port_count = ENDS,
                                .largest_bytes = test_kinds[TEST_BANDWIDTH].default_bytes,
                                .ports_in_process = (uint16_t)roster->ports.count,
                                .tick = no_other_duties,
                                .watch = &watch};
    setup.settings.tests = 1U << TEST_BANDWIDTH;
    setup.settings.threshold_percent = LOOPBACK_PERCENT;
    hca_read_port_counters(port, &seen->before);
    port->bound_far = !host_bind_near(port);
    struct probe *probe = probe_verbs.open(&setup, port);
    seen->has_streamed = probe;
    if (probe && connect_to_itself(probe, &seen->stream)) {
        pthread_mutex_lock(&turn);
        stream(probe, roster, node_expected_gbps(settings, port), seen);
        pthread_mutex_unlock(&turn);
    }
    if (probe)
        probe->ops->close(probe);
    hca_read_port_counters(port, &seen->after);
    cpu_watch_close(&watch);
}
