/* A host's PCIe devices, with the bridges and CPUs above them. */
#ifndef HOST_PCI_TREE_H
#define HOST_PCI_TREE_H

#include "ibmatrix/roster.h"

/* Its text is as sysfs has it: 0000:1b:00.0. */
struct pci_address {
    char text[16];
};

struct pci_node {
    uint32_t parent;            /* an earlier node, or NONE */
    enum gpu_path joins;        /* the path of two devices that meet here */
    struct pci_address address; /* empty for a CPU or the machine */
};
typedef ARRAY(struct pci_node) pci_tree;

/* Empty where hwloc shows no PCI devices. */
void pci_tree_from_hwloc(pci_tree *tree);
/* Reads NCCL's XML, which clouds supply because their guests cannot see the real tree. */
bool pci_tree_from_nccl(const char *path, pci_tree *tree, struct error *error);

struct pci_distance {
    enum gpu_path path; /* unknown when the tree lacks either device */
    unsigned hops;
};
struct pci_distance pci_tree_distance(const pci_tree *tree, const char *a, const char *b);

struct gpu_pairing {
    struct pci_address adapter;
    unsigned merit; /* of adapters that are equally near a GPU, the one with more gets it */
    /* The result. */
    uint32_t gpu; /* an index; NONE only when there is no GPU */
    enum gpu_path path;
};
/* Gives each adapter its nearest GPU. Adapters share one only where a GPU of their own would lie
 * on a worse kind of path. The result does not depend on the order of either list. */
void pci_tree_pair(const pci_tree *tree, struct gpu_pairing *adapters, size_t adapter_count,
                   const struct pci_address *gpus, size_t gpu_count);

#endif
