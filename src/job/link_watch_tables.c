/* What a watch reads from the switches, a slice at a time: tables and port states. */
#include "link_watch.h"

enum {
    LIDS_A_QUERY = 64
};

struct questions {
    struct link_watch *watch;
    struct message *order;
    struct map queries; /* the MADs that they take */
};

static struct questions begin(struct link_watch *watch)
{
    return (struct questions){
        .watch = watch,
        .order = leader_order(watch->job, ACTION_ASK_AGAIN, sizeof(struct question_item))};
}

/* About the port's state where lid is 0, and else about its switch's table. False if the budget
 * has no room for it. */
static bool ask(struct questions *questions, uint32_t port, uint16_t lid)
{
    const struct job *job = questions->watch->job;
    const struct fabric *fabric = &questions->watch->view.fabric;
    const struct fabric_node *node = fabric_node_of(fabric, port);
    uint32_t index = lid ? fabric->ports.items[port].node : port;
    uint64_t query = (uint64_t)index << 16 | (lid ? 1 + lid / LIDS_A_QUERY : 0);
    if (node->type != NODE_SWITCH || node->subnet >= job->surveyors.count)
        return true;
    if (map_get(&questions->queries, query) == NONE &&
        questions->queries.count == WATCH_QUERIES_A_PORT)
        return false;
    map_put(&questions->queries, query, 0);
    *MESSAGE_ADD(questions->order, struct question_item) = (struct question_item){
        job->workers[job->surveyors.items[node->subnet]].address,
        {.node_guid = node->guid, .lid = lid, .number = fabric->ports.items[port].number},
        index};
    return true;
}

static void note_state(struct record *view, uint32_t port, uint8_t state)
{
    uint8_t before = view->fabric.ports.items[port].state;
    ARRAY_EACH (change, view->changes)
        if (change->index == port)
            return;
    if (before == PORT_ACTIVE && state != PORT_ACTIVE)
        *ARRAY_ADD(view->changes) = (struct change){CHANGE_LINK_STATE, 0, port, before, state};
}

static bool take_answers(struct questions *questions, route_changes *routes)
{
    struct record *view = &questions->watch->view;
    map_free(&questions->queries);
    struct message *answers = leader_exchange(questions->watch->job, questions->order);
    if (!answers)
        return false;
    MESSAGE_EACH (const struct question_item, item, answers) {
        const struct survey_question *question = &item->question;
        if (!question->answered)
            continue;
        if (!question->lid) {
            note_state(view, item->index, question->answer);
            continue;
        }
        uint8_t before = fabric_route(&view->fabric, item->index, question->lid);
        if (before != question->answer && before != ROUTE_UNKNOWN)
            *ARRAY_ADD(*routes) =
                (struct change){CHANGE_ROUTE, question->lid, item->index, before, question->answer};
    }
    free(answers);
    return true;
}

static void ask_along(struct questions *questions, const struct sample *sample, bool is_back,
                      bool of_states)
{
    const struct record *view = &questions->watch->view;
    const struct fabric_port *ports = view->fabric.ports.items;
    uint32_t from = view->roster.ports.items[is_back ? sample->dst : sample->src].fabric_port;
    uint32_t to = view->roster.ports.items[is_back ? sample->src : sample->dst].fabric_port;
    struct fabric_path path;
    fabric_trace(&view->fabric, from, to, sample->variant.lid_offset, &path);
    for (unsigned i = 0; i < path.count; i++) {
        uint32_t arrival = ports[path.links[i]].peer;
        if (of_states)
            ask(questions, path.links[i], 0);
        ask(questions, arrival,
            of_states ? 0 : (uint16_t)(ports[to].lid + sample->variant.lid_offset));
    }
}

bool link_watch_read_paths(struct link_watch *watch, const sample_list *samples,
                           route_changes *routes)
{
    struct questions questions = begin(watch);
    /* The first samples were lost, and matter most. */
    ARRAY_EACH (sample, *samples)
        for (unsigned i = 0; i < (sample == samples->items || sample_is_lost(sample) ? 4 : 2); i++)
            ask_along(&questions, sample, i % 2, i >= 2);
    return take_answers(&questions, routes);
}

/* A link that the subnet manager has routed round may never have cost a probe. */
static bool read_abandoned_links(struct link_watch *watch, route_changes *routes)
{
    struct questions questions = begin(watch);
    struct map asked = {0};
    ARRAY_EACH (change, *routes) {
        uint32_t port = fabric_port_of(&watch->view.fabric, change->index, change->before);
        if (port != NONE && map_get(&asked, port) == NONE &&
            asked.count < WATCH_QUERIES_A_PORT / 3) {
            map_put(&asked, port, 0);
            ask(&questions, port, 0);
        }
    }
    map_free(&asked);
    return take_answers(&questions, routes);
}

bool link_watch_read_tables(struct link_watch *watch, route_changes *routes)
{
    const struct fabric *fabric = &watch->view.fabric;
    struct questions questions = begin(watch);
    /* The cursor holds a node and a LID. Only entries that the survey read are asked for. */
    uint32_t node = (uint32_t)(watch->tables.next >> 16), lid = (uint16_t)watch->tables.next;
    for (; node < fabric->nodes.count; node++, lid = 0) {
        const struct fabric_node *owner = &fabric->nodes.items[node];
        for (; lid < owner->route_count && questions.queries.count < 2 * WATCH_QUERIES_A_PORT / 3;
             lid++)
            if (lid && owner->routes[lid] != ROUTE_UNKNOWN)
                ask(&questions, owner->first_port, (uint16_t)lid);
        if (lid < owner->route_count)
            break;
    }
    watch->tables.next = node < fabric->nodes.count ? (size_t)node << 16 | lid : 0;
    return take_answers(&questions, routes) && read_abandoned_links(watch, routes);
}
