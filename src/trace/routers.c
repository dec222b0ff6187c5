/* Works out which addresses belong to one router. A link between routers has two ends, so all the
 * addresses that come just before one address are of the same router. */
#include "graph.h"

static uint32_t root_of(const struct routers *routers, uint32_t alias)
{
    uint32_t *parent = routers->parent.items;
    while (parent[alias] != alias)
        alias = parent[alias] = parent[parent[alias]];
    return alias;
}

static void join(struct routers *routers, uint32_t a, uint32_t b)
{
    a = root_of(routers, a);
    b = root_of(routers, b);
    routers->parent.items[GREATER(a, b)] = LESSER(a, b);
}

static uint32_t owner_of(const struct routers *routers, const uint8_t address[16])
{
    return map_get(&routers->by_address, ip_key(address));
}

static uint32_t sender_to(const struct routers *routers, const uint8_t address[16])
{
    return owner_of(routers, address) + 1;
}

/* The gateway's address is left out, since all leaves may share it. */
uint32_t routers_at(const struct routers *routers, const struct trace *trace, unsigned hop)
{
    if (!hop || hop + 1 == trace->routers)
        return root_of(routers, hop ? trace->pair.dst : trace->pair.src);
    if (trace_has_hop(trace, hop))
        return root_of(routers, owner_of(routers, trace->hops[hop]));
    return routers->by_interface && trace_has_hop(trace, hop + 1)
               ? root_of(routers, sender_to(routers, trace->hops[hop + 1]))
               : NONE;
}

uint32_t routers_identified_at(const struct routers *routers, const struct trace *trace,
                               unsigned hop)
{
    uint32_t router = routers_at(routers, trace, hop);
    return router != NONE && routers->is_identified[router] ? router : NONE;
}

static void add_aliases(struct routers *routers, const trace_list *traces)
{
    ARRAY_EXTEND(routers->parent, routers->port_count);
    ARRAY_EACH (trace, *traces) {
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            if (!trace_has_hop(trace, hop) || owner_of(routers, trace->hops[hop]) != NONE)
                continue;
            map_put(&routers->by_address, ip_key(trace->hops[hop]),
                    (uint32_t)routers->parent.count);
            ARRAY_EXTEND(routers->parent, 2);
        }
    }
}

static bool passes_a_router_twice(const struct routers *routers, const struct trace *trace)
{
    uint32_t passed[TRACED_ROUTERS_MAX];
    for (unsigned hop = 0; hop < trace->routers; hop++) {
        passed[hop] = routers_at(routers, trace, hop);
        for (unsigned earlier = 0; earlier < hop; earlier++)
            if (passed[hop] != NONE && passed[earlier] == passed[hop])
                return true;
    }
    return false;
}

/* Between just two leaves, no trace joins the way up through a spine to the way back. A cable's
 * two addresses do: they differ by gap, and one of its ends already agrees. Returns whether any
 * did. */
static bool join_by_cables(struct routers *routers, const trace_list *traces, uint8_t gap)
{
    bool any = false;
    ARRAY_EACH (trace, *traces) {
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            uint8_t mate[16];
            memcpy(mate, trace->hops[hop], sizeof mate);
            mate[15] ^= gap;
            if (!trace_has_hop(trace, hop) || owner_of(routers, mate) == NONE ||
                root_of(routers, owner_of(routers, mate)) !=
                    root_of(routers, sender_to(routers, trace->hops[hop])))
                continue;
            join(routers, sender_to(routers, mate), owner_of(routers, trace->hops[hop]));
            any = true;
        }
    }
    return any;
}

static bool join_aliases(struct routers *routers, const trace_list *traces)
{
    for (uint32_t alias = 0; alias < routers->parent.count; alias++)
        routers->parent.items[alias] = alias;
    ARRAY_EACH (trace, *traces) {
        if (trace->routers <= 1)
            join(routers, trace->pair.src, trace->pair.dst);
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            if (!trace_has_hop(trace, hop))
                continue;
            join(routers, owner_of(routers, trace->hops[hop]), routers_at(routers, trace, hop));
            if (routers->by_interface)
                join(routers, sender_to(routers, trace->hops[hop]),
                     routers_at(routers, trace, hop - 1));
        }
    }
    if (routers->by_interface && !join_by_cables(routers, traces, GAP_IN_SLASH_31))
        join_by_cables(routers, traces, GAP_IN_SLASH_30);
    ARRAY_EACH (trace, *traces)
        if (passes_a_router_twice(routers, trace))
            return false;
    return true;
}

static bool gateways_answer_for_other_links(const struct routers *routers, const trace_list *traces)
{
    ARRAY_EACH (trace, *traces)
        if (trace_has_hop(trace, 0) && owner_of(routers, trace->hops[0]) != NONE)
            return true;
    return false;
}

bool routers_identify(const trace_list *traces, size_t port_count, struct routers *routers)
{
    *routers = (struct routers){.port_count = port_count};
    add_aliases(routers, traces);
    routers->is_identified = memory_new(routers->parent.count, sizeof(bool));
    routers->has_answered = memory_new(routers->parent.count, sizeof(bool));
    routers->by_interface = !gateways_answer_for_other_links(routers, traces);
    if (!join_aliases(routers, traces)) {
        routers->by_interface = false;
        if (!join_aliases(routers, traces))
            return false;
    }
    ARRAY_EACH (trace, *traces) {
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            if (!trace_has_hop(trace, hop))
                continue;
            uint32_t router = routers_at(routers, trace, hop);
            routers->is_identified[router] = routers->has_answered[router] = true;
            routers->is_identified[routers_at(routers, trace, 0)] |=
                hop == 1 && routers->by_interface;
        }
    }
    return true;
}

uint32_t routers_leaf_of(const struct routers *routers, uint32_t port)
{
    uint32_t leaf = root_of(routers, port);
    return routers->is_identified[leaf] ? leaf : NONE;
}

void routers_free(struct routers *routers)
{
    map_free(&routers->by_address);
    ARRAY_FREE(routers->parent);
    free(routers->is_identified);
    free(routers->has_answered);
}
