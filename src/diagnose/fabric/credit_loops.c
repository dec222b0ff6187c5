/* A packet holds a buffer of one link while it waits for the next. If routes chain links into a
 * ring, each can end up waiting for the next for ever. */
#include "walk.h"

struct channels {
    const struct walk *walk;
    const struct onward *onward;
    uint32_t *port;      /* by channel: the fabric's */
    uint32_t *far_first; /* by channel: the first one of the switch that it leads to */
};

typedef ARRAY(uint32_t) channel_list;

/* The next channel that this one waits for, from port *number on; or NONE. */
static uint32_t next_awaited(const struct channels *channels, uint32_t channel, unsigned *number)
{
    while (*number < 256) {
        uint64_t rest = channels->onward[channel].bits[*number / 64] >> *number % 64;
        if (rest) {
            *number += (unsigned)__builtin_ctzll(rest) + 1;
            return channels->far_first[channel] + *number - 1;
        }
        *number = (*number / 64 + 1) * 64;
    }
    return NONE;
}

static uint32_t find_channel_in_ring(const struct channels *channels)
{
    enum {
        UNSEEN,
        OPEN,
        DONE
    };
    uint32_t count = channels->walk->channel_count, found = NONE;
    uint8_t *states = memory_new(count, sizeof *states);
    unsigned *numbers = memory_new(count, sizeof *numbers);
    uint32_t *stack = memory_new(count, sizeof *stack);
    for (uint32_t start = 0; start < count && found == NONE; start++) {
        size_t depth = states[start] == UNSEEN;
        stack[0] = start;
        while (depth && found == NONE) {
            uint32_t channel = stack[depth - 1];
            states[channel] = OPEN;
            uint32_t next = next_awaited(channels, channel, &numbers[channel]);
            if (next == NONE)
                states[stack[--depth]] = DONE;
            else if (states[next] == OPEN)
                found = next;
            else if (states[next] == UNSEEN)
                stack[depth++] = next;
        }
    }
    free(states);
    free(numbers);
    free(stack);
    return found;
}

/* The fabric ports of the shortest ring through a channel, last first. */
static channel_list shortest_ring(const struct channels *channels, uint32_t start)
{
    uint32_t count = channels->walk->channel_count;
    uint32_t *before = memset(memory_new(count, sizeof *before), 0xff, count * sizeof *before);
    uint32_t *queue = memory_new(count + 1, sizeof *queue), next;
    queue[0] = start;
    for (size_t head = 0, tail = 1; before[start] == NONE; head++) {
        for (unsigned number = 0; (next = next_awaited(channels, queue[head], &number)) != NONE;) {
            if (before[next] == NONE) {
                before[next] = queue[head];
                queue[tail++] = next;
            }
        }
    }
    channel_list ring = {0};
    next = start;
    do {
        next = before[next];
        *ARRAY_ADD(ring) = channels->port[next];
    } while (next != start);
    free(before);
    free(queue);
    return ring;
}

static void report_ring(struct fabric_check *check, const channel_list *ring, bool between_hosts)
{
    static const char *const one_lane[] = {"minhop", "updn", "dnup", "ftree", "dor", "sssp", NULL};
    const char *engine = check->record->sm_engine_used;
    char *text = text_format("The routes can deadlock:");
    place_list places = {0};
    bool in_scope = false, has_one_lane = true;
    for (size_t i = ring->count; i--;) {
        uint32_t port = ring->items[i];
        in_scope |= check->marks[port] & MARK_IN_SCOPE;
        has_one_lane &= check->fabric->ports.items[port].data_lanes == 1;
        places_add(&places, check_place(check, port));
        if (places.count <= PLACES_SHOWN)
            check_append(&text, " ", "%s ->", check_label(check, port).text);
    }
    if (places.items)
        check_append(&text, " ", "%s", places.count <= PLACES_SHOWN ? places.items->name : "...");
    bool certain = has_one_lane || settings_find_name(one_lane, engine) != NONE;
    struct finding *finding = check_report(
        check, "credit-loop", certain && between_hosts ? SEVERITY_FAULT : SEVERITY_WARNING,
        in_scope, "%s", text);
    finding->where = places;
    finding_detail(finding, "Traffic on each of these %zu links can wait for the next.",
                   ring->count);
    if (!between_hosts)
        check_append(&finding->detail, " ",
                     "It takes routes to or from the switches' aggregation "
                     "nodes to close the ring; those between hosts do not.");
    if (!certain)
        check_append(&finding->detail, " ",
                     "This assumes that they share one virtual lane, as they "
                     "do unless the engine is lash, dfsssp, nue or torus-2QoS.");
    finding_advise(finding, "Route with ftree or updn and a root file, such as the root-guids.txt "
                            "that `ibmatrix fabric` writes for a tree. --sm-log shows whether "
                            "OpenSM fell back to minhop.");
    finding_text(finding, "virtual_lanes", certain ? "one" : "assumed");
    finding_text(finding, "routes", between_hosts ? "hosts" : "aggregation nodes");
    if (between_hosts && !certain && !*engine)
        finding_advise(check_report(check, "not-checked", SEVERITY_WARNING, in_scope,
                                    "Whether virtual lanes break the credit loop was not checked, "
                                    "because the routing engine is not known"),
                       "Give OpenSM's log with --sm-log.");
    free(text);
}

void check_credit_loops(const struct walk *walk)
{
    const struct fabric *fabric = walk->check->fabric;
    struct channels channels = {.walk = walk,
                                .port = memory_new(walk->channel_count, sizeof(uint32_t)),
                                .far_first = memory_new(walk->channel_count, sizeof(uint32_t))};
    for (uint32_t vertex = 0; vertex < walk->graph->vertices.count; vertex++) {
        EACH_PORT_OF (port, fabric, walk->graph->vertices.items[vertex].node) {
            const struct fabric_port *ports = fabric->ports.items;
            uint32_t channel = walk->first_channel[vertex] + ports[port].number;
            channels.port[channel] = port;
            if (check_is_inter_switch(walk->check, port))
                channels.far_first[channel] =
                    walk->first_channel[walk->check->vertex_of[ports[ports[port].peer].node]];
        }
    }
    const struct onward *const traffic[] = {walk->host_onward, walk->any_onward};
    uint32_t found = NONE;
    for (size_t i = 0; i < COUNT_OF(traffic) && found == NONE; i++) {
        channels.onward = traffic[i];
        found = find_channel_in_ring(&channels);
    }
    if (found != NONE) {
        channel_list ring = shortest_ring(&channels, found);
        report_ring(walk->check, &ring, channels.onward == walk->host_onward);
        ARRAY_FREE(ring);
    }
    free(channels.port);
    free(channels.far_first);
}
