/* Passes messages along the trees: an order is split on the way down, and its replies are joined
 * on the way up, so that a step costs one message each way on each branch that takes part. */
#include "rank.h"

#include <stdio.h>

void rank_send(struct rank *rank, uint32_t to, struct message *message)
{
    messaging_send(&rank->messaging, (int)to, message, sizeof *message + message->size);
}

/* For an order or a reply, which it takes over. */
static void send_packed(struct rank *rank, uint32_t member, struct message *message)
{
    uint32_t to = rank->members.items[member];
    size_t size;
    void *packed = wire_pack(&rank->wire, to, message, &size);
    messaging_send(&rank->messaging, (int)to, packed, size);
    free(message);
}

void rank_send_to_children(struct rank *rank, const void *bytes, size_t size)
{
    for (uint32_t i = 0; i < tree_child_count(rank->number, rank->world_size); i++)
        messaging_send_copy(&rank->messaging, (int)(tree_first_child(rank->number) + i), bytes,
                            size);
}

void rank_version(char version[static 40])
{
    snprintf(version, 40, "%.20s (layout %s)", ibmatrix_version, IBMATRIX_LAYOUT);
}

static void take_hellos(struct rank *rank, const void *bytes, size_t size)
{
    struct pending_reply *hellos = &rank->hellos;
    message_append(&hellos->reply, bytes, size);
    if (--hellos->awaited)
        return;
    if (rank->number) {
        messaging_send_copy(&rank->messaging, (int)tree_parent(rank->number), hellos->reply->items,
                            hellos->reply->size);
        free(hellos->reply);
    } else {
        mailbox_put(&rank->leader[ROLE_MEASURE], hellos->reply);
    }
}

void rank_send_hello(struct rank *rank, bool mpi_shares_fabric)
{
    host_port_list ports = {0};
    if (rank->config->settings.transport == TRANSPORT_VERBS)
        host_list_ports(rank->config->settings.devices, &ports);
    struct hello *hello = memory_new(1, sizeof *hello + ports.count * sizeof *ports.items);
    *hello = (struct hello){.rank = rank->number,
                            .port_count = (uint32_t)ports.count,
                            .mpi_shares_fabric = mpi_shares_fabric};
    rank_version(hello->version);
    host_describe(&hello->host);
    TEXT_COPY(hello->host_name, hello->host.name);
    TEXT_COPY(hello->host.devices, rank->config->settings.devices);
    for (size_t i = 0; i < ports.count; i++)
        hello->ports[i] = ports.items[i];
    rank->hellos = (struct pending_reply){message_like(&(struct message){.kind = MESSAGE_HELLO}),
                                          1 + tree_child_count(rank->number, rank->world_size)};
    size_t size;
    void *packed = hello_pack(hello, &size);
    take_hellos(rank, packed, size);
    free(packed);
    free(hello);
    ARRAY_FREE(ports);
}

static void take_members(struct rank *rank, const struct message *message)
{
    MESSAGE_EACH (uint32_t, number, message) {
        if (*number == rank->number)
            rank->member = (uint32_t)rank->members.count;
        *ARRAY_ADD(rank->members) = *number;
    }
    rank_send_to_children(rank, message, sizeof *message + message->size);
}

static void finish_part(struct rank *rank, uint32_t role)
{
    struct pending_reply *pending = &rank->by_role[role];
    if (--pending->awaited)
        return;
    if (rank->member)
        send_packed(rank, tree_parent(rank->member), pending->reply);
    else
        mailbox_put(&rank->leader[role], pending->reply);
}

static void relay_while_measuring(void *context)
{
    rank_relay(context, 0);
}

static struct worker *worker_at(struct rank *rank, uint32_t index)
{
    while (rank->workers.count <= index) {
        struct worker *worker = memory_new(1, sizeof *worker);
        *worker = (struct worker){.config = rank->config, .replies = &rank->inbox};
        if (rank->config->settings.transport == TRANSPORT_MPI) {
            worker->main_thread_duties = relay_while_measuring;
            worker->main_thread_context = rank;
        }
        *ARRAY_ADD(rank->workers) = worker;
    }
    return rank->workers.items[index];
}

/* Branches below FANOUT lead to children, and the rest to this rank's workers. */
static size_t branch_toward(const struct rank *rank, struct address address)
{
    if (address.member == rank->member)
        return FANOUT + (size_t)address.worker;
    while (tree_parent(address.member) != rank->member)
        address.member = tree_parent(address.member);
    return address.member - tree_first_child(rank->member);
}

static void take_order(struct rank *rank, const struct message *order)
{
    ARRAY(struct message *) parts = {0};
    for (const char *item = order->items; item < order->items + order->size;
         item += order->item_size) {
        size_t branch = branch_toward(rank, *(const struct address *)item);
        if (branch >= parts.count)
            ARRAY_EXTEND(parts, branch + 1 - parts.count);
        if (!parts.items[branch])
            parts.items[branch] = message_like(order);
        message_append(&parts.items[branch], item, order->item_size);
    }
    struct pending_reply *pending = &rank->by_role[order->role];
    *pending = (struct pending_reply){message_reply_to(order), 1};
    for (uint32_t branch = 0; branch < parts.count; branch++) {
        if (!parts.items[branch])
            continue;
        pending->awaited++;
        if (branch < FANOUT)
            send_packed(rank, tree_first_child(rank->member) + branch, parts.items[branch]);
        else
            worker_give(worker_at(rank, branch - FANOUT), parts.items[branch]);
    }
    finish_part(rank, order->role);
    ARRAY_FREE(parts);
}

static void take_message(struct rank *rank, struct message *message)
{
    if (message->kind == MESSAGE_MEMBERS) {
        take_members(rank, message);
    } else if (message->kind == MESSAGE_ORDER && rank->member == NONE) {
        /* The list of members comes along the other tree, and can be overtaken. */
        rank->early_order = message;
        return;
    } else if (message->kind == MESSAGE_ORDER) {
        take_order(rank, message);
    } else if (message->kind == MESSAGE_REPLY) {
        struct message **joined = &rank->by_role[message->role].reply;
        if (message->size)
            (*joined)->item_size = message->item_size;
        message_append(joined, message->items, message->size);
        finish_part(rank, message->role);
    } else if (message->kind == MESSAGE_ALARM) {
        watch_raise(rank, *(struct alarm *)message->items);
    }
    free(message);
    if (rank->early_order && rank->member != NONE) {
        mailbox_put(&rank->inbox, rank->early_order);
        rank->early_order = NULL;
    }
}

/* Returns false for a heartbeat, which is no sign of more to come. */
static bool take(struct rank *rank, void *bytes, size_t size)
{
    uint32_t kind = *(uint32_t *)bytes;
    if (kind == MESSAGE_HELLO)
        take_hellos(rank, bytes, size);
    if (kind == MESSAGE_END) {
        rank_send_to_children(rank, &kind, sizeof kind);
        rank->has_ended = true;
    }
    if (kind <= MESSAGE_HEARTBEAT)
        free(bytes);
    else
        take_message(rank, bytes);
    return kind != MESSAGE_HEARTBEAT;
}

bool rank_relay(struct rank *rank, int64_t wait_ns)
{
    bool active = false;
    for (struct message *message; (message = mailbox_take(&rank->inbox, active ? 0 : wait_ns));)
        active |= take(rank, message, sizeof *message + message->size);
    for (struct rank_message received; messaging_receive(&rank->messaging, &received);) {
        watch_note_message(rank, (uint32_t)received.rank);
        if (wire_is_packed(received.bytes)) {
            take_message(rank, wire_unpack(&rank->wire, (uint32_t)received.rank, received.bytes));
            free(received.bytes);
            active = true;
        } else {
            active |= take(rank, received.bytes, received.size);
        }
    }
    watch_check(rank);
    return active;
}
