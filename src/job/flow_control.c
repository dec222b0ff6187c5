#include "flow_control.h"

struct flow_control_reply {
    uint32_t index;
    struct flow_control reading;
};

void flow_control_carry_out(const struct worker *worker, const struct message *order,
                            struct message **reply)
{
    struct flow_control_reply *item = MESSAGE_ADD(*reply, struct flow_control_reply);
    item->index = ((const struct port_item *)order->items)->index;
    flow_control_read(&worker->port, &item->reading);
}

struct flow_control *flow_control_begin(struct job *job)
{
    const struct roster *roster = &job->record->roster;
    struct message *order = leader_order(job, ACTION_FLOW_CONTROL, sizeof(struct port_item));
    for (uint32_t port = 0; port < roster->ports.count; port++)
        if (leader_port(job, port)->layer == LAYER_ETHERNET && leader_port(job, port)->rail != NONE)
            leader_add_port(job, &order, port, 0);
    struct message *reply = leader_exchange(job, order);
    if (!reply)
        return NULL;
    struct flow_control *readings = memory_new(roster->ports.count, sizeof *readings);
    MESSAGE_EACH (const struct flow_control_reply, item, reply)
        readings[item->index] = item->reading;
    free(reply);
    return readings;
}

void flow_control_end(struct job *job, struct flow_control *before)
{
    struct flow_control *after = before && !job->is_broken ? flow_control_begin(job) : NULL;
    if (after)
        flow_control_remark(&job->record->roster, before, after, &job->record->remarks);
    free(before);
    free(after);
}
