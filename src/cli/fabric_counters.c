#include "fabric_counters.h"

#include "ibmatrix/work_order.h"

#include <math.h>

/* Between the two readings of bit errors. At 100 Gb/s, a raw BER of 1e-5 is 250,000 errors. */
static const int64_t BIT_ERROR_INTERVAL_NS = 250 * NS_PER_MS;

typedef ARRAY(uint32_t) port_list;

static double seconds_since(double seconds, int64_t started_ns)
{
    return round((seconds - (double)started_ns / NS_PER_S) * 1e4) / 1e4;
}

/* A switch port that is down is read too, since its counters show whether it was in use. */
static void read_counters(struct survey *survey, size_t subnet, int64_t started_ns,
                          struct record *record)
{
    const struct fabric *fabric = &record->fabric;
    ARRAY(struct survey_counters) items = {0};
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        const struct fabric_port *port = &fabric->ports.items[index];
        if (fabric_node_of(fabric, index)->subnet == subnet &&
            (fabric_has_cable(fabric, index) || fabric_is_down_switch_port(fabric, index)))
            *ARRAY_ADD(items) = (struct survey_counters){
                fabric->ports.items[fabric_addressed_port(fabric, index)].lid, port->number,
                .reading = {.fabric_port = index, .phase = COUNTERS_BEFORE}};
    }
    survey_read_counters(survey, items.items, items.count);
    ARRAY_EACH (item, items) {
        item->reading.seconds = seconds_since(item->reading.seconds, started_ns);
        if (item->reading.valid || item->reading.stuck)
            *ARRAY_ADD(record->counters) = item->reading;
    }
    ARRAY_FREE(items);
}

static void read_physical(const struct live_subnets *live, const port_list *ports, bool modules,
                          int64_t started_ns, struct record *record)
{
    for (size_t subnet = 0; subnet < live->surveys.count; subnet++) {
        ARRAY(struct survey_physical) items = {0};
        ARRAY_EACH (port, *ports)
            if (fabric_node_of(&record->fabric, *port)->subnet == subnet)
                *ARRAY_ADD(items) =
                    survey_physical_query(&record->fabric, *port, &live->keys, modules);
        survey_read_physical(live->surveys.items[subnet], items.items, items.count);
        ARRAY_EACH (item, items) {
            item->reading.seconds = seconds_since(item->reading.seconds, started_ns);
            survey_physical_store(item, &record->physical);
        }
        ARRAY_FREE(items);
    }
}

void fabric_counters_read(const struct live_subnets *live, struct record *record)
{
    int64_t started_ns = clock_now_ns();
    port_list ports = {0};
    for (uint32_t port = 0; port < record->fabric.ports.count; port++)
        if (fabric_has_cable(&record->fabric, port))
            *ARRAY_ADD(ports) = port;
    read_physical(live, &ports, false, started_ns, record);
    int64_t due_ns = clock_now_ns() + BIT_ERROR_INTERVAL_NS;
    for (size_t subnet = 0; subnet < live->surveys.count; subnet++)
        read_counters(live->surveys.items[subnet], subnet, started_ns, record);
    if (record->physical.readings.count) {
        int64_t left_ns = due_ns - clock_now_ns();
        clock_sleep_ns(GREATER(left_ns, 0));
        read_physical(live, &ports, false, started_ns, record);
        ARRAY_FREE(ports);
        ports.items = work_order_ports(record, &ports.count);
        read_physical(live, &ports, true, started_ns, record);
    }
    ARRAY_FREE(ports);
    record_time_phase(record, PHASE_COUNTERS, &started_ns);
}
