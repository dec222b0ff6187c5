/* What a port's worker does for each order. */
#include "flow_control.h"
#include "traces.h"

static uint32_t largest_bytes(const struct settings *settings)
{
    uint32_t largest = 64;
    for (enum test test = 0; test < TEST_COUNT; test++) {
        struct size_list sizes = settings_sizes(settings, test);
        if (settings_has_test(settings, test))
            largest = GREATER(largest, sizes.bytes[sizes.count - 1]);
    }
    return largest;
}

static void reply_with_port(const struct worker *worker, struct address address, uint32_t index,
                            struct message **reply)
{
    const struct probe *mad = worker->probes[PROBE_FOR_MADS];
    *MESSAGE_ADD(*reply, struct port_reply) =
        (struct port_reply){address, index, mad && probe_mad_is_server(mad), worker->port};
}

static void open_port(struct worker *worker, const struct message *order, struct message **reply)
{
    const struct open_item *item = (const void *)order->items;
    const struct settings *settings = &worker->config->settings;
    struct roster_port *port = &worker->port;
    struct probe_setup setup = {*settings,
                                item->job_id,
                                item->port_count,
                                largest_bytes(settings),
                                item->ports_in_process,
                                worker_tick,
                                worker,
                                &worker->watch};
    setup.settings.traffic_class = item->traffic_class;
    cpu_watch_open(&worker->watch);
    if (settings->transport == TRANSPORT_MPI) {
        *port = (struct roster_port){.layer = LAYER_MPI, .state = PORT_ACTIVE, .numa_node = -1};
        TEXT_COPY(port->host, item->host);
        TEXT_COPY(port->device, item->id.device);
        worker->probes[PROBE_FOR_DATA] = probe_mpi.open(&setup, port);
    } else {
        host_inspect_port(&item->id, settings, port);
        port->bound_far = !port->trouble && !host_bind_near(port);
        if (port->has_verbs && !port->trouble)
            worker->probes[PROBE_FOR_DATA] = probe_verbs.open(&setup, port);
        if (port->has_mad && !port->trouble)
            worker->probes[PROBE_FOR_MADS] = probe_mad.open(&setup, port);
    }
    reply_with_port(worker, item->address, item->rank, reply);
}

static void refresh(struct worker *worker, const struct message *order, struct message **reply)
{
    const struct port_item *item = (const void *)order->items;
    host_refresh_port(&worker->port);
    reply_with_port(worker, item->address, item->index, reply);
}

static void close_port(struct worker *worker)
{
    for (unsigned i = 0; i < PROBES_PER_PORT; i++) {
        if (worker->probes[i])
            worker->probes[i]->ops->close(worker->probes[i]);
        worker->probes[i] = NULL;
    }
    if (worker->survey)
        survey_close(worker->survey);
    key_table_free(&worker->vendor_keys);
    worker->survey = NULL;
    cpu_watch_close(&worker->watch);
}

static bool open_survey(struct worker *worker, struct error *error)
{
    if (!worker->survey)
        worker->survey = survey_open(worker->port.device, worker->port.number, error);
    return worker->survey;
}

static size_t item_count(const struct message *order)
{
    return order->size / order->item_size;
}

/* Copies one member out of each item, since libraries take plain arrays. */
#define GATHER(type, member, order) gather(order, offsetof(type, member), sizeof((type *)0)->member)
static void *gather(const struct message *order, size_t offset, size_t size)
{
    char *members = memory_new(item_count(order), size);
    for (size_t i = 0; i < item_count(order); i++)
        memcpy(members + i * size, order->items + i * order->item_size + offset, size);
    return members;
}

static void discover(struct worker *worker, const struct message *order, struct message **reply)
{
    struct survey_target *targets = GATHER(struct target_item, target, order);
    struct discover_reply head = {0};
    struct fabric fabric = {0};
    bool is_open = open_survey(worker, &head.error);
    if (is_open && ((const struct target_item *)order->items)->wants_whole_subnet)
        survey_want_whole(worker->survey);
    head.discovered =
        is_open && survey_subnet(worker->survey, targets, item_count(order), &fabric, &head.error);
    size_t size;
    void *packed = fabric_pack(&fabric, &size);
    fabric_free(&fabric);
    message_append(reply, &head, sizeof head);
    message_append(reply, packed, size);
    free(packed);
    free(targets);
}

static void read_counters(struct worker *worker, const struct message *order,
                          struct message **reply)
{
    struct address address = ((const struct counters_item *)order->items)->address;
    struct survey_counters *counters = GATHER(struct counters_item, counters, order);
    double started_seconds = (double)clock_now_ns() / NS_PER_S;
    if (open_survey(worker, &(struct error){""}))
        survey_read_counters(worker->survey, counters, item_count(order));
    for (size_t i = 0; i < item_count(order); i++) {
        counters[i].reading.seconds -= started_seconds;
        *MESSAGE_ADD(*reply, struct counters_item) = (struct counters_item){address, counters[i]};
    }
    free(counters);
}

static void read_physical(struct worker *worker, const struct message *order,
                          struct message **reply)
{
    struct survey_physical *queries = GATHER(struct physical_item, query, order);
    double started_seconds = (double)clock_now_ns() / NS_PER_S;
    if (open_survey(worker, &(struct error){""}))
        survey_read_physical(worker->survey, queries, item_count(order));
    for (size_t i = 0; i < item_count(order); i++) {
        queries[i].reading.seconds -= started_seconds;
        MESSAGE_ADD(*reply, struct physical_item)->query = queries[i];
    }
    free(queries);
}

static void take_keys(struct worker *worker, const struct message *order)
{
    if (!open_survey(worker, &(struct error){""}))
        return;
    MESSAGE_EACH (const struct key_item, item, order) {
        if (item->is_vendor_key)
            key_table_add(&worker->vendor_keys, item->entry);
        else
            survey_add_m_key(worker->survey, item->entry);
    }
    survey_use_vendor_keys(worker->survey, &worker->vendor_keys);
}

static void read_hca_counters(const struct worker *worker, const struct message *order,
                              struct message **reply)
{
    struct counters_item *item = MESSAGE_ADD(*reply, struct counters_item);
    *item = *(const struct counters_item *)order->items;
    hca_read_port_counters(&worker->port, &item->counters.reading);
}

static void ask_again(struct worker *worker, const struct message *order, struct message **reply)
{
    struct survey_question *questions = GATHER(struct question_item, question, order);
    survey_ask_again(worker->survey, questions, item_count(order));
    const struct survey_question *next = questions;
    MESSAGE_EACH (struct question_item, item, order)
        *MESSAGE_ADD(*reply, struct question_item) =
            (struct question_item){item->address, *next++, item->index};
    free(questions);
}

static void handle_connections(struct worker *worker, const struct message *order,
                               struct message **reply)
{
    struct probe *probe = worker->probes[PROBE_FOR_DATA];
    MESSAGE_EACH (struct connection_item, item, order) {
        if (order->action == ACTION_OFFER)
            probe->ops->offer(probe, &item->connection);
        else if (order->action == ACTION_CONNECT)
            probe->ops->connect(probe, &item->connection);
        else
            probe->ops->reconnect(probe, &item->connection);
        if (order->action == ACTION_OFFER || item->connection.failure)
            message_append(reply, item, sizeof *item);
    }
}

static struct cpu_wait wait_in_step(const struct worker *worker)
{
    return (struct cpu_wait){clock_now_ns() - worker->step_began_ns,
                             cpu_watch_waited_ns(&worker->watch) - worker->waited_before_step_ns};
}

static void reply_with_cpu_wait(const struct worker *worker, const struct message *order,
                                struct message **reply)
{
    const struct port_item *item = (const void *)order->items;
    int64_t step_sent_ns = clock_now_ns() - item->argument * NS_PER_MS;
    *MESSAGE_ADD(*reply, struct cpu_reply) = (struct cpu_reply){
        item->index, worker->watch.stall_ended_ns > step_sent_ns, wait_in_step(worker)};
}

static void measure(struct worker *worker, unsigned which, const struct message *order,
                    struct message **reply)
{
    struct probe_task *tasks = memory_new(item_count(order), sizeof *tasks);
    size_t count = 0;
    MESSAGE_EACH (struct task_item, item, order)
        if (!item->only_answers)
            tasks[count++] = item->task;
    struct sample *samples = memory_new(count, sizeof *samples);
    struct probe *probe = worker->probes[which];
    worker->step_began_ns = clock_now_ns();
    worker->waited_before_step_ns = cpu_watch_waited_ns(&worker->watch);
    struct cpu_wait wait = {0};
    if (count) {
        probe->ops->measure(probe, &order->step, tasks, count, samples);
        /* No ping is judged by it, and it would be a third of the reply. */
        if (order->step.test != TEST_PING)
            wait = wait_in_step(worker);
    }
    for (size_t i = 0; i < count; i++)
        *MESSAGE_ADD(*reply, struct sample_reply) =
            (struct sample_reply){tasks[i].tag, samples[i], wait};
    worker->eager_probe = which;
    free(samples);
    free(tasks);
}

static struct probe *serve_waiting_mads(struct worker *worker)
{
    struct probe *probe = worker->probes[PROBE_FOR_MADS];
    for (int64_t until = clock_now_ns() + NS_PER_S;
         probe->ops->serve(probe) && clock_now_ns() < until;)
        continue;
    return probe;
}

static void reply_with_arrivals(struct worker *worker, const struct message *order,
                                struct message **reply)
{
    struct probe *probe = serve_waiting_mads(worker);
    size_t count;
    const uint32_t *tags = probe_mad_arrivals(probe, order->step.serial, &count);
    for (size_t i = 0; i < count; i++)
        *MESSAGE_ADD(*reply, uint32_t) = tags[i];
    worker->eager_probe = PROBE_FOR_DATA;
}

void worker_carry_out(struct worker *worker, const struct message *order, struct message **reply)
{
    struct probe *data_probe = worker->probes[PROBE_FOR_DATA];
    switch ((enum action)order->action) {
    case ACTION_OPEN:
        open_port(worker, order, reply);
        break;
    case ACTION_REFRESH:
        refresh(worker, order, reply);
        break;
    case ACTION_CLOSE:
        close_port(worker);
        break;
    case ACTION_DISCOVER:
        discover(worker, order, reply);
        break;
    case ACTION_COUNTERS:
        read_counters(worker, order, reply);
        break;
    case ACTION_PHYSICAL:
        read_physical(worker, order, reply);
        break;
    case ACTION_KEYS:
        take_keys(worker, order);
        break;
    case ACTION_HCA_COUNTERS:
        read_hca_counters(worker, order, reply);
        break;
    case ACTION_ASK_AGAIN:
        ask_again(worker, order, reply);
        break;
    case ACTION_OFFER:
    case ACTION_CONNECT:
    case ACTION_RECONNECT:
        handle_connections(worker, order, reply);
        break;
    case ACTION_DROP_SLOT:
        data_probe->ops->drop_slot(data_probe, ((const struct port_item *)order->items)->argument);
        break;
    case ACTION_EXPECT_MAD:
        worker->eager_probe = PROBE_FOR_MADS;
        break;
    case ACTION_PING_MAD:
        measure(worker, PROBE_FOR_MADS, order, reply);
        break;
    case ACTION_MAD_ARRIVALS:
        reply_with_arrivals(worker, order, reply);
        break;
    case ACTION_LATE_ANSWERS:
        if (probe_mad_gave_up_early(serve_waiting_mads(worker)))
            *MESSAGE_ADD(*reply, uint32_t) = ((const struct port_item *)order->items)->index;
        break;
    case ACTION_TRACE:
        traces_carry_out(worker, order, reply);
        break;
    case ACTION_FLOW_CONTROL:
        flow_control_carry_out(worker, order, reply);
        break;
    case ACTION_CPU_WAIT:
        reply_with_cpu_wait(worker, order, reply);
        break;
    case ACTION_RESENDS:
        *MESSAGE_ADD(*reply, struct resends_reply) = (struct resends_reply){
            ((const struct port_item *)order->items)->index, hca_read_resends(&worker->port)};
        break;
    case ACTION_MEASURE:
        measure(worker, PROBE_FOR_DATA, order, reply);
        break;
    }
}
