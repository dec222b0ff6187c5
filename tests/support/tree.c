#include "tree.h"

static uint32_t add_node(struct fabric *fabric, enum node_type type, unsigned ports, char *name)
{
    uint16_t lid = (uint16_t)(fabric->nodes.count + 1);
    uint64_t guid = 0x100000 + lid * UINT64_C(0x10);
    uint32_t node = fabric_add_node(fabric, 0, type, guid, ports, name);
    uint32_t addressed = fabric_port_of(fabric, node, type == NODE_ADAPTER);
    fabric_set_port_guid(fabric, addressed, guid + (type == NODE_ADAPTER));
    fabric->ports.items[addressed].lid = lid;
    free(name);
    return node;
}

static void cable(struct fabric *fabric, uint32_t a, unsigned port_a, uint32_t b, unsigned port_b)
{
    uint32_t ends[] = {fabric_port_of(fabric, a, port_a), fabric_port_of(fabric, b, port_b)};
    fabric_connect(fabric, ends[0], ends[1]);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct fabric_port *port = &fabric->ports.items[ends[i]];
        port->speed = SPEED_EDR;
        port->lanes = 4;
        port->mtu_bytes = 4096;
        port->state = PORT_ACTIVE;
        port->physical_state = PHYSICAL_LINK_UP;
    }
}

void tree_build(struct fabric *fabric, unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    unsigned hosts = leaves * hosts_per_leaf, first_spine = hosts + leaves;
    for (unsigned i = 0; i < hosts; i++)
        add_node(fabric, NODE_ADAPTER, 1, text_format("node%u mlx5_0", i));
    for (unsigned i = 0; i < leaves; i++)
        add_node(fabric, NODE_SWITCH, hosts_per_leaf + spines, text_format("leaf%u", i));
    for (unsigned i = 0; i < spines; i++)
        add_node(fabric, NODE_SWITCH, leaves, text_format("spine%u", i));
    for (uint32_t node = hosts; node < fabric->nodes.count; node++)
        fabric_size_routes(fabric, node, hosts + 1, ROUTE_NONE);
    for (unsigned leaf = 0; leaf < leaves; leaf++)
        for (unsigned spine = 0; spine < spines; spine++)
            cable(fabric, hosts + leaf, hosts_per_leaf + spine + 1, first_spine + spine, leaf + 1);
    for (unsigned host = 0; host < hosts; host++) {
        unsigned home = host / hosts_per_leaf, number = host % hosts_per_leaf + 1;
        cable(fabric, host, 1, hosts + home, number);
        for (unsigned leaf = 0; leaf < leaves; leaf++)
            fabric->nodes.items[hosts + leaf].routes[host + 1] =
                leaf == home || !spines ? number : hosts_per_leaf + host % spines + 1;
        for (unsigned spine = 0; spine < spines; spine++)
            fabric->nodes.items[first_spine + spine].routes[host + 1] = home + 1;
    }
}

uint32_t tree_port(const struct fabric *fabric, const char *node_name, unsigned number)
{
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        if (strcmp(fabric->nodes.items[node].name, node_name) == 0)
            return fabric_port_of(fabric, node, number);
    return NONE;
}

static unsigned next_free_port(const struct fabric *fabric, uint32_t node, unsigned from)
{
    while (fabric->ports.items[fabric_port_of(fabric, node, from)].peer != NONE)
        from++;
    return from;
}

/* Leaves with gaps are spread evenly over the tree. */
static bool has_gaps(const struct tree_shape *shape, unsigned leaf)
{
    unsigned step = shape->gaps ? shape->leaves * shape->pods / shape->gaps : 0;
    return step && leaf % step == step / 2 && leaf / step < shape->gaps;
}

static void add_switches(struct fabric *fabric, const struct tree_shape *shape)
{
    unsigned leaves = shape->pods * shape->leaves, spines = shape->pods * shape->spines;
    unsigned down = shape->leaves * shape->parallel;
    for (unsigned i = 0; i < leaves; i++)
        add_node(fabric, NODE_SWITCH, shape->ports_per_leaf + shape->spines * shape->parallel,
                 text_format("leaf%u", i));
    for (unsigned i = 0; i < spines; i++)
        add_node(fabric, NODE_SWITCH, down + shape->cores, text_format("spine%u", i));
    for (unsigned i = 0; i < shape->spines * shape->cores; i++)
        add_node(fabric, NODE_SWITCH, shape->pods, text_format("core%u", i));
    for (unsigned leaf = 0; leaf < leaves; leaf++) {
        for (unsigned i = 0; i < shape->spines * shape->parallel; i++) {
            uint32_t spine = leaves + leaf / shape->leaves * shape->spines + i % shape->spines;
            if (!has_gaps(shape, leaf) || i != leaf % shape->spines)
                cable(fabric, leaf, shape->ports_per_leaf + i + 1, spine,
                      next_free_port(fabric, spine, 1));
        }
    }
    for (unsigned spine = 0; spine < spines; spine++)
        for (unsigned i = 0; i < shape->cores; i++)
            cable(fabric, leaves + spine, down + i + 1,
                  leaves + spines + spine % shape->spines * shape->cores + i,
                  spine / shape->spines + 1);
}

static void add_hosts(struct fabric *fabric, const struct tree_shape *shape)
{
    unsigned host = 0, lids = 1U << shape->lmc;
    unsigned lid = ((unsigned)fabric->nodes.count / lids + 1) * lids;
    for (unsigned leaf = 0; leaf < shape->pods * shape->leaves; leaf += shape->adapters) {
        unsigned hosts = shape->ports_per_leaf - (has_gaps(shape, leaf) ? 1 + leaf % 2 : 0);
        for (unsigned number = 1; number <= hosts; number++, host++) {
            for (unsigned i = 0; i < shape->adapters; i++, lid += lids) {
                uint32_t node =
                    add_node(fabric, NODE_ADAPTER, 1, text_format("node%u mlx5_%u", host, i));
                struct fabric_port *port = &fabric->ports.items[fabric_port_of(fabric, node, 1)];
                port->lid = (uint16_t)lid;
                port->lmc = (uint8_t)shape->lmc;
                cable(fabric, node, 1, leaf + i, number);
            }
        }
    }
    for (uint32_t node = 0; fabric->nodes.items[node].type == NODE_SWITCH; node++)
        fabric_size_routes(fabric, node, lid, ROUTE_NONE);
}

/* Fills one switch's entries for the hosts of a leaf, choosing among the given ports. */
static void route_over(struct fabric *fabric, const struct tree_shape *shape, uint32_t node,
                       uint32_t leaf, const uint32_t *ports, unsigned count, uint32_t *loads)
{
    for (unsigned number = 1; number <= shape->ports_per_leaf; number++) {
        uint32_t host = fabric->ports.items[fabric_port_of(fabric, leaf, number)].peer;
        for (unsigned offset = 0; host != NONE && offset < 1U << shape->lmc; offset++) {
            unsigned digits = leaf * shape->ports_per_leaf + number - 1 + offset;
            if (node >= shape->pods * shape->leaves)
                digits /= shape->spines;
            digits = shape->by_first_port ? 0 : digits;
            uint32_t out = count ? ports[digits % count] : fabric_port_of(fabric, leaf, number);
            for (unsigned i = count; shape->by_load && i--;)
                if (loads[ports[i]] <= loads[out])
                    out = ports[i];
            loads[out]++;
            fabric->nodes.items[node].routes[fabric->ports.items[host].lid + offset] =
                fabric->ports.items[out].number;
        }
    }
}

/* Visits the switches in order of their distance from the leaf. */
static void route_to_leaf(struct fabric *fabric, const struct tree_shape *shape, uint32_t leaf,
                          size_t switches, uint32_t *loads)
{
    uint32_t *queue = memory_new(switches, sizeof *queue);
    uint8_t *depths = memory_new(switches, 1);
    queue[0] = leaf;
    depths[leaf] = 1;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        const struct fabric_node *node = &fabric->nodes.items[queue[head]];
        uint32_t nearer[NODE_PORTS_MAX], count = 0;
        for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
             port++) {
            uint32_t next = fabric_switch_of(fabric, port);
            if (next == NONE)
                continue;
            if (!depths[next]) {
                depths[next] = depths[queue[head]] + 1;
                queue[tail++] = next;
            }
            if (depths[next] < depths[queue[head]])
                nearer[count++] = port;
        }
        route_over(fabric, shape, queue[head], leaf, nearer, count, loads);
    }
    free(queue);
    free(depths);
}

static void add_hosts_and_routes(struct fabric *fabric, const struct tree_shape *shape)
{
    size_t switches = fabric->nodes.count;
    add_hosts(fabric, shape);
    uint32_t *loads = memory_new(fabric->ports.count, sizeof *loads);
    for (uint32_t leaf = 0; leaf < shape->pods * shape->leaves; leaf++)
        route_to_leaf(fabric, shape, leaf, switches, loads);
    free(loads);
}

static struct tree_shape with_defaults(struct tree_shape shape)
{
    shape.pods = GREATER(shape.pods, 1);
    shape.adapters = GREATER(shape.adapters, 1);
    shape.parallel = GREATER(shape.parallel, 1);
    return shape;
}

void tree_build_shape(struct fabric *fabric, const struct tree_shape *shape)
{
    struct tree_shape full = with_defaults(*shape);
    add_switches(fabric, &full);
    add_hosts_and_routes(fabric, &full);
}

void tree_build_torus(struct fabric *fabric, unsigned side, unsigned hosts)
{
    struct tree_shape shape = with_defaults((struct tree_shape){
        .leaves = side * side * side, .ports_per_leaf = hosts, .by_first_port = true});
    for (unsigned i = 0; i < shape.leaves; i++)
        add_node(fabric, NODE_SWITCH, hosts + 6, text_format("leaf%u", i));
    for (unsigned step = 1, port = hosts + 1; side > 1 && step < shape.leaves;
         step *= side, port += 2)
        for (unsigned i = 0; i < shape.leaves; i++)
            cable(fabric, i, port, i / step % side + 1 < side ? i + step : i - (side - 1) * step,
                  port + 1);
    add_hosts_and_routes(fabric, &shape);
}

void tree_build_dragonfly(struct fabric *fabric, unsigned hosts)
{
    unsigned size = 2 * hosts, groups = size * hosts + 1;
    struct tree_shape shape = with_defaults(
        (struct tree_shape){.leaves = groups * size, .ports_per_leaf = hosts, .by_load = true});
    for (unsigned i = 0; i < shape.leaves; i++)
        add_node(fabric, NODE_SWITCH, 2 * hosts + size - 1, text_format("leaf%u", i));
    for (unsigned a = 0; a < shape.leaves; a++)
        for (unsigned b = a + 1; b % size; b++)
            cable(fabric, a, hosts + b % size, b, hosts + 1 + a % size);
    for (unsigned a = 0; a < groups; a++)
        for (unsigned b = a + 1; b < groups; b++)
            cable(fabric, a * size + (b - 1) / hosts, hosts + size + (b - 1) % hosts,
                  b * size + a / hosts, hosts + size + a % hosts);
    add_hosts_and_routes(fabric, &shape);
}
