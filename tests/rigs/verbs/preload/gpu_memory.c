#include "common/gpu_memory.h"
#include "host.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_ALLOCATIONS = 1024
};

static struct allocation {
    uint8_t *address, *contents;
    size_t bytes;
    uint32_t bus;
} allocations[MAX_ALLOCATIONS];
static size_t allocation_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

uint64_t rig_gpu_allocate(size_t bytes, uint32_t bus)
{
    bytes = in_whole_pages(bytes);
    uint8_t *address = MAP_FAILED;
    pthread_mutex_lock(&lock);
    if (allocation_count < MAX_ALLOCATIONS && bytes < SIZE_MAX / 2)
        address = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address != MAP_FAILED) {
        mprotect(address, bytes, PROT_NONE);
        // A GPU's fresh memory is not cleared.
        memset(address + bytes, 0xa5, bytes);
        allocations[allocation_count++] = (struct allocation){address, address + bytes, bytes, bus};
    }
    pthread_mutex_unlock(&lock);
    return address == MAP_FAILED ? 0 : (uintptr_t)address;
}

bool rig_gpu_free(uint64_t address)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < allocation_count && !found; i++) {
        found = (uintptr_t)allocations[i].address == address;
        if (found) {
            munmap(allocations[i].address, 2 * allocations[i].bytes);
            allocations[i] = allocations[--allocation_count];
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void *rig_gpu_contents(uint64_t address, size_t bytes, uint32_t *bus)
{
    void *contents = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < allocation_count; i++) {
        uint64_t offset = address - (uintptr_t)allocations[i].address;
        if (offset < allocations[i].bytes && bytes <= allocations[i].bytes - offset) {
            contents = allocations[i].contents + offset;
            *bus = allocations[i].bus;
        }
    }
    pthread_mutex_unlock(&lock);
    return contents;
}

// The driver is the host's own, or missing. The loader looks at who called it, so this must stay a
// tail call; the build optimises this file for that.
OVERRIDE void *dlopen(const char *name, int flags)
{
    static _Thread_local char path[PATH_MAX];
    if (name && !strcmp(name, "libcuda.so.1"))
        name = host_path(path, "/usr/lib/libcuda.so.1");
    return REAL(dlopen)(name, flags);
}
