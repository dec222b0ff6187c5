#include "traces.h"
#include "ibmatrix/trace.h"
#include "ibmatrix/words.h"

/* A few hosts in a large fabric have more paths between them than could ever be traced. */
static const int64_t survey_limit_ns = 30 * NS_PER_S;
enum {
    RECHECKS_OF_A_PORT = 4
};

enum trace_step {
    TRACE_OPEN,
    TRACE_GREET,
    TRACE_COUNT_ROUTERS,
    TRACE_FIND_HOPS,
    TRACE_CLOSE
};

struct trace_item {
    struct address address;
    uint32_t step, index;
    unsigned traffic_class;
    uint64_t job_id;
    struct trace_target target;
};

void traces_carry_out(struct worker *worker, const struct message *order, struct message **reply)
{
    const struct trace_item *items = (const void *)order->items;
    size_t count = order->size / sizeof *items;
    struct trace_target *targets = memory_new(count, sizeof *targets);
    for (size_t i = 0; i < count; i++)
        targets[i] = items[i].target;
    if (items->step == TRACE_OPEN) {
        worker->tracer = tracer_open(&worker->port, items->traffic_class, items->job_id);
        targets->udp_port = worker->tracer ? tracer_udp_port(worker->tracer) : 0;
    } else if (items->step == TRACE_GREET) {
        tracer_greet(worker->tracer, targets, count);
    } else if (items->step == TRACE_COUNT_ROUTERS) {
        tracer_count_routers(worker->tracer, targets, count);
    } else if (items->step == TRACE_FIND_HOPS) {
        tracer_find_hops(worker->tracer, targets, count);
    } else {
        tracer_close(worker->tracer);
        worker->tracer = NULL;
    }
    for (size_t i = 0; i < count; i++)
        *MESSAGE_ADD(*reply, struct trace_item) =
            (struct trace_item){.index = items[i].index, .target = targets[i]};
    free(targets);
}

struct session {
    struct job *job;
    uint16_t *udp_ports; /* by roster port; 0 for one that cannot trace */
    int64_t until_ns;
};

static struct trace_item *add_item(const struct job *job, struct message **order, uint32_t port,
                                   enum trace_step step, uint32_t index)
{
    struct trace_item *item = MESSAGE_ADD(*order, struct trace_item);
    *item = (struct trace_item){.address = job->workers[port].address,
                                .step = step,
                                .index = index,
                                .traffic_class = job->record->settings.traffic_class,
                                .job_id = job->id};
    return item;
}

/* Either way, close_session must follow. */
static bool open_session(struct job *job, struct session *session)
{
    const struct roster *roster = &job->record->roster;
    *session = (struct session){job, memory_new(roster->ports.count, sizeof(uint16_t)),
                                clock_now_ns() + survey_limit_ns};
    bool *routed = trace_mark_routed_ports(roster);
    struct message *order = leader_order(job, ACTION_TRACE, sizeof(struct trace_item));
    for (uint32_t port = 0; port < roster->ports.count; port++)
        if (routed[port])
            add_item(job, &order, port, TRACE_OPEN, port);
    free(routed);
    struct message *reply = leader_exchange(job, order);
    if (!reply)
        return false;
    MESSAGE_EACH (const struct trace_item, item, reply)
        session->udp_ports[item->index] = item->target.udp_port;
    free(reply);
    return true;
}

static bool close_session(struct session *session)
{
    struct job *job = session->job;
    struct message *order = leader_order(job, ACTION_TRACE, sizeof(struct trace_item));
    for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
        if (session->udp_ports[port])
            add_item(job, &order, port, TRACE_CLOSE, port);
    free(session->udp_ports);
    return leader_command(job, order);
}

/* Packets go only from and to ports of the job that could bind a socket to their own address. */
static bool take_step(struct session *session, enum trace_step step, struct trace *traces,
                      size_t count)
{
    struct job *job = session->job;
    struct message *order = leader_order(job, ACTION_TRACE, sizeof(struct trace_item));
    for (uint32_t i = 0; i < count; i++) {
        struct pair pair = traces[i].pair;
        if (!session->udp_ports[pair.src] || !session->udp_ports[pair.dst] ||
            (step == TRACE_FIND_HOPS && traces[i].routers < 2))
            continue;
        struct trace_target *target =
            &add_item(job, &order, step == TRACE_COUNT_ROUTERS ? pair.dst : pair.src, step, i)
                 ->target;
        *target =
            (struct trace_target){.udp_port = session->udp_ports[pair.dst], .trace = traces[i]};
        memcpy(target->address, leader_port(job, pair.dst)->gid, sizeof target->address);
    }
    struct message *reply = leader_exchange(job, order);
    if (!reply)
        return false;
    MESSAGE_EACH (const struct trace_item, item, reply)
        traces[item->index] = item->target.trace;
    free(reply);
    return true;
}

static bool count_routers(void *session, struct trace *traces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        traces[i].routers = ROUTERS_UNKNOWN;
    return take_step(session, TRACE_GREET, traces, count) &&
           take_step(session, TRACE_COUNT_ROUTERS, traces, count);
}

static bool find_hops(void *session, struct trace *traces, size_t count)
{
    return take_step(session, TRACE_FIND_HOPS, traces, count);
}

static bool has_time(void *context)
{
    struct session *session = context;
    return clock_now_ns() < session->until_ns && leader_may_go_on(session->job);
}

static void remark_on_traced_fabric(struct record *record, const struct trace_summary *summary)
{
    struct finding *finding =
        findings_add(&record->remarks, "traces", SEVERITY_NOTE, "%s showed %s between routers%s",
                     words_counted(summary->traces, "trace", "traces").text,
                     words_counted(summary->links, "link direction", "link directions").text,
                     summary->is_complete ? "" : ", and there may be more");
    finding_detail(finding, "No port sent more than %zu.", summary->most_of_a_port);
    if (summary->partial_traces)
        finding_append(finding, "On %s, some router did not answer.",
                       words_counted(summary->partial_traces, "path", "paths").text);
    if (!summary->is_complete)
        finding_advise(finding, "More hosts under each leaf would show the rest sooner.");
    finding_number(finding, "traces", (double)summary->traces);
    finding_number(finding, "most_of_a_port", (double)summary->most_of_a_port);
    finding_number(finding, "partial_traces", (double)summary->partial_traces);
    finding_number(finding, "links", (double)summary->links);
}

static void remark_on_unknown_paths(struct record *record, enum trace_outcome outcome)
{
    static const struct {
        const char *cause, *advice;
    } reasons[] = {
        [TRACE_BLOCKED] = {"no UDP packet got from one port to another",
                           "To have links named, let the hosts' firewalls pass UDP on these "
                           "interfaces."},
        [TRACE_SILENT] = {"the routers did not answer traces",
                          "To have links named, let the switches send ICMP Time Exceeded."},
        [TRACE_UNSTEADY] = {"packets of one flow took different paths",
                            "Links cannot be named while switches spray packets or routes change."},
        [TRACE_UNCLEAR] = {"the routers' answers fit no fabric",
                           "Run again if routes were changing."},
    };
    struct finding *finding = findings_add(&record->remarks, "traces", SEVERITY_NOTE,
                                           "Paths are unknown, as %s", reasons[outcome].cause);
    finding_detail(finding,
                   "Flow labels were varied, so that each port tried at least %d paths. That "
                   "crosses a given uplink with a chance of 99%% or more, if a leaf has one port "
                   "of the job for every three uplinks.",
                   PLAN_UNTRACED_FLOWS_A_PORT);
    finding_advise(finding, "%s", reasons[outcome].advice);
    finding_number(finding, "paths_of_a_port", PLAN_UNTRACED_FLOWS_A_PORT);
}

bool traces_survey(struct job *job)
{
    struct record *record = job->record;
    struct session session;
    struct trace_summary summary = {0};
    bool done = open_session(job, &session) &&
                trace_survey(&(struct trace_sender){count_routers, find_hops, has_time, &session},
                             !record->settings.quick, &record->roster, &record->fabric, &summary);
    done = close_session(&session) && done;
    if (done && summary.outcome == TRACE_DONE)
        remark_on_traced_fabric(record, &summary);
    else if (done && summary.outcome != TRACE_NOT_ROUTED && !record->settings.chosen_pairs)
        remark_on_unknown_paths(record, summary.outcome);
    return done;
}

static const struct traced_path *path_of(const struct job *job, struct pair pair, unsigned choice)
{
    return traced_paths_find(&job->record->fabric.traced, leader_port(job, pair.src)->fabric_port,
                             leader_port(job, pair.dst)->fabric_port, choice);
}

static void list_rechecks(const struct job *job, const pair_list *pairs, trace_list *traces)
{
    uint8_t *listed = memory_new(job->record->roster.ports.count, sizeof *listed);
    ARRAY_EACH (pair, *pairs) {
        for (unsigned choice = 0; choice <= UINT8_MAX; choice++) {
            const struct traced_path *path = path_of(job, *pair, choice);
            if (!path || !traced_path_is_whole(path) || listed[pair->src] == RECHECKS_OF_A_PORT)
                continue;
            listed[pair->src]++;
            *ARRAY_ADD(*traces) =
                (struct trace){.pair = *pair, .choice = (uint8_t)choice, .routers = path->routers};
        }
    }
    free(listed);
}

bool traces_recheck(struct job *job, const pair_list *pairs)
{
    struct record *record = job->record;
    trace_list traces = {0};
    list_rechecks(job, pairs, &traces);
    if (!traces.count)
        return true;
    struct session session;
    bool done = open_session(job, &session) && find_hops(&session, traces.items, traces.count);
    done = close_session(&session) && done;
    size_t moved = 0;
    ARRAY_EACH (trace, traces)
        moved +=
            trace_leaves_path(trace, &record->fabric, path_of(job, trace->pair, trace->choice));
    if (moved) {
        traced_paths_free(&record->fabric.traced);
        struct finding *finding = findings_add(
            &record->remarks, "traces", SEVERITY_NOTE,
            "%zu of %zu paths that were traced again had moved, so no trace is trusted", moved,
            traces.count);
        finding_advise(finding, "Look for a link or a routing session that went down or came up.");
    }
    ARRAY_FREE(traces);
    return done;
}
