/* Inspects the ports, and then streams through them. Each has a thread, since calls to firmware
 * are slow, and since one that never returns must not hang a prolog. */
#include "ibmatrix/host.h"
#include "ibmatrix/node.h"

#include <pthread.h>
#include <time.h>

/* A stream that fails takes 1.2 s, and streams take turns. */
enum {
    PATIENCE_SECONDS = 5,
    PATIENCE_SECONDS_A_PORT = 2
};

/* A thread writes only here, so that one which wakes after it was given up harms nothing. */
struct port_check {
    struct settings settings;
    struct roster roster;
    struct host_port_id id;
    struct roster_port port;
    struct node_port seen;
    pthread_t thread;
    bool has_thread;
};

static void *inspect(void *context)
{
    struct port_check *check = context;
    host_inspect_port(&check->id, &check->settings, &check->port);
    return NULL;
}

static void *stream(void *context)
{
    struct port_check *check = context;
    if (check->port.has_verbs && !check->port.trouble)
        node_stream(&check->settings, &check->roster, &check->port, &check->seen);
    return NULL;
}

/* Copies out the ports whose threads finish in time, and marks the rest. True if all did. */
static bool run_all(void *(*work)(void *), struct port_check *checks, struct roster *roster,
                    struct node_port *seen)
{
    size_t count = roster->ports.count;
    for (size_t i = 0; i < count; i++) {
        checks[i].has_thread = !pthread_create(&checks[i].thread, NULL, work, &checks[i]);
        if (!checks[i].has_thread)
            work(&checks[i]);
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS + PATIENCE_SECONDS_A_PORT * (time_t)count;
    bool all_finished = true;
    for (size_t i = 0; i < count; i++) {
        if (checks[i].has_thread && pthread_timedjoin_np(checks[i].thread, NULL, &deadline)) {
            seen[i].is_stuck = true;
            all_finished = false;
            continue;
        }
        roster->ports.items[i] = checks[i].port;
        seen[i] = checks[i].seen;
    }
    return all_finished;
}

static struct port_check *list_ports(struct record *record)
{
    host_port_list ids = {0};
    host_list_ports(record->settings.devices, &ids);
    struct port_check *checks = memory_new(ids.count, sizeof *checks);
    for (size_t i = 0; i < ids.count; i++) {
        checks[i] = (struct port_check){.settings = record->settings, .id = ids.items[i]};
        struct roster_port *port = ARRAY_ADD(record->roster.ports);
        *port =
            (struct roster_port){.number = ids.items[i].number, .rail = NONE, .fabric_port = NONE};
        TEXT_COPY(port->host, record->roster.hosts.items->name);
        TEXT_COPY(port->device, ids.items[i].device);
    }
    ARRAY_FREE(ids);
    return checks;
}

void node_check(struct record *record)
{
    struct roster *roster = &record->roster;
    host_describe(ARRAY_ADD(roster->hosts));
    struct port_check *checks = list_ports(record);
    struct node_port *seen = memory_new(roster->ports.count, sizeof *seen);
    bool all_finished = run_all(inspect, checks, roster, seen);
    if (all_finished) {
        roster_sort_and_name(roster);
        roster_leave_out_front_ends(roster, &record->settings);
        for (size_t i = 0; i < roster->ports.count; i++) {
            /* Only ports of one link layer are held against each other. */
            roster->ports.items[i].network = roster->ports.items[i].layer;
            checks[i].port = roster->ports.items[i];
            checks[i].roster = *roster;
        }
        all_finished = run_all(stream, checks, roster, seen);
    }
    node_judge(record, seen);
    record->finished = true;
    free(seen);
    /* A stuck thread still holds its part. */
    if (all_finished)
        free(checks);
}
