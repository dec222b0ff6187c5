/* What each rank tells rank 0 of itself at the start. */
#ifndef IBMATRIX_JOB_HELLO_H
#define IBMATRIX_JOB_HELLO_H

#include "ibmatrix/host.h"

/* A hello has no message head, and starts the same in every version, so that ranks of different
 * versions can still say so. port_count ids follow it. */
struct hello {
    uint32_t kind, size; /* size: as packed */
    char version[40];
    char host_name[HOST_NAME_SIZE];
    /* From here on, versions may differ, and it travels packed. */
    uint32_t rank, port_count;
    bool mpi_shares_fabric;
    struct roster_host host;
    struct host_port_id ports[];
};

/* The caller frees what these return. */
void *hello_pack(const struct hello *hello, size_t *size);
/* Only for a hello of this version. */
struct hello *hello_unpack(const void *packed);

#endif
