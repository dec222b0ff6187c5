// The kernel's MAD layer: agents, transaction identifiers, retries and timeouts.
#include "daemon.h"

#include <errno.h>
#include <stdlib.h>

enum {
    OUI_OFFSET = 37
};

static uint64_t next_expiry_ns = UINT64_MAX;

static bool has_oui(uint8_t class)
{
    return class >= 0x30 && class <= 0x4f;
}

// The agent on this port that serves one of the methods wanted, if any does.
static struct agent *find_server(uint32_t port, const struct ib_user_mad_reg_req2 *wants,
                                 struct client **owner)
{
    for (size_t i = 0; i < client_count; i++) {
        for (size_t id = 0; clients[i]->port == port && id < MAX_AGENTS; id++) {
            struct agent *agent = &clients[i]->agents[id];
            const struct ib_user_mad_reg_req2 *has = &agent->wants;
            if (agent->tid_high && has->mgmt_class == wants->mgmt_class &&
                has->mgmt_class_version == wants->mgmt_class_version &&
                (!has_oui(has->mgmt_class) || has->oui == wants->oui) &&
                ((has->method_mask[0] & wants->method_mask[0]) ||
                 (has->method_mask[1] & wants->method_mask[1]))) {
                *owner = clients[i];
                return agent;
            }
        }
    }
    return NULL;
}

int kernel_register(struct client *client, const struct ib_user_mad_reg_req2 *wants)
{
    static uint32_t last_tid_high;
    const struct port *port = port_at(client->port);
    struct client *rival;
    bool lacks_qp0 = port->is_ethernet || port->is_virtual || port->is_multi_plane;
    if (client->is_smi_twin ? wants->qpn != 0 : wants->qpn == 0 && lacks_qp0)
        return -EPROTONOSUPPORT;
    if ((has_oui(wants->mgmt_class) && !wants->oui) || find_server(client->port, wants, &rival))
        return -EINVAL;
    for (int id = 0; id < MAX_AGENTS; id++) {
        if (!client->agents[id].tid_high) {
            client->agents[id] = (struct agent){++last_tid_high, *wants};
            return id;
        }
    }
    return -ENOMEM;
}

int kernel_unregister(struct client *client, uint32_t agent)
{
    if (agent >= MAX_AGENTS || !client->agents[agent].tid_high)
        return -EINVAL;
    client->agents[agent].tid_high = 0;
    return 0;
}

static void start_timer(struct packet *request, uint64_t now_ns)
{
    request->due_ns = now_ns + request->address.timeout_ms * UINT64_C(1000000);
    if (request->due_ns < next_expiry_ns)
        next_expiry_ns = request->due_ns;
}

static void transmit(const struct client *client, struct packet *packet)
{
    struct process *process = &world->processes[client->process];
    process->smps_sent += is_smp(packet);
    process->mads_sent += !is_smp(packet);
    process->sets_sent += header_of(packet)->method == METHOD_SET;
    vendor_count(process, packet);
    // A MAD from an agent of the other queue pair is sent, and dropped by whoever gets it.
    if (is_smp(packet) == (client->agents[packet->address.id].wants.qpn == 0))
        wire_send(packet);
    else
        free(packet);
}

void kernel_send(struct client *client, struct packet *packet)
{
    const struct port *port = port_at(client->port);
    struct mad_header *mad = header_of(packet);
    packet->port = client->port;
    packet->from_manager = port->is_manager == client->process;
    if (packet->address.pkey_index < PKEY_SLOTS)
        packet->pkey = port->pkeys[packet->address.pkey_index];
    if (!mad_is_response(mad))
        mad->tid_high = htobe32(client->agents[packet->address.id].tid_high);
    // As in the kernel, even a response that is sent with a timeout waits for an answer.
    if (packet->address.timeout_ms) {
        struct packet *request = packet_copy(packet);
        start_timer(request, clock_ns());
        TAILQ_INSERT_TAIL(&client->unanswered, request, link);
    }
    transmit(client, packet);
}

static void hand_over(struct client *client, uint32_t agent, struct packet *packet)
{
    packet->address.id = agent;
    packet->address.length = sizeof packet->address + packet->mad_bytes;
    TAILQ_INSERT_TAIL(&client->unread, packet, link);
}

static bool deliver_response(struct client *client, struct packet *packet)
{
    const struct mad_header *mad = header_of(packet);
    struct packet *request;
    TAILQ_FOREACH(request, &client->unanswered, link)
    {
        const struct mad_header *asked = header_of(request);
        if (asked->tid_low != mad->tid_low || asked->tid_high != mad->tid_high ||
            asked->class != mad->class ||
            (!is_smp(packet) && request->address.lid != packet->address.lid))
            continue;
        uint32_t agent = request->address.id;
        TAILQ_REMOVE(&client->unanswered, request, link);
        free(request);
        if (!client->agents[agent].tid_high)
            return false;
        hand_over(client, agent, packet);
        return true;
    }
    return false;
}

bool kernel_deliver(struct packet *packet)
{
    const struct mad_header *mad = header_of(packet);
    uint32_t port = addressed_port(packet->port);
    if (mad_is_response(mad)) {
        for (size_t i = 0; i < client_count; i++)
            if (clients[i]->port == port && deliver_response(clients[i], packet))
                return true;
        return false;
    }
    const uint8_t *oui = packet->mad + OUI_OFFSET;
    struct ib_user_mad_reg_req2 wants = {.mgmt_class = mad->class,
                                         .mgmt_class_version = mad->class_version,
                                         .oui = oui[0] << 16 | oui[1] << 8 | oui[2]};
    wants.method_mask[mad->method / 64] = UINT64_C(1) << mad->method % 64;
    struct client *client;
    const struct agent *agent = find_server(port, &wants, &client);
    if (agent)
        hand_over(client, agent - client->agents, packet);
    return agent;
}

static void expire(struct client *client, struct packet *request, uint64_t now_ns)
{
    bool registered = client->agents[request->address.id].tid_high;
    if (registered && request->address.retries) {
        request->address.retries--;
        start_timer(request, now_ns);
        transmit(client, packet_copy(request));
        return;
    }
    TAILQ_REMOVE(&client->unanswered, request, link);
    request->address.status = ETIMEDOUT;
    request->mad_bytes = MAD_HEADER_BYTES;
    if (registered)
        hand_over(client, request->address.id, request);
    else
        free(request);
}

uint64_t kernel_expire(uint64_t now_ns)
{
    if (now_ns < next_expiry_ns)
        return next_expiry_ns;
    next_expiry_ns = UINT64_MAX;
    for (size_t i = 0; i < client_count; i++) {
        struct packet *request = TAILQ_FIRST(&clients[i]->unanswered), *next;
        for (; request; request = next) {
            next = TAILQ_NEXT(request, link);
            if (request->due_ns <= now_ns)
                expire(clients[i], request, now_ns);
            else if (request->due_ns < next_expiry_ns)
                next_expiry_ns = request->due_ns;
        }
    }
    return next_expiry_ns;
}
