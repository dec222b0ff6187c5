#include "host.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct process *process;
static _Atomic size_t pinned_bytes;

static const char *host_name(void)
{
    // Two variables, because MPICH's launcher gives every rank the values that it has itself.
    const char *name = getenv("VERBS_FABRIC_HOST");
    name = name ? name : getenv("VERBS_FABRIC_LOGIN");
    return name ? name : "localhost";
}

static void join_world(void)
{
    world_map();
    process = &world->processes[world->process_count++ % (MAX_PROCESSES - 1) + 1];
    process->pid = getpid();
    snprintf(process->host, sizeof process->host, "%s", host_name());
    snprintf(process->program, sizeof process->program, "%s", program_invocation_short_name);
    // Where Yama guards process_vm_writev, this lets the rig's other processes write to ours.
    prctl(PR_SET_PTRACER, world->launcher_pid);
}

struct process *host_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_world);
    return process;
}

char *host_path(char buffer[PATH_MAX], const char *path)
{
    snprintf(buffer, PATH_MAX, "%s/hosts/%s%s", getenv("VERBS_FABRIC"), host_name(), path);
    return buffer;
}

bool read_line(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool has_text = fgets(text, (int)size, file);
    fclose(file);
    text[has_text ? strcspn(text, "\n") : 0] = '\0';
    return has_text;
}

long long host_number(const char *path)
{
    char root[PATH_MAX], text[32];
    return read_line(host_path(root, ""), path, text, sizeof text) ? strtoll(text, NULL, 0) : -1;
}

// The mode alone decides, so that tests give the same result for root.
int host_device_access(const char *path)
{
    char buffer[PATH_MAX];
    struct stat status;
    if (stat(host_path(buffer, path), &status))
        return errno;
    return status.st_mode & S_IWOTH ? 0 : EACCES;
}

static rlim_t memlock_bytes(void)
{
    int saved = errno;
    long long limit = host_number("/memlock");
    errno = saved;
    return limit < 0 ? RLIM_INFINITY : (rlim_t)limit;
}

int host_pin(size_t bytes)
{
    rlim_t limit = memlock_bytes();
    if (atomic_fetch_add(&pinned_bytes, in_whole_pages(bytes)) + in_whole_pages(bytes) <= limit)
        return 0;
    host_unpin(bytes);
    return limit ? ENOMEM : EPERM;
}

void host_unpin(size_t bytes)
{
    pinned_bytes -= in_whole_pages(bytes);
}

OVERRIDE int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    if (resource != RLIMIT_MEMLOCK)
        return REAL(getrlimit)(resource, limit);
    limit->rlim_cur = limit->rlim_max = memlock_bytes();
    return 0;
}

OVERRIDE int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    if (resource != RLIMIT_MEMLOCK)
        return REAL(setrlimit)(resource, limit);
    if (limit->rlim_max <= memlock_bytes())
        return 0;
    errno = EPERM;
    return -1;
}

OVERRIDE int gethostname(char *name, size_t size)
{
    if ((size_t)snprintf(name, size, "%s", host_name()) < size)
        return 0;
    errno = ENAMETOOLONG;
    return -1;
}

OVERRIDE int uname(struct utsname *names)
{
    int result = REAL(uname)(names);
    return result ? result : gethostname(names->nodename, sizeof names->nodename);
}

// Open MPI warns when its ssh has started before it could set the group, which that has done too.
OVERRIDE int setpgid(pid_t pid, pid_t group)
{
    return REAL(setpgid)(pid, group) && !(errno == EACCES && getpgid(pid) == group) ? -1 : 0;
}

// No name leaves the machine. A rank finds every host on loopback, or Open MPI would not connect
// there. A launcher finds only its own, or it would start the others' ranks under its own name.
static const char *as_number(const char *name)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/hosts/%s", getenv("VERBS_FABRIC"), name);
    bool is_rank = getenv("PMIX_RANK") || getenv("PMI_RANK");
    bool is_here = !strcmp(name, host_name()) || !strcmp(name, "localhost");
    return is_here || (is_rank && !access(folder, F_OK)) ? "127.0.0.1" : name;
}

OVERRIDE int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                         struct addrinfo **found)
{
    struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};
    // Without AI_PASSIVE, servers such as perftest's listen on loopback alone.
    numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~(AI_ADDRCONFIG | AI_PASSIVE);
    if (!name && numeric.ai_family == AF_UNSPEC)
        numeric.ai_family = AF_INET;
    return REAL(getaddrinfo)(name ? as_number(name) : NULL, service, &numeric, found);
}

OVERRIDE struct hostent *gethostbyname(const char *name)
{
    if (inet_aton(as_number(name), &(struct in_addr){0}))
        return REAL(gethostbyname)(as_number(name));
    h_errno = HOST_NOT_FOUND;
    return NULL;
}
