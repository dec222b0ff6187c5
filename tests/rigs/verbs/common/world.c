#include "world.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct world *world;

void world_map(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/world", getenv("VERBS_FABRIC"));
    int fd = open(path, O_RDWR | O_CLOEXEC);
    world = mmap(NULL, sizeof *world, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    if (world == MAP_FAILED) {
        perror(path);
        abort();
    }
    madvise(world, sizeof *world, MADV_DONTDUMP);
    close(fd);
}

uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

void wake_promptly(void)
{
    // From Linux 6.12, a thread that asks for a short time slice may interrupt those with long
    // ones.
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } schedule = {
        .size = sizeof schedule, .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = 100000};
    syscall(SYS_sched_setattr, 0, &schedule, 0);
    prctl(PR_SET_TIMERSLACK, 1);
}

bool chance(double probability)
{
    static _Thread_local unsigned short seed[3];
    if (probability <= 0)
        return false;
    if (!(seed[0] | seed[1] | seed[2])) {
        uint64_t mixed = (clock_ns() + gettid()) * UINT64_C(0x9e3779b97f4a7c15);
        for (int i = 0; i < 3; i++)
            seed[i] = mixed >> (16 * (i + 1));
    }
    return erand48(seed) < probability;
}

uint64_t round_randomly(double value)
{
    uint64_t whole = (uint64_t)value;
    return whole + chance(value - (double)whole);
}

double hashed(uint64_t key)
{
    for (int round = 0; round < 3; round++) {
        key = (key + 1) * UINT64_C(0x9e3779b97f4a7c15);
        key ^= key >> 29;
    }
    return (double)(key >> 11) / (double)(UINT64_C(1) << 53);
}
