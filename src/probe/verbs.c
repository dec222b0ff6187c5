/* Opens a port for verbs: the device, one CQ and memory registered once. */
#include "verbs.h"
#include "ibmatrix/host.h"

#include <errno.h>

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
    for (unsigned memory = 0; memory < MEMORY_KINDS; memory++)
        verbs->buffers[memory].ops->free(&verbs->buffers[memory]);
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

static bool acquire_buffer(struct verbs_probe *verbs, enum memory memory, struct roster_port *port)
{
    struct buffer *buffer = &verbs->buffers[memory];
    return buffer->ops->allocate(buffer, port) &&
           buffer->ops->register_with(buffer, verbs->pd, port);
}

/* Makes what counts against the memlock limit. */
static bool pin_memory(struct verbs_probe *verbs, int max_cqe, struct roster_port *port)
{
    if (!acquire_buffer(verbs, MEMORY_HOST, port))
        return false;
    verbs->outgoing = verbs->buffers[MEMORY_HOST].pointer;
    verbs->incoming = verbs->outgoing + verbs->buffer_bytes;
    verbs->check_area = verbs->incoming + verbs->buffer_bytes;
    verbs->check = (void *)(verbs->check_area + verbs->check_bytes);
    /* One short of a power of two, which providers round up to. */
    verbs->cq = ibv_create_cq(verbs->context, LESSER(CQ_ENTRIES - 1, max_cqe), NULL, NULL, 0);
    return verbs->cq || roster_port_fail_call(port, "ibv_create_cq");
}

static bool acquire(struct verbs_probe *verbs, struct roster_port *port)
{
    struct ibv_device_attr device;
    verbs->context = host_open_device(port->device);
    if (!verbs->context)
        return roster_port_fail_call(port, "ibv_open_device");
    errno = ibv_query_device(verbs->context, &device);
    if (errno)
        return roster_port_fail_call(port, "ibv_query_device");
    verbs->most_depth = LESSER(SEND_DEPTH, (uint32_t)device.max_qp_wr);
    verbs->most_credits =
        (uint32_t)LESSER(MOST_CREDITS, GREATER(device.max_qp_wr - RECEIVE_DEPTH, 0));
    verbs->pd = ibv_alloc_pd(verbs->context);
    if (!verbs->pd)
        return roster_port_fail_call(port, "ibv_alloc_pd");
    if (!pin_memory(verbs, device.max_cqe, port)) {
        if ((errno == ENOMEM || errno == EPERM) &&
            port->memlock_limit_bytes < port->memlock_needed_bytes)
            port->trouble = TROUBLE_MEMLOCK;
        return false;
    }
    return verbs->probe.setup.settings.memory == MEMORY_HOST ||
           acquire_buffer(verbs, MEMORY_GPU, port);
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
    size_t memory_bytes = 2 * verbs->buffer_bytes + verbs->check_bytes + PAGE_BYTES;
    verbs->buffers[MEMORY_HOST] = (struct buffer){.ops = &buffer_in_host, .bytes = memory_bytes};
    verbs->buffers[MEMORY_GPU] = (struct buffer){.ops = &buffer_in_gpu, .bytes = memory_bytes};
    for (unsigned slot = 0; slot < PROBE_SLOTS; slot++)
        verbs->peers[slot] = memory_new(setup->port_count, sizeof(struct peer *));
    port->memlock_needed_bytes = setup->ports_in_process * (memory_bytes + CQ_ENTRIES * CQE_BYTES +
                                                            LEAST_QPS * qp_bytes(verbs));

    if (!acquire(verbs, port)) {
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
