/* Opens a port for verbs: the device, one CQ and memory registered once. */
#include "verbs.h"
#include "ibmatrix/host.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

enum {

    CQ_ENTRIES = 4096,
    CHECK_AREA_BYTES = 1 << 20,
    INLINE_MAX = 220, /* what perftest inlines on most HCAs */
    CQE_BYTES = 128,  /* what mlx5 pins for one, at most */
    LEAST_QPS = 4
};

static void close_port(struct probe *probe)
{
    struct verbs_probe *verbs = (struct verbs_probe *)probe;
    for (unsigned slot = 0; slot < PROBE_SLOTS; slot++) {
        verbs_drop_slot(probe, slot);
        free(verbs->peers[slot]);
    }
    if (verbs->cq)
        ibv_destroy_cq(verbs->cq);
    if (verbs->mr)
        ibv_dereg_mr(verbs->mr);
    if (verbs->memory)
        munmap(verbs->memory, verbs->memory_bytes);
    if (verbs->pd)
        ibv_dealloc_pd(verbs->pd);
    if (verbs->context)
        ibv_close_device(verbs->context);
    free(verbs);
}

static uint32_t inline_bytes_wanted(const struct settings *settings)
{
    uint32_t wanted = sizeof(struct check_request);
    for (unsigned i = 0; i < settings->sizes.count && settings->sizes.bytes[i] <= INLINE_MAX; i++)
        wanted = GREATER(wanted, settings->sizes.bytes[i]);
    return wanted;
}

/* What mlx5 pins. A send request takes 256 bytes with up to 60 inline, and the queue's size is a
 * power of two. The receive queue, at its deepest, and the doorbell come on top. */
static uint64_t qp_bytes(const struct verbs_probe *verbs)
{
    return SEND_DEPTH * (verbs->inline_bytes <= 60 ? 256 : 512) +
           (MOST_CREDITS + RECEIVE_DEPTH) * 16 + PAGE_BYTES;
}

static bool map_memory(struct verbs_probe *verbs)
{
    void *memory =
        mmap(NULL, verbs->memory_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    madvise(memory, verbs->memory_bytes, MADV_HUGEPAGE);
    verbs->outgoing = verbs->memory = memory;
    verbs->incoming = verbs->outgoing + verbs->buffer_bytes;
    verbs->check_area = verbs->incoming + verbs->buffer_bytes;
    verbs->check = (void *)(verbs->check_area + verbs->check_bytes);
    return true;
}

/* Returns the call that failed, with errno set, or NULL. */
static const char *acquire(struct verbs_probe *verbs, bool *was_pinning)
{
    struct ibv_device_attr device;
    verbs->context = host_open_device(verbs->probe.port.device);
    if (!verbs->context)
        return "ibv_open_device";
    errno = ibv_query_device(verbs->context, &device);
    if (errno)
        return "ibv_query_device";
    verbs->most_depth = LESSER(SEND_DEPTH, (uint32_t)device.max_qp_wr);
    verbs->most_credits =
        (uint32_t)LESSER(MOST_CREDITS, GREATER(device.max_qp_wr - RECEIVE_DEPTH, 0));
    verbs->pd = ibv_alloc_pd(verbs->context);
    if (!verbs->pd)
        return "ibv_alloc_pd";
    if (!map_memory(verbs))
        return "mmap";
    *was_pinning = true;
    verbs->mr =
        ibv_reg_mr(verbs->pd, verbs->memory, verbs->memory_bytes,
                   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_RELAXED_ORDERING);
    if (!verbs->mr)
        return "ibv_reg_mr";
    /* One short of a power of two, which providers round up to. */
    verbs->cq =
        ibv_create_cq(verbs->context, LESSER(CQ_ENTRIES - 1, device.max_cqe), NULL, NULL, 0);
    return verbs->cq ? NULL : "ibv_create_cq";
}

/* Leaves half of the device's QPs to other programs. */
static uint32_t qp_budget(const struct verbs_probe *verbs, const struct roster_port *port)
{
    unsigned ports_in_process = verbs->probe.setup.ports_in_process;
    uint64_t budget = port->max_queue_pairs ? port->max_queue_pairs / 2 : UINT32_MAX;
    if (port->memlock_limit_bytes > port->memlock_needed_bytes) {
        uint64_t spare = port->memlock_limit_bytes - port->memlock_needed_bytes;
        budget = LESSER(budget, spare / ports_in_process / qp_bytes(verbs) + LEAST_QPS);
    }
    return (uint32_t)GREATER(budget, LEAST_QPS);
}

static struct probe *open_port(const struct probe_setup *setup, struct roster_port *port)
{
    struct verbs_probe *verbs = memory_new(1, sizeof *verbs);
    verbs->probe = (struct probe){&probe_verbs, *setup, *port};
    verbs->inline_bytes = inline_bytes_wanted(&setup->settings);
    verbs->buffer_bytes = (setup->largest_bytes / PAGE_BYTES + 2) * (size_t)PAGE_BYTES;
    /* The check area holds at least one message, and takes little of a small memlock limit. */
    uint64_t affordable =
        port->memlock_limit_bytes / setup->ports_in_process / 16 / PAGE_BYTES * PAGE_BYTES;
    verbs->check_bytes = GREATER(verbs->buffer_bytes, LESSER(affordable, CHECK_AREA_BYTES));
    verbs->memory_bytes = 2 * verbs->buffer_bytes + verbs->check_bytes + PAGE_BYTES;
    for (unsigned slot = 0; slot < PROBE_SLOTS; slot++)
        verbs->peers[slot] = memory_new(setup->port_count, sizeof(struct peer *));
    port->memlock_needed_bytes =
        setup->ports_in_process *
        (verbs->memory_bytes + CQ_ENTRIES * CQE_BYTES + LEAST_QPS * qp_bytes(verbs));

    bool was_pinning = false;
    const char *failed_call = acquire(verbs, &was_pinning);
    if (failed_call) {
        bool over_limit = was_pinning && (errno == ENOMEM || errno == EPERM) &&
                          port->memlock_limit_bytes < port->memlock_needed_bytes;
        port->trouble = over_limit ? TROUBLE_MEMLOCK : TROUBLE_VERBS;
        snprintf(port->trouble_detail, sizeof port->trouble_detail, "%s: %s", failed_call,
                 strerror(errno));
        close_port(&verbs->probe);
        return NULL;
    }
    port->max_queue_pairs = qp_budget(verbs, port);
    return &verbs->probe;
}

static bool serve(struct probe *probe)
{
    return verbs_poll((struct verbs_probe *)probe) == POLLED_MORE_TO_COME;
}

const struct probe_ops probe_verbs = {
    .open = open_port,
    .close = close_port,
    .measure = verbs_measure,
    .serve = serve,
    .back_off = method_back_off,
    .offer = verbs_offer,
    .connect = verbs_connect,
    .reconnect = verbs_reconnect,
    .drop_slot = verbs_drop_slot,
};
