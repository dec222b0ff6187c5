/* The PCIe tree as hwloc finds it. */
#include "pci_tree.h"

#include <hwloc.h>
#include <stdio.h>

static bool is_on_pci_bus(const struct hwloc_obj *object)
{
    return object->type == HWLOC_OBJ_PCI_DEVICE ||
           (object->type == HWLOC_OBJ_BRIDGE &&
            object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI);
}

static enum gpu_path path_through(hwloc_topology_t topology, const struct hwloc_obj *object)
{
    if (is_on_pci_bus(object))
        return GPU_PATH_SWITCH;
    bool spans_sockets = object->cpuset && hwloc_get_nbobjs_inside_cpuset_by_type(
                                               topology, object->cpuset, HWLOC_OBJ_PACKAGE) > 1;
    return spans_sockets ? GPU_PATH_SOCKETS : GPU_PATH_CPU;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_subtree(hwloc_topology_t topology, hwloc_obj_t object, uint32_t parent,
                        pci_tree *tree)
{
    uint32_t index = (uint32_t)tree->count;
    struct pci_node *node = ARRAY_ADD(*tree);
    *node = (struct pci_node){.parent = parent, .joins = path_through(topology, object)};
    if (object->type == HWLOC_OBJ_PCI_DEVICE) {
        const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
        snprintf(node->address.text, sizeof node->address.text, "%04x:%02x:%02x.%x",
                 pci->domain & 0xfffff, pci->bus, pci->dev, pci->func);
    }
    for (hwloc_obj_t child = NULL; (child = hwloc_get_next_child(topology, object, child));)
        add_subtree(topology, child, index, tree);
}

void pci_tree_from_hwloc(pci_tree *tree)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology))
        return;
    static const hwloc_obj_type_t kept[] = {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_BRIDGE,
                                            HWLOC_OBJ_PCI_DEVICE};
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        hwloc_topology_set_type_filter(topology, kept[i], HWLOC_TYPE_FILTER_KEEP_ALL);
    /* Groups hold the devices of one NUMA node together, where a CPU has several. */
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
    /* Every rank must see the same tree, whichever CPUs its cgroup allows. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    if (!hwloc_topology_load(topology))
        add_subtree(topology, hwloc_get_root_obj(topology), NONE, tree);
    hwloc_topology_destroy(topology);
}
