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
    uint16_t lid, base_lid, mtu_bytes, pkey_index;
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

/* One QP. offer fills the address with this end's; connect is given the peer's. */
struct probe_connection {
    uint16_t peer;
    uint8_t slot, index, count;
    bool connected; /* from offer: it was, in an earlier batch */
    uint8_t failure;
    uint32_t batch;
    struct probe_address {
        uint64_t buffer;
        uint32_t key, qp_number;
    } address;
    struct probe_path path;
    char detail[40];
};

/* What all the tasks of one measuring step share. */
struct probe_step {
    uint32_t serial; /* differs from step to step, so that stale data never passes for fresh */
    uint32_t size_bytes;
    uint8_t test, ping_count;
    bool thorough; /* a retest, which may take longer to be sure */
    struct variant variant;
    uint64_t least_bytes; /* keep streaming until this much has gone, even when steady */
    int64_t hold_ns;      /* stream for this long instead of until steady */
};

struct probe_task {
    uint32_t tag; /* the caller's own */
    uint16_t peer;
    uint8_t slot;
    float goal_gbps; /* the healthy rate, or 0 */
    struct probe_path path;
};

struct probe_setup {
    struct settings settings;
    uint64_t job_id;
    uint32_t port_count, largest_bytes;
    uint16_t ports_in_process;
    /* Called now and then while measuring, so that the thread can keep up its other duties. */
    void (*tick)(void *context);
    void *tick_context;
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
    /* Fills in the figures, status and failure of one sample for each task. Ping tasks run all at
     * once; other tests take one task at a time. Always returns, within its own deadlines. */
    void (*measure)(struct probe *probe, const struct probe_step *step,
                    const struct probe_task *tasks, size_t count, struct sample *samples);
    /* Answers what has arrived, without blocking. True when more is about to follow. */
    bool (*serve)(struct probe *probe);
    /* Rests a thread that has polled in vain for idle_ns, no more than its figures can bear. */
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

#endif
