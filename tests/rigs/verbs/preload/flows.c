// Serves the flows' bytes. Rates change only when a flow starts, ends or finds its links changed,
// so whoever looks next can work out all that has happened since, however late that is.
#include "adapter.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    SPINS = 2000,
    PAUSE_NS = 20000,
    PAUSES_PER_CHECK = 1000
};

// Tests stop and kill ranks, and one of those may hold the lock.
static bool is_running(int32_t pid)
{
    char folder[32], status[128];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    const char *name_end = NULL;
    if (read_line(folder, "stat", status, sizeof status))
        name_end = strrchr(status, ')');
    return name_end && !strchr("TZX", name_end[2]);
}

static void lock(void)
{
    for (uint32_t tries = 1;; tries++) {
        int32_t holder = world->flow_lock;
        bool is_free =
            !holder || (tries > SPINS && tries % PAUSES_PER_CHECK == 0 && !is_running(holder));
        if (is_free &&
            atomic_compare_exchange_weak(&world->flow_lock, &holder, host_process()->pid))
            return;
        if (tries > SPINS)
            nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
    }
}

static void unlock(void)
{
    world->flow_lock = 0;
}

static double end_ns(const struct flow *flow)
{
    return flow->anchor_ns + (flow->queued - flow->served) / flow->bytes_per_ns;
}

// A port counts a tick for each four bytes' time in which it has a packet but may not send it:
// while it lacks credits, or while another flow has the link.
static void count_waits(const struct flow *flow, double bytes)
{
    for (uint32_t i = 0; i < flow->hop_count && i <= flow->bottleneck; i++) {
        struct port *port = port_at(flow->hops[i].port);
        double ticks = bytes / flow->bytes_per_ns * port->bytes_per_ns / 4;
        if (i < flow->bottleneck && flow->hops[i].weight >= 0.999 && port->load.flows)
            port->xmit_wait += (uint64_t)(ticks * fmax(port->spare_bytes_per_ns, 0) /
                                          flow->capacities[i] / port->load.flows);
        else if (i == flow->bottleneck && (port->load.flows > 1 || port->busy > 0))
            port->xmit_wait += (uint64_t)(bytes * flow->hops[i].weight * flow->packets_per_byte);
    }
}

// Bytes are counted as they are served, since a sprayed flow may be steered while they wait.
static void count_served(struct flow *flow)
{
    double bytes = flow->served - flow->counted;
    flow->counted = flow->served;
    hops_count(flow->hops, flow->hop_count, bytes * flow->packets_per_byte,
               bytes * flow->counted_per_byte);
    count_waits(flow, bytes);
}

static void serve_until(double time_ns)
{
    for (uint32_t i = 0; i < world->flow_count; i++) {
        struct flow *flow = active_flow(i);
        if (flow->anchor_ns < time_ns) {
            double served = flow->served + (time_ns - flow->anchor_ns) * flow->bytes_per_ns;
            flow->served = fmin(served, flow->queued);
            flow->anchor_ns = time_ns;
        }
    }
}

static void deactivate(struct flow *flow)
{
    count_served(flow);
    for (uint32_t i = 0; i < world->flow_count; i++)
        if (active_flow(i) == flow)
            world->flows[i] = world->flows[--world->flow_count];
    for (uint32_t i = 0; i < flow->hop_count; i++)
        port_at(flow->hops[i].port)->load = (struct link_load){0};
    flow->active = false;
}

// Takes the lock, and ends in order the flows that have run dry. Returns the time.
static double lock_and_catch_up(void)
{
    lock();
    double now_ns = (double)clock_ns();
    for (;;) {
        struct flow *first = NULL;
        for (uint32_t i = 0; i < world->flow_count; i++)
            if (!first || end_ns(active_flow(i)) < end_ns(first))
                first = active_flow(i);
        if (!first || end_ns(first) > now_ns)
            return now_ns;
        serve_until(end_ns(first));
        first->served = first->queued;
        deactivate(first);
        flows_share_links();
    }
}

static bool is_unchanged(const struct flow *flow, const struct flow_path *path)
{
    if (!flow->active || flow->hop_count != path->hop_count ||
        flow->is_sprayed != path->is_sprayed || flow->most_bytes_per_ns != path->most_bytes_per_ns)
        return false;
    for (uint32_t i = 0; i < path->hop_count; i++)
        if (flow->hops[i].port != path->hops[i].port ||
            flow->hops[i].weight != path->hops[i].weight ||
            flow->capacities[i] != port_capacity(port_at(path->hops[i].port)))
            return false;
    return true;
}

static void start_on_path(struct endpoint *endpoint, const struct flow_path *path,
                          uint64_t start_ns)
{
    struct flow *flow = &endpoint->flow;
    if (flow->active)
        deactivate(flow);
    else
        flow->anchor_ns = fmax(flow->anchor_ns, (double)start_ns);
    flow->is_sprayed = path->is_sprayed;
    flow->most_bytes_per_ns = path->most_bytes_per_ns;
    flow->hop_count = path->hop_count;
    memcpy(flow->hops, path->hops, path->hop_count * sizeof *path->hops);
    flow->active = true;
    world->flows[world->flow_count++] = endpoint - world->endpoints;
    flows_share_links();
}

bool flow_add(struct endpoint *endpoint, const struct flow_path *path, const struct burst *burst)
{
    struct flow *flow = &endpoint->flow;
    if (!path && !flow->active)
        return false;
    serve_until(lock_and_catch_up());
    if (flow->active)
        count_served(flow);
    if (path && (flow->active || burst->wire_bytes > 0) && !is_unchanged(flow, path))
        start_on_path(endpoint, path, burst->start_ns);
    bool is_queued = flow->active;
    if (is_queued && burst->wire_bytes > 0) {
        double waiting = flow->queued - flow->served, all = waiting + burst->wire_bytes;
        flow->packets_per_byte = (waiting * flow->packets_per_byte + burst->packets) / all;
        flow->counted_per_byte = (waiting * flow->counted_per_byte + burst->counted_bytes) / all;
        flow->queued += burst->wire_bytes;
    }
    unlock();
    return is_queued;
}

void flow_cancel(struct endpoint *endpoint)
{
    struct flow *flow = &endpoint->flow;
    if (flow->active) {
        serve_until(lock_and_catch_up());
        if (flow->active)
            deactivate(flow);
        flows_share_links();
        unlock();
    }
    flow->queued = flow->served = flow->counted = 0;
}

uint64_t flow_reaches_ns(struct endpoint *endpoint, double bytes, double lone_bytes_per_ns,
                         bool *is_final)
{
    const struct flow *flow = &endpoint->flow;
    double now_ns = lock_and_catch_up();
    double at_ns = flow->anchor_ns + (bytes - flow->served) / flow->bytes_per_ns;
    *is_final = !flow->active || at_ns <= now_ns;
    if (!*is_final)
        at_ns = now_ns + (at_ns - now_ns) * fmin(1, flow->bytes_per_ns / lone_bytes_per_ns);
    unlock();
    return (uint64_t)at_ns;
}
