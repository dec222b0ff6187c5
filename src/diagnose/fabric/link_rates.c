/* Links that negotiated less than they could, or less than their siblings: the links between the
 * same two levels whose ends are as capable. */
#include "check.h"
#include "histogram.h"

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
    uint32_t rate, best;      /* best: what both ends support, or 0 */
    uint64_t sibling_sets[3]; /* of siblings, from the closest outwards */
    uint64_t same_switch;     /* the closest, on the switch at its upper end */
};

/* Many links that are reduced alike. */
struct reduced_group {
    struct link example;
    uint32_t against;
    size_t count;
    bool in_scope, mixed;
};

static unsigned highest_bit(unsigned mask)
{
    return mask ? 31 - (unsigned)__builtin_clz(mask) : 0;
}

static struct link describe(const struct fabric_check *check, uint32_t port)
{
    const struct fabric *fabric = check->fabric;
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
    link.sibling_sets[2] = histogram_group(0, nodes[near->node].subnet);
    link.sibling_sets[1] =
        histogram_group(link.sibling_sets[2], check->summary->node_level[near->node]);
    link.sibling_sets[0] = histogram_group(link.sibling_sets[1], link.best ? link.best : models);
    link.same_switch = histogram_group(link.sibling_sets[0], far->node);
    return link;
}

static uint32_t siblings_rate(const struct histogram *rates, const struct link *link)
{
    /* Host links and inter-switch links are compared only when the capabilities are known. */
    size_t set = 0, widest = link->best ? 2 : 1;
    while (set < widest && histogram_total(rates, link->sibling_sets[set]) < 2)
        set++;
    return GREATER(histogram_majority(rates, link->sibling_sets[set]),
                   histogram_majority(rates, link->same_switch));
}

/* The end at which a setting forbids the wanted speed or width, or NONE. */
static uint32_t capping_end(const struct fabric_check *check, const struct link *link,
                            uint32_t wanted, const char **setting)
{
    for (size_t i = COUNT_OF(link->ends); i--;) {
        const struct fabric_port *end = &check->fabric->ports.items[link->ends[i]];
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

/* Whether one of the node's links runs at a higher speed than this one. */
static bool runs_faster_elsewhere(const struct fabric_check *check, const struct link *link,
                                  size_t end)
{
    const struct fabric_port *ports = check->fabric->ports.items;
    EACH_PORT_OF (port, check->fabric, ports[link->ends[end]].node)
        if (fabric_has_cable(check->fabric, port) && ports[port].speed > RATE_SPEED(link->rate))
            return true;
    return false;
}

/* A file of the stock tools does not say what a link's ends support. This gives the reason why
 * older equipment or a split cable cannot explain the link's rate, or NULL where they can. */
static const char *proof_of_fault(const struct fabric_check *check, const struct histogram *rates,
                                  const struct link *link, uint32_t usual)
{
    bool is_alone = histogram_count(rates, link->same_switch, link->rate) == 1;
    if (RATE_LANES(link->rate) < RATE_LANES(usual) && is_alone)
        return "A split cable would give its switch a second link as narrow.";
    if (is_alone && 2 * RATE_GBPS(link->rate) <= RATE_GBPS(usual) &&
        runs_faster_elsewhere(check, link, 0) && runs_faster_elsewhere(check, link, 1))
        return "Both ends run other links at a higher speed.";
    if (fabric_node_of(check->fabric, link->ends[0])->device_id &&
        4 * RATE_GBPS(link->rate) <= RATE_GBPS(histogram_majority(rates, link->sibling_sets[0])))
        return "Links between the same models run at least four times as fast.";
    return NULL;
}

/* proof stands in for the capabilities where those are unknown, and may be NULL. */
static void report_link(struct fabric_check *check, const struct link *link, uint32_t against,
                        const char *proof)
{
    const char *setting;
    uint32_t capped = capping_end(check, link, against, &setting);
    struct finding *finding =
        check_report(check, "reduced-link", link->best || proof ? SEVERITY_FAULT : SEVERITY_WARNING,
                     check->marks[link->ends[0]] & MARK_IN_SCOPE,
                     "%s <-> %s runs at %s where its siblings run at %s",
                     check_label(check, link->ends[0]).text, check_label(check, link->ends[1]).text,
                     rate_name(link->rate).text, rate_name(against).text);
    check_add_cable(check, finding, link->ends[0]);
    add_rates(finding, link, against);
    if (!link->best) {
        finding_detail(finding, "%s", proof ? proof : "What its ends support is not known.");
        finding_advise(finding,
                       proof ? "Reseat or replace that cable, unless a port's setting caps it."
                             : "Unless one end is older equipment, reseat or replace the cable.");
        return;
    }
    finding_text(finding, "cause", capped == NONE ? "cable" : "setting");
    if (capped == NONE) {
        finding_detail(finding, "Both ends support %s, and no setting holds them back.",
                       rate_name(link->best).text);
        finding_advise(finding, "Reseat or replace that cable.");
    } else {
        finding_detail(finding, "Both ends support %s, but a setting on %s caps it: %s.",
                       rate_name(link->best).text, check_label(check, capped).text, setting);
        finding_advise(finding, "Enable the full rate with ibportstate, then reset the port.");
    }
}

static void report_group(struct fabric_check *check, const struct reduced_group *group)
{
    const struct link *link = &group->example;
    const char *setting;
    bool capped = link->best && capping_end(check, link, link->best, &setting) != NONE;
    struct finding *finding =
        check_report(check, "reduced-link", SEVERITY_WARNING, group->in_scope, "%s at %s%s %s %s",
                     words_counted(group->count, "link runs", "links run").text,
                     group->mixed ? "rates such as " : "", rate_name(link->rate).text,
                     link->best ? "though both ends support" : "where most run at",
                     rate_name(group->against).text);
    finding_detail(finding, "One is %s <-> %s.", check_label(check, link->ends[0]).text,
                   check_label(check, link->ends[1]).text);
    add_rates(finding, link, group->against);
    finding_number(finding, "links", (double)group->count);
    if (link->best)
        finding_text(finding, "cause", capped ? "setting" : "cable");
    if (capped) {
        check_append(&finding->detail, " ", "A setting caps it: %s.", setting);
        finding_advise(finding, "Lift that setting unless it is meant.");
    } else {
        finding_advise(finding, "So many alike suggest split cables or older equipment. If that "
                                "is not so, check the cables' type.");
    }
}

typedef ARRAY(struct reduced_group) group_list;

static void add_to_group(const struct fabric_check *check, group_list *groups, struct map *index,
                         uint64_t key, const struct link *link, uint32_t against)
{
    uint32_t known = map_get(index, key);
    struct reduced_group *group =
        known < groups->count ? &groups->items[known] : ARRAY_ADD(*groups);
    if (known == NONE) {
        map_put(index, key, (uint32_t)groups->count - 1);
        *group = (struct reduced_group){.example = *link, .against = against};
    }
    group->count++;
    group->mixed |= link->rate != group->example.rate || against != group->against;
    group->in_scope |= check->marks[link->ends[0]] & MARK_IN_SCOPE;
}

/* A plane of an XDR port is one lane by design. */
static bool fell_to_one_lane(const struct fabric_check *check, const struct link *link)
{
    const char *setting;
    return RATE_LANES(link->rate) == 1 && RATE_SPEED(link->rate) < SPEED_XDR &&
           (!link->best ||
            (RATE_LANES(link->best) > 1 && capping_end(check, link, link->best, &setting) == NONE));
}

void check_link_rates(struct fabric_check *check)
{
    ARRAY(struct link) links = {0};
    struct histogram rates = {0}, wide_rates = {0};
    size_t unknown = 0;
    for (uint32_t port = 0; port < check->fabric->ports.count; port++) {
        if (!check_is_first_end(check, port))
            continue;
        if (!(fabric_link_gbps(check->fabric, port) > 0)) {
            unknown +=
                check->fabric->subnets.items[fabric_node_of(check->fabric, port)->subnet].extent ==
                EXTENT_WHOLE;
            continue;
        }
        struct link *link = ARRAY_ADD(links);
        *link = describe(check, port);
        for (size_t i = 0; i < COUNT_OF(link->sibling_sets); i++)
            histogram_add(&rates, link->sibling_sets[i], link->rate);
        histogram_add(&rates, link->same_switch, link->rate);
        if (RATE_LANES(link->rate) > 1)
            histogram_add(&wide_rates, link->sibling_sets[2], link->rate);
    }
    group_list groups = {0};
    struct map group_by_key = {0};
    ARRAY_EACH (link, links) {
        if (check->marks[link->ends[0]] & check->marks[link->ends[1]] & MARK_OFF_PLAN)
            continue;
        const char *setting;
        uint32_t usual = siblings_rate(&rates, link);
        uint32_t overall = histogram_majority(&wide_rates, link->sibling_sets[2]);
        /* Many links may fall back to 1x together, so these are held against any wider ones. */
        if (overall && fell_to_one_lane(check, link)) {
            report_link(check, link, RATE_LANES(usual) > 1 ? usual : overall,
                        "A link falls back to 1x when one of its lanes fails.");
            continue;
        }
        bool below_siblings = RATE_GBPS(link->rate) < RATE_GBPS(usual);
        if (link->best ? RATE_GBPS(link->rate) >= RATE_GBPS(link->best) : !below_siblings)
            continue;
        if (link->best && !below_siblings)
            add_to_group(check, &groups, &group_by_key,
                         capping_end(check, link, link->best, &setting) != NONE, link, link->best);
        else if (!link->best &&
                 histogram_count(&rates, link->sibling_sets[0], link->rate) >= ALIKE_LINKS_MIN &&
                 link->rate == histogram_majority(&rates, link->same_switch))
            add_to_group(check, &groups, &group_by_key, histogram_group(link->rate, usual), link,
                         usual);
        else
            report_link(check, link, usual, proof_of_fault(check, &rates, link, usual));
    }
    ARRAY_EACH (group, groups)
        report_group(check, group);
    if (unknown)
        findings_add(check->findings, "not-checked", SEVERITY_NOTE,
                     "The topology gives no rate for %s",
                     words_counted(unknown, "cable", "cables").text);
    ARRAY_FREE(groups);
    ARRAY_FREE(links);
    map_free(&group_by_key);
    histogram_free(&rates);
    histogram_free(&wide_rates);
}
