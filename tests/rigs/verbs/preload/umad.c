// /dev/infiniband/umad*, beneath the real libibumad. A descriptor is a connection to the daemon.
#undef _FORTIFY_SOURCE
#include "common/protocol.h"
#include "host.h"

#include <errno.h>
#include <pthread.h>
#include <rdma/rdma_user_ioctl.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    SHORTEST_MAD_BYTES = 36
};

struct device {
    uint32_t id;
    _Atomic uint32_t agents; // one bit each
    pthread_mutex_t lock;
    void *unanswered; // a search tree of transactions
};

static struct device *_Atomic devices[MAX_DESCRIPTORS];

static struct device *device_of(int fd)
{
    return fd >= 0 && fd < MAX_DESCRIPTORS ? devices[fd] : NULL;
}

static int fail(int error)
{
    errno = error;
    return -1;
}

// Returns the daemon's answer. With `kept`, the connection stays open.
static int32_t call_daemon(const struct call *call, int *kept)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "%s/socket", getenv("VERBS_FABRIC"));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int32_t answer = -ENODEV;
    if (!connect(fd, (struct sockaddr *)&name, sizeof name) &&
        send(fd, call, sizeof *call, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(fd, &answer, sizeof answer, 0));
    if (kept && answer >= 0)
        *kept = fd;
    else
        close(fd);
    return answer;
}

int umad_device_open(const char *path)
{
    struct process *process = host_process();
    struct call call = {CALL_OPEN, host_number(path), process - world->processes, {0}};
    int fd = -1;
    int32_t id = call_daemon(&call, &fd);
    if (id < 0)
        return fail(-id);
    struct device *device = fd < MAX_DESCRIPTORS ? malloc(sizeof *device) : NULL;
    if (!device) {
        close(fd);
        return fail(EMFILE);
    }
    *device = (struct device){.id = id, .lock = PTHREAD_MUTEX_INITIALIZER};
    devices[fd] = device;
    return fd;
}

static void keep_key(void *key)
{
    (void)key;
}

OVERRIDE int close(int fd)
{
    struct device *device = device_of(fd);
    if (device) {
        devices[fd] = NULL;
        tdestroy(device->unanswered, keep_key);
        free(device);
    }
    return REAL(close)(fd);
}

static int register_agent(struct device *device, struct ib_user_mad_reg_req2 wants, uint32_t *id)
{
    int32_t agent = call_daemon(&(struct call){CALL_REGISTER, device->id, 0, wants}, NULL);
    if (agent < 0)
        return fail(-agent);
    device->agents |= 1U << agent;
    *id = agent;
    return 0;
}

static int register_old_agent(struct device *device, struct ib_user_mad_reg_req *old)
{
    struct ib_user_mad_reg_req2 wants = {.qpn = old->qpn,
                                         .mgmt_class = old->mgmt_class,
                                         .mgmt_class_version = old->mgmt_class_version,
                                         .oui = old->oui[0] << 16 | old->oui[1] << 8 | old->oui[2]};
    memcpy(wants.method_mask, old->method_mask, sizeof wants.method_mask);
    return register_agent(device, wants, &old->id);
}

static int unregister_agent(struct device *device, uint32_t id)
{
    int32_t result = call_daemon(&(struct call){CALL_UNREGISTER, device->id, 0, {.id = id}}, NULL);
    if (result < 0)
        return fail(-result);
    device->agents &= ~(1U << id);
    return 0;
}

OVERRIDE int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    struct device *device = device_of(fd);
    if (!device)
        return interface_ioctl(fd, request, argument);
    struct ib_user_mad_reg_req2 *wants = argument;
    switch (request) {
    case IB_USER_MAD_ENABLE_PKEY:
        return 0;
    case IB_USER_MAD_REGISTER_AGENT:
        return register_old_agent(device, argument);
    case IB_USER_MAD_REGISTER_AGENT2:
        return register_agent(device, *wants, &wants->id);
    case IB_USER_MAD_UNREGISTER_AGENT:
        return unregister_agent(device, *(uint32_t *)argument);
    default:
        return fail(ENOTTY);
    }
}

static void *transaction_of(const struct ib_user_mad *message)
{
    const struct mad_header *mad = (const void *)message->data;
    return (void *)((uintptr_t)message->hdr.id << 40 | (uintptr_t)mad->class << 32 | mad->tid_low);
}

static int compare_keys(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

// The kernel refuses a request whose transaction is still open. An answer that waits unread has
// closed it, so a repeat is let through while anything does.
static bool open_transaction(int fd, struct device *device, const struct ib_user_mad *message)
{
    pthread_mutex_lock(&device->lock);
    bool repeated = tfind(transaction_of(message), &device->unanswered, compare_keys);
    if (message->hdr.timeout_ms)
        tsearch(transaction_of(message), &device->unanswered, compare_keys);
    pthread_mutex_unlock(&device->lock);
    return !repeated || recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT) > 0;
}

OVERRIDE ssize_t write(int fd, const void *buffer, size_t size)
{
    struct device *device = device_of(fd);
    if (!device)
        return REAL(write)(fd, buffer, size);
    const struct ib_user_mad *message = buffer;
    if (size < sizeof message->hdr + SHORTEST_MAD_BYTES || message->hdr.id >= MAX_AGENTS ||
        !(device->agents >> message->hdr.id & 1))
        return fail(EINVAL);
    if (!mad_is_response((const void *)message->data) && !open_transaction(fd, device, message))
        return fail(EINVAL);
    return TEMP_FAILURE_RETRY(send(fd, buffer, size, MSG_NOSIGNAL));
}

OVERRIDE ssize_t read(int fd, void *buffer, size_t size)
{
    struct device *device = device_of(fd);
    if (!device) {
        counter_file_renew(fd, -1);
        return REAL(read)(fd, buffer, size);
    }
    const struct ib_user_mad *message = buffer;
    ssize_t length = recv(fd, buffer, size, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
    if (length <= 0)
        return length ? -1 : fail(EIO);
    if ((size_t)length > size)
        return fail(size < sizeof message->hdr + MAD_BYTES ? EINVAL : ENOSPC);
    length = recv(fd, buffer, size, MSG_DONTWAIT);
    if (length > 0 && (message->hdr.status || mad_is_response((const void *)message->data))) {
        pthread_mutex_lock(&device->lock);
        tdelete(transaction_of(message), &device->unanswered, compare_keys);
        pthread_mutex_unlock(&device->lock);
    }
    return length;
}
