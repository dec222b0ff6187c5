/* Links that negotiated less than they could, or less than their siblings: the links between the
 * same two levels whose ends are as capable. */
#include "exam.h"
#include "vote.h"

/* Without capabilities, this many links at one lower rate are taken for older equipment. */
enum {
    ALIKE_LINKS_MIN = 8
};

/* A rate as one number that sorts by Gb/s; 0 is unknown. */
static uint32_t rate_of(unsigned speed, unsigned lanes)
{
    uint32_t gbps = (uint32_t)link_gbps(speed, lanes);
    return gbps ? gbps << 16 | speed << 8 | lanes : 0;
}
#define RATE_GBPS(rate) ((rate) >> 16)
#define RATE_SPEED(rate) ((rate) >> 8 & 0xff)
#define RATE_LANES(rate) ((rate)&0xff)

static struct words rate_name(uint32_t rate)
{
    return words_link(RATE_SPEED(rate), RATE_LANES(rate));
}

struct link {
    uint32_t ends[2];
    uint32_t rate, best;  /* best: what both ends support, or 0 */
    uint64_t circles[3];  /* of siblings, from the closest outwards */
    uint64_t same_switch; /* the closest, on the switch at its upper end */
};

/* Many links that are reduced alike. */
struct crowd {
    struct link example;
    uint32_t against;
    size_t count;
    bool in_scope, mixed;
};

static unsigned highest_bit(unsigned mask)
{
    return mask ? 31 - (unsigned)__builtin_clz(mask) : 0;
}

static struct link describe(const struct exam *exam, uint32_t port)
{
    const struct fabric *fabric = exam->fabric;
    const struct fabric_port *near = &fabric->ports.items[port];
    const struct fabric_port *far = &fabric->ports.items[near->peer];
    const struct fabric_node *nodes = fabric->nodes.items;
    struct link link = {.ends = {port, near->peer},
                        .rate = rate_of(near->speed, near->lanes),
                        .best = rate_of(highest_bit(near->speeds_supported & far->speeds_supported),
                                        highest_bit(near->lanes_supported & far->lanes_supported))};
    /* The ends differ when the link retrained while they were being read. */
    if (rate_of(far->speed, far->lanes))
        link.rate = LESSER(link.rate, rate_of(far->speed, far->lanes));
    uint64_t models = (uint64_t)nodes[near->node].device_id << 32 | nodes[far->node].device_id;
    link.circles[2] = vote_group(0, nodes[near->node].subnet);
    link.circles[1] = vote_group(link.circles[2], exam->summary->node_level[near->node]);
    link.circles[0] = vote_group(link.circles[1], link.best ? link.best : models);
    link.same_switch = vote_group(link.circles[0], far->node);
    return link;
}

static uint32_t siblings_rate(const struct vote *rates, const struct link *link)
{
    /* A host cable is no measure for a trunk unless it is known that the trunk could match it. */
    size_t circle = 0, widest = link->best ? 2 : 1;
    while (circle < widest && vote_total(rates, link->circles[circle]) < 2)
        circle++;
    return GREATER(vote_winner(rates, link->circles[circle]),
                   vote_winner(rates, link->same_switch));
}

/* The end at which a setting forbids the wanted speed or width, or NONE. */
static uint32_t capping_end(const struct exam *exam, const struct link *link, uint32_t wanted,
                            const char **setting)
{
    for (size_t i = COUNT_OF(link->ends); i--;) {
        const struct fabric_port *end = &exam->fabric->ports.items[link->ends[i]];
        unsigned speed = highest_bit(end->speeds_enabled), lanes = highest_bit(end->lanes_enabled);
        if (speed && speed < RATE_SPEED(wanted) && speed <= RATE_SPEED(link->rate)) {
            *setting = speed < SPEED_QDR ? "LinkSpeedEnabled (OpenSM's force_link_speed)"
                                         : "LinkSpeedExtEnabled (OpenSM's force_link_speed_ext)";
            return link->ends[i];
        }
        if (lanes && lanes < RATE_LANES(wanted) && lanes <= RATE_LANES(link->rate)) {
            *setting = "LinkWidthEnabled (OpenSM's force_link_width)";
            return link->ends[i];
        }
    }
    return NONE;
}

static void add_rates(struct finding *finding, const struct link *link, uint32_t against)
{
    finding_text(finding, "rate", "%s", rate_name(link->rate).text);
    finding_text(finding, "expected_rate", "%s", rate_name(against).text);
    if (link->best)
        finding_text(finding, "supported_rate", "%s", rate_name(link->best).text);
}

static void report_link(struct exam *exam, const struct link *link, uint32_t against)
{
    const char *setting;
    uint32_t capped = capping_end(exam, link, against, &setting);
    struct finding *finding = exam_report(
        exam, "reduced-link", link->best ? SEVERITY_FAULT : SEVERITY_WARNING,
        exam->marks[link->ends[0]] & MARK_IN_SCOPE,
        "%s <-> %s runs at %s where its siblings run at %s", exam_label(exam, link->ends[0]).text,
        exam_label(exam, link->ends[1]).text, rate_name(link->rate).text, rate_name(against).text);
    exam_add_cable(exam, finding, link->ends[0]);
    add_rates(finding, link, against);
    if (!link->best) {
        finding_detail(finding, "What its ends support is not known.");
        finding_advise(finding, "Unless one end is older equipment, reseat or replace the cable.");
        return;
    }
    finding_text(finding, "cause", capped == NONE ? "cable" : "setting");
    if (capped == NONE) {
        finding_detail(finding, "Both ends support %s, and no setting holds them back.",
                       rate_name(link->best).text);
        finding_advise(finding, "Reseat or replace that cable.");
    } else {
        finding_detail(finding, "Both ends support %s, but a setting on %s caps it: %s.",
                       rate_name(link->best).text, exam_label(exam, capped).text, setting);
        finding_advise(finding, "Enable the full rate with ibportstate, then reset the port.");
    }
}

static void report_crowd(struct exam *exam, const struct crowd *crowd)
{
    const struct link *link = &crowd->example;
    const char *setting;
    bool capped = link->best && capping_end(exam, link, link->best, &setting) != NONE;
    struct finding *finding =
        exam_report(exam, "reduced-link", SEVERITY_WARNING, crowd->in_scope, "%s at %s%s %s %s",
                    words_counted(crowd->count, "link runs", "links run").text,
                    crowd->mixed ? "rates such as " : "", rate_name(link->rate).text,
                    link->best ? "though both ends support" : "where most run at",
                    rate_name(crowd->against).text);
    finding_detail(finding, "One is %s <-> %s.", exam_label(exam, link->ends[0]).text,
                   exam_label(exam, link->ends[1]).text);
    add_rates(finding, link, crowd->against);
    finding_number(finding, "links", (double)crowd->count);
    if (link->best)
        finding_text(finding, "cause", capped ? "setting" : "cable");
    if (capped) {
        exam_append(&finding->detail, " ", "A setting caps it: %s.", setting);
        finding_advise(finding, "Lift that setting unless it is meant.");
    } else {
        finding_advise(finding, "So many alike suggest split cables or older equipment. If that "
                                "is not so, check the cables' type.");
    }
}

typedef ARRAY(struct crowd) crowd_list;

static void join_crowd(const struct exam *exam, crowd_list *crowds, struct map *index, uint64_t key,
                       const struct link *link, uint32_t against)
{
    uint32_t known = map_get(index, key);
    struct crowd *crowd = known < crowds->count ? &crowds->items[known] : ARRAY_ADD(*crowds);
    if (known == NONE) {
        map_put(index, key, (uint32_t)crowds->count - 1);
        *crowd = (struct crowd){.example = *link, .against = against};
    }
    crowd->count++;
    crowd->mixed |= link->rate != crowd->example.rate || against != crowd->against;
    crowd->in_scope |= exam->marks[link->ends[0]] & MARK_IN_SCOPE;
}

void check_link_rates(struct exam *exam)
{
    ARRAY(struct link) links = {0};
    struct vote rates = {0};
    for (uint32_t port = 0; port < exam->fabric->ports.count; port++) {
        if (!exam_is_first_end(exam, port) || !(fabric_link_gbps(exam->fabric, port) > 0))
            continue;
        struct link *link = ARRAY_ADD(links);
        *link = describe(exam, port);
        for (size_t i = 0; i < COUNT_OF(link->circles); i++)
            vote_cast(&rates, link->circles[i], link->rate);
        vote_cast(&rates, link->same_switch, link->rate);
    }
    crowd_list crowds = {0};
    struct map crowd_by_key = {0};
    ARRAY_EACH (link, links) {
        const char *setting;
        uint32_t usual = siblings_rate(&rates, link);
        bool below_siblings = RATE_GBPS(link->rate) < RATE_GBPS(usual);
        if (link->best ? RATE_GBPS(link->rate) >= RATE_GBPS(link->best) : !below_siblings)
            continue;
        if (link->best && !below_siblings)
            join_crowd(exam, &crowds, &crowd_by_key,
                       capping_end(exam, link, link->best, &setting) != NONE, link, link->best);
        else if (!link->best &&
                 vote_count(&rates, link->circles[0], link->rate) >= ALIKE_LINKS_MIN &&
                 link->rate == vote_winner(&rates, link->same_switch))
            join_crowd(exam, &crowds, &crowd_by_key, vote_group(link->rate, usual), link, usual);
        else
            report_link(exam, link, usual);
    }
    ARRAY_EACH (crowd, crowds)
        report_crowd(exam, crowd);
    ARRAY_FREE(crowds);
    ARRAY_FREE(links);
    map_free(&crowd_by_key);
    vote_free(&rates);
}
