// Protection domains and memory regions.
#include "adapter.h"
#include "common/gpu_memory.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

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

// `contents` is where the bytes really lie, which for GPU memory is not `address`.
static struct ibv_mr *add_region(struct ibv_pd *pd, void *address, void *contents, size_t length,
                                 uint64_t iova, unsigned access, uint32_t gpu_bus)
{
    struct ibv_mr *mr = malloc(sizeof *mr);
    for (uint32_t slot = 1; mr && slot < MAX_REGIONS; slot++) {
        struct region *region = &world->regions[slot];
        if (!slot_claim(&region->pid))
            continue;
        region->domain = pd->handle;
        region->access = access;
        region->address = (uintptr_t)contents;
        region->gpu_bus = gpu_bus;
        region->iova = iova;
        region->length = length;
        region->key = ++region->uses * MAX_REGIONS + slot;
        *mr = (struct ibv_mr){pd->context, pd, address, length, slot, region->key, region->key};
        ((struct domain *)pd)->users++;
        return mr;
    }
    free(mr);
    return refuse(ENOMEM);
}

static int check_request(size_t length, unsigned access)
{
    bool others_write = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    if (!length || (others_write && !(access & IBV_ACCESS_LOCAL_WRITE)))
        return EINVAL;
    return access & IBV_ACCESS_ON_DEMAND ? EOPNOTSUPP : 0;
}

OVERRIDE struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length,
                                         uint64_t iova, unsigned access)
{
    int error = check_request(length, access);
    if (error)
        return refuse(error);
    uint32_t bus;
    if (rig_gpu_contents((uintptr_t)address, 1, &bus)) {
        void *contents = rig_gpu_contents((uintptr_t)address, length, &bus);
        bool has_peermem = host_number("/sys/module/nvidia_peermem/version") >= 0;
        return contents && has_peermem
                   ? add_region(pd, address, contents, length, iova, access, bus)
                   : refuse(EFAULT);
    }
    size_t pinned_bytes = page_offset(address) + length;
    char *first_page = (char *)address - page_offset(address);
    if (msync(first_page, pinned_bytes, MS_ASYNC))
        return refuse(EFAULT);
    // Pinning faults the pages in, so that the first transfer need not.
    madvise(first_page, pinned_bytes, MADV_POPULATE_WRITE);
    error = host_pin(pinned_bytes);
    if (error)
        return refuse(error);
    struct ibv_mr *mr = add_region(pd, address, address, length, iova, access, 0);
    if (!mr)
        host_unpin(pinned_bytes);
    return mr;
}

OVERRIDE struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                          uint64_t iova, int fd, int access)
{
    struct dma_buf range;
    uint32_t bus;
    if (host_number("/no_dma_buf") > 0)
        return refuse(EOPNOTSUPP);
    if (pread(fd, &range, sizeof range, 0) != sizeof range)
        return refuse(fd < 0 ? EBADF : EINVAL);
    void *contents = rig_gpu_contents(range.address + offset, length, &bus);
    if (!contents || check_request(length, access) || offset + length > range.bytes ||
        (offset ^ iova) % 4096)
        return refuse(EINVAL);
    // As in libibverbs, the region's address is the offset, and so is no use in a work request.
    return add_region(pd, (void *)(uintptr_t)offset, contents, length, iova, access, bus);
}

OVERRIDE struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

OVERRIDE int ibv_dereg_mr(struct ibv_mr *mr)
{
    if (!world->regions[mr->handle].gpu_bus)
        host_unpin(page_offset(mr->addr) + mr->length);
    world->regions[mr->handle].key = 0;
    world->regions[mr->handle].pid = 0;
    ((struct domain *)mr->pd)->users--;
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
