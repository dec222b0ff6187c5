/* In a rail-optimised fabric, each leaf holds the same adapter of every host. An adapter on another
 * rail's leaf passes every test of bandwidth, but sends its jobs' traffic through the spines. */
#include "check.h"
#include "histogram.h"

#include <stdio.h>

struct adapter {
    uint32_t port, leaf;
    uint32_t rail;      /* the index of the first adapter with its device name and port number */
    uint32_t slot;      /* a hash of its PCI address; 0 where no rank read that */
    uint32_t leaf_rail; /* NONE unless it is on the wrong leaf and not yet reported */
    uint64_t host;
    char device[DEVICE_NAME_SIZE];
};
typedef ARRAY(struct adapter) adapter_list;

/* A job's hosts know their devices. For the others, the descriptions say. */
static adapter_list list_adapters(const struct fabric_check *check)
{
    const struct fabric *fabric = check->fabric;
    struct roster described = {0};
    struct map own_by_port = {0}, rails = {0};
    adapter_list adapters = {0};
    roster_from_fabric(&described, fabric);
    ARRAY_EACH (port, check->record->roster.ports)
        map_put(&own_by_port, port->fabric_port,
                (uint32_t)(port - check->record->roster.ports.items));
    ARRAY_EACH (port, described.ports) {
        uint32_t index = map_get(&own_by_port, port->fabric_port),
                 leaf = fabric_switch_of(fabric, port->fabric_port);
        const struct roster_port *own =
            index == NONE ? port : &check->record->roster.ports.items[index];
        const struct roster_port *named = *port->device ? port : own;
        if (leaf == NONE || !*named->host ||
            (!*named->device && fabric_node_of(fabric, port->fabric_port)->name_repeats) ||
            fabric->subnets.items[fabric->nodes.items[leaf].subnet].extent >= EXTENT_OUTLINE)
            continue;
        uint64_t key = histogram_group(text_hash(named->device), port->number);
        if (map_get(&rails, key) == NONE)
            map_put(&rails, key, (uint32_t)adapters.count);
        struct adapter *adapter = ARRAY_ADD(adapters);
        *adapter =
            (struct adapter){port->fabric_port,
                             leaf,
                             map_get(&rails, key),
                             own->pcie_hop_count ? (uint32_t)text_hash(own->pcie->address) >> 1 : 0,
                             NONE,
                             text_hash(named->host),
                             ""};
        snprintf(adapter->device, sizeof adapter->device, "%.50s%s%.0u", named->device,
                 port->number > 1 || !*named->device ? " port " : "",
                 port->number > 1 || !*named->device ? port->number : 0);
    }
    roster_free(&described);
    map_free(&own_by_port);
    map_free(&rails);
    return adapters;
}

struct leaf_rails {
    struct histogram by_host, host_sizes, rails, slots, leaves_by_rail;
};

/* Storage and login hosts have fewer adapters than the compute hosts, and go on any leaf. */
static bool has_rails(const struct leaf_rails *counts, const struct adapter *adapter)
{
    uint32_t size = histogram_total(&counts->by_host, adapter->host);
    return size > 1 && 2 * size > histogram_majority(&counts->host_sizes, 0);
}

/* The rail of two thirds of a leaf's adapters, or NONE. */
static uint32_t rail_of_leaf(const struct leaf_rails *counts, uint32_t leaf)
{
    uint32_t rail = histogram_majority(&counts->rails, leaf),
             count = histogram_count(&counts->rails, leaf, rail);
    return count > 1 && 3 * count >= 2 * histogram_total(&counts->rails, leaf) ? rail : NONE;
}

static void mark_misplaced(const struct fabric_check *check, adapter_list *adapters)
{
    struct leaf_rails counts = {0};
    ARRAY_EACH (adapter, *adapters)
        histogram_add(&counts.by_host, adapter->host, 0);
    ARRAY_EACH (adapter, *adapters)
        histogram_add(&counts.host_sizes, 0, histogram_total(&counts.by_host, adapter->host));
    ARRAY_EACH (adapter, *adapters) {
        if (has_rails(&counts, adapter)) {
            histogram_add(&counts.rails, adapter->leaf, adapter->rail);
            histogram_add(&counts.slots, adapter->leaf, adapter->slot);
        }
    }
    size_t leaves = 0, with_one_rail = 0;
    for (uint32_t node = 0; node < check->fabric->nodes.count; node++) {
        leaves += histogram_total(&counts.rails, node) > 1;
        if (rail_of_leaf(&counts, node) != NONE) {
            with_one_rail++;
            histogram_add(&counts.leaves_by_rail, 0, rail_of_leaf(&counts, node));
        }
    }
    ARRAY_EACH (adapter, *adapters) {
        uint32_t usual = rail_of_leaf(&counts, adapter->leaf);
        /* When an adapter fails, those after it are renumbered, but keep their PCI addresses. */
        bool renumbered = adapter->slot &&
                          adapter->slot == histogram_majority(&counts.slots, adapter->leaf) &&
                          adapters->items[adapter->rail].slot != adapter->slot;
        if (2 * with_one_rail > leaves && has_rails(&counts, adapter) && usual != adapter->rail &&
            !renumbered && histogram_count(&counts.leaves_by_rail, 0, adapter->rail) &&
            !(check->marks[adapter->port] & MARK_PLANNED))
            adapter->leaf_rail = usual;
    }
    histogram_free(&counts.by_host);
    histogram_free(&counts.host_sizes);
    histogram_free(&counts.rails);
    histogram_free(&counts.slots);
    histogram_free(&counts.leaves_by_rail);
}

typedef ARRAY(struct adapter *) misplaced_list;

static struct finding *report(struct fabric_check *check, const adapter_list *adapters,
                              const misplaced_list *group, char *message)
{
    bool in_scope = false;
    ARRAY_EACH (adapter, *group)
        in_scope |= check->marks[(*adapter)->port] & MARK_IN_SCOPE;
    struct finding *finding =
        check_report(check, "miscabled", SEVERITY_WARNING, in_scope, "%s", message);
    ARRAY_EACH (member, *group) {
        struct adapter *adapter = *member;
        check_append(&finding->detail, " ", "%s is on %s, among the other hosts' %s.",
                     check_label(check, adapter->port).text,
                     check_label(check, check->fabric->ports.items[adapter->port].peer).text,
                     adapters->items[adapter->leaf_rail].device);
        check_add_cable(check, finding, adapter->port);
        adapter->leaf_rail = NONE;
    }
    free(message);
    return finding;
}

static void report_swaps(struct fabric_check *check, const adapter_list *adapters,
                         const misplaced_list *misplaced, bool within_host)
{
    ARRAY_EACH (a, *misplaced) {
        for (struct adapter **b = a + 1;
             (*a)->leaf_rail != NONE && b < misplaced->items + misplaced->count; b++) {
            if ((*a)->leaf_rail != (*b)->rail || (*b)->leaf_rail != (*a)->rail ||
                within_host != ((*a)->host == (*b)->host))
                continue;
            struct label first = check_label(check, (*a)->port),
                         second = check_label(check, (*b)->port);
            finding_advise(
                report(check, adapters, &(misplaced_list){(struct adapter *[]){*a, *b}, 2, 2},
                       text_format("The cables of %s and %s are swapped", first.text, second.text)),
                "Swap the two cables. Until then, traffic between adapters of one rail crosses the "
                "spines.");
        }
    }
}

void check_rails(struct fabric_check *check)
{
    adapter_list adapters = list_adapters(check);
    misplaced_list misplaced = {0}, of_host = {0};
    mark_misplaced(check, &adapters);
    ARRAY_EACH (adapter, adapters)
        if (adapter->leaf_rail != NONE)
            *ARRAY_ADD(misplaced) = adapter;
    report_swaps(check, &adapters, &misplaced, true);
    report_swaps(check, &adapters, &misplaced, false);
    ARRAY_EACH (first, misplaced) {
        if ((*first)->leaf_rail == NONE)
            continue;
        of_host.count = 0;
        ARRAY_EACH (other, misplaced)
            if ((*other)->host == (*first)->host && (*other)->leaf_rail != NONE)
                *ARRAY_ADD(of_host) = *other;
        struct label label = check_label(check, (*first)->port);
        finding_advise(
            report(check, &adapters, &of_host,
                   of_host.count == 1
                       ? text_format("%s is on another rail's leaf", label.text)
                       : text_format(
                             "%s and %zu more of its host's adapters are on other rails' leaves",
                             label.text, of_host.count - 1)),
            "Move each cable to a leaf of its own rail, unless this host numbers its adapters "
            "differently.");
    }
    ARRAY_FREE(of_host);
    ARRAY_FREE(misplaced);
    ARRAY_FREE(adapters);
}
