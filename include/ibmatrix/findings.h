/* What is wrong, where, on what evidence, and what to do about it. */
#ifndef IBMATRIX_FINDINGS_H
#define IBMATRIX_FINDINGS_H

#include "ibmatrix/roster.h"

enum severity {
    SEVERITY_FAULT,
    SEVERITY_WARNING,
    SEVERITY_NOTE
};
extern const char *const severity_names[]; /* ended by NULL */

struct place {
    uint64_t guid; /* of the node; 0 where there is none */
    char name[HOST_NAME_SIZE];
    int port;                                            /* -1 for the whole node */
    char host[HOST_NAME_SIZE], device[DEVICE_NAME_SIZE]; /* empty unless an adapter or a host */
    char address[46];                                    /* of a traced interface; else empty */
};
typedef ARRAY(struct place) place_list;

struct evidence {
    char key[40];
    char *text; /* NULL for a number */
    double number;
};

/* What a finding's places are, which decides whether their hosts go on the drain list. */
enum place_role {
    PLACES_ARE_CAUSE,
    PLACES_SUFFER, /* the cause may lie between them */
    PLACES_LOCATE  /* they only mark a spot in the tree or in a table */
};

/* What a run must look at to find it. A run that did not look cannot say that it is gone. */
enum finding_source {
    FROM_TRAFFIC, /* any test */
    FROM_RATES,
    FROM_LATENCY,
    FROM_LOSS,
    FROM_PAYLOAD,
    FROM_LOAD,
    FROM_COUNTER_RISE, /* counters read before and after traffic */
    FROM_COUNTERS,
    FROM_BIT_ERRORS,
    FROM_LINK_RATE,
    FROM_LINK_UP,
    FROM_PORTS,   /* the state and settings of the nodes that it names */
    FROM_CABLING, /* all of it */
    FROM_PLAN,
    FROM_LFTS,
    FROM_SM_LOG,
    FROM_HOSTS,
    FROM_RUN /* it describes the run itself */
};

struct finding_kind {
    const char *name;
    unsigned severities;  /* a mask of 1 << enum severity: those that it can have without --known */
    bool leaves_untested; /* as a warning, it keeps the verdict from being a pass */
    enum place_role places;
    enum finding_source source;
};
/* Ended by a NULL name. docs/findings.md describes each. */
extern const struct finding_kind finding_kinds[];
/* NULL for a name that is no kind. */
const struct finding_kind *finding_kind_named(const char *name);

struct finding {
    char kind[32]; /* a name in finding_kinds, except among the changes of a comparison */
    enum severity severity;
    char *message; /* one line that can stand alone */
    char *detail;  /* the evidence in a sentence or two; may be NULL */
    char *advice;  /* the next step; may be NULL for a note */
    ARRAY(struct evidence) evidence;
    place_list where; /* for a link: its sending end, then its receiving end */
    ARRAY(place_list) alternatives;
    bool spares_hosts; /* the evidence is too weak to drain the hosts in `where` */
};

struct findings {
    ARRAY(struct finding) all;
};

/* The result is valid until the next finding is added. */
struct finding *findings_add(struct findings *findings, const char *kind, enum severity severity,
                             const char *format, ...) PRINTF_LIKE(4, 5);
void findings_append_copies(struct findings *findings, const struct findings *source);
/* Whether it says that something was not tested as asked, and --known did not accept that. */
bool finding_leaves_untested(const struct finding *finding);
size_t findings_count(const struct findings *findings, enum severity severity);
void findings_free(struct findings *findings);

void finding_detail(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds a sentence to the detail. */
void finding_append(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_number(struct finding *finding, const char *key, double number);
void finding_text(struct finding *finding, const char *key, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* 0 and "" where the finding has no such evidence. */
double finding_evidence_number(const struct finding *finding, const char *key);
const char *finding_evidence_text(const struct finding *finding, const char *key);

/* The roster, which may be NULL or empty, supplies an adapter's host and device. */
struct place place_of_node(const struct fabric *fabric, uint32_t node);
struct place place_of_port(const struct fabric *fabric, const struct roster *roster, uint32_t port);
struct place place_of_roster_port(const struct roster_port *port);
struct place place_of_host(const char *host);
void places_add(place_list *places, struct place place);
/* Adds the sending end, then the receiving end. */
void places_add_link(place_list *places, const struct fabric *fabric, const struct roster *roster,
                     uint32_t sending_port);

/* leaf1[3], or node01:mlx5_0:1. Returned by value so that it can stand in an argument list. */
struct label {
    char text[176];
};
struct label place_label(struct place place);

#endif
