/* Asks switches again for table entries and port states. The cable that a switch was found
 * through may be the very one that has failed since, so a silent switch is sought another way. */
#include "survey.h"

struct reader {
    struct survey *survey;
    struct survey_question *items;
    uint32_t *next_alike; /* by item: the next that the same MAD answers, or NONE */
    bool *reached;        /* by node, while new routes are sought */
    bool any_silent;
};

static void on_answer(void *context, const struct request *request, enum answer answer,
                      uint8_t *data)
{
    struct reader *reader = context;
    reader->any_silent |= answer == ANSWER_NONE;
    if (answer != ANSWER_GIVEN)
        return;
    for (uint32_t at = request->subject; at != NONE; at = reader->next_alike[at]) {
        struct survey_question *item = &reader->items[at];
        item->answered = true;
        if (item->lid)
            item->answer = tables_entry(data, item->lid);
        else
            item->answer = LESSER(mad_get_field(data, 0, IB_PORT_STATE_F), PORT_ACTIVE);
    }
}

static void ask(struct reader *reader, uint32_t first, bool by_lid)
{
    const struct survey_question *item = &reader->items[first];
    const struct fabric *fabric = &reader->survey->fabric;
    uint32_t port = fabric_port_of(fabric, fabric_find_node(fabric, item->node_guid), 0);
    if (item->answered || port == NONE || fabric_node_of(fabric, port)->type != NODE_SWITCH)
        return;
    struct request request =
        walk_request(reader->survey, port, item->lid ? IB_ATTR_LINEARFORWTBL : IB_ATTR_PORT_INFO,
                     item->lid ? item->lid / TABLE_BLOCK_SIZE : item->number, on_answer);
    request.subject = first;
    if (by_lid) {
        request.class = IB_SMI_CLASS;
        request.lid = fabric->ports.items[port].lid;
    }
    if (!by_lid || request.lid)
        window_ask(reader->survey->window, &request);
}

static answer_handler on_node_info;

static void try_neighbours(struct reader *reader, uint32_t node)
{
    const struct fabric *fabric = &reader->survey->fabric;
    reader->reached[node] = true;
    for (unsigned number = 1; number <= fabric->nodes.items[node].port_count; number++) {
        uint32_t port = fabric_port_of(fabric, node, number);
        struct request request = {.handler = on_node_info,
                                  .subject = fabric_switch_of(fabric, port),
                                  .class = IB_SMI_DIRECT_CLASS,
                                  .attribute = IB_ATTR_NODE_INFO};
        if (request.subject != NONE && !reader->reached[request.subject] &&
            walk_route_beyond(reader->survey, port, &request.route)) {
            request.key = m_key_of(reader->survey, fabric->ports.items[port].peer);
            window_ask(reader->survey->window, &request);
        }
    }
}

static void on_node_info(void *context, const struct request *request, enum answer answer,
                         uint8_t *data)
{
    struct reader *reader = context;
    uint32_t node = request->subject;
    if (answer != ANSWER_GIVEN || reader->reached[node] ||
        mad_get_field64(data, 0, IB_NODE_GUID_F) != reader->survey->fabric.nodes.items[node].guid)
        return;
    reader->survey->routes.items[node] = request->route;
    try_neighbours(reader, node);
}

static void find_new_routes(struct reader *reader)
{
    struct survey *survey = reader->survey;
    const struct fabric_port *home = &survey->fabric.ports.items[survey->home];
    reader->reached = memory_new(survey->fabric.nodes.count, sizeof(bool));
    try_neighbours(reader,
                   home->number ? fabric_switch_of(&survey->fabric, survey->home) : home->node);
    window_drain(survey->window, reader);
    free(reader->reached);
}

void survey_ask_again(struct survey *survey, struct survey_question *items, size_t count)
{
    struct reader reader = {survey, items, .next_alike = memory_new(count, sizeof(uint32_t))};
    struct map first_alike = {0};
    ARRAY(uint32_t) firsts = {0};
    for (uint32_t i = 0; i < count; i++) {
        items[i].answered = false;
        uint64_t key =
            (uint64_t)fabric_find_node(&survey->fabric, items[i].node_guid) << 32 |
            (items[i].lid ? 0x10000U + items[i].lid / TABLE_BLOCK_SIZE : items[i].number);
        uint32_t first = map_get(&first_alike, key);
        reader.next_alike[i] = first == NONE ? NONE : reader.next_alike[first];
        if (first == NONE)
            map_put(&first_alike, key, *ARRAY_ADD(firsts) = i);
        else
            reader.next_alike[first] = i;
    }
    enum {
        OLD_ROUTE,
        NEW_ROUTE,
        BY_LID /* the tables may know cables that a survey of a few paths never saw */
    };
    for (int way = OLD_ROUTE; way <= BY_LID && (way == OLD_ROUTE || reader.any_silent); way++) {
        if (way == NEW_ROUTE)
            find_new_routes(&reader);
        reader.any_silent = false;
        ARRAY_EACH (first, firsts)
            ask(&reader, *first, way == BY_LID);
        window_drain(survey->window, &reader);
    }
    ARRAY_FREE(firsts);
    map_free(&first_alike);
    free(reader.next_alike);
}
