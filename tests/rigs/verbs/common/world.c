#include "world.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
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
