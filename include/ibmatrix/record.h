/* Everything that a run observed: what a run folder saves, and all that the diagnosis may use. */
#ifndef IBMATRIX_RECORD_H
#define IBMATRIX_RECORD_H

#include "ibmatrix/cabling.h"
#include "ibmatrix/findings.h"
#include "ibmatrix/hops.h"
#include "ibmatrix/physical.h"
#include "ibmatrix/results.h"

enum counter {
    COUNTER_XMIT_BYTES, /* already multiplied out from four-byte units */
    COUNTER_RCV_BYTES,
    COUNTER_XMIT_PACKETS,
    COUNTER_RCV_PACKETS,
    COUNTER_SYMBOL_ERRORS,
    COUNTER_LINK_RECOVERIES,
    COUNTER_LINK_DOWNED,
    COUNTER_RCV_ERRORS,
    COUNTER_RCV_REMOTE_ERRORS,
    COUNTER_RCV_RELAY_ERRORS,
    COUNTER_XMIT_DISCARDS,
    COUNTER_INTEGRITY_ERRORS,
    COUNTER_BUFFER_OVERRUNS,
    COUNTER_XMIT_WAIT,
    COUNTER_COUNT
};
/* A port has one Before reading, and may have several of the others, in order of time. After is
 * read whenever traffic has crossed it. Idle is read on suspect paths only, a moment after an After
 * reading, while the run sends nothing: bytes between the two are someone else's. */
enum counter_phase {
    COUNTERS_BEFORE,
    COUNTERS_AFTER,
    COUNTERS_IDLE,
    COUNTERS_SPRAYED /* after a round of sprayed flows, and nothing else since the reading before */
};
enum {
    SPRAYED_ROUNDS_MAX = 3,
    SPRAYED_TRIES_MAX = 6, /* with those that make up for rounds with unfair flows */
    SPRAYED_ROUND_MS = 100
};

/* Indexed by the enumerations, and ended by NULL. */
extern const char *const counter_names[], *const counter_phase_names[], *const change_names[];

struct counter_reading {
    uint32_t fabric_port;
    uint8_t phase;
    uint32_t valid; /* a mask of 1 << enum counter: read, and not stuck at its maximum */
    double seconds; /* on the reading host's clock; only differences mean anything */
    uint64_t values[COUNTER_COUNT];
    uint32_t stuck; /* a mask like valid: read, and stuck at its maximum */
};

typedef ARRAY(struct counter_reading) reading_list;

/* Sets a counter, and its bit in one of the masks, from a field of PortCounters or, if wide, of
 * PortCountersExtended. */
void counter_reading_set(struct counter_reading *reading, enum counter counter, uint64_t field,
                         bool wide);

enum change_kind {
    CHANGE_ROUTE,      /* index: a switch; lid; before and after: out ports */
    CHANGE_LINK_STATE, /* index: a fabric port; before and after: enum port_state */
    CHANGE_SILENT,     /* index: a switch that no longer answers */
    CHANGE_HOST_STATE, /* index: a roster port; before and after: enum port_state */
    CHANGE_HOST_LID    /* index: a roster port; before and after: LIDs */
};

/* Something that was different when read again. The fabric and roster keep the first reading. */
struct change {
    uint8_t kind;
    uint16_t lid;
    uint32_t index, before, after;
};

/* A line of the --known file. port is -1 for any. */
struct known_oddity {
    char kind[32];
    uint64_t guid;
    int port;
    char reason[200];
    char name[176]; /* a place as the reports print it; empty when guid names it */
};
typedef ARRAY(struct known_oddity) known_list;

/* The rounds include the load test, and the counters include reading paths again. */
enum phase {
    PHASE_START,
    PHASE_DISCOVERY,
    PHASE_PLAN,
    PHASE_COUNTERS,
    PHASE_PING,
    PHASE_ROUNDS,
    PHASE_FOLLOW_UPS,
    PHASE_COUNT
};

/* What keeps a stream on the path that the LFTs give, where plain RDMA writes may leave it. */
enum pin_method {
    PIN_UNKNOWN,    /* nothing was tried */
    PIN_NOT_NEEDED, /* plain writes follow the LFTs */
    PIN_IMMEDIATE,  /* writes with immediate data */
    PIN_SERVICE_LEVEL,
    PIN_NONE /* nothing does */
};
extern const char *const pin_method_names[]; /* ended by NULL */

/* How the streams were sent, but for those whose variant is sprayed. */
struct pinning {
    uint8_t method;        /* enum pin_method */
    uint8_t service_level; /* for PIN_SERVICE_LEVEL */
    bool proved;           /* by the switches' byte counters; else the method is only assumed */
};

/* Empty when zeroed, but for the settings. */
struct record {
    struct settings settings;
    char version[32], started[32]; /* started: ISO 8601, UTC */
    double seconds;
    double phase_seconds[PHASE_COUNT];
    struct roster roster;
    struct fabric fabric;
    struct results results;
    reading_list counters;
    struct physical physical;
    ARRAY(struct change) changes;
    known_list known;
    cabling_plan cabling; /* from --cabling */
    /* What only the live job can know, such as a silent rank or tests left out. The diagnosis
     * passes these on. */
    struct findings remarks;
    char sm_engine_wanted[32], sm_engine_used[32]; /* from --sm-log; empty without it */
    uint64_t pairs_planned, rounds_planned;        /* for each test but load */
    struct pinning pinning;
    bool finished;          /* every planned round ran */
    uint64_t *routed_bytes; /* by fabric port: payload sent over it, going by the tables */
    struct hops hops;       /* makes record_trace faster, for as long as someone has built it */
};

/* Makes an empty record of a run that starts now. */
void record_start(struct record *record, const struct settings *settings);
/* Adds the time since *since_ns to a phase, and sets that to now. */
void record_time_phase(struct record *record, enum phase phase, int64_t *since_ns);
/* A pair's path by the tables. Returns the slowest known rate on it. */
static inline double record_trace(const struct record *record, struct pair pair,
                                  unsigned lid_offset, struct fabric_path *path)
{
    const struct roster_port *ports = record->roster.ports.items;
    return hops_trace(&record->hops, &record->fabric, ports[pair.src].fabric_port,
                      ports[pair.dst].fabric_port, lid_offset, path);
}

/* Adds to the results and to routed_bytes; fails as results_add does. The roster and fabric must
 * be final by now. */
bool record_add_sample(struct record *record, const struct sample *sample);
/* Whether streams that are not sprayed are known or assumed to follow the LFTs. */
bool record_follows_tables(const struct record *record);
bool record_counted_sprayed_flows(const struct record *record);
/* The settings for the planner, whose routing says whether the LFTs can be followed. */
struct settings record_plan_settings(const struct record *record);
void record_free(struct record *record);

#endif
