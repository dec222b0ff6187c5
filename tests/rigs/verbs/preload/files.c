// Sends paths in InfiniBand's parts of /sys and /dev to the simulated host's own.
#undef _FORTIFY_SOURCE
#include "host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static const char *moved(char buffer[PATH_MAX], const char *path)
{
    bool ours = starts_with(path, "/sys/class/infiniband") || starts_with(path, "/dev/infiniband");
    return ours ? host_path(buffer, path) : path;
}

// Defines `name` as the real function, given the moved `path` among its arguments.
#define MOVE(type, name, parameters, ...)                                                          \
    OVERRIDE type name parameters                                                                  \
    {                                                                                              \
        char buffer[PATH_MAX];                                                                     \
        path = moved(buffer, path);                                                                \
        return REAL(name)(__VA_ARGS__);                                                            \
    }

typedef int filter(const struct dirent *);
typedef int order(const struct dirent **, const struct dirent **);
typedef int complain(const char *, int);

// clang-format off
MOVE(FILE *, fopen, (const char *path, const char *mode), path, mode)
MOVE(DIR *, opendir, (const char *path), path)
MOVE(int, scandir, (const char *path, struct dirent ***list, filter *keep, order *compare),
     path, list, keep, compare)
MOVE(int, glob, (const char *path, int flags, complain *handler, glob_t *found),
     path, flags, handler, found)
MOVE(int, stat, (const char *path, struct stat *status), path, status)
MOVE(int, lstat, (const char *path, struct stat *status), path, status)
MOVE(ssize_t, readlink, (const char *path, char *target, size_t size), path, target, size)
MOVE(char *, realpath, (const char *path, char *resolved), path, resolved)
// clang-format on

static bool is_refused(const char *path)
{
    if (!starts_with(path, "/dev/infiniband/") || !path[strlen("/dev/infiniband/")])
        return false;
    int error = host_device_access(path);
    if (error)
        errno = error;
    return error;
}

OVERRIDE int access(const char *path, int mode)
{
    char buffer[PATH_MAX];
    return mode != F_OK && is_refused(path) ? -1 : REAL(access)(moved(buffer, path), mode);
}

OVERRIDE int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (is_refused(path))
        return -1;
    if (starts_with(path, "/dev/infiniband/umad"))
        return umad_device_open(path);
    if (starts_with(path, "/dev/infiniband/issm")) {
        struct process *manager = host_process();
        port_at(host_number(path))->is_manager = manager - world->processes;
    }
    char buffer[PATH_MAX];
    return REAL(open)(moved(buffer, path), flags, mode);
}
