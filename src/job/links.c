#include "links.h"

#include <math.h>

/* What the job remembers of a link that has had trouble, for the batch that meets it next. */
union memory {
    uint32_t number;
    struct {
        uint16_t pass;
        uint8_t failure;
        bool is_spoiled;
    } is;
};

static uint64_t link_key(struct pair pair)
{
    return (uint64_t)LESSER(pair.src, pair.dst) << 16 | GREATER(pair.src, pair.dst);
}

unsigned links_queue_pairs(const struct job *job)
{
    /* One queue pair is reported to fill an NDR link, but not an XDR one. */
    double fastest_gbps = 1;
    ARRAY_EACH (port, job->record->roster.ports)
        fastest_gbps = fmax(fastest_gbps, port->link_gbps);
    unsigned asked = job->record->settings.queue_pairs;
    return asked ? asked : (unsigned)fmin(ceil(fastest_gbps / 400), QUEUE_PAIRS_MAX);
}

size_t links_capacity(const struct job *job)
{
    uint32_t queue_pairs = UINT32_MAX;
    ARRAY_EACH (port, job->record->roster.ports)
        if (port->has_verbs && !port->trouble)
            queue_pairs = LESSER(queue_pairs, port->max_queue_pairs);
    return queue_pairs / links_queue_pairs(job);
}

static void add_links(struct batch *batch)
{
    struct map by_ends = {0};
    batch->link_of_pair = memory_new(batch->pair_count, sizeof *batch->link_of_pair);
    for (size_t i = 0; i < batch->pair_count; i++) {
        struct pair pair = batch->pairs[i];
        batch->link_of_pair[i] = map_get(&by_ends, link_key(pair));
        if (batch->link_of_pair[i] != NONE)
            continue;
        batch->link_of_pair[i] = (uint32_t)batch->links.count;
        map_put(&by_ends, link_key(pair), batch->link_of_pair[i]);
        struct link *link = ARRAY_ADD(batch->links);
        link->ends = pair;
        const struct roster_port *from = leader_port(batch->job, pair.src);
        if (from->layer == LAYER_MPI)
            continue;
        if (!from->has_verbs || !leader_port(batch->job, pair.dst)->has_verbs) {
            link->failure = FAILURE_SETUP;
            TEXT_COPY(link->detail, "no verbs device");
        } else if (!leader_path(batch->job, pair, &(struct probe_path){0})) {
            link->failure = FAILURE_NO_PARTITION;
        }
    }
    map_free(&by_ends);
}

/* A tag is a link's index times two, plus the end. */
static struct pair seen_from_end(const struct batch *batch, uint32_t tag)
{
    struct pair ends = batch->links.items[tag / 2].ends;
    return tag % 2 ? (struct pair){ends.dst, ends.src} : ends;
}

static struct probe_connection *add_item(const struct batch *batch, struct message **order,
                                         uint32_t tag, uint32_t batch_number)
{
    struct pair pair = seen_from_end(batch, tag);
    struct connection_item *item = MESSAGE_ADD(*order, struct connection_item);
    *item =
        (struct connection_item){batch->job->drivers[pair.src].seat,
                                 tag,
                                 {.peer = pair.dst, .slot = batch->slot, .batch = batch_number}};
    return &item->connection;
}

static void note_failures(struct batch *batch, const struct message *reply)
{
    MESSAGE_EACH (const struct connection_item, item, reply) {
        struct link *link = &batch->links.items[item->tag / 2];
        if (!item->connection.failure)
            continue;
        /* An end that gave up tells less than one that tried. */
        if (!link->failure || link->failure == FAILURE_DEAD_PORT) {
            link->failure = item->connection.failure;
            TEXT_COPY(link->detail, item->connection.detail);
        }
        link->is_spoiled |= reply->action != ACTION_OFFER;
    }
}

static bool exchange_for_failures(struct batch *batch, struct message *order)
{
    struct message *failures = leader_exchange(batch->job, order);
    if (!failures)
        return false;
    note_failures(batch, failures);
    free(failures);
    return true;
}

static void *connect_links(void *context)
{
    struct batch *batch = context;
    struct job *job = batch->job;
    unsigned queue_pairs = links_queue_pairs(job);
    struct message *order = leader_order(job, ACTION_OFFER, sizeof(struct connection_item));
    for (uint32_t tag = 0; tag < 2 * batch->links.count; tag++) {
        for (unsigned i = 0; i < queue_pairs && !batch->links.items[tag / 2].failure; i++) {
            struct probe_connection *connection = add_item(batch, &order, tag, batch->number);
            connection->index = (uint8_t)i;
            connection->count = (uint8_t)queue_pairs;
        }
    }
    struct message *offers = leader_exchange(job, order);
    if (!offers)
        return NULL;
    note_failures(batch, offers);
    order = leader_order(job, ACTION_CONNECT, sizeof(struct connection_item));
    MESSAGE_EACH (const struct connection_item, offer, offers) {
        if (offer->connection.connected || batch->links.items[offer->tag / 2].failure)
            continue;
        struct probe_connection *other_end = add_item(batch, &order, offer->tag ^ 1, batch->number);
        other_end->index = offer->connection.index;
        other_end->address = offer->connection.address;
        leader_path(job, seen_from_end(batch, offer->tag ^ 1), &other_end->path);
    }
    free(offers);
    exchange_for_failures(batch, order);
    return NULL;
}

static bool uses_queue_pairs(const struct batch *batch)
{
    return batch->job->record->settings.transport == TRANSPORT_VERBS;
}

void links_prepare(struct batch *batch)
{
    batch->number = ++batch->job->batches_used;
    add_links(batch);
    if (!uses_queue_pairs(batch))
        return;
    batch->has_thread = !pthread_create(&batch->thread, NULL, connect_links, batch);
    if (!batch->has_thread)
        connect_links(batch);
}

static void join(struct batch *batch)
{
    if (batch->has_thread)
        pthread_join(batch->thread, NULL);
    batch->has_thread = false;
}

bool links_await(struct batch *batch)
{
    join(batch);
    ARRAY_EACH (link, batch->links) {
        union memory memory = {map_get(&batch->job->troubled_links, link_key(link->ends))};
        if (memory.number == NONE)
            continue;
        link->is_spoiled |= memory.is.is_spoiled && batch->slot == PROBE_SLOT_KEPT;
        /* Acknowledgements make a connection dead both ways, so one timeout answers for both. */
        if (!link->failure && memory.is.failure == FAILURE_UNREACHABLE &&
            memory.is.pass == (uint16_t)batch->pass)
            link->failure = FAILURE_UNREACHABLE;
    }
    return !leader_is_broken(batch->job);
}

bool links_repair(struct batch *batch, size_t first_pair, size_t count)
{
    struct job *job = batch->job;
    struct message *order = leader_order(job, ACTION_RECONNECT, sizeof(struct connection_item));
    for (size_t pair = first_pair; uses_queue_pairs(batch) && pair < first_pair + count; pair++) {
        struct link *link = links_of(batch, pair);
        if (!link->is_spoiled || link->failure)
            continue;
        link->is_spoiled = false;
        job->batches_used += !order->size;
        for (uint32_t end = 0; end < 2; end++)
            add_item(batch, &order, 2 * batch->link_of_pair[pair] + end, job->batches_used);
    }
    return exchange_for_failures(batch, order);
}

static void remember(const struct batch *batch, const struct link *link)
{
    struct map *troubled = &batch->job->troubled_links;
    union memory before = {map_get(troubled, link_key(link->ends))};
    bool was_spoiled = before.number != NONE && before.is.is_spoiled;
    union memory now = {.is = {(uint16_t)batch->pass, link->failure,
                               batch->slot == PROBE_SLOT_KEPT ? link->is_spoiled : was_spoiled}};
    if (link->failure || link->is_spoiled || before.number != NONE)
        map_put(troubled, link_key(link->ends), now.number);
}

void links_release(struct batch *batch)
{
    struct job *job = batch->job;
    join(batch);
    ARRAY_EACH (link, batch->links)
        remember(batch, link);
    if (batch->slot != PROBE_SLOT_KEPT && uses_queue_pairs(batch)) {
        struct message *order = leader_order(job, ACTION_DROP_SLOT, sizeof(struct port_item));
        for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
            if (leader_port(job, port)->has_verbs && !leader_port(job, port)->trouble)
                leader_address(job, &order, port, batch->slot);
        leader_command(job, order);
    }
    free(batch->link_of_pair);
    ARRAY_FREE(batch->links);
    *batch = (struct batch){0};
}
