/* Looks for what changed during the run: a pair measured after a reroute took another path. */
#include "counters.h"

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->index != b->index ? COMPARE(a->index, b->index) : COMPARE(a->lid, b->lid);
}

static void add_change(struct job *job, struct change change)
{
    *ARRAY_ADD(job->record->changes) = change;
}

/* Sorts the changes. Of those that an earlier recheck found too, the earlier one stays. */
static void merge_changes(struct job *job, size_t earlier_count)
{
    struct change *changes = job->record->changes.items;
    size_t kept = earlier_count;
    for (size_t i = earlier_count; i < job->record->changes.count; i++)
        if (!bsearch(&changes[i], changes, earlier_count, sizeof *changes, compare_changes))
            changes[kept++] = changes[i];
    job->record->changes.count = kept;
    ARRAY_SORT(job->record->changes, compare_changes);
}

bool recheck_ports(struct job *job)
{
    struct message *order = leader_order(job, ACTION_REFRESH, sizeof(struct port_item));
    for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
        if (!leader_port(job, port)->trouble && leader_port(job, port)->layer != LAYER_MPI)
            leader_add_port(job, &order, port, 0);
    struct message *replies = leader_exchange(job, order);
    if (!replies)
        return false;
    size_t earlier_count = job->record->changes.count;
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
    merge_changes(job, earlier_count);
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
        job->workers[job->surveyors.items[node->subnet]].address,
        {.node_guid = node->guid, .lid = lid, .number = fabric->ports.items[port].number},
        index};
}

static void ask_along(struct asking *asking, uint32_t from, uint32_t to, unsigned lid_offset)
{
    const struct fabric *fabric = &asking->job->record->fabric;
    struct fabric_path path;
    fabric_trace(fabric, from, to, lid_offset, &path);
    for (unsigned i = 0; i < path.count; i++) {
        uint32_t arrival = fabric->ports.items[path.links[i]].peer;
        ask(asking, path.links[i], 0);
        ask(asking, arrival, 0);
        ask(asking, arrival, (uint16_t)(fabric->ports.items[to].lid + lid_offset));
    }
}

static void note_answers(struct job *job, const struct message *answers)
{
    const struct fabric *fabric = &job->record->fabric;
    /* A switch is silent only if it answered nothing: single SMPs get lost on a lossy path. */
    enum {
        UNASKED,
        SILENT,
        ANSWERED
    };
    size_t earlier_count = job->record->changes.count;
    uint8_t *answered = memory_new(fabric->nodes.count, 1);
    MESSAGE_EACH (const struct question_item, item, answers) {
        const struct survey_question *question = &item->question;
        uint32_t node = question->lid ? item->index : fabric->ports.items[item->index].node;
        answered[node] = GREATER(answered[node], question->answered ? ANSWERED : SILENT);
        uint8_t before = question->lid ? fabric_route(fabric, node, question->lid)
                                       : fabric->ports.items[item->index].state;
        if (question->answered && question->answer != before &&
            before != (question->lid ? ROUTE_UNKNOWN : PORT_UNKNOWN))
            add_change(job, (struct change){question->lid ? CHANGE_ROUTE : CHANGE_LINK_STATE,
                                            question->lid, item->index, before, question->answer});
    }
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        if (answered[node] == SILENT)
            add_change(job, (struct change){.kind = CHANGE_SILENT, .index = node});
    free(answered);
    merge_changes(job, earlier_count);
}

static bool read_idle_counters(struct job *job, const pair_list *pairs)
{
    if (!pairs->count || !job->record->counters.count)
        return true;
    bool *marks = memory_new(job->record->fabric.ports.count, sizeof *marks);
    ARRAY_EACH (pair, *pairs)
        ARRAY_EACH (offset, job->lid_offsets)
            counters_mark_path(job, *pair, *offset, marks);
    bool done = counters_read_idle(job, marks);
    free(marks);
    return done;
}

bool recheck_paths(struct job *job, const pair_list *pairs)
{
    struct asking asking = {
        .job = job, .order = leader_order(job, ACTION_ASK_AGAIN, sizeof(struct question_item))};
    ARRAY_EACH (pair, *pairs) {
        uint32_t src = leader_port(job, pair->src)->fabric_port;
        uint32_t dst = leader_port(job, pair->dst)->fabric_port;
        ARRAY_EACH (offset, job->lid_offsets) {
            ask_along(&asking, src, dst, *offset);
            ask_along(&asking, dst, src, *offset);
        }
    }
    map_free(&asking.asked);
    struct message *answers = leader_exchange(job, asking.order);
    if (!answers)
        return false;
    note_answers(job, answers);
    free(answers);
    return read_idle_counters(job, pairs);
}
