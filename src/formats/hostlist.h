/* Slurm's host lists, as in rack[1-2]-node[001-004,010],login1. */
#ifndef IBMATRIX_FORMATS_HOSTLIST_H
#define IBMATRIX_FORMATS_HOSTLIST_H

#include "ibmatrix/roster.h"
#include "lines.h"

struct host_name {
    char text[HOST_NAME_SIZE];
};
typedef ARRAY(struct host_name) host_name_list;

/* Appends the names, up to ROSTER_PORTS_MAX in the list. Fails through lines. */
bool hostlist_expand(struct lines *lines, char *text, host_name_list *names);

#endif
