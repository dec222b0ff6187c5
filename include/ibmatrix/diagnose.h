/* Turns a record into findings and a verdict. Touches nothing, so a live run and `analyze` of its
 * folder agree. */
#ifndef IBMATRIX_DIAGNOSE_H
#define IBMATRIX_DIAGNOSE_H

#include "ibmatrix/record.h"

/* Numbered as the exit status. */
enum verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_INCOMPLETE
};
extern const char *const verdict_names[]; /* ended by NULL */

/* What the checks of topology and routes worked out. */
struct fabric_summary {
    size_t switches, host_ports, leaves, roots, levels, cables, uncabled_ports, disabled_ports;
    uint64_t unrouted_pairs;
    bool is_fat_tree;
    double worst_oversubscription;
    size_t cables_by_speed[SPEED_COUNT];
    uint8_t *node_level; /* by node: 0 for adapters, 1 for leaves and so on up */
    uint64_t *link_load; /* by fabric port: host pairs routed over it; NULL without tables */
    ARRAY(uint64_t) root_guids, compute_guids; /* for OpenSM's -a and -u */
};

enum link_coverage {
    LINK_NOT_A_LINK,   /* no cable, or one to an aggregation node */
    LINK_NO_ROUTE,     /* no path between the job's ports crosses it */
    LINK_NOT_MEASURED, /* one does, but no such pair was measured */
    LINK_PATH_UNKNOWN, /* adaptive or unknown routing hides what crossed it */
    LINK_BUSY,         /* others' traffic made the result inconclusive */
    LINK_REACHED,      /* crossed by pings or small messages only */
    LINK_RATE_TESTED,
    LINK_FAILED, /* tested, and nothing got across */
    LINK_COVERAGE_COUNT
};
extern const char *const link_coverage_names[]; /* ended by NULL */

struct coverage {
    size_t directions[LINK_COVERAGE_COUNT];
    uint8_t *link;          /* by fabric port: enum link_coverage; NULL without a fabric */
    float *link_gbps;       /* by fabric port: the best rate that crossed it */
    double least_loss_rate; /* a link losing fewer packets than this may have passed; 0: unknown */
};

/* Of the load test, averaged over its rounds; 0 where unknown. The bisection is what crossed
 * between two halves of the leaves, both directions added. Expected figures are the fair shares
 * that the routes predict, as diagnosis_expected gives them for each flow. */
struct load_summary {
    double total_gbps, total_expected_gbps;
    double bisection_gbps, bisection_expected_gbps;
};

struct diagnosis {
    enum verdict verdict;
    enum routing routing;     /* never ROUTING_AUTO */
    struct findings findings; /* faults first */
    struct fabric_summary fabric;
    struct coverage coverage;
    struct load_summary load;
    bool judged_by_peers;   /* no rate was known, so pairs were held against each other */
    bool covers_pairs_only; /* the switches could not be seen, so no link can count as untested */
    struct inference *inference;
};

/* The results must be sorted. The record must outlive the diagnosis. */
void diagnose(const struct record *record, struct diagnosis *diagnosis);
void diagnosis_free(struct diagnosis *diagnosis);

/* GRADE_POOR: slow, late or lossy. GRADE_UNJUDGED: skipped or inconclusive. */
enum grade {
    GRADE_GOOD,
    GRADE_POOR,
    GRADE_FAILED,
    GRADE_UNJUDGED
};
enum grade diagnosis_grade(const struct diagnosis *diagnosis,
                           const struct measurement *measurement);
/* The healthy value of a measurement, in its own unit; 0 when there is none. */
double diagnosis_expected(const struct diagnosis *diagnosis, const struct measurement *measurement);

/* The healthy streaming rate of a pair, from the links or --expect alone; 0 when unknown. */
double diagnose_expected_gbps(const struct record *record, struct pair pair);

struct follow_up {
    struct pair pair;
    enum test test;
    uint32_t size_bytes;
    struct variant variant;
    uint32_t group; /* with variant.with_siblings, those of one group run at once */
};
typedef ARRAY(struct follow_up) follow_up_list;

/* The probes that would confirm suspects and split ties. The job runs them alone, adds them as
 * retests, reads the counters on their paths, sorts, and asks again until none is left. A probe
 * that is listed twice runs twice. pass counts from 0; the budget of passes and probes is kept
 * here. */
void diagnose_follow_ups(const struct record *record, unsigned pass, follow_up_list *follow_ups);
/* A bounded number of pairs whose paths, both ways, the job reads again before the first retests
 * and after the last: table entries, port states and idle counters. */
void diagnose_suspect_pairs(const struct record *record, pair_list *pairs);

#endif
