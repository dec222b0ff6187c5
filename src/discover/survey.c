/* Opens a survey, and decides how much of the subnet to read. */
#include "survey.h"

#include <stdio.h>

enum {
    /* A subnet is read whole unless it has more ports than this, and this many for each target. */
    SMALL_SUBNET_PORTS = 128,
    PORTS_PER_TARGET = 4
};

#define USE_FILES "give the fabric as files with --topology and --routes"

struct survey *survey_open(const char *device, unsigned port, struct error *error)
{
    struct error cause;
    struct window *window = window_open(device, port, &cause);
    if (!window) {
        error_set(error, "%s. Run as root, or " USE_FILES, cause.text);
        return NULL;
    }
    struct survey *survey = memory_new(1, sizeof *survey);
    survey->window = window;

    survey->home = NONE;
    snprintf(survey->port_name, sizeof survey->port_name, "%s:%u", device, port);
    return survey;
}

static void forget_subnet(struct survey *survey)
{
    tables_forget(survey);
    fabric_free(&survey->fabric);
    ARRAY_FREE(survey->routes);
    ARRAY_FREE(survey->notes);
    survey->home = NONE;
    survey->whole = survey->missed = false;
}

void survey_close(struct survey *survey)
{
    if (!survey)
        return;
    forget_subnet(survey);
    map_free(&survey->counter_abilities);
    key_table_free(&survey->m_keys);
    physical_devices_free(survey->devices);
    window_close(survey->window);
    free(survey);
}

void survey_want_whole(struct survey *survey)
{
    survey->wants_whole = true;
}

void survey_use_vendor_keys(struct survey *survey, const struct key_table *keys)
{
    survey->vendor_keys = keys;
}

bool survey_is_partial(const struct survey *survey)
{
    ARRAY_EACH (port, survey->fabric.ports)
        if (port->peer_silent && port->peer == NONE)
            return true;
    return survey->missed;
}

static bool read_first_hop(struct survey *survey, struct error *error)
{
    const char *name = survey->port_name;
    const char *key_advice = survey->m_keys.entries.count
                                 ? "Check the key given with --m-key"
                                 : "If the subnet has an M_Key, give it with --m-key";
    if (!window_can_send(survey->window, IB_SMI_DIRECT_CLASS))
        return error_set(error,
                         "%s may not send SMPs, as is usual for virtual functions. Name another "
                         "port with --device, or " USE_FILES,
                         name);
    walk_start(survey);
    window_drain(survey->window, survey);
    if (survey->home == NONE || !survey->notes.items[survey->home].read)
        return error_set(error, "%s refuses SMPs. %s, or " USE_FILES, name, key_advice);
    const struct fabric_port *home = &survey->fabric.ports.items[survey->home];
    if (home->number && home->state <= PORT_DOWN)
        return error_set(error, "%s is down. Choose another port with --device, or " USE_FILES,
                         name);
    if (home->peer_silent)
        return error_set(error,
                         "what is cabled to %s answers no SMPs: they are refused, or that cable "
                         "or switch is dead. %s, or " USE_FILES,
                         name, key_advice);
    return true;
}

static bool read_paths_only(struct survey *survey, const struct survey_target *targets,
                            size_t target_count)
{
    uint32_t first_switch = fabric_switch_of(&survey->fabric, survey->home);
    if (survey->wants_whole || !target_count || first_switch == NONE)
        return false;
    size_t many_ports = GREATER(SMALL_SUBNET_PORTS, PORTS_PER_TARGET * target_count);
    unsigned lmc = survey->fabric.ports.items[survey->home].lmc;
    return tables_route_more_than(survey, first_switch, many_ports << lmc) &&
           paths_read(survey, first_switch, targets, target_count);
}

static void read_whole(struct survey *survey, bool for_job)
{
    walk_everywhere(survey);
    window_drain(survey->window, survey);
    tables_read_all(survey);
    /* A job has its own adapters' firmware in the roster, and does not check standby SMs. */
    managers_read(survey, !for_job);
    firmware_read(survey, for_job);
    survey->fabric.subnets.items->extent =
        survey_is_partial(survey) ? EXTENT_PARTIAL : EXTENT_WHOLE;
}

bool survey_subnet(struct survey *survey, const struct survey_target *targets, size_t target_count,
                   struct fabric *fabric, struct error *error)
{
    forget_subnet(survey);
    if (!read_first_hop(survey, error))
        return false;
    survey->fabric.subnets.items->extent = EXTENT_PATHS;
    if (!read_paths_only(survey, targets, target_count))
        read_whole(survey, target_count > 0);
    size_t size;
    void *packed = fabric_pack(&survey->fabric, &size);
    tables_forget(survey);
    fabric_unpack(fabric, packed);
    silent_cables_join(fabric, targets, target_count, survey->fabric.ports.items[survey->home].lmc);
    free(packed);
    return true;
}
