/* Turns the graph of the traces into a subnet of the fabric, with its paths. */
#include "graph.h"

struct router_node {
    uint32_t node, port_count, ports_used;
    const uint8_t *lowest_address; /* of its own; NULL if none is known */
    const uint8_t *next_address;   /* one that it sends to */
};

struct building {
    const struct graph *graph;
    const struct roster *roster;
    struct fabric *fabric;
    uint16_t subnet;
    struct router_node *routers;
    const uint8_t **gateways; /* by roster port; NULL if unknown */
};

static void offer_address(struct router_node *router, const uint8_t *address)
{
    if (address && ip_is_known(address) &&
        (!router->lowest_address || memcmp(address, router->lowest_address, 16) < 0))
        router->lowest_address = address;
}

/* A gateway address that several leaves share names none of them. */
static void count_host_ports(struct building *building)
{
    const struct routers *routers = &building->graph->routers;
    const uint32_t shared = NONE - 1;
    struct map leaf_by_gateway = {0};
    ARRAY_EACH (trace, *building->graph->traces) {
        uint32_t leaf = routers_leaf_of(routers, trace->pair.src);
        if (!trace_has_hop(trace, 0) || leaf == NONE)
            continue;
        building->gateways[trace->pair.src] = trace->hops[0];
        uint32_t earlier = map_get(&leaf_by_gateway, ip_key(trace->hops[0]));
        map_put(&leaf_by_gateway, ip_key(trace->hops[0]),
                earlier == NONE || earlier == leaf ? leaf : shared);
    }
    for (uint32_t port = 0; port < routers->port_count; port++) {
        uint32_t leaf = routers_leaf_of(routers, port);
        const uint8_t *gateway = building->gateways[port];
        if (leaf == NONE)
            continue;
        building->routers[leaf].port_count++;
        building->routers[leaf].next_address = building->roster->ports.items[port].gid;
        if (gateway && map_get(&leaf_by_gateway, ip_key(gateway)) == leaf)
            offer_address(&building->routers[leaf], gateway);
    }
    map_free(&leaf_by_gateway);
}

static void count_link_ports(struct building *building)
{
    ARRAY_EACH (link, building->graph->links) {
        if (link->from != NONE)
            building->routers[link->from].port_count++;
        if (link->from != NONE && link->was_seen)
            building->routers[link->from].next_address = link->address;
        if (link->to != NONE)
            offer_address(&building->routers[link->to], link->address);
    }
}

/* Takes over the name. The GUID is made up from it, so that it is the same in the next run. */
static uint32_t add_node(struct building *building, enum node_type type, uint64_t guid,
                         unsigned port_count, char *name)
{
    guid = guid ? guid : text_hash(name);
    while (fabric_find_node(building->fabric, guid) != NONE)
        guid = random_next(&guid);
    uint32_t node =
        fabric_add_node(building->fabric, building->subnet, type, guid, port_count, name);
    free(name);
    return node;
}

static void add_router(struct building *building, struct router_node *router)
{
    const uint8_t *own = router->lowest_address, *next = router->next_address;
    router->node = add_node(building, NODE_SWITCH, own ? ip_key(own) : 0, router->port_count,
                            own ? text_format("%s", ip_text(own).text)
                                : text_format("the router before %s", ip_text(next).text));
}

static uint32_t use_port(struct building *building, uint32_t node, unsigned number,
                         const uint8_t *address)
{
    uint32_t port = fabric_port_of(building->fabric, node, number);
    struct fabric_port *facts = &building->fabric->ports.items[port];
    facts->state = PORT_ACTIVE;
    facts->physical_state = PHYSICAL_LINK_UP;
    if (address)
        memcpy(facts->address, address, sizeof facts->address);
    return port;
}

static uint32_t next_port(struct building *building, uint32_t router, const uint8_t *address)
{
    struct router_node *node = &building->routers[router];
    return use_port(building, node->node, ++node->ports_used, address);
}

static uint32_t add_host(struct building *building, uint32_t index)
{
    const struct roster_port *source = &building->roster->ports.items[index];
    uint32_t leaf = routers_leaf_of(&building->graph->routers, index);
    if (leaf == NONE)
        return NONE;
    uint32_t node = add_node(building, NODE_ADAPTER, source->node_guid, 1,
                             text_format("%s %s", source->host, source->device));
    uint32_t port = use_port(building, node, 1, source->gid);
    fabric_set_port_guid(building->fabric, port, source->guid);
    fabric_connect(building->fabric, port, next_port(building, leaf, building->gateways[index]));
    return port;
}

/* The port at which a link arrives. */
static uint32_t add_end(struct building *building, const struct graph_link *link)
{
    if (link->to != NONE)
        return next_port(building, link->to, link->address);
    const char *near = building->fabric->nodes.items[building->routers[link->from].node].name;
    char *name = text_format("a router beyond %s", near);
    return use_port(building, add_node(building, NODE_SWITCH, 0, 1, name), 1, NULL);
}

/* Returns each link's sending port. */
static uint32_t *add_cables(struct building *building)
{
    const struct graph *graph = building->graph;
    uint32_t *sender = indices_new(graph->links.count);
    for (uint32_t link = 0; link < graph->links.count; link++) {
        uint32_t opposite = graph->links.items[link].opposite;
        if (opposite < link)
            continue;
        sender[opposite] = add_end(building, &graph->links.items[link]);
        sender[link] = add_end(building, &graph->links.items[opposite]);
        fabric_connect(building->fabric, sender[link], sender[opposite]);
    }
    return sender;
}

static void add_paths(struct building *building, const uint32_t *hosts, const uint32_t *sender)
{
    const struct graph *graph = building->graph;
    bool *is_needless = graph_mark_needless_traces(graph);
    ARRAY_EACH (trace, *graph->traces) {
        if (is_needless[trace - graph->traces->items])
            continue;
        const uint32_t *link_to = graph->link_to[trace - graph->traces->items];
        struct traced_path path = {.from = hosts[trace->pair.src],
                                   .to = hosts[trace->pair.dst],
                                   .choice = trace->choice,
                                   .routers = trace->routers};
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            if (link_to[hop] == NONE)
                continue;
            path.links[path.count++] = sender[link_to[hop]];
            path.guessed += path.guessed || graph_link_seems_dead(graph, link_to[hop]);
        }
        if (path.from != NONE && path.to != NONE && path.routers > 1)
            traced_paths_add(&building->fabric->traced, path);
    }
    free(is_needless);
}

static void build(struct building *building)
{
    const struct routers *routers = &building->graph->routers;
    ARRAY_ADD(building->fabric->subnets)->extent = EXTENT_TRACED;
    for (size_t i = 0; i < routers->parent.count; i++)
        if (building->routers[i].port_count)
            add_router(building, &building->routers[i]);
    uint32_t *hosts = indices_new(routers->port_count);
    for (uint32_t port = 0; port < routers->port_count; port++)
        hosts[port] = add_host(building, port);
    uint32_t *sender = add_cables(building);
    add_paths(building, hosts, sender);
    fabric_mark_repeated_names(building->fabric);
    free(hosts);
    free(sender);
}

bool graph_add_to_fabric(const struct graph *graph, const struct roster *roster,
                         struct fabric *fabric)
{
    size_t router_count = graph->routers.parent.count;
    struct building building = {graph,
                                roster,
                                fabric,
                                (uint16_t)fabric->subnets.count,
                                memory_new(router_count, sizeof *building.routers),
                                memory_new(roster->ports.count, sizeof *building.gateways)};
    count_host_ports(&building);
    count_link_ports(&building);
    bool fits = true;
    for (size_t i = 0; i < router_count; i++)
        fits &= building.routers[i].port_count <= NODE_PORTS_MAX;
    if (fits)
        build(&building);
    free(building.routers);
    free((void *)building.gateways);
    return fits;
}

static bool has_address(const struct fabric *fabric, uint32_t port, const uint8_t address[16])
{
    return memcmp(fabric->ports.items[port].address, address, 16) == 0;
}

/* Only a whole path says which link each hop takes. */
bool trace_leaves_path(const struct trace *trace, const struct fabric *fabric,
                       const struct traced_path *path)
{
    for (unsigned i = 0; traced_path_is_whole(path) && i < path->count; i++) {
        uint32_t arrival = fabric->ports.items[path->links[i]].peer;
        if (trace_has_hop(trace, i + 1) && ip_is_known(fabric->ports.items[arrival].address) &&
            !has_address(fabric, arrival, trace->hops[i + 1]))
            return true;
    }
    return false;
}
