#include "ibmatrix/record.h"

#include <time.h>

const char *const counter_names[] = {"xmit_bytes",       "rcv_bytes",     "xmit_packets",
                                     "rcv_packets",      "symbol_errors", "link_recoveries",
                                     "link_downed",      "rcv_errors",    "rcv_remote_errors",
                                     "rcv_relay_errors", "xmit_discards", "integrity_errors",
                                     "buffer_overruns",  "xmit_wait",     NULL};
const char *const counter_phase_names[] = {"before", "after", "idle", "sprayed", NULL};
const char *const pin_method_names[] = {"unknown",       "not-needed", "immediate",
                                        "service-level", "none",       NULL};
const char *const change_names[] = {"route",      "link-state", "silent",
                                    "host-state", "host-lid",   NULL};

void counter_reading_set(struct counter_reading *reading, enum counter counter, uint64_t field,
                         bool wide)
{
    enum {
        DATA_UNIT_BYTES = 4
    };
    static const uint8_t narrow_bits[COUNTER_COUNT] = {
        [COUNTER_XMIT_BYTES] = 32,        [COUNTER_RCV_BYTES] = 32,
        [COUNTER_XMIT_PACKETS] = 32,      [COUNTER_RCV_PACKETS] = 32,
        [COUNTER_SYMBOL_ERRORS] = 16,     [COUNTER_LINK_RECOVERIES] = 8,
        [COUNTER_LINK_DOWNED] = 8,        [COUNTER_RCV_ERRORS] = 16,
        [COUNTER_RCV_REMOTE_ERRORS] = 16, [COUNTER_RCV_RELAY_ERRORS] = 16,
        [COUNTER_XMIT_DISCARDS] = 16,     [COUNTER_INTEGRITY_ERRORS] = 4,
        [COUNTER_BUFFER_OVERRUNS] = 4,    [COUNTER_XMIT_WAIT] = 32};
    uint64_t maximum = wide ? UINT64_MAX : (UINT64_C(1) << narrow_bits[counter]) - 1;
    reading->values[counter] = counter <= COUNTER_RCV_BYTES ? field * DATA_UNIT_BYTES : field;
    *(field == maximum ? &reading->stuck : &reading->valid) |= 1U << counter;
}

void record_start(struct record *record, const struct settings *settings)
{
    *record = (struct record){.settings = *settings};
    TEXT_COPY(record->version, ibmatrix_version);
    time_t now = time(NULL);
    strftime(record->started, sizeof record->started, "%FT%TZ", gmtime_r(&now, &(struct tm){0}));
}

void record_time_phase(struct record *record, enum phase phase, int64_t *since_ns)
{
    int64_t now = clock_now_ns();
    record->phase_seconds[phase] += (double)(now - *since_ns) / NS_PER_S;
    *since_ns = now;
}

static void add_routed_bytes(struct record *record, uint16_t src, uint16_t dst,
                             const struct sample *sample)
{
    struct fabric_path path;
    record_trace(record, (struct pair){src, dst}, sample->variant.lid_offset, &path);
    for (unsigned i = 0; i < path.count; i++)
        record->routed_bytes[path.links[i]] += sample->bytes;
}

bool record_add_sample(struct record *record, const struct sample *sample)
{
    if (!record->routed_bytes)
        record->routed_bytes = memory_new(record->fabric.ports.count, sizeof(uint64_t));
    if (sample->bytes && sample->status == STATUS_OK && !sample->variant.sprayed) {
        add_routed_bytes(record, sample->src, sample->dst, sample);
        if (sample->test == TEST_LATENCY)
            add_routed_bytes(record, sample->dst, sample->src, sample);
    }
    return results_add(&record->results, sample);
}

bool record_follows_tables(const struct record *record)
{
    if (record->pinning.method == PIN_UNKNOWN)
        return record->settings.routing != ROUTING_ADAPTIVE;
    return record->pinning.method != PIN_NONE;
}

bool record_counted_sprayed_flows(const struct record *record)
{
    ARRAY_EACH (reading, record->counters)
        if (reading->phase == COUNTERS_SPRAYED)
            return true;
    return false;
}

struct settings record_plan_settings(const struct record *record)
{
    struct settings settings = record->settings;
    settings.routing = record_follows_tables(record) ? ROUTING_STATIC : ROUTING_ADAPTIVE;
    return settings;
}

void record_free(struct record *record)
{
    roster_free(&record->roster);
    fabric_free(&record->fabric);
    results_free(&record->results);
    findings_free(&record->remarks);
    ARRAY_FREE(record->counters);
    physical_free(&record->physical);
    ARRAY_FREE(record->changes);
    ARRAY_FREE(record->known);
    ARRAY_FREE(record->cabling);
    free(record->routed_bytes);
    record->routed_bytes = NULL;
}
