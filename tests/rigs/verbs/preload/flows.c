// Shares links among flows, max-min fairly. Rates change only when a flow starts or ends, so
// whoever looks next can work out all that has happened since, however late that is.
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

static struct flow *active_flow(uint32_t index)
{
    return &world->endpoints[world->flows[index]].flow;
}

static double end_ns(const struct flow *flow)
{
    return flow->anchor_ns + (flow->queued - flow->served) / flow->bytes_per_ns;
}

// What the flow would get if each link's spare rate went equally to its unsettled flows.
static double fair_rate(const struct flow *flow)
{
    double rate = INFINITY;
    for (uint32_t i = 0; i < flow->hop_count; i++) {
        const struct port *port = port_at(flow->hops[i].port);
        rate = fmin(rate, port->spare_bytes_per_ns / port->unsettled_weight);
    }
    return fmax(rate, 1e-6);
}

static void settle(struct flow *flow)
{
    flow->settled = true;
    for (uint32_t i = 0; i < flow->hop_count; i++) {
        struct port *port = port_at(flow->hops[i].port);
        port->spare_bytes_per_ns -= flow->bytes_per_ns * flow->hops[i].weight;
        port->unsettled_weight -= flow->hops[i].weight;
    }
}

static void open_links(void)
{
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < world->flow_count; i++) {
            struct flow *flow = active_flow(i);
            flow->settled = false;
            for (uint32_t j = 0; j < flow->hop_count; j++) {
                struct port *port = port_at(flow->hops[j].port);
                port->spare_bytes_per_ns = port_capacity(port);
                port->unsettled_weight = pass ? port->unsettled_weight + flow->hops[j].weight : 0;
                port->flows = pass ? port->flows + 1 : 0;
            }
        }
    }
}

// The flows that can get least get that, and the others share what is left.
static void share_links(void)
{
    open_links();
    for (uint32_t unsettled = world->flow_count; unsettled;) {
        double least = INFINITY;
        for (uint32_t i = 0; i < world->flow_count; i++)
            if (!active_flow(i)->settled)
                least = fmin(least, active_flow(i)->bytes_per_ns = fair_rate(active_flow(i)));
        unsettled = 0;
        for (uint32_t i = 0; i < world->flow_count; i++) {
            struct flow *flow = active_flow(i);
            if (!flow->settled && flow->bytes_per_ns <= least * (1 + 1e-6))
                settle(flow);
            unsettled += !flow->settled;
        }
    }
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
    for (uint32_t i = 0; i < world->flow_count; i++)
        if (active_flow(i) == flow)
            world->flows[i] = world->flows[--world->flow_count];
    for (uint32_t i = 0; i < flow->hop_count; i++)
        port_at(flow->hops[i].port)->flows = 0;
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
        share_links();
    }
}

void flow_add(struct endpoint *endpoint, const struct hop *hops, uint32_t hop_count, double bytes,
              uint64_t start_ns)
{
    struct flow *flow = &endpoint->flow;
    serve_until(lock_and_catch_up());
    if (flow->active)
        deactivate(flow);
    else
        flow->anchor_ns = fmax(flow->anchor_ns, (double)start_ns);
    flow->queued += bytes;
    flow->hop_count = hop_count;
    memcpy(flow->hops, hops, hop_count * sizeof *hops);
    flow->active = true;
    world->flows[world->flow_count++] = endpoint - world->endpoints;
    share_links();
    unlock();
}

void flow_cancel(struct endpoint *endpoint)
{
    struct flow *flow = &endpoint->flow;
    if (flow->active) {
        serve_until(lock_and_catch_up());
        deactivate(flow);
        share_links();
        unlock();
    }
    flow->queued = flow->served = 0;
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
