/* Measuring from one port: by MADs, verbs or MPI, behind one table of operations. A port that is
 * asked nothing still answers its peers through serve. Tasks and connections are plain data. */
#ifndef IBMATRIX_PROBE_H
#define IBMATRIX_PROBE_H

#include "ibmatrix/results.h"

/* How to address a peer. */
struct probe_path {
    uint64_t guid;
    uint8_t gid[16];
    uint32_t rank;
    uint32_t flow_label; /* RoCE: sets the UDP source port, and so the path */
    uint16_t lid, base_lid, mtu_bytes, pkey_index;
    uint8_t service_level;
    uint8_t source_path_bits; /* which of its own LIDs this port sends from */
    bool global;
};

/* A port holds a connection to a peer in one of these slots. Where a device cannot keep one for
 * every peer, batches take turns with the even and the odd slot. */
enum {
    PROBE_SLOT_KEPT,
    PROBE_SLOT_EVEN,
    PROBE_SLOT_ODD,
    PROBE_SLOTS
};

enum {
    MEMORY_KINDS = MEMORY_GPU + 1
};

/* One QP. offer fills the address with this end's; connect is given the peer's. */
struct probe_connection {
    uint16_t peer;
    uint8_t slot, index, count;
    bool takes_immediates; /* it needs a deep receive queue */
    bool connected;        /* from offer: it was, in an earlier batch */
    uint8_t failure;
    uint32_t batch;
    struct probe_address {
        struct probe_target {
            uint64_t buffer, check_area; /* for writes that are not checked, and those that are */
            uint32_t key;
        } targets[MEMORY_KINDS];
        uint32_t check_bytes, qp_number;
        uint32_t most_credits; /* how many further receives it will post on each QP */
    } address;
    struct probe_path path;
    char detail[40];
};

/* What all the tasks of one measuring step share. */
struct probe_step {
    uint32_t serial; /* differs from step to step, so that stale data never passes for fresh */
    uint32_t size_bytes;
    uint8_t test, ping_count;
    bool thorough;  /* a retest, which may take longer to be sure */
    bool immediate; /* RDMA writes carry immediate data, which adaptive routing leaves alone */
    struct variant variant;
    uint32_t only_messages;  /* send just this many, and measure nothing */
    uint64_t least_bytes;    /* keep streaming until this much has gone, even when steady */
    int64_t least_ns;        /* and for this long */
    int64_t ping_timeout_ns; /* 0 for the usual */
    int64_t brief_wait_ns;   /* in place of that, for a task that expects silence and meets it */
    int64_t hold_ns;         /* stream for this long instead of until steady */
};

struct probe_task {
    uint32_t tag; /* the caller's own */
    uint16_t peer;
    uint8_t slot;
    bool expects_silence; /* pings only */
    float goal_gbps;      /* the healthy rate; 0 when unknown, or for small messages */
    struct probe_path path;
};

/* Smaller messages may be limited by how fast a processor can post them, on a sound host too. */
enum {
    LINK_BOUND_BYTES = 16 * 1024
};

/* Tells when a port's thread was kept off its processor. Only that thread may use it. */
struct cpu_watch {
    int schedstat; /* a descriptor, or -1 */
    int64_t polled_ns;
    int64_t stall_ended_ns; /* of the last gap between polls that could make a peer time out */
};
void cpu_watch_open(struct cpu_watch *watch);
void cpu_watch_close(struct cpu_watch *watch);
void cpu_watch_note_poll(struct cpu_watch *watch, int64_t now_ns);
/* How long the thread has been ready to run but not running, in all. */
int64_t cpu_watch_waited_ns(const struct cpu_watch *watch);

struct probe_setup {
    struct settings settings;
    uint64_t job_id;
    uint32_t port_count, largest_bytes;
    uint16_t ports_in_process;
    /* Called now and then while measuring, so that the thread can keep up its other duties. */
    void (*tick)(void *context);
    void *tick_context;
    struct cpu_watch *watch;
};

struct probe {
    const struct probe_ops *ops;
    struct probe_setup setup;
    struct roster_port port;
};

struct probe_ops {
    /* NULL on failure, with the reason written into the port. */
    struct probe *(*open)(const struct probe_setup *setup, struct roster_port *port);
    void (*close)(struct probe *probe);
    /* Fills in the figures, status and failure of one sample for each task, and marks as unfair a
     * verbs stream whose send queue may have run empty. Ping tasks run all at once; other tests
     * take one task at a time. Always returns, within its own deadlines. */
    void (*measure)(struct probe *probe, const struct probe_step *step,
                    const struct probe_task *tasks, size_t count, struct sample *samples);
    /* Answers what has arrived, without blocking. True when more is about to follow. */
    bool (*serve)(struct probe *probe);
    /* Yields or sleeps after idle_ns of empty polls, too briefly to show in the figures. */
    void (*back_off)(struct probe *probe, int64_t idle_ns);

    /* Verbs only. These two may run on a second thread, while other connections are measured. */
    void (*offer)(struct probe *probe, struct probe_connection *connection);
    void (*connect)(struct probe *probe, struct probe_connection *connection);
    /* Returns a connection to its fresh state. Both ends do so, with the same batch number. */
    void (*reconnect)(struct probe *probe, struct probe_connection *connection);
    void (*drop_slot)(struct probe *probe, unsigned slot);
};

extern const struct probe_ops probe_mad, probe_verbs, probe_mpi;

/* False when another ping server holds the port, so that arrivals cannot be counted. */
bool probe_mad_is_server(const struct probe *probe);
/* The tag of each request of this step that has reached the port. Valid until the next serve. */
const uint32_t *probe_mad_arrivals(struct probe *probe, uint32_t serial, size_t *count);
/* Whether a ping of the port's last step was answered after the port had given up on it. */
bool probe_mad_gave_up_early(const struct probe *probe);

#endif
