/* Looks for what changed during the run, since a result that spans a change proves nothing. */
#include "counters.h"

/* Long enough for others' traffic to show in the counters. */
static const int64_t idle_ns = 100 * NS_PER_MS;

static void add_change(struct job *job, struct change change)
{
    *ARRAY_ADD(job->record->changes) = change;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->index != b->index ? COMPARE(a->index, b->index) : COMPARE(a->lid, b->lid);
}

bool job_recheck_ports(struct job *job)
{
    struct message *order = leader_order(job, ACTION_REFRESH, sizeof(struct port_item));
    for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
        if (!leader_port(job, port)->trouble && leader_port(job, port)->layer != LAYER_MPI)
            leader_address(job, &order, port, 0);
    struct message *replies = leader_exchange(job, order);
    if (!replies)
        return false;
    MESSAGE_EACH (const struct port_reply, reply, replies) {
        const struct roster_port *before = leader_port(job, reply->index), *after = &reply->port;
        if (after->state != before->state)
            add_change(job, (struct change){CHANGE_HOST_STATE, 0, reply->index, before->state,
                                            after->state});
        else if (after->lid != before->lid)
            add_change(job,
                       (struct change){CHANGE_HOST_LID, 0, reply->index, before->lid, after->lid});
    }
    free(replies);
    ARRAY_SORT(job->record->changes, compare_changes);
    return true;
}

struct asking {
    struct job *job;
    struct message *order;
    struct map asked;
};

/* The question is about the port's state where lid is 0, and else about its switch's table. */
static void ask(struct asking *asking, uint32_t port, uint16_t lid)
{
    const struct job *job = asking->job;
    const struct fabric *fabric = &job->record->fabric;
    const struct fabric_node *node = fabric_node_of(fabric, port);
    uint32_t index = lid ? fabric->ports.items[port].node : port;
    uint64_t key = (uint64_t)index << 16 | lid;
    if (node->type != NODE_SWITCH || node->subnet >= job->surveyors.count ||
        map_get(&asking->asked, key) != NONE)
        return;
    map_put(&asking->asked, key, 0);
    *MESSAGE_ADD(asking->order, struct question_item) = (struct question_item){
        job->drivers[job->surveyors.items[node->subnet]].seat,
        {.node_guid = node->guid, .lid = lid, .number = fabric->ports.items[port].number},
        index};
}

static void ask_along(struct asking *asking, uint32_t from, uint32_t to)
{
    const struct fabric *fabric = &asking->job->record->fabric;
    struct fabric_path path;
    fabric_trace(fabric, from, to, 0, &path);
    for (unsigned i = 0; i < path.count; i++) {
        uint32_t arrival = fabric->ports.items[path.links[i]].peer;
        ask(asking, path.links[i], 0);
        ask(asking, arrival, 0);
        ask(asking, arrival, fabric->ports.items[to].lid);
    }
}

static void note_answers(struct job *job, const struct message *answers)
{
    const struct fabric *fabric = &job->record->fabric;
    /* A switch is silent only if it answered nothing: single SMPs get lost on a lossy path. */
    enum {
        UNASKED,
        SILENT,
        HEARD
    };
    uint8_t *voices = memory_new(fabric->nodes.count, 1);
    MESSAGE_EACH (const struct question_item, item, answers) {
        const struct survey_question *question = &item->question;
        uint32_t node = question->lid ? item->index : fabric->ports.items[item->index].node;
        voices[node] = GREATER(voices[node], question->answered ? HEARD : SILENT);
        uint8_t before = question->lid ? fabric_route(fabric, node, question->lid)
                                       : fabric->ports.items[item->index].state;
        if (question->answered && question->answer != before &&
            before != (question->lid ? ROUTE_UNKNOWN : PORT_UNKNOWN))
            add_change(job, (struct change){question->lid ? CHANGE_ROUTE : CHANGE_LINK_STATE,
                                            question->lid, item->index, before, question->answer});
    }
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        if (voices[node] == SILENT)
            add_change(job, (struct change){.kind = CHANGE_SILENT, .index = node});
    free(voices);
    ARRAY_SORT(job->record->changes, compare_changes);
}

static bool read_idle_counters(struct job *job, const pair_list *pairs)
{
    if (!pairs->count || !job->record->counters.count)
        return true;
    bool *marks = memory_new(job->record->fabric.ports.count, sizeof *marks);
    ARRAY_EACH (pair, *pairs)
        counters_mark_path(job, *pair, marks);
    index_list ports = counters_marked_ports(job, marks);
    free(marks);
    clock_sleep_ns(GREATER(job->counted_ns + idle_ns - clock_now_ns(), 0));
    bool done = counters_read(job, &ports, COUNTERS_IDLE);
    ARRAY_FREE(ports);
    return done;
}

bool job_recheck_paths(struct job *job, const pair_list *pairs)
{
    struct asking asking = {
        .job = job, .order = leader_order(job, ACTION_ASK_AGAIN, sizeof(struct question_item))};
    ARRAY_EACH (pair, *pairs) {
        uint32_t src = leader_port(job, pair->src)->fabric_port;
        uint32_t dst = leader_port(job, pair->dst)->fabric_port;
        ask_along(&asking, src, dst);
        ask_along(&asking, dst, src);
    }
    map_free(&asking.asked);
    struct message *answers = leader_exchange(job, asking.order);
    if (!answers)
        return false;
    note_answers(job, answers);
    free(answers);
    return read_idle_counters(job, pairs);
}
