#include "turns.h"

enum {
    /* A round is split no further than this, so that a large job ends even if splitting is no help.
     */
    MOST_TURNS = 128,
    /* A job starts with this many pairs at once, and doubles that while the results are fair. */
    FIRST_LIMIT = 16,
    /* After this many turns that lowered no limit, higher ones are tried. */
    CALM_TURNS = 256,
    FIRST_TRY_ALONE = MOST_TRIES - 3
};

/* A host's entry is that of its first port. */
struct pacing_port {
    uint32_t host;
    uint32_t limit;          /* of a host: how many pairs it takes part in at once */
    uint32_t active, unfair; /* of a host, in one turn */
    bool is_taken;           /* of a port, in one turn */
};

struct pacing {
    const struct job *job;
    struct pacing_port *ports;
    /* For the whole job, since hosts may share processors, as virtual machines do. */
    uint32_t limit, calm_turns;
    bool is_starting;
};

static struct pacing *pacing_for(struct job *job, const struct probe_step *settings)
{
    if (!job->pacing)
        job->pacing = memory_new(2, sizeof *job->pacing);
    struct pacing *pacing = &job->pacing[test_kinds[settings->test].is_stream];
    uint32_t count = (uint32_t)job->record->roster.ports.count;
    if (pacing->ports)
        return pacing;
    *pacing = (struct pacing){.job = job,
                              .ports = memory_new(count, sizeof *pacing->ports),
                              .limit = FIRST_LIMIT,
                              .is_starting = true};
    for (uint32_t i = 0, host = 0; i < count; i++) {
        if (strcmp(leader_port(job, i)->host, leader_port(job, host)->host) != 0)
            host = i;
        pacing->ports[i] = (struct pacing_port){.host = host, .limit = count};
    }
    return pacing;
}

void turns_free(struct job *job)
{
    for (int i = 0; job->pacing && i < 2; i++)
        free(job->pacing[i].ports);
    free(job->pacing);
    job->pacing = NULL;
}

/* The hosts whose processors a sample needs: a stream needs little of the receiver's, unless its
 * messages are small and each takes a credit. */
static unsigned hosts_of(const struct pacing *pacing, const struct sample *sample,
                         struct pacing_port *hosts[2])
{
    hosts[0] = &pacing->ports[pacing->ports[sample->src].host];
    hosts[1] = &pacing->ports[pacing->ports[sample->dst].host];
    bool needs_receiver = !test_kinds[sample->test].is_stream ||
                          (sample->size_bytes < LINK_BOUND_BYTES &&
                           leader_uses_immediates(pacing->job, sample->variant));
    return needs_receiver && hosts[0] != hosts[1] ? 2 : 1;
}

static void count_in(struct pacing *pacing, const struct sample *sample)
{
    struct pacing_port *hosts[2];
    for (unsigned i = hosts_of(pacing, sample, hosts); i--;) {
        hosts[i]->active++;
        hosts[i]->unfair += sample->unfair != UNFAIR_NOT;
    }
    pacing->ports[sample->src].is_taken = pacing->ports[sample->dst].is_taken = true;
}

static void clear_counts(struct pacing *pacing, const sample_list *samples, const index_list *turn)
{
    ARRAY_EACH (index, *turn) {
        const struct sample *sample = &samples->items[*index];
        struct pacing_port *hosts[2];
        for (unsigned i = hosts_of(pacing, sample, hosts); i--;)
            hosts[i]->active = hosts[i]->unfair = 0;
        pacing->ports[sample->src].is_taken = pacing->ports[sample->dst].is_taken = false;
    }
}

static bool fits(const struct pacing *pacing, const struct sample *sample, bool needs_free_ports,
                 unsigned try)
{
    struct pacing_port *hosts[2];
    for (unsigned i = hosts_of(pacing, sample, hosts); i--;)
        if (hosts[i]->active >= (try ? 1 : hosts[i]->limit))
            return false;
    return !needs_free_ports ||
           !(pacing->ports[sample->src].is_taken || pacing->ports[sample->dst].is_taken);
}

uint32_t turns_partner(const struct probe_step *settings, const sample_list *samples,
                       const struct map *by_sender, uint32_t index)
{
    if (!settings->hold_ns)
        return NONE;
    uint32_t other = map_get(by_sender, samples->items[index].dst);
    return other != NONE && samples->items[other].dst == samples->items[index].src ? other : NONE;
}

static size_t most_at_once(const struct pacing *pacing, size_t count, unsigned try)
{
    size_t most = try >= FIRST_TRY_ALONE ? 1 : LESSER(pacing->limit, count) >> try;
    return GREATER(most, (count + MOST_TURNS - 1) / MOST_TURNS);
}

void turns_take(struct job *job, const struct probe_step *settings, const sample_list *samples,
                unsigned try, index_list *waiting, index_list *turn)
{
    struct pacing *pacing = pacing_for(job, settings);
    /* In some steps a port must not send and answer at once: its pingpong would wait for the
     * other's, and MPI's acknowledgements would queue behind its own data. */
    bool needs_free_ports =
        !test_kinds[settings->test].is_stream ||
        (job->record->settings.transport == TRANSPORT_MPI && !settings->hold_ns);
    size_t most = most_at_once(pacing, samples->count, try), kept = 0;
    struct map in_turn = {0}; /* by sender */
    turn->count = 0;
    ARRAY_EACH (index, *waiting) {
        const struct sample *sample = &samples->items[*index];
        bool is_bound =
            step_is_whole(settings) || turns_partner(settings, samples, &in_turn, *index) != NONE;
        if (!is_bound && (turn->count >= most || !fits(pacing, sample, needs_free_ports, try))) {
            waiting->items[kept++] = *index;
            continue;
        }
        count_in(pacing, sample);
        *ARRAY_ADD(*turn) = *index;
        if (settings->hold_ns)
            map_put(&in_turn, sample->src, *index);
    }
    /* A stream that was passed over must still join its partner. */
    waiting->count = kept;
    kept = 0;
    ARRAY_EACH (index, *waiting) {
        if (turns_partner(settings, samples, &in_turn, *index) != NONE)
            *ARRAY_ADD(*turn) = *index;
        else
            waiting->items[kept++] = *index;
    }
    waiting->count = kept;
    map_free(&in_turn);
    clear_counts(pacing, samples, turn);
}

/* Fewer unfair results than this cost less to take again than a further turn does. */
static bool is_many(size_t unfair, size_t active)
{
    return unfair >= 2 && 4 * unfair >= active;
}

static void raise_limits(struct pacing *pacing, uint32_t port_count)
{
    pacing->is_starting = true;
    for (uint32_t i = 0; i < port_count; i++)
        pacing->ports[i].limit = LESSER(2 * pacing->ports[i].limit, port_count);
    pacing->calm_turns = 0;
}

/* Halves the limit of each host with many unfair results. Returns the lowest such limit, or 0, and
 * counts the unfair results on other hosts. */
static uint32_t lower_host_limits(struct pacing *pacing, const sample_list *samples,
                                  const index_list *turn, size_t *elsewhere)
{
    uint32_t lowest = 0;
    ARRAY_EACH (index, *turn) {
        struct pacing_port *hosts[2];
        bool is_elsewhere = samples->items[*index].unfair;
        for (unsigned i = hosts_of(pacing, &samples->items[*index], hosts); i--;) {
            if (!is_many(hosts[i]->unfair, hosts[i]->active))
                continue;
            hosts[i]->limit = hosts[i]->active / 2;
            lowest = lowest ? LESSER(lowest, hosts[i]->limit) : hosts[i]->limit;
            is_elsewhere = false;
        }
        *elsewhere += is_elsewhere;
    }
    return lowest;
}

void turns_learn(struct job *job, const struct probe_step *settings, const sample_list *samples,
                 const index_list *turn)
{
    struct pacing *pacing = pacing_for(job, settings);
    uint32_t port_count = (uint32_t)job->record->roster.ports.count;
    size_t unfair = 0, elsewhere = 0;
    ARRAY_EACH (index, *turn) {
        count_in(pacing, &samples->items[*index]);
        unfair += samples->items[*index].unfair != UNFAIR_NOT;
    }
    uint32_t host_limit = lower_host_limits(pacing, samples, turn, &elsewhere);
    clear_counts(pacing, samples, turn);
    bool is_widespread = is_many(unfair, turn->count);
    /* A cluster's hosts tend to be alike, so the others need not find this out one by one. */
    for (uint32_t i = 0; is_widespread && host_limit && i < port_count; i++)
        pacing->ports[i].limit = LESSER(pacing->ports[i].limit, host_limit);
    if (is_many(elsewhere, turn->count)) {
        pacing->limit = (uint32_t)turn->count / 2;
        pacing->is_starting = false;
    } else if (pacing->is_starting && !is_widespread && turn->count >= pacing->limit) {
        pacing->limit = 2 * (uint32_t)turn->count;
    }
    pacing->calm_turns = is_widespread || host_limit ? 0 : pacing->calm_turns + 1;
    if (pacing->calm_turns == CALM_TURNS)
        raise_limits(pacing, port_count);
}
