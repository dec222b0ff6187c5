// The simulated host that this process runs on: its name, its files and its limits.
#pragma once

#include "common/world.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/types.h>

// Marks a function that stands in for a library's. Everything else is hidden.
#define OVERRIDE __attribute__((visibility("default")))

// The function that ours of this name hides.
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic real_function;                                                        \
        if (!real_function)                                                                        \
            real_function = dlsym(RTLD_NEXT, #name);                                               \
        (__typeof__(&(name)))real_function;                                                        \
    })

// This process's row of statistics. The first call maps the world.
struct process *host_process(void);

// Where the host keeps the file that a real one has at `path`. Returns `buffer`.
char *host_path(char buffer[PATH_MAX], const char *path);

// Reads the first line of a file, without its newline. Returns whether there was one.
bool read_line(const char *folder, const char *name, char *text, size_t size);

// The number in one of the host's files, or -1 if there is no such file.
long long host_number(const char *path);

// 0 if an ordinary user could open this device node of the host, or else an errno.
int host_device_access(const char *path);

static inline size_t in_whole_pages(size_t bytes)
{
    return (bytes + 4095) & ~(size_t)4095;
}

// Counts locked memory against the host's limit. Returns 0 or an errno.
int host_pin(size_t bytes);
void host_unpin(size_t bytes);

enum {
    MAX_DESCRIPTORS = 1 << 16
};

// If `fd` was just opened on one of a port's counters, makes it hold that counter's value.
void counter_file_adopt(int fd, const char *path);
// Call before reading from any descriptor at this offset, or with -1 at its own.
void counter_file_renew(int fd, off_t offset);

int umad_device_open(const char *path);
// Every ioctl that is not a umad device's.
int interface_ioctl(int fd, unsigned long request, void *argument);
