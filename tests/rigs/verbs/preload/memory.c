// Protection domains and memory regions.
#include "adapter.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#undef ibv_reg_mr

bool slot_claim(_Atomic int32_t *owner)
{
    // Asking after each owner in a long table is slow, and neighbours mostly share theirs.
    static _Thread_local int32_t last_alive;
    int32_t pid = *owner;
    if (pid && (pid == last_alive || !kill(pid, 0))) {
        last_alive = pid;
        return false;
    }
    return atomic_compare_exchange_strong(owner, &pid, host_process()->pid);
}

OVERRIDE struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct domain *domain = calloc(1, sizeof *domain);
    if (!domain)
        return NULL;
    domain->verbs = (struct ibv_pd){context, ++world->domain_count};
    return &domain->verbs;
}

OVERRIDE int ibv_dealloc_pd(struct ibv_pd *verbs)
{
    if (((struct domain *)verbs)->users)
        return errno = EBUSY;
    free(verbs);
    return 0;
}

static size_t page_offset(const void *address)
{
    return (uintptr_t)address % 4096;
}

OVERRIDE struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length,
                                         uint64_t iova, unsigned access)
{
    bool others_write = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    if (!length || (others_write && !(access & IBV_ACCESS_LOCAL_WRITE)))
        return refuse(EINVAL);
    if (access & IBV_ACCESS_ON_DEMAND)
        return refuse(EOPNOTSUPP);
    size_t pinned_bytes = page_offset(address) + length;
    char *first_page = (char *)address - page_offset(address);
    if (msync(first_page, pinned_bytes, MS_ASYNC))
        return refuse(EFAULT);
    // Pinning faults the pages in, so that the first transfer need not.
    madvise(first_page, pinned_bytes, MADV_POPULATE_WRITE);
    int error = host_pin(pinned_bytes);
    if (error)
        return refuse(error);

    struct ibv_mr *mr = malloc(sizeof *mr);
    for (uint32_t slot = 1; mr && slot < MAX_REGIONS; slot++) {
        struct region *region = &world->regions[slot];
        if (!slot_claim(&region->pid))
            continue;
        region->domain = pd->handle;
        region->access = access;
        region->address = (uintptr_t)address;
        region->iova = iova;
        region->length = length;
        region->key = ++region->uses * MAX_REGIONS + slot;
        *mr = (struct ibv_mr){pd->context, pd, address, length, slot, region->key, region->key};
        ((struct domain *)pd)->users++;
        return mr;
    }
    free(mr);
    host_unpin(pinned_bytes);
    return refuse(ENOMEM);
}

OVERRIDE struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

OVERRIDE int ibv_dereg_mr(struct ibv_mr *mr)
{
    world->regions[mr->handle].key = 0;
    world->regions[mr->handle].pid = 0;
    ((struct domain *)mr->pd)->users--;
    host_unpin(page_offset(mr->addr) + mr->length);
    free(mr);
    return 0;
}

uint64_t region_resolve(const struct endpoint *owner, uint32_t key, uint64_t iova, uint32_t length,
                        uint32_t access)
{
    const struct region *region = &world->regions[key % MAX_REGIONS];
    uint64_t offset = iova - region->iova;
    bool allowed = region->key == key && region->domain == owner->domain &&
                   (region->access & access) == access && offset <= region->length &&
                   length <= region->length - offset;
    return allowed ? region->address + offset : 0;
}
