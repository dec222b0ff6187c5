/* The umad device of one of this host's ports. */
#ifndef DISCOVER_LOCAL_PORT_H
#define DISCOVER_LOCAL_PORT_H

#include "ibmatrix/roster.h"

struct local_port {
    uint64_t guid;
    int default_pkey_index;
    char smi_device[DEVICE_NAME_SIZE]; /* empty but for a multi-plane port */
};

/* All zero for a port that is not there. */
struct local_port local_port_describe(const char *device, unsigned number);
/* Negative when it fails. */
int local_port_open(const char *device, unsigned number, struct error *error);

#endif
