/* Sends and serves the vendor MADs that stock ibping uses. */
#include "method.h"
#include "pings.h"

#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdio.h>

enum {
    PING_OUI = 0x001405,
    MANAGEMENT_QP = 1,
    /* Enough for 255 pings to each of 4,096 peers. The serial needs the other bits, so that an ID
     * does not come round again while the kernel still waits for a ping that was given up. */
    NUMBER_BITS = 20
};

/* Ours ride at the end of the payload, behind the host name that stock clients print. */
struct trailer {
    uint64_t mark, job_id, guid;
    uint32_t serial, tag;
};
static const uint64_t request_mark = 0x3f78697274616d69, answer_mark = 0x2178697274616d69;

struct mad_probe {
    struct probe probe;
    int descriptor, agent;
    bool is_server;
    void *umad;
    uint32_t arrivals_serial;
    ARRAY(uint32_t) arrivals;
    uint32_t pings_serial;
    size_t answers_come, answers_in_time; /* in that step */
};

static void close_port(struct probe *probe)
{
    struct mad_probe *mad = (struct mad_probe *)probe;
    umad_close_port(mad->descriptor);
    free(mad->umad);
    ARRAY_FREE(mad->arrivals);
    free(mad);
}

static struct probe *open_port(const struct probe_setup *setup, struct roster_port *port)
{
    uint8_t oui[3] = {PING_OUI >> 16, (PING_OUI >> 8) & 0xff, PING_OUI & 0xff};
    long methods[16 / sizeof(long)] = {1L << IB_MAD_METHOD_GET};
    int descriptor = umad_open_port(port->device, port->number), agent = descriptor;
    if (descriptor >= 0)
        agent = umad_register_oui(descriptor, IB_VENDOR_OPENIB_PING_CLASS, 0, oui, methods);
    bool is_server = agent >= 0;
    /* A port takes one server. Where it has one, that one answers for us. */
    if (descriptor >= 0 && !is_server)
        agent = umad_register_oui(descriptor, IB_VENDOR_OPENIB_PING_CLASS, 0, oui, NULL);
    if (agent < 0) {
        snprintf(port->mad_detail, sizeof port->mad_detail, "cannot register for pings: %s",
                 strerror(-agent));
        port->has_mad = false;
        if (descriptor >= 0)
            umad_close_port(descriptor);
        return NULL;
    }
    struct mad_probe *mad = memory_new(1, sizeof *mad);
    *mad = (struct mad_probe){.probe = {&probe_mad, *setup, *port},
                              .descriptor = descriptor,
                              .agent = agent,
                              .is_server = is_server,
                              .umad = memory_new(1, umad_size() + IB_MAD_SIZE)};
    return &mad->probe;
}

static char *trailer_of(void *umad)
{
    return (char *)umad_get_mad(umad) + IB_MAD_SIZE - sizeof(struct trailer);
}

static void count_arrival(struct mad_probe *mad, const struct trailer *request)
{
    if (request->mark != request_mark || request->job_id != mad->probe.setup.job_id ||
        request->guid != mad->probe.port.guid || request->serial < mad->arrivals_serial)
        return;
    if (request->serial > mad->arrivals_serial)
        mad->arrivals.count = 0;
    mad->arrivals_serial = request->serial;
    *ARRAY_ADD(mad->arrivals) = request->tag;
}

/* The received header already holds the way back: LID, SL, P_Key index and any GRH. */
static void answer(struct mad_probe *mad)
{
    struct trailer trailer;
    memcpy(&trailer, trailer_of(mad->umad), sizeof trailer);
    count_arrival(mad, &trailer);

    char *packet = umad_get_mad(mad->umad), *payload = packet + IB_VENDOR_RANGE2_DATA_OFFS;
    memset(payload, 0, IB_VENDOR_RANGE2_DATA_SIZE);
    text_copy(payload, HOST_NAME_SIZE, mad->probe.port.host);
    trailer = (struct trailer){.mark = answer_mark, .guid = mad->probe.port.guid};
    memcpy(trailer_of(mad->umad), &trailer, sizeof trailer);
    mad_set_field(packet, 0, IB_MAD_RESPONSE_F, 1);
    mad_set_field(packet, 0, IB_MAD_STATUS_F, 0);
    struct ib_mad_addr *address = umad_get_mad_addr(mad->umad);
    address->qkey = htobe32(IB_DEFAULT_QP1_QKEY);
    address->hop_limit = UINT8_MAX;
    umad_send(mad->descriptor, mad->agent, mad->umad, IB_MAD_SIZE, 0, 0);
}

/* The kernel owns the upper half of a TID. The serial keeps a late answer from an earlier step
 * from being taken for this one's. */
static uint32_t transaction_id(uint32_t serial, size_t number)
{
    return serial << NUMBER_BITS | (uint32_t)number;
}

/* pings is NULL once the step is over. */
static void take_answer(struct mad_probe *mad, struct pings *pings)
{
    void *packet = umad_get_mad(mad->umad);
    uint32_t id = (uint32_t)mad_get_field64(packet, 0, IB_MAD_TRID_F);
    size_t number = id & ((1U << NUMBER_BITS) - 1);
    if (id != transaction_id(mad->pings_serial, number))
        return;
    mad->answers_come += !umad_status(mad->umad);
    if (!pings)
        return;
    size_t task = number % pings->task_count;
    if (umad_status(mad->umad)) {
        pings_lost(pings, number);
        return;
    }
    /* A stock server gives no GUID, nor does the kernel, which answers when there is no server. */
    struct trailer trailer;
    memcpy(&trailer, trailer_of(mad->umad), sizeof trailer);
    const struct probe_path *asked = &pings->tasks[task].path;
    bool ours = trailer.mark == answer_mark;
    /* A stock server answers from its base LID, whichever LID it was asked at. */
    uint16_t lid = be16toh(umad_get_mad_addr(mad->umad)->lid);
    if (ours ? trailer.guid == asked->guid : lid == asked->lid || lid == asked->base_lid) {
        pings_answered(pings, number);
        return;
    }
    char detail[sizeof pings->samples->detail] = "answered from another LID";
    if (ours)
        snprintf(detail, sizeof detail, "answered by " GUID_FORMAT, trailer.guid);
    sample_fail(&pings->samples[task], FAILURE_WRONG_PORT, detail);
    pings_lost(pings, number);
}

static bool receive(struct mad_probe *mad, struct pings *pings)
{
    int length = IB_MAD_SIZE;
    if (umad_poll(mad->descriptor, 0) < 0 || umad_recv(mad->descriptor, mad->umad, &length, 0) < 0)
        return false;
    void *packet = umad_get_mad(mad->umad);
    if (mad_get_field(packet, 0, IB_MAD_MGMTCLASS_F) != IB_VENDOR_OPENIB_PING_CLASS)
        return true;
    /* A timeout comes back as our own request, with a status. */
    bool timed_out = umad_status(mad->umad);
    bool is_request = !mad_get_field(packet, 0, IB_MAD_RESPONSE_F);
    if (is_request && !timed_out)
        answer(mad);
    else if (is_request == timed_out)
        take_answer(mad, pings);
    return true;
}

static bool poll_pings(struct pings *pings)
{
    return receive((struct mad_probe *)pings->probe, pings);
}

static bool send_ping(struct pings *pings, size_t number)
{
    struct mad_probe *mad = (struct mad_probe *)pings->probe;
    const struct settings *settings = &mad->probe.setup.settings;
    const struct probe_task *task = &pings->tasks[number % pings->task_count];
    memset(mad->umad, 0, umad_size() + IB_MAD_SIZE);
    void *packet = umad_get_mad(mad->umad);
    mad_set_field(packet, 0, IB_MAD_BASEVER_F, 1);
    mad_set_field(packet, 0, IB_MAD_MGMTCLASS_F, IB_VENDOR_OPENIB_PING_CLASS);
    mad_set_field(packet, 0, IB_MAD_CLASSVER_F, 1);
    mad_set_field(packet, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
    mad_set_field64(packet, 0, IB_MAD_TRID_F, transaction_id(pings->step->serial, number));
    mad_set_field(packet, 0, IB_VEND2_OUI_F, PING_OUI);
    struct trailer trailer = {request_mark, mad->probe.setup.job_id, task->path.guid,
                              pings->step->serial, task->tag};
    memcpy(trailer_of(mad->umad), &trailer, sizeof trailer);

    umad_set_addr(mad->umad, task->path.lid, MANAGEMENT_QP, (int)settings->service_level,
                  (int)IB_DEFAULT_QP1_QKEY);
    umad_set_pkey(mad->umad, task->path.pkey_index);
    struct ib_mad_addr *address = umad_get_mad_addr(mad->umad);
    address->path_bits = task->path.source_path_bits;
    if (task->path.global) {
        address->grh_present = 1;
        address->gid_index = (uint8_t)mad->probe.port.gid_index;
        address->hop_limit = UINT8_MAX;
        memcpy(address->gid, task->path.gid, sizeof address->gid);
    }
    /* No retries, since loss is what is being measured. */
    int timeout_ms = (int)(method_timeout_ns(0) / NS_PER_MS);
    if (umad_send(mad->descriptor, mad->agent, mad->umad, IB_MAD_SIZE, timeout_ms, 0) >= 0)
        return true;
    char detail[sizeof pings->samples->detail];
    snprintf(detail, sizeof detail, "umad_send: %s", strerror(errno));
    return sample_fail(&pings->samples[number % pings->task_count], FAILURE_SETUP, detail);
}

static void measure(struct probe *probe, const struct probe_step *step,
                    const struct probe_task *tasks, size_t count, struct sample *samples)
{
    struct mad_probe *mad = (struct mad_probe *)probe;
    mad->pings_serial = step->serial;
    mad->answers_come = mad->answers_in_time = 0;
    pings_run(&(struct pings){probe, step, tasks, count, samples, .most_unanswered = 4096,
                              .send = send_ping, .poll = poll_pings});
    for (size_t i = 0; i < count; i++)
        mad->answers_in_time += samples[i].answered;
}

static bool serve(struct probe *probe)
{
    return receive((struct mad_probe *)probe, NULL);
}

/* MADs come by way of a kernel thread, from which polling would only take the processor. */
static void back_off(struct probe *probe, int64_t idle_ns)
{
    umad_poll(((struct mad_probe *)probe)->descriptor, 1 + (int)(idle_ns / NS_PER_MS / 4));
}

bool probe_mad_is_server(const struct probe *probe)
{
    return ((const struct mad_probe *)probe)->is_server;
}

const uint32_t *probe_mad_arrivals(struct probe *probe, uint32_t serial, size_t *count)
{
    const struct mad_probe *mad = (struct mad_probe *)probe;
    *count = mad->arrivals_serial == serial ? mad->arrivals.count : 0;
    return mad->arrivals.items;
}

bool probe_mad_gave_up_early(const struct probe *probe)
{
    const struct mad_probe *mad = (const struct mad_probe *)probe;
    return mad->answers_come > mad->answers_in_time;
}

const struct probe_ops probe_mad = {.open = open_port,
                                    .close = close_port,
                                    .measure = measure,
                                    .serve = serve,
                                    .back_off = back_off};
