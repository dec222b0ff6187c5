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

static bool host_has(const char *path, size_t length)
{
    char part[128], buffer[PATH_MAX];
    snprintf(part, sizeof part, "%.*s", (int)length, path);
    int saved = errno;
    bool exists = !REAL(access)(host_path(buffer, part), F_OK);
    errno = saved;
    return exists;
}

static bool is_ours(const char *path)
{
    static const char interfaces[] = "/sys/class/net/", pci[] = "/sys/bus/pci";
    if (starts_with(path, "/sys/class/infiniband") || starts_with(path, "/dev/infiniband") ||
        starts_with(path, "/sys/module/nvidia") ||
        starts_with(path, "/sys/kernel/mm/memory_peers") || !strcmp(path, "/proc/net/route") ||
        !strcmp(path, "/proc/net/ipv6_route"))
        return true;
    // The rest is the machine's own, unless the host has been given one.
    if (starts_with(path, interfaces)) {
        size_t name_length = strcspn(path + strlen(interfaces), "/");
        return name_length && host_has(path, strlen(interfaces) + name_length);
    }
    if (starts_with(path, pci) || starts_with(path, "/sys/devices/pci"))
        return host_has(pci, strlen(pci));
    return false;
}

static const char *moved(char buffer[PATH_MAX], const char *path)
{
    return is_ours(path) ? host_path(buffer, path) : path;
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
typedef int filter64(const struct dirent64 *);
typedef int order64(const struct dirent64 **, const struct dirent64 **);
typedef int complain(const char *, int);

// clang-format off
MOVE(DIR *, opendir, (const char *path), path)
MOVE(int, scandir, (const char *path, struct dirent ***list, filter *keep, order *compare),
     path, list, keep, compare)
MOVE(int, scandir64, (const char *path, struct dirent64 ***list, filter64 *keep, order64 *compare),
     path, list, keep, compare)
MOVE(int, glob, (const char *path, int flags, complain *handler, glob_t *found),
     path, flags, handler, found)
MOVE(int, stat, (const char *path, struct stat *status), path, status)
MOVE(int, stat64, (const char *path, struct stat64 *status), path, status)
MOVE(int, lstat, (const char *path, struct stat *status), path, status)
MOVE(int, fstatat, (int at, const char *path, struct stat *status, int flags),
     at, path, status, flags)
MOVE(int, faccessat, (int at, const char *path, int mode, int flags), at, path, mode, flags)
MOVE(ssize_t, readlink, (const char *path, char *target, size_t size), path, target, size)
MOVE(ssize_t, readlinkat, (int at, const char *path, char *target, size_t size),
     at, path, target, size)
MOVE(char *, realpath, (const char *path, char *resolved), path, resolved)
// clang-format on

// The mode alone decides, so that tests give the same result for root.
static bool is_refused(const char *path)
{
    struct stat status;
    int error = 0;
    if (starts_with(path, "/dev/infiniband/") && path[strlen("/dev/infiniband/")])
        error = host_device_access(path);
    else if (!strcmp(basename(path), "vpd") && !stat(path, &status) && !(status.st_mode & S_IROTH))
        error = EACCES;
    if (error)
        errno = error;
    return error;
}

OVERRIDE int access(const char *path, int mode)
{
    char buffer[PATH_MAX];
    return mode != F_OK && is_refused(path) ? -1 : REAL(access)(moved(buffer, path), mode);
}

OVERRIDE FILE *fopen(const char *path, const char *mode)
{
    char buffer[PATH_MAX];
    // Device nodes are exempt, since the rig itself reads from them which port they stand for.
    if (!starts_with(path, "/dev/") && is_refused(path))
        return NULL;
    FILE *file = REAL(fopen)(moved(buffer, path), mode);
    if (file)
        counter_file_adopt(fileno(file), path);
    return file;
}

static int open_file(int at, const char *path, int flags, va_list rest)
{
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    if (is_refused(path))
        return -1;
    if (starts_with(path, "/dev/infiniband/umad"))
        return umad_device_open(path);
    if (starts_with(path, "/dev/infiniband/issm")) {
        struct process *manager = host_process();
        port_at(host_number(path))->is_manager = manager - world->processes;
    }
    char buffer[PATH_MAX];
    int fd = REAL(openat)(at, moved(buffer, path), flags, mode);
    counter_file_adopt(fd, path);
    return fd;
}

OVERRIDE int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_file(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}

OVERRIDE int openat(int at, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_file(at, path, flags, rest);
    va_end(rest);
    return fd;
}

OVERRIDE FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));
OVERRIDE int open64(const char *path, int flags, ...) __attribute__((alias("open")));
OVERRIDE int openat64(int at, const char *path, int flags, ...) __attribute__((alias("openat")));
