/* The paths that traces showed through a routed Ethernet fabric. They stand in for the forwarding
 * tables that InfiniBand has. Touches nothing. */
#ifndef IBMATRIX_TRACED_PATHS_H
#define IBMATRIX_TRACED_PATHS_H

#include "ibmatrix/base.h"

enum {
    TRACED_ROUTERS_MAX = 9
};

struct traced_path {
    uint32_t from, to; /* the hosts' fabric ports */
    uint8_t choice;    /* which of the pair's paths; see flow_label_of */
    uint8_t routers;
    uint8_t count;   /* routers - 1, or fewer where some did not answer */
    uint8_t guessed; /* the last so many rest only on a silence that looked like a dead link's */
    uint32_t links[TRACED_ROUTERS_MAX - 1]; /* those between routers that are known, in order */
};

/* Empty when zeroed. */
struct traced_paths {
    ARRAY(struct traced_path) all;
    struct map by_ends;
};

void traced_paths_add(struct traced_paths *paths, struct traced_path path);
/* NULL for a path that was not traced. */
const struct traced_path *traced_paths_find(const struct traced_paths *paths, uint32_t from,
                                            uint32_t to, unsigned choice);
void traced_paths_free(struct traced_paths *paths);

static inline bool traced_path_is_whole(const struct traced_path *path)
{
    return path->count + 1 == path->routers;
}

/* Never 0, which would leave the label, and so the path, to the kernel. */
static inline uint32_t flow_label_of(unsigned choice)
{
    return choice + 1;
}

/* An IP address is 16 bytes, with IPv4 mapped into IPv6 as in a GID. All zero means unknown. */
struct address_text {
    char text[46];
};
bool ip_is_known(const uint8_t address[16]);
bool ip_is_v4(const uint8_t address[16]);
uint64_t ip_key(const uint8_t address[16]);
/* Empty for an unknown address. */
struct address_text ip_text(const uint8_t address[16]);
bool ip_parse(const char *text, uint8_t address[16]);

#endif
