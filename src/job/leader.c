/* Gives orders, waits for their replies, and says why when the job cannot go on. */
#include "leader.h"
#include "ibmatrix/traced_paths.h"

#include <signal.h>

struct message *leader_order(struct job *job, enum action action, size_t item_size)
{
    bool connects = action == ACTION_OFFER || action == ACTION_CONNECT;
    bool reads_subnet = action >= ACTION_DISCOVER && action <= ACTION_ASK_AGAIN;
    /* Starting a GPU's driver can take tens of seconds. */
    bool starts_gpus = (action == ACTION_OPEN || action == ACTION_CLOSE) &&
                       job->rank->config->settings.memory == MEMORY_GPU;
    int64_t timeout_ns = (int64_t)(job->rank->config->rank_timeout_seconds * NS_PER_S);
    return message_like(&(struct message){
        .kind = MESSAGE_ORDER,
        .item_size = (uint32_t)item_size,
        .role = connects ? ROLE_CONNECT : ROLE_MEASURE,
        .action = action,
        .limit_ns = GREATER(ORDER_TIMEOUT_NS, timeout_ns) * (reads_subnet || connects ? 8 : 1) +
                    (starts_gpus ? 60 * NS_PER_S : 0),
    });
}

void leader_add_port(const struct job *job, struct message **order, uint32_t port,
                     uint32_t argument)
{
    *MESSAGE_ADD(*order, struct port_item) =
        (struct port_item){job->workers[port].address, port, argument};
}

struct message *leader_await(struct job *job, enum role role, int64_t limit_ns)
{
    /* Counted in slices, so that time spent suspended does not count. Waiting twice the limit
     * lets the port's own rank report it as stuck first. */
    const int64_t slice_ns = 10 * NS_PER_MS;
    struct message *reply = NULL;
    for (int64_t slices = 2 * limit_ns / slice_ns; !reply && !job->rank->is_alarmed; slices--) {
        reply = mailbox_take(&job->rank->leader[role], slice_ns);
        if (!reply && !slices) {
            struct message *alarm = message_like(&(struct message){.kind = MESSAGE_ALARM});
            MESSAGE_ADD(alarm, struct alarm)->cause = ALARM_LOST_ORDER;
            mailbox_put(&job->rank->inbox, alarm);
        }
    }
    return reply;
}

struct message *leader_exchange(struct job *job, struct message *order)
{
    enum role role = order->role;
    int64_t limit_ns = order->limit_ns;
    if (!order->size)
        return order;
    if (job->rank->is_alarmed)
        free(order);
    else
        mailbox_put(&job->rank->inbox, order);
    struct message *reply = leader_await(job, role, limit_ns);
    if (!reply && role == ROLE_MEASURE)
        leader_is_broken(job);
    return reply;
}

bool leader_command(struct job *job, struct message *order)
{
    struct message *reply = leader_exchange(job, order);
    bool obeyed = reply;
    free(reply);
    return obeyed;
}

static void add_alarm_finding(struct job *job, const struct alarm *alarm)
{
    struct findings *remarks = &job->record->remarks;
    const char *host = alarm->rank < job->host_of_rank.count ? job->host_of_rank.items[alarm->rank]
                                                             : "an unknown host";
    if (alarm->cause == ALARM_SIGNAL) {
        findings_add(remarks, "interrupted", SEVERITY_WARNING,
                     "The run was stopped by %s to rank %u on %s",
                     alarm->signal == SIGINT    ? "SIGINT"
                     : alarm->signal == SIGTERM ? "SIGTERM"
                                                : "SIGHUP",
                     alarm->rank, host);
        return;
    }
    struct finding *finding;
    if (alarm->cause == ALARM_LOST_ORDER) {
        finding = findings_add(remarks, "silent-rank", SEVERITY_FAULT,
                               "Every rank is alive, but a message between two of them never came");
        finding_advise(finding,
                       "Check that all hosts reach each other on the network that MPI uses.");
        return;
    }
    if (alarm->cause == ALARM_SILENT) {
        finding = findings_add(remarks, "silent-rank", SEVERITY_FAULT,
                               "Rank %u on %s stopped answering", alarm->rank, host);
        finding_detail(finding, "Nothing came from it for %g s, so the run ended early.",
                       job->rank->config->rank_timeout_seconds);
        finding_advise(finding,
                       "Check that host and the network that MPI uses, or run without it.");
    } else {
        finding = findings_add(remarks, "silent-rank", SEVERITY_FAULT,
                               "Rank %u on %s is stuck in a call to adapter %s", alarm->rank, host,
                               alarm->device);
        finding_advise(finding, "Look for driver or firmware errors in that host's kernel log.");
    }
    finding_number(finding, "rank", alarm->rank);
    if (alarm->rank < job->host_of_rank.count)
        places_add(&finding->where, place_of_host(host));
}

bool leader_is_broken(struct job *job)
{
    if (job->rank->is_alarmed && !job->is_broken) {
        job->is_broken = true;
        add_alarm_finding(job, &job->rank->alarm);
    }
    return job->is_broken;
}

bool job_is_broken(const struct job *job)
{
    return job->is_broken;
}

bool leader_may_go_on(struct job *job)
{
    double limit_seconds = job->rank->config->time_limit_seconds;
    if (limit_seconds && !job->is_out_of_time && leader_seconds(job) > limit_seconds) {
        job->is_out_of_time = true;
        struct finding *finding =
            findings_add(&job->record->remarks, "interrupted", SEVERITY_WARNING,
                         "The time limit of %g s ended the run early", limit_seconds);
        finding_advise(finding, "Allow more time, or use --quick.");
    }
    return !leader_is_broken(job) && !job->is_out_of_time && !job->cannot_save;
}

bool leader_shares_partition(const struct job *job, struct pair pair)
{
    uint16_t indices[2];
    return roster_common_pkey(leader_port(job, pair.src), leader_port(job, pair.dst),
                              (uint16_t)job->record->settings.pkey, &indices[0], &indices[1]);
}

bool leader_path(const struct job *job, struct pair pair, unsigned lid_offset,
                 struct probe_path *path)
{
    const struct settings *settings = &job->record->settings;
    const struct roster_port *from = leader_port(job, pair.src), *to = leader_port(job, pair.dst);
    unsigned mtu_bytes = LESSER(from->mtu_bytes, to->mtu_bytes);
    if (settings->mtu_bytes)
        mtu_bytes = LESSER(mtu_bytes, settings->mtu_bytes);
    *path = (struct probe_path){
        .guid = to->guid,
        .rank = to->rank,
        .lid = (uint16_t)(to->lid + (lid_offset & ((1U << to->lmc) - 1))),
        .base_lid = to->lid,
        .flow_label = to->layer == LAYER_ETHERNET ? flow_label_of(lid_offset) : 0,
        .source_path_bits = (uint8_t)(lid_offset & ((1U << from->lmc) - 1)),
        .mtu_bytes = (uint16_t)GREATER(mtu_bytes, 256),
        .global = to->layer == LAYER_ETHERNET || from->needs_grh || to->needs_grh ||
                  settings->gid_index != NONE,
    };
    if (path->global)
        memcpy(path->gid, to->gid, sizeof path->gid);
    uint16_t peers_index;
    return roster_common_pkey(from, to, (uint16_t)settings->pkey, &path->pkey_index, &peers_index);
}

void job_release_ports(struct job *job)
{
    if (job->is_releasing || !job->workers || job->rank->is_alarmed)
        return;
    struct message *order = leader_order(job, ACTION_CLOSE, sizeof(struct port_item));
    for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
        leader_add_port(job, &order, port, 0);
    job->is_releasing = true;
    mailbox_put(&job->rank->inbox, order);
}

void leader_finish(struct job *job)
{
    if (job->is_releasing)
        free(leader_await(job, ROLE_MEASURE, ORDER_TIMEOUT_NS));
    job->is_broken = job->rank->is_alarmed;
    ARRAY_EACH (host, job->host_of_rank)
        free(*host);
    ARRAY_FREE(job->host_of_rank);
    ARRAY_FREE(job->surveyors);
    ARRAY_FREE(job->lid_offsets);
    free(job->counter_source);
    free(job->node_readers);
    map_free(&job->failure_of_connection);
    ARRAY_FREE(job->failures);
    map_free(&job->best_figures);
    free(job->workers);
}
