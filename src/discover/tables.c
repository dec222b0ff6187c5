/* Reads linear forwarding tables, whole or a block at a time. */
#include "survey.h"

uint8_t tables_entry(const uint8_t *block, uint32_t lid)
{
    uint8_t number = block[lid % TABLE_BLOCK_SIZE];
    return number == ROUTE_UNKNOWN ? ROUTE_NONE : number;
}

static void store_block(struct fabric_node *node, uint32_t block, const uint8_t *ports)
{
    uint32_t first = block * TABLE_BLOCK_SIZE;
    for (uint32_t lid = first; lid < first + TABLE_BLOCK_SIZE && lid < node->route_count; lid++)
        node->routes[lid] = tables_entry(ports, lid);
}

static void ask(struct survey *survey, uint32_t node, uint16_t attribute, uint32_t modifier,
                answer_handler *handler)
{
    struct request request = walk_request(survey, survey->fabric.nodes.items[node].first_port,
                                          attribute, modifier, handler);
    request.subject = node;
    window_ask(survey->window, &request);
}

static void on_single_block(void *context, const struct request *request, enum answer answer,
                            uint8_t *data)
{
    struct survey *survey = context;
    survey->missed |= answer == ANSWER_NONE;
    if (answer != ANSWER_GIVEN)
        return;
    fabric_size_routes(&survey->fabric, request->subject,
                       (request->modifier + 1) * TABLE_BLOCK_SIZE, ROUTE_UNKNOWN);
    store_block(&survey->fabric.nodes.items[request->subject], request->modifier, data);
}

bool tables_ask_block(struct survey *survey, uint32_t node, uint16_t lid)
{
    uint32_t block = lid / TABLE_BLOCK_SIZE;
    uint64_t key = (uint64_t)node << 32 | block;
    if (map_get(&survey->asked_blocks, key) != NONE)
        return false;
    map_put(&survey->asked_blocks, key, 0);
    ask(survey, node, IB_ATTR_LINEARFORWTBL, block, on_single_block);
    return true;
}

static uint32_t table_size(uint8_t *switch_info)
{
    return LESSER(mad_get_field(switch_info, 0, IB_SW_LINEAR_FDB_TOP_F), LID_UNICAST_MAX) + 1;
}

static void on_size_alone(void *context, const struct request *request, enum answer answer,
                          uint8_t *data)
{
    if (answer == ANSWER_GIVEN)
        fabric_size_routes(&((struct survey *)context)->fabric, request->subject, table_size(data),
                           ROUTE_UNKNOWN);
}

bool tables_route_more_than(struct survey *survey, uint32_t node, size_t lid_count)
{
    ask(survey, node, IB_ATTR_SWITCH_INFO, 0, on_size_alone);
    window_drain(survey->window, survey);
    uint32_t size = survey->fabric.nodes.items[node].route_count;
    size_t routed = 0;
    for (uint32_t lid = 1; size > lid_count && lid < size && routed <= lid_count; lid++) {
        if (tables_ask_block(survey, node, (uint16_t)lid))
            window_drain(survey->window, survey);
        uint8_t number = survey->fabric.nodes.items[node].routes[lid];
        if (number == ROUTE_UNKNOWN)
            break;
        routed += number != ROUTE_NONE;
    }
    return routed > lid_count;
}

/* One block leads to the next: a switch has one request to serve, and a dead one costs one wait. */
static void on_next_block(void *context, const struct request *request, enum answer answer,
                          uint8_t *data)
{
    struct survey *survey = context;
    struct fabric_node *node = &survey->fabric.nodes.items[request->subject];
    if (answer != ANSWER_GIVEN) {
        survey->missed = true;
        return;
    }
    store_block(node, request->modifier, data);
    struct request next = *request;
    if (++next.modifier * TABLE_BLOCK_SIZE < node->route_count)
        window_ask(survey->window, &next);
}

static void on_size(void *context, const struct request *request, enum answer answer, uint8_t *data)
{
    struct survey *survey = context;
    if (answer != ANSWER_GIVEN) {
        survey->missed = true;
        return;
    }
    fabric_size_routes(&survey->fabric, request->subject, table_size(data), ROUTE_UNKNOWN);
    ask(survey, request->subject, IB_ATTR_LINEARFORWTBL, 0, on_next_block);
}

void tables_forget(struct survey *survey)
{
    ARRAY_EACH (node, survey->fabric.nodes) {
        free(node->routes);
        node->routes = NULL;
        node->route_count = 0;
    }
    map_free(&survey->asked_blocks);
}

void tables_read_all(struct survey *survey)
{
    /* Single blocks may hold entries above the table's top, which the switch does not use. */
    tables_forget(survey);
    for (uint32_t node = 0; node < survey->fabric.nodes.count; node++)
        if (survey->fabric.nodes.items[node].type == NODE_SWITCH)
            ask(survey, node, IB_ATTR_SWITCH_INFO, 0, on_size);
    window_drain(survey->window, survey);
}
