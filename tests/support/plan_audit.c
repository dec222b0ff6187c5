#include "plan_audit.h"

#include <math.h>

struct link_tally {
    double round_gbps, best_planned_gbps, best_gbps, total_gbps;
    size_t round, crossings;
    uint64_t signature;
};

/* Returns the rate that the pair would have alone. */
static double trace(const struct plan_input *input, struct pair pair, struct fabric_path *path)
{
    const struct roster_port *src = &input->roster->ports.items[pair.src];
    const struct roster_port *dst = &input->roster->ports.items[pair.dst];
    fabric_trace(input->fabric, src->fabric_port, dst->fabric_port, 0, path);
    double gbps = dst->link_gbps > 0 ? dst->link_gbps : INFINITY;
    for (unsigned i = 0; i < path->count; i++)
        gbps = fmin(gbps, fabric_link_gbps(input->fabric, path->links[i]));
    return gbps;
}

static void audit_links(const struct plan_input *input, struct pair pair, size_t round,
                        struct link_tally *links, struct plan_audit *audit)
{
    struct fabric_path path;
    double gbps = trace(input, pair, &path);
    uint64_t seed = (uint64_t)pair.src << 16 | pair.dst, mark = random_next(&seed);
    audit->crossings += path.count;
    for (unsigned i = 0; i < path.count; i++) {
        struct link_tally *link = &links[path.links[i]];
        link->round_gbps = gbps + (link->round == round ? link->round_gbps : 0);
        link->round = round;
        link->signature += mark;
        if (path.end == PATH_ARRIVES)
            link->best_planned_gbps = fmax(link->best_planned_gbps, gbps);
        if (!link->crossings++)
            audit->rounds_to_cover = round;
        if (link->round_gbps > 1.001 * fabric_link_gbps(input->fabric, path.links[i]))
            audit->overloads++;
    }
}

static void audit_all_pairs(const struct plan_input *input, const uint8_t *planned,
                            struct link_tally *links, struct plan_audit *audit)
{
    size_t count = input->roster->ports.count;
    for (size_t dst = 0; dst < count; dst++) {
        size_t peers = 0;
        for (size_t src = 0; src < count; src++) {
            if (!roster_pair_is_tested(input->roster, src, dst))
                continue;
            peers++;
            audit->missing_pairs += !planned[dst * count + src];
            struct fabric_path path;
            double gbps = trace(input, (struct pair){(uint16_t)src, (uint16_t)dst}, &path);
            for (unsigned i = 0; i < path.count; i++) {
                struct link_tally *link = &links[path.links[i]];
                link->total_gbps += gbps;
                if (path.end == PATH_ARRIVES)
                    link->best_gbps = fmax(link->best_gbps, gbps);
            }
        }
        audit->bound = GREATER(audit->bound, peers);
    }
    struct map sharing = {0};
    for (uint32_t i = 0; i < input->fabric->ports.count; i++) {
        if (links[i].best_gbps == 0)
            continue;
        double rounds = links[i].total_gbps / fabric_link_gbps(input->fabric, i);
        audit->bound = GREATER(audit->bound, (size_t)ceil(rounds - 1e-6));
        audit->links_in_use++;
        audit->links_missed += links[i].best_planned_gbps < links[i].best_gbps;
        audit->links_thrice += links[i].crossings >= 3;
        uint32_t others = map_get(&sharing, links[i].signature) + 1;
        map_put(&sharing, links[i].signature, others);
        audit->links_distinct += others == 0;
        audit->links_distinct -= others == 1;
    }
    map_free(&sharing);
}

/* What all of a link's fastest pairs have in common: by place, the link that each crosses so many
 * hops before or after it, or NONE where they differ. */
enum {
    OWN_PLACE = 6,
    PLACES = 2 * OWN_PLACE + 1
};
typedef uint32_t companions[PLACES];

static void keep_companions(const struct fabric_path *path, unsigned hop, companions kept)
{
    bool is_first = kept[OWN_PLACE] == NONE;
    for (unsigned place = 0; place < PLACES; place++) {
        unsigned other = hop + place - OWN_PLACE;
        uint32_t link = other < path->count ? path->links[other] : NONE;
        kept[place] = is_first || kept[place] == link ? link : NONE;
    }
}

/* A pair has one link at each place. So links that have the same companion at the same place need a
 * pair each, and the companion must carry all those pairs. */
static void bound_by_companions(const struct fabric *fabric, const struct link_tally *links,
                                companions *kept, struct quick_bound *bound)
{
    for (unsigned place = 0; place < PLACES; place++) {
        double *gbps = memory_new(fabric->ports.count, sizeof *gbps);
        for (uint32_t link = 0; link < fabric->ports.count; link++) {
            uint32_t companion = kept[link][place];
            if (companion == NONE)
                continue;
            gbps[companion] += links[link].best_gbps;
            size_t rounds =
                (size_t)ceil(gbps[companion] / fabric_link_gbps(fabric, companion) - 1e-6);
            if (rounds > bound->rounds)
                *bound = (struct quick_bound){rounds, companion};
        }
        free(gbps);
    }
}

struct quick_bound plan_audit_quick_bound(const struct plan_input *input)
{
    size_t count = input->roster->ports.count, link_count = input->fabric->ports.count;
    struct link_tally *links = memory_new(link_count, sizeof *links);
    companions *kept = (companions *)indices_new(link_count * PLACES);
    for (size_t dst = 0; dst < count; dst++) {
        for (size_t src = 0; src < count; src++) {
            if (!roster_pair_is_tested(input->roster, src, dst))
                continue;
            struct fabric_path path;
            double gbps = trace(input, (struct pair){(uint16_t)src, (uint16_t)dst}, &path);
            for (unsigned hop = 0; path.end == PATH_ARRIVES && hop < path.count; hop++) {
                uint32_t link = path.links[hop];
                if (gbps > links[link].best_gbps)
                    kept[link][OWN_PLACE] = NONE;
                links[link].best_gbps = fmax(links[link].best_gbps, gbps);
                if (gbps == links[link].best_gbps)
                    keep_companions(&path, hop, kept[link]);
            }
        }
    }
    struct quick_bound bound = {0, NONE};
    bound_by_companions(input->fabric, links, kept, &bound);
    free(kept);
    free(links);
    return bound;
}

struct plan_audit plan_audit(const struct plan_input *input, const struct plan *plan,
                             bool all_pairs)
{
    struct plan_audit audit = {0};
    size_t count = input->roster->ports.count;
    struct link_tally *links = memory_new(input->fabric->ports.count, sizeof *links);
    size_t *sent = memory_new(count, sizeof *sent), *received = memory_new(count, sizeof *received);
    uint8_t *planned = memory_new(count, count);
    for (size_t round = 1; round <= plan->round_ends.count; round++) {
        struct plan_round pairs = plan_round(plan, round - 1);
        for (const struct pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
            audit.port_clashes += (sent[pair->src] == round) + (received[pair->dst] == round);
            sent[pair->src] = received[pair->dst] = round;
            uint8_t *seen = &planned[pair->dst * count + pair->src];
            audit.wrong_pairs +=
                *seen || !roster_pair_is_tested(input->roster, pair->src, pair->dst);
            audit.queue_pairs += !*seen && !planned[pair->src * count + pair->dst];
            *seen = 1;
            audit_links(input, *pair, round, links, &audit);
        }
    }
    for (size_t port = 0; port < count; port++) {
        bool tested = false;
        for (size_t peer = 0; peer < count && !tested; peer++)
            tested = roster_pair_is_tested(input->roster, port, peer);
        audit.untouched_ports += tested && (!sent[port] || !received[port]);
    }
    if (all_pairs)
        audit_all_pairs(input, planned, links, &audit);
    free(links);
    free(sent);
    free(received);
    free(planned);
    return audit;
}
