/* A routed Clos network with ECMP, and a job on it: traces, plans, measurements and retests. It
 * has its own wiring and hash, and knows nothing of how traces become a fabric. */
#ifndef TESTS_CLOS_H
#define TESTS_CLOS_H

#include "ibmatrix/diagnose.h"
#include "ibmatrix/trace.h"

enum clos_harm {
    CLOS_SOUND,
    CLOS_SLOW, /* a quarter of the rate */
    CLOS_LOSSY,
    CLOS_DEAD,
    CLOS_DEAD_CABLE,
    CLOS_HARM_COUNT
};
enum clos_level {
    CLOS_LEAF,
    CLOS_SPINE,
    CLOS_CORE
};

struct clos {
    /* Each but the first is a count for one of the level above. Spine S of every pod is joined to
     * the cores of plane S. */
    unsigned pods, leaves, hosts, spines, cores, parallel;
    uint64_t seed;
    unsigned silent_levels; /* a mask of 1 << enum clos_level */
    bool answers_from_loopback, shares_gateway, sprays, blocks_udp, is_ipv6;
    bool cuts_first_host;
    enum clos_harm harm;
    uint32_t bad_link; /* below clos_link_count */

    /* Set by clos_run. */
    struct record record;
    struct trace_summary traced;
    struct diagnosis diagnosis;
    size_t rounds, retests, repeated_traces;
    size_t links_uncrossed; /* by the streams of the scan */
    size_t links_shared;    /* times that two streams of a round met */
};

/* Directions of the cables between switches. */
uint32_t clos_link_count(const struct clos *clos);
void clos_arrival_address(const struct clos *clos, uint32_t link, uint8_t address[16]);
void clos_run(struct clos *clos, bool quick);
/* Whether the only fault found is the planted one, by its kind and both of its ends. */
bool clos_is_named(const struct clos *clos);
void clos_print_findings(const struct clos *clos);
/* Leaves what the caller set. */
void clos_free(struct clos *clos);

#endif
