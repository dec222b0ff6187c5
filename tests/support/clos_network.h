/* Where packets go in a struct clos. Switches are numbered leaves first, then spines and cores. */
#ifndef TESTS_CLOS_NETWORK_H
#define TESTS_CLOS_NETWORK_H

#include "clos.h"

struct clos_way {
    uint32_t links[4];
    unsigned count;
};

/* flow stands for all that the switches hash. */
struct clos_way clos_way(const struct clos *clos, uint32_t from_switch, uint32_t dst_host,
                         uint64_t flow);
uint32_t clos_receiver(const struct clos *clos, uint32_t link);
enum clos_level clos_level_of(const struct clos *clos, uint32_t node);
bool clos_is_harmed(const struct clos *clos, const struct clos_way *way);
/* 10.network.0.0 plus the number, or the like in fd00::/8. */
void clos_address(const struct clos *clos, unsigned network, uint32_t number, uint8_t address[16]);

#endif
