/* What the user asked to measure and how to judge it. Saved with the run. */
#ifndef IBMATRIX_SETTINGS_H
#define IBMATRIX_SETTINGS_H

#include "ibmatrix/base.h"

enum test {
    TEST_PING,
    TEST_LATENCY,
    TEST_BANDWIDTH,
    TEST_LOAD,
    TEST_COUNT
};
enum transport {
    TRANSPORT_VERBS,
    TRANSPORT_MPI,
    TRANSPORT_COUNT
};
enum memory {
    MEMORY_HOST,
    MEMORY_GPU
};
enum routing {
    ROUTING_AUTO,
    ROUTING_STATIC,
    ROUTING_ADAPTIVE,
    ROUTING_ASSUMED,
    ROUTING_UNKNOWN
};
enum {
    SIZES_MAX = 32,
    DEVICE_LIST_SIZE = 1024,
    LINK_LIST_SIZE = 2048,
    QUEUE_PAIRS_MAX = 16,
    MESSAGE_BYTES_MAX = 1 << 30
};

/* Indexed by the enumerations, and ended by NULL. */
extern const char *const test_names[], *const transport_names[], *const routing_names[],
                                                                     *const memory_names[];
/* The index of a name in one of those tables, or NONE. */
uint32_t settings_find_name(const char *const *names, const char *name);

/* What options, the job, the diagnosis and the reports need to know of a test. */
struct test_kind {
    const char *unit;       /* of a measurement's value, as in column and key names */
    bool is_stream;         /* data goes one way and more is better; else a timed round trip */
    uint32_t default_bytes; /* 0 for a test that has no message size */
};
extern const struct test_kind test_kinds[TEST_COUNT];

struct size_list {
    uint32_t bytes[SIZES_MAX]; /* ascending */
    unsigned count;
};

struct settings {
    unsigned tests;         /* a mask of 1 << enum test; 0 for `ibmatrix fabric` */
    unsigned transport;     /* enum transport */
    unsigned routing;       /* enum routing */
    unsigned memory;        /* enum memory: where the buffers lie */
    struct size_list sizes; /* for latency and bandwidth; empty for their defaults */
    bool quick, bidirectional, same_rail_only, must_be_fat_tree;
    bool chosen_pairs;  /* by --pairs or --link */
    double expect_gbps; /* 0: work it out from the links */
    double threshold_percent;
    double load_seconds;
    double watch_seconds; /* 0 unless --watch was given */
    unsigned ping_count, service_level, traffic_class;
    unsigned mtu_bytes, pkey, queue_pairs; /* 0: choose */
    unsigned gid_index;                    /* NONE: each port picks its own */
    char devices[DEVICE_LIST_SIZE];        /* --device as given; empty for the default */
    char links[LINK_LIST_SIZE];            /* --link as given, or empty */
};

struct settings settings_default(void);
/* The sizes at which a test runs: a single 0 for ping, the largest only for load. */
struct size_list settings_sizes(const struct settings *settings, enum test test);

/* An item of --device's list. number is 0 for every port of the device. */
struct device_choice {
    char device[64];
    unsigned number;
};
/* Reads the item at *cursor, and moves past it. False at the end of the list. */
bool devices_next(const char **cursor, struct device_choice *choice);
/* Whether the list asks for this port by name. One that begins with ^ asks for none. */
bool devices_name(const char *list, const char *device, unsigned number);
/* Whether the list, which may be NULL or empty, lets this port into the job. */
bool devices_allow(const char *list, const char *device, unsigned number);

static inline bool settings_has_test(const struct settings *settings, enum test test)
{
    return (settings->tests >> test) & 1U;
}

/* --link chooses the first pairs, but its retests may use any. */
static inline bool settings_limits_retests(const struct settings *settings)
{
    return settings->chosen_pairs && !*settings->links;
}

#endif
