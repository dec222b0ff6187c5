/* Link 2C goes up cable C, and 2C + 1 comes down it. The leaves' cables come first. */
#include "clos_network.h"

static uint32_t leaf_count(const struct clos *clos)
{
    return clos->pods * clos->leaves;
}

static uint32_t spine_count(const struct clos *clos)
{
    return clos->pods * clos->spines;
}

static uint32_t leaf_cables(const struct clos *clos)
{
    return leaf_count(clos) * clos->spines * clos->parallel;
}

uint32_t clos_link_count(const struct clos *clos)
{
    return 2 * (leaf_cables(clos) + spine_count(clos) * clos->cores * clos->parallel);
}

enum clos_level clos_level_of(const struct clos *clos, uint32_t node)
{
    return (node >= leaf_count(clos)) + (node >= leaf_count(clos) + spine_count(clos));
}

uint32_t clos_receiver(const struct clos *clos, uint32_t link)
{
    uint32_t cable = link / 2;
    if (cable < leaf_cables(clos)) {
        uint32_t bundle = cable / clos->parallel, leaf = bundle / clos->spines;
        return link % 2
                   ? leaf
                   : leaf_count(clos) + leaf / clos->leaves * clos->spines + bundle % clos->spines;
    }
    uint32_t bundle = (cable - leaf_cables(clos)) / clos->parallel, spine = bundle / clos->cores;
    return leaf_count(clos) + (link % 2 ? spine
                                        : spine_count(clos) + spine % clos->spines * clos->cores +
                                              bundle % clos->cores);
}

/* FNV-1a and a final fold, with a seed for each switch. */
static uint32_t ecmp(const struct clos *clos, uint32_t node, uint64_t flow, uint32_t ways)
{
    uint64_t hash = 0xcbf29ce484222325, words[] = {clos->seed, node, flow};
    for (unsigned byte = 0; byte < sizeof words; byte++)
        hash = (hash ^ (words[byte / 8] >> byte % 8 * 8 & 0xff)) * 0x100000001b3;
    hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15;
    return (uint32_t)((hash >> 32) * ways >> 32);
}

static uint32_t next_link(const struct clos *clos, uint32_t node, uint32_t leaf, uint64_t flow)
{
    uint32_t parallel = clos->parallel, pod = leaf / clos->leaves;
    uint32_t leaf_ways = clos->spines * parallel, spine_ways = clos->cores * parallel;
    uint32_t spine = node - leaf_count(clos), core = spine - spine_count(clos);
    if (clos_level_of(clos, node) == CLOS_LEAF)
        return 2 * (node * leaf_ways + ecmp(clos, node, flow, leaf_ways));
    uint32_t twin = ecmp(clos, node, flow, parallel);
    if (clos_level_of(clos, node) == CLOS_CORE) {
        spine = pod * clos->spines + core / clos->cores;
        return 2 * (leaf_cables(clos) + spine * spine_ways + core % clos->cores * parallel + twin) +
               1;
    }
    if (spine / clos->spines == pod)
        return 2 * (leaf * leaf_ways + spine % clos->spines * parallel + twin) + 1;
    return 2 * (leaf_cables(clos) + spine * spine_ways + ecmp(clos, node, flow, spine_ways));
}

struct clos_way clos_way(const struct clos *clos, uint32_t from_switch, uint32_t dst_host,
                         uint64_t flow)
{
    struct clos_way way = {0};
    for (uint32_t node = from_switch, leaf = dst_host / clos->hosts; node != leaf;) {
        way.links[way.count] = next_link(clos, node, leaf, flow);
        node = clos_receiver(clos, way.links[way.count++]);
    }
    return way;
}

bool clos_is_harmed(const struct clos *clos, const struct clos_way *way)
{
    for (unsigned i = 0; clos->harm && i < way->count; i++)
        if ((way->links[i] ^ clos->bad_link) <= (clos->harm == CLOS_DEAD_CABLE))
            return true;
    return false;
}

void clos_address(const struct clos *clos, unsigned network, uint32_t number, uint8_t address[16])
{
    memcpy(address,
           (uint8_t[16]){[10] = 0xff, 0xff, 10, network + (number >> 16), number >> 8, number}, 16);
    if (clos->is_ipv6)
        address[0] = 0xfd;
}

/* Each cable is a /31, numbered in no useful order. */
void clos_arrival_address(const struct clos *clos, uint32_t link, uint8_t address[16])
{
    if (clos->answers_from_loopback)
        clos_address(clos, 200, clos_receiver(clos, link), address);
    else
        clos_address(clos, 100, link / 2 * 40503 % 65536 * 2 + link % 2, address);
}
