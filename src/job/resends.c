#include "resends.h"

enum {
    /* Streams get readings of their own for this many steps after the last rise. */
    STEPS_AFTER_RISE = 64
};
/* Counters that are cached for longer than this would take too long to wait for. */
static const int64_t longest_lag_ns = 250 * NS_PER_MS;
/* A port whose counters rose while it sent nothing is not read for this long. */
static const int64_t shared_for_ns = 10 * NS_PER_S;
static const int64_t longest_idle_ns = 200 * NS_PER_MS;

struct resends_port {
    bool is_counted;
    uint64_t total, rise;
    int64_t shared_until_ns;
};

struct resends {
    struct resends_port *ports;
    bool is_counted;
    unsigned rising_steps;
    int64_t lag_ns, step_began_ns;
};

static bool is_usable(const struct resends_port *port)
{
    return port->is_counted && (!port->shared_until_ns || clock_now_ns() >= port->shared_until_ns);
}

/* Adds to each port's rise. NULL samples means every port. */
static bool read_ports(struct job *job, const sample_list *samples, const index_list *turn)
{
    struct resends *resends = job->resends;
    struct message *order = leader_order(job, ACTION_RESENDS, sizeof(struct port_item));
    size_t count = samples ? turn->count : job->record->roster.ports.count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t port = samples ? samples->items[turn->items[i]].src : i;
        if (resends->ports[port].is_counted)
            leader_add_port(job, &order, port, 0);
    }
    struct message *replies = leader_exchange(job, order);
    if (!replies)
        return false;
    MESSAGE_EACH (const struct resends_reply, reply, replies) {
        struct resends_port *port = &resends->ports[reply->index];
        const struct hca_resends *read = &reply->resends;
        port->is_counted = read->known && read->lag_ns <= longest_lag_ns;
        /* The counters are 32 bits wide on some HCAs, and a reset of the HCA clears them. */
        port->rise += read->total > port->total ? read->total - port->total : 0;
        port->total = read->total;
        resends->is_counted |= port->is_counted;
        if (port->is_counted)
            resends->lag_ns = GREATER(resends->lag_ns, read->lag_ns);
    }
    free(replies);
    return true;
}

static void wait_out_cache(struct job *job)
{
    int64_t wait_ns = job->traffic_ended_ns + job->resends->lag_ns - clock_now_ns();
    if (wait_ns > 0)
        clock_sleep_ns(wait_ns);
}

static void forget_rises(struct job *job)
{
    for (size_t i = 0; i < job->record->roster.ports.count; i++)
        job->resends->ports[i].rise = 0;
}

bool resends_start(struct job *job, bool force)
{
    size_t count = job->record->roster.ports.count;
    if (job->resends && !force)
        return true;
    if (!job->resends) {
        job->resends = memory_new(1, sizeof *job->resends);
        job->resends->ports = memory_new(count, sizeof *job->resends->ports);
        for (uint32_t i = 0; i < count; i++)
            job->resends->ports[i].is_counted =
                leader_port(job, i)->has_verbs && leader_port(job, i)->rail != NONE;
    }
    wait_out_cache(job);
    return read_ports(job, NULL, NULL);
}

void resends_free(struct job *job)
{
    if (job->resends)
        free(job->resends->ports);
    free(job->resends);
    job->resends = NULL;
}

bool resends_are_counted(const struct job *job)
{
    return job->resends && job->resends->is_counted;
}

int64_t resends_lag_ns(const struct job *job)
{
    return job->resends->lag_ns;
}

bool resends_are_rising(const struct job *job)
{
    return job->resends->rising_steps;
}

static bool any_rise(const struct job *job)
{
    for (size_t i = 0; i < job->record->roster.ports.count; i++)
        if (job->resends->ports[i].rise && is_usable(&job->resends->ports[i]))
            return true;
    return false;
}

bool resends_before_step(struct job *job, const sample_list *samples, const index_list *turn)
{
    wait_out_cache(job);
    bool done = read_ports(job, samples, turn);
    forget_rises(job);
    job->resends->step_began_ns = clock_now_ns();
    return done;
}

/* The counters cover all of a port's traffic. A rise that goes on while this job sends nothing is
 * another program's, and leaves the stream's own share unknown. */
static bool rule_out_others(struct job *job, sample_list *samples, const index_list *turn)
{
    struct resends *resends = job->resends;
    int64_t step_ns = job->traffic_ended_ns - resends->step_began_ns;
    forget_rises(job);
    clock_sleep_ns(resends->lag_ns + LESSER(step_ns, longest_idle_ns));
    if (!read_ports(job, samples, turn))
        return false;
    ARRAY_EACH (index, *turn) {
        struct sample *sample = &samples->items[*index];
        if (resends->ports[sample->src].rise) {
            resends->ports[sample->src].shared_until_ns = clock_now_ns() + shared_for_ns;
            sample->resends_known = false;
            sample->resends = 0;
        }
        if (sample->resends)
            resends->rising_steps = STEPS_AFTER_RISE;
    }
    return true;
}

bool resends_after_step(struct job *job, sample_list *samples, const index_list *turn)
{
    wait_out_cache(job);
    if (!read_ports(job, samples, turn))
        return false;
    bool has_resent = false;
    ARRAY_EACH (index, *turn) {
        struct sample *sample = &samples->items[*index];
        const struct resends_port *port = &job->resends->ports[sample->src];
        sample->resends_known = is_usable(port) && sample->status == STATUS_OK;
        sample->resends = sample->resends_known ? (uint32_t)LESSER(port->rise, UINT32_MAX) : 0;
        has_resent |= sample->resends;
    }
    job->resends->rising_steps -= job->resends->rising_steps > 0;
    return !has_resent || rule_out_others(job, samples, turn);
}

bool resends_read_all(struct job *job, bool must_cover_all, int64_t *covered_ns)
{
    forget_rises(job);
    *covered_ns = clock_now_ns() - job->resends->lag_ns;
    if (!must_cover_all && !read_ports(job, NULL, NULL))
        return false;
    if (!must_cover_all && !any_rise(job))
        return true;
    wait_out_cache(job);
    *covered_ns = clock_now_ns();
    if (!read_ports(job, NULL, NULL))
        return false;
    if (any_rise(job))
        job->resends->rising_steps = STEPS_AFTER_RISE;
    return true;
}

bool resends_clear(const struct job *job, struct sample *sample)
{
    const struct resends_port *port = &job->resends->ports[sample->src];
    if (sample->status != STATUS_OK || !is_usable(port))
        return true;
    sample->resends_known = !port->rise;
    return sample->resends_known;
}
