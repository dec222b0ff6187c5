/* Asks the subnet managers which of them are masters. */
#include "survey.h"

static void on_sm_info(void *context, const struct request *request, enum answer answer,
                       uint8_t *data)
{
    enum {
        SM_STATE_MASTER = 3
    };
    struct fabric *fabric = &((struct survey *)context)->fabric;
    struct fabric_subnet *subnet = fabric->subnets.items;
    if (answer != ANSWER_GIVEN || mad_get_field(data, 0, IB_SMINFO_STATE_F) != SM_STATE_MASTER ||
        subnet->master_sms == UINT8_MAX)
        return;
    if (subnet->master_sms < COUNT_OF(subnet->master_sm_guids))
        subnet->master_sm_guids[subnet->master_sms] = fabric->ports.items[request->subject].guid;
    subnet->master_sms++;
}

void managers_read(struct survey *survey, bool all)
{
    const struct fabric *fabric = &survey->fabric;
    struct map named = {0};
    ARRAY_EACH (port, fabric->ports)
        if (port->sm_lid)
            map_put(&named, port->sm_lid, 0);
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        const struct fabric_port *port = &fabric->ports.items[index];
        if (!port->is_sm || (!all && map_get(&named, port->lid) == NONE))
            continue;
        struct request request = walk_request(survey, index, IB_ATTR_SMINFO, 0, on_sm_info);
        window_ask(survey->window, &request);
    }
    map_free(&named);
    window_drain(survey->window, survey);
    fabric->subnets.items->sm_asked = true;
}
