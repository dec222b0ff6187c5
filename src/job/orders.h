/* What rank 0 can ask of a port, and what comes back. */
#ifndef IBMATRIX_JOB_ORDERS_H
#define IBMATRIX_JOB_ORDERS_H

#include "ibmatrix/discover.h"
#include "ibmatrix/hca_counters.h"
#include "ibmatrix/host.h"
#include "mailbox.h"

/* Items, then replies. */
enum action {
    ACTION_OPEN,         /* open_item; port_reply */
    ACTION_REFRESH,      /* port_item; port_reply */
    ACTION_CLOSE,        /* port_item; none */
    ACTION_DISCOVER,     /* target_item; a discover_reply, then the packed fabric */
    ACTION_COUNTERS,     /* counters_item; the same, with seconds since the order came */
    ACTION_PHYSICAL,     /* physical_item; as ACTION_COUNTERS */
    ACTION_KEYS,         /* key_item; none */
    ACTION_ASK_AGAIN,    /* question_item; the same */
    ACTION_HCA_COUNTERS, /* as ACTION_COUNTERS, but the port's own, from sysfs */
    ACTION_OFFER,        /* connection_item; the same */
    ACTION_CONNECT,      /* connection_item; those that failed */
    ACTION_RECONNECT,    /* connection_item; those that failed */
    ACTION_DROP_SLOT,    /* port_item; none */
    ACTION_EXPECT_MAD,   /* port_item; none */
    ACTION_PING_MAD,     /* task_item; sample_reply */
    ACTION_MAD_ARRIVALS, /* port_item; the tag of each ping that arrived */
    ACTION_LATE_ANSWERS, /* port_item; its index, if it gave up on a ping too early */
    ACTION_MEASURE,      /* task_item; sample_reply */
    ACTION_CPU_WAIT,     /* port_item, with the age of the step in ms; cpu_reply */
    ACTION_RESENDS,      /* port_item; resends_reply */
    ACTION_TRACE,        /* see traces.c */
    ACTION_FLOW_CONTROL  /* see flow_control.c */
};
enum {
    ACTION_COUNT = ACTION_FLOW_CONTROL + 1
};

struct port_item {
    struct address address;
    uint32_t index, argument;
};

struct open_item {
    struct address address;
    uint32_t rank, port_count;
    uint16_t ports_in_process;
    uint64_t job_id;
    unsigned traffic_class; /* rank 0's, since other ranks may lack the variables that set it */
    struct host_port_id id;
    char host[HOST_NAME_SIZE];
};

struct port_reply {
    struct address address;
    uint32_t index; /* the rank when opening, and then the roster index */
    bool serves_pings;
    struct roster_port port;
};

struct target_item {
    struct address address;
    struct survey_target target;
    bool wants_whole_subnet;
};

struct discover_reply {
    bool discovered;
    struct error error;
};

struct counters_item {
    struct address address;
    struct survey_counters counters;
};

struct physical_item {
    struct address address;
    struct survey_physical query;
};

struct key_item {
    struct address address;
    struct key_entry entry;
    bool is_vendor_key;
};

struct question_item {
    struct address address;
    struct survey_question question;
    uint32_t index;
};

struct connection_item {
    struct address address;
    uint32_t tag;
    struct probe_connection connection;
};

/* A port that only answers is in the order too, so that no step ends while it is silent and
 * the fabric takes the blame. */
struct task_item {
    struct address address;
    bool only_answers;
    struct probe_task task;
};

/* Of a port's thread, since the last step began. */
struct cpu_wait {
    int64_t elapsed_ns, waited_ns; /* waited: ready to run, but not running */
};

struct sample_reply {
    uint32_t tag;
    struct sample sample;
    struct cpu_wait wait;
};

struct cpu_reply {
    uint32_t index;
    bool has_stalled; /* it did not poll for long enough to make a peer time out */
    struct cpu_wait wait;
};

struct resends_reply {
    uint32_t index;
    struct hca_resends resends;
};

#endif
