/* Distances in the PCIe tree, and the pairing of adapters with GPUs that follows from them. */
#include "pci_tree.h"

static uint32_t find_node(const pci_tree *tree, const char *address)
{
    for (uint32_t i = 0; *address && i < tree->count; i++)
        if (strcmp(tree->items[i].address.text, address) == 0)
            return i;
    return NONE;
}

struct pci_distance pci_tree_distance(const pci_tree *tree, const char *a, const char *b)
{
    uint32_t ends[] = {find_node(tree, a), find_node(tree, b)};
    for (unsigned hops = 0; ends[0] != NONE && ends[1] != NONE; hops++) {
        if (ends[0] == ends[1])
            return (struct pci_distance){tree->items[ends[0]].joins, hops};
        /* Parents come first, so the later node cannot be above the other. */
        uint32_t *later = &ends[ends[1] > ends[0]];
        *later = tree->items[*later].parent;
    }
    return (struct pci_distance){GPU_PATH_UNKNOWN, 0};
}

struct candidate {
    struct gpu_pairing *adapter;
    const struct pci_address *gpu;
    unsigned *gpu_users;
    struct pci_distance distance;
};

static unsigned path_rank(enum gpu_path path)
{
    return path == GPU_PATH_UNKNOWN ? GPU_PATH_SOCKETS + 1 : path;
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    const int orders[] = {COMPARE(path_rank(a->distance.path), path_rank(b->distance.path)),
                          COMPARE(*a->gpu_users, *b->gpu_users),
                          COMPARE(a->distance.hops, b->distance.hops),
                          COMPARE(b->adapter->merit, a->adapter->merit),
                          strcmp(a->adapter->adapter.text, b->adapter->adapter.text),
                          strcmp(a->gpu->text, b->gpu->text)};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i] < 0;
    return false;
}

void pci_tree_pair(const pci_tree *tree, struct gpu_pairing *adapters, size_t adapter_count,
                   const struct pci_address *gpus, size_t gpu_count)
{
    unsigned *users = memory_new(gpu_count, sizeof *users);
    ARRAY(struct candidate) candidates = {0};
    for (struct gpu_pairing *adapter = adapters; adapter < adapters + adapter_count; adapter++) {
        adapter->gpu = NONE;
        for (size_t i = 0; i < gpu_count; i++)
            *ARRAY_ADD(candidates) =
                (struct candidate){adapter, &gpus[i], &users[i],
                                   pci_tree_distance(tree, adapter->adapter.text, gpus[i].text)};
    }
    for (;;) {
        const struct candidate *best = NULL;
        ARRAY_EACH (candidate, candidates)
            if (candidate->adapter->gpu == NONE && (!best || is_better(candidate, best)))
                best = candidate;
        if (!best)
            break;
        best->adapter->gpu = (uint32_t)(best->gpu - gpus);
        best->adapter->path = best->distance.path;
        ++*best->gpu_users;
    }
    ARRAY_FREE(candidates);
    free(users);
}
