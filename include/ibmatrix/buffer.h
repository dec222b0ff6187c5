/* Memory that an adapter reads and writes: the host's or a GPU's, behind one table. */
#ifndef IBMATRIX_BUFFER_H
#define IBMATRIX_BUFFER_H

#include "ibmatrix/roster.h"

#include <infiniband/verbs.h>

enum {
    BUFFER_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_RELAXED_ORDERING
};

/* The caller sets ops and bytes, and zeroes the rest. */
struct buffer {
    const struct buffer_ops *ops;
    size_t bytes;
    uint64_t address; /* as work requests give it */
    char *pointer;    /* NULL where the CPU must not touch it, as an inline send would */
    struct ibv_mr *mr;
    struct gpu_allocation *gpu;
};

/* Any thread may call these, but only one at a time for a buffer. */
struct buffer_ops {
    /* On failure these two write the reason into the port, and leave errno as the call set it. */
    bool (*allocate)(struct buffer *buffer, struct roster_port *port);
    bool (*register_with)(struct buffer *buffer, struct ibv_pd *pd, struct roster_port *port);
    /* Once this has returned true, the adapter reads the new bytes. */
    bool (*fill)(struct buffer *buffer, size_t offset, const void *bytes, size_t size);
    /* Where the CPU can read that part: in place, or copied to scratch. NULL on failure. */
    const char *(*read_back)(struct buffer *buffer, size_t offset, size_t size, char *scratch);
    /* Undoes as much of allocate and register_with as was done. */
    void (*free)(struct buffer *buffer);
};

/* buffer_in_gpu uses the port's gpu. */
extern const struct buffer_ops buffer_in_host, buffer_in_gpu;

#endif
