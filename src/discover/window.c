#include "window.h"

#include "local_port.h"

#include <endian.h>
#include <infiniband/umad.h>

enum {
    /* As many as OpenSM keeps on the wire: a switch drops SMPs that it has no buffer for. */
    FRESH_MAX = 4,
    /* A request this old was dropped and fills no buffer, so others need not wait behind it. */
    FRESH_MS = 25,
    SLOT_COUNT = 64,
    /* The kernel repeats a request under one transaction ID, so that a late answer still counts. */
    KERNEL_RETRIES = 3,
    USUAL_TIMEOUT_MS = 1000,
    ATTEMPTS_MAX = 10,
    BUSY_PAUSE_MS = 10,
    /* The kernel reports no send error but a timeout. */
    DEADLINE_MS = 3000,
    /* After so many silences in a row the local link is gone, and the queue could take hours. */
    SILENCES_MAX = 10 * SLOT_COUNT,
    UNREGISTERED = INT32_MIN
};

struct slot {
    enum {
        SLOT_FREE,
        SLOT_SENT,
        SLOT_PAUSED
    } state;
    uint32_t transaction;
    unsigned attempts;
    int64_t first_sent_ns, due_ns;
    struct request request;
};

struct window {
    int descriptors[2]; /* for other MADs, and for SMPs; the same but on a multi-plane port */
    int agents[UINT8_MAX + 1]; /* by class; negative when refused */
    uint64_t port_guid;
    int pkey_index;
    void *packet;
    uint32_t sent_count;
    size_t silences_in_a_row;
    ARRAY(struct request) queue;
    size_t queue_head;
    struct slot slots[SLOT_COUNT];
    unsigned slot_end; /* all from here on are free */
};

static bool is_smp(uint8_t class)
{
    return class == IB_SMI_CLASS || class == IB_SMI_DIRECT_CLASS;
}

struct window *window_open(const char *device, unsigned port, struct error *error)
{
    struct local_port local = local_port_describe(device, port);
    int descriptor = local_port_open(device, port, error);
    int smi = descriptor >= 0 && *local.smi_device ? local_port_open(local.smi_device, 1, error)
                                                   : descriptor;
    if (smi < 0) {
        if (descriptor >= 0)
            umad_close_port(descriptor);
        return NULL;
    }
    struct window *window = memory_new(1, sizeof *window);
    window->descriptors[0] = descriptor;
    window->descriptors[1] = smi;
    window->port_guid = local.guid;
    window->pkey_index = local.default_pkey_index;
    /* umad_size() is right only once a port is open. */
    window->packet = memory_new(1, umad_size() + IB_MAD_SIZE);
    for (size_t i = 0; i < COUNT_OF(window->agents); i++)
        window->agents[i] = UNREGISTERED;
    return window;
}

uint64_t window_port_guid(const struct window *window)
{
    return window->port_guid;
}

void window_close(struct window *window)
{
    for (size_t i = 0; i < COUNT_OF(window->agents); i++)
        if (window->agents[i] >= 0)
            umad_unregister(window->descriptors[is_smp((uint8_t)i)], window->agents[i]);
    if (window->descriptors[1] != window->descriptors[0])
        umad_close_port(window->descriptors[1]);
    umad_close_port(window->descriptors[0]);
    ARRAY_FREE(window->queue);
    free(window->packet);
    free(window);
}

bool window_can_send(struct window *window, uint8_t class)
{
    if (window->agents[class] == UNREGISTERED)
        window->agents[class] =
            umad_register(window->descriptors[is_smp(class)], class, 1, 0, NULL);
    return window->agents[class] >= 0;
}

void window_ask(struct window *window, const struct request *request)
{
    *ARRAY_ADD(window->queue) = *request;
}

static size_t data_offset(uint8_t class)
{
    return mad_is_vendor_range1(class) ? IB_VENDOR_RANGE1_DATA_OFFS : IB_SMP_DATA_OFFS;
}

static int kernel_timeout_ms(const struct request *request)
{
    return (request->timeout_ms ? request->timeout_ms : USUAL_TIMEOUT_MS) / (KERNEL_RETRIES + 1);
}

static bool transmit(struct window *window, const struct request *request, uint32_t transaction)
{
    if (!window_can_send(window, request->class))
        return false;
    ib_rpc_t call = {.mgtclass = request->class,
                     .method = IB_MAD_METHOD_GET,
                     .attr = {request->attribute, request->modifier},
                     .mkey = is_smp(request->class) ? request->key : 0,
                     .trid = transaction};
    ib_portid_t to = {.lid = request->lid,
                      .drpath.cnt = request->route.hops,
                      .qp = 1,
                      .qkey = IB_DEFAULT_QP1_QKEY,
                      .pkey_idx = request->has_pkey_index ? request->pkey_index
                                                          : (unsigned)window->pkey_index};
    if (is_smp(request->class))
        to.qp = 0;
    memcpy(to.drpath.p, request->route.ports, sizeof to.drpath.p);
    memset(window->packet, 0, umad_size() + IB_MAD_SIZE);
    if (mad_build_pkt(window->packet, &call, &to, NULL, NULL) < 0)
        return false;
    if (request->class == IB_PERFORMANCE_CLASS)
        mad_set_field(umad_get_mad(window->packet), IB_PC_DATA_OFFS, IB_PC_PORT_SELECT_F,
                      request->port_select);
    if (mad_is_vendor_range1(request->class)) {
        /* Mellanox's class has its key first, then a block number, then the register. */
        uint8_t *data = (uint8_t *)umad_get_mad(window->packet) + data_offset(request->class);
        memcpy(data, &(uint64_t){htobe64(request->key)}, sizeof request->key);
        memcpy(data + 12, request->register_index, sizeof request->register_index);
    }
    return umad_send(window->descriptors[is_smp(request->class)], window->agents[request->class],
                     window->packet, IB_MAD_SIZE, kernel_timeout_ms(request), KERNEL_RETRIES) >= 0;
}

static void finish(struct window *window, struct slot *slot, void *context, enum answer answer,
                   uint8_t *data)
{
    slot->state = SLOT_FREE;
    window->silences_in_a_row =
        answer == ANSWER_NONE ? window->silences_in_a_row + !slot->request.is_guess : 0;
    slot->request.handler(context, &slot->request, answer, data);
}

static void attempt(struct window *window, struct slot *slot, void *context, int64_t now_ns)
{
    /* The ID names the slot, and never repeats, so that a stale answer matches nothing. */
    slot->transaction = ++window->sent_count * SLOT_COUNT + (uint32_t)(slot - window->slots);
    slot->state = SLOT_SENT;
    slot->attempts++;
    slot->due_ns = now_ns + DEADLINE_MS * NS_PER_MS;
    if (window->silences_in_a_row >= SILENCES_MAX ||
        !transmit(window, &slot->request, slot->transaction))
        finish(window, slot, context, ANSWER_NONE, NULL);
}

static struct request take_next(struct window *window)
{
    struct request next = window->queue.items[window->queue_head++];
    size_t left = window->queue.count - window->queue_head;
    if (left <= window->queue_head) {
        memmove(window->queue.items, window->queue.items + window->queue_head, left * sizeof next);
        window->queue.count = left;
        window->queue_head = 0;
    }
    return next;
}

static void send_what_fits(struct window *window, void *context, int64_t now_ns)
{
    unsigned fresh = 0;
    for (unsigned i = 0; i < window->slot_end; i++)
        fresh += window->slots[i].state != SLOT_FREE &&
                 now_ns - window->slots[i].first_sent_ns < FRESH_MS * NS_PER_MS;
    for (unsigned i = 0; i < SLOT_COUNT && fresh < FRESH_MAX && window->queue.count; i++) {
        struct slot *slot = &window->slots[i];
        if (slot->state != SLOT_FREE)
            continue;
        *slot = (struct slot){.first_sent_ns = now_ns, .request = take_next(window)};
        window->slot_end = GREATER(window->slot_end, i + 1);
        attempt(window, slot, context, now_ns);
        fresh++;
    }
    while (window->slot_end && window->slots[window->slot_end - 1].state == SLOT_FREE)
        window->slot_end--;
}

static void take_packet(struct window *window, void *context, int64_t now_ns)
{
    uint8_t *mad = umad_get_mad(window->packet);
    /* The kernel owns the upper half of a transaction ID. */
    uint32_t transaction = (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F);
    struct slot *slot = &window->slots[transaction % SLOT_COUNT];
    uint8_t class = slot->request.class;
    if (slot->state != SLOT_SENT || slot->transaction != transaction ||
        mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) != class)
        return;
    /* The top bit of a directed SMP's status is its direction. */
    unsigned status = mad_get_field(mad, 0, IB_DRSMP_STATUS_F);
    bool lost = umad_status(window->packet) != 0;
    bool busy = !lost && (status & IB_MAD_STS_BUSY);
    /* What fails sooner than the kernel gives up, as with a busy node, is asked anew. */
    int64_t patience_ns = NS_PER_MS * kernel_timeout_ms(&slot->request) * KERNEL_RETRIES;
    if ((lost || busy) && slot->attempts < ATTEMPTS_MAX &&
        now_ns - slot->first_sent_ns < patience_ns) {
        slot->state = SLOT_PAUSED;
        slot->due_ns = now_ns + BUSY_PAUSE_MS * NS_PER_MS * slot->attempts;
        if (lost)
            attempt(window, slot, context, now_ns);
    } else if (lost || !mad_get_field(mad, 0, IB_MAD_RESPONSE_F)) {
        finish(window, slot, context, ANSWER_NONE, NULL);
    } else if (status) {
        finish(window, slot, context, ANSWER_REFUSED, NULL);
    } else {
        finish(window, slot, context, ANSWER_GIVEN, mad + data_offset(class));
    }
}

/* Only an empty descriptor proves an answer missing: this process may have been held up. */
static void handle_overdue(struct window *window, void *context, int64_t now_ns, bool idle)
{
    for (struct slot *slot = window->slots; slot < window->slots + window->slot_end; slot++) {
        if (slot->state == SLOT_PAUSED && now_ns >= slot->due_ns)
            attempt(window, slot, context, now_ns);
        else if (slot->state == SLOT_SENT && now_ns >= slot->due_ns && idle)
            finish(window, slot, context, ANSWER_NONE, NULL);
    }
}

/* With requests out on both descriptors, each is read in turn, and neither for long. */
static bool receive(struct window *window)
{
    bool awaited[2] = {false, false};
    for (unsigned i = 0; i < window->slot_end; i++)
        if (window->slots[i].state != SLOT_FREE)
            awaited[is_smp(window->slots[i].request.class) &&
                    window->descriptors[1] != window->descriptors[0]] = true;
    for (size_t i = 0; i < 2; i++)
        if (awaited[i] && umad_recv(window->descriptors[i], window->packet, &(int){IB_MAD_SIZE},
                                    awaited[!i] ? 1 : BUSY_PAUSE_MS) >= 0)
            return true;
    return false;
}

void window_drain(struct window *window, void *context)
{
    window->silences_in_a_row = 0;
    while (window->queue.count || window->slot_end) {
        int64_t before_ns = clock_now_ns();
        send_what_fits(window, context, before_ns);
        if (!window->slot_end)
            continue;
        bool idle = !receive(window);
        if (!idle)
            take_packet(window, context, clock_now_ns());
        handle_overdue(window, context, before_ns, idle);
    }
}
