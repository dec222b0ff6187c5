/* Finds a roster's host by any name that a site uses for it. */
#ifndef IBMATRIX_FORMATS_HOST_INDEX_H
#define IBMATRIX_FORMATS_HOST_INDEX_H

#include "ibmatrix/roster.h"

/* Each map leads to an index among the roster's hosts. */
struct host_index {
    struct map whole_names, first_labels, addresses;
    bool has_aliases;
};

void host_index_build(struct host_index *index, const struct roster *roster);
void host_index_add(struct host_index *index, const char *name, uint32_t host);
/* Takes the host's own name with or without its domain, one of its addresses, an alias from
 * /etc/hosts, or its name joined to an interface's, as in node01-ib0. NONE for no host. */
uint32_t host_index_find(struct host_index *index, const char *name);
void host_index_free(struct host_index *index);

/* IPv4 is mapped into IPv6. False for text that is no address. */
bool host_address_parse(const char *text, uint8_t address[16]);

#endif
