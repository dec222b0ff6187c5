#include "connections.h"

/* A round adds up to two connections to a port, and two batches are held at a time. */
enum {
    LEAST_CONNECTIONS = 4
};

/* How many QPs the most limited port may hold. */
static uint32_t qp_budget(const struct job *job)
{
    uint32_t budget = UINT32_MAX;
    ARRAY_EACH (port, job->record->roster.ports)
        if (port->has_verbs && !port->trouble)
            budget = LESSER(budget, port->max_queue_pairs);
    return budget;
}

static unsigned qps_per_connection(const struct job *job, struct variant variant)
{
    unsigned wanted = variant.queue_pairs;
    if (!wanted && job->record->settings.queue_pairs)
        return job->record->settings.queue_pairs;
    /* One QP is reported to fill an NDR link, and four to be needed for an XDR one. */
    if (!wanted)
        ARRAY_EACH (port, job->record->roster.ports)
            if (!port->trouble && port->link_gbps > 400)
                wanted = 4;
    unsigned most = LESSER(qp_budget(job) / LEAST_CONNECTIONS, QUEUE_PAIRS_MAX);
    return GREATER(LESSER(wanted, most), 1);
}

static bool uses_queue_pairs(const struct job *job)
{
    return job->record->settings.transport == TRANSPORT_VERBS;
}

static void drop_slot(struct job *job, unsigned slot)
{
    struct message *order = leader_order(job, ACTION_DROP_SLOT, sizeof(struct port_item));
    for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
        if (uses_queue_pairs(job) && leader_port(job, port)->has_verbs &&
            !leader_port(job, port)->trouble)
            leader_add_port(job, &order, port, slot);
    leader_command(job, order);
}

void connections_drop_kept(struct job *job)
{
    drop_slot(job, PROBE_SLOT_KEPT);
}

size_t connections_make_room(struct job *job, struct variant variant)
{
    size_t budget = qp_budget(job), each = qps_per_connection(job, variant);
    size_t kept =
        (job->record->roster.ports.count - 1) * qps_per_connection(job, (struct variant){0});
    if (kept > budget)
        return budget / each;
    if (!variant_key(variant))
        return SIZE_MAX;
    if ((budget - kept) / each >= LEAST_CONNECTIONS)
        return (budget - kept) / each;
    drop_slot(job, PROBE_SLOT_KEPT);
    return budget / each;
}

static void add_connections(struct batch *batch)
{
    struct map by_ends = {0};
    batch->connection_of_pair = memory_new(batch->pair_count, sizeof *batch->connection_of_pair);
    for (size_t i = 0; i < batch->pair_count; i++) {
        struct pair pair = batch->pairs[i];
        batch->connection_of_pair[i] = map_get(&by_ends, pair_connection_key(pair));
        if (batch->connection_of_pair[i] != NONE)
            continue;
        batch->connection_of_pair[i] = (uint32_t)batch->connections.count;
        map_put(&by_ends, pair_connection_key(pair), batch->connection_of_pair[i]);
        struct connection *connection = ARRAY_ADD(batch->connections);
        connection->ends = pair;
        const struct roster_port *from = leader_port(batch->job, pair.src);
        if (from->layer == LAYER_MPI)
            continue;
        if (!from->has_verbs || !leader_port(batch->job, pair.dst)->has_verbs) {
            connection->failure = FAILURE_SETUP;
            TEXT_COPY(connection->detail, "no verbs device");
        } else if (!leader_shares_partition(batch->job, pair)) {
            connection->failure = FAILURE_NO_PARTITION;
        }
    }
    map_free(&by_ends);
}

/* A tag is a connection's index times two, plus the end. */
static struct pair seen_from_end(const struct batch *batch, uint32_t tag)
{
    struct pair ends = batch->connections.items[tag / 2].ends;
    return tag % 2 ? (struct pair){ends.dst, ends.src} : ends;
}

static struct probe_connection *add_item(const struct batch *batch, struct message **order,
                                         uint32_t tag, uint32_t batch_number)
{
    struct pair pair = seen_from_end(batch, tag);
    struct connection_item *item = MESSAGE_ADD(*order, struct connection_item);
    *item =
        (struct connection_item){batch->job->workers[pair.src].address,
                                 tag,
                                 {.peer = pair.dst, .slot = batch->slot, .batch = batch_number}};
    return &item->connection;
}

static void note_failures(struct batch *batch, const struct message *reply)
{
    MESSAGE_EACH (const struct connection_item, item, reply) {
        struct connection *connection = &batch->connections.items[item->tag / 2];
        if (!item->connection.failure)
            continue;
        /* An end that skipped the attempt knows less about the cause than one that made it. */
        if (!connection->failure || connection->failure == FAILURE_DEAD_PORT) {
            connection->failure = item->connection.failure;
            TEXT_COPY(connection->detail, item->connection.detail);
        }
        connection->needs_reset |= reply->action != ACTION_OFFER;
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

static void *connect_all(void *context)
{
    struct batch *batch = context;
    struct job *job = batch->job;
    unsigned queue_pairs = qps_per_connection(job, batch->variant);
    struct message *order = leader_order(job, ACTION_OFFER, sizeof(struct connection_item));
    for (uint32_t tag = 0; tag < 2 * batch->connections.count; tag++) {
        for (unsigned i = 0; i < queue_pairs && !batch->connections.items[tag / 2].failure; i++) {
            struct probe_connection *connection = add_item(batch, &order, tag, batch->number);
            connection->index = (uint8_t)i;
            connection->count = (uint8_t)queue_pairs;
            connection->takes_immediates = leader_uses_immediates(job, batch->variant);
        }
    }
    struct message *offers = leader_exchange(job, order);
    if (!offers)
        return NULL;
    note_failures(batch, offers);
    order = leader_order(job, ACTION_CONNECT, sizeof(struct connection_item));
    MESSAGE_EACH (const struct connection_item, offer, offers) {
        if (offer->connection.connected || batch->connections.items[offer->tag / 2].failure)
            continue;
        struct probe_connection *other_end = add_item(batch, &order, offer->tag ^ 1, batch->number);
        other_end->index = offer->connection.index;
        other_end->address = offer->connection.address;
        leader_path(job, seen_from_end(batch, offer->tag ^ 1), batch->variant.lid_offset,
                    &other_end->path);
        other_end->path.service_level = leader_service_level(job, batch->variant);
    }
    free(offers);
    exchange_for_failures(batch, order);
    return NULL;
}

void connections_prepare(struct batch *batch)
{
    batch->number = ++batch->job->batches_used;
    add_connections(batch);
    if (!uses_queue_pairs(batch->job))
        return;
    batch->has_thread = !pthread_create(&batch->thread, NULL, connect_all, batch);
    if (!batch->has_thread)
        connect_all(batch);
}

static void join(struct batch *batch)
{
    if (batch->has_thread)
        pthread_join(batch->thread, NULL);
    batch->has_thread = false;
}

static uint64_t failure_key(const struct batch *batch, const struct connection *connection)
{
    return (uint64_t)variant_key(batch->variant) << 32 | pair_connection_key(connection->ends);
}

void connections_date_failures(struct batch *batch, double seconds)
{
    struct trial trial = {.pass = batch->job->pass, .seconds = (float)seconds};
    ARRAY_EACH (connection, batch->connections) {
        if (!connection->failure || connection->trial.seconds)
            continue;
        if (!trial.round && batch->end_round && connection->failure < FAILURE_SETUP)
            trial.round = ++batch->job->rounds_used;
        connection->trial = trial;
    }
}

bool connections_await(struct batch *batch)
{
    struct job *job = batch->job;
    join(batch);
    ARRAY_EACH (connection, batch->connections) {
        uint32_t index = map_get(&job->failure_of_connection, failure_key(batch, connection));
        if (index == NONE)
            continue;
        const struct connection *earlier = &job->failures.items[index];
        connection->needs_reset |= earlier->needs_reset && batch->slot == PROBE_SLOT_KEPT;
        /* Acknowledgements make a connection dead both ways, so one timeout answers for both. */
        if (!connection->failure && earlier->failure == FAILURE_UNREACHABLE &&
            earlier->trial.pass == job->pass) {
            connection->failure = FAILURE_UNREACHABLE;
            connection->trial = earlier->trial;
            TEXT_COPY(connection->detail, earlier->detail);
        }
    }
    connections_date_failures(batch, leader_seconds(job));
    return !leader_is_broken(job);
}

bool connections_repair(struct batch *batch, size_t first_pair, size_t count)
{
    struct job *job = batch->job;
    struct message *order = leader_order(job, ACTION_RECONNECT, sizeof(struct connection_item));
    for (size_t pair = first_pair; uses_queue_pairs(batch->job) && pair < first_pair + count;
         pair++) {
        struct connection *connection = connections_of(batch, pair);
        if (!connection->needs_reset || connection->failure)
            continue;
        connection->needs_reset = false;
        job->batches_used += !order->size;
        for (uint32_t end = 0; end < 2; end++)
            add_item(batch, &order, 2 * batch->connection_of_pair[pair] + end, job->batches_used);
    }
    double seconds = leader_seconds(job);
    if (!order->size)
        return leader_command(job, order);
    bool done = exchange_for_failures(batch, order);
    connections_date_failures(batch, seconds);
    return done;
}

/* Keeps what the next batch with this connection has to know. */
static void remember_failure(const struct batch *batch, const struct connection *connection)
{
    struct job *job = batch->job;
    uint32_t index = map_get(&job->failure_of_connection, failure_key(batch, connection));
    if (index == NONE && !connection->needs_reset && connection->failure != FAILURE_UNREACHABLE)
        return;
    if (index == NONE) {
        index = (uint32_t)job->failures.count;
        map_put(&job->failure_of_connection, failure_key(batch, connection), index);
        ARRAY_ADD(job->failures);
    }
    job->failures.items[index] = *connection;
    job->failures.items[index].needs_reset &= batch->slot == PROBE_SLOT_KEPT;
}

void connections_release(struct batch *batch)
{
    join(batch);
    ARRAY_EACH (connection, batch->connections)
        remember_failure(batch, connection);
    if (batch->slot != PROBE_SLOT_KEPT)
        drop_slot(batch->job, batch->slot);
    free(batch->connection_of_pair);
    ARRAY_FREE(batch->connections);
    *batch = (struct batch){0};
}

size_t connections_count_failed(const struct batch *batch)
{
    size_t count = 0;
    ARRAY_EACH (connection, batch->connections)
        count += connection->failure != FAILURE_NONE;
    return count;
}
