/* Findings for bad results that could not be traced to one component. */
#include "explain.h"

enum {
    GROUP_PORTS_MAX = 64,
    PORTS_IN_WORDS = 3
};

typedef ARRAY(const struct leftover *) leftover_set;
typedef ARRAY(uint16_t) port_list;

static const struct {
    const char *key, *one, *several, *between;
    enum effect effect;
} wording[SYMPTOM_COUNT] = {
    {"corrupt", "corrupted transfer", "corrupted transfers", "arrives changed", EFFECT_CORRUPTING},
    {"failed", "failure", "failures", "fails", EFFECT_DEAD},
    {"unanswered", "unanswered ping", "unanswered pings", "fails", EFFECT_DEAD},
    {"resends", "stream with resends", "streams with resends", "loses packets", EFFECT_LOSSY},
    {"lost_pings", "lost ping", "lost pings", "loses packets", EFFECT_LOSSY},

    {"late", "result with high latency", "results with high latency", "has high latency",
     EFFECT_LATE},
    {"slow", "slow result", "slow results", "is slow", EFFECT_SLOW},
    {"lossy_flows", "flow with loss under load", "flows with loss under load", "", EFFECT_NONE},
    {"slow_flows", "slow flow under load", "slow flows under load", "is slow", EFFECT_SLOW},
    {"slow_small", "slow result with small messages", "slow results with small messages", "",
     EFFECT_NONE},
};

static struct finding *explain_set(struct explanation *explanation, const leftover_set *set,
                                   const char *kind, enum severity severity, const char *ending)
{
    double counts[SYMPTOM_COUNT] = {0};
    ARRAY_EACH (leftover, *set)
        counts[(*leftover)->symptom] += (*leftover)->bad;
    struct words list = {""};
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (counts[symptom] > 0)
            list = words_format("%s%s%s", list.text, *list.text ? " and " : "",
                                words_counted((uint64_t)counts[symptom], wording[symptom].one,
                                              wording[symptom].several)
                                    .text);
    struct finding *finding =
        findings_add(explanation->findings, kind, severity, "%s %s", list.text, ending);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (counts[symptom] > 0)
            finding_number(finding, wording[symptom].key, counts[symptom]);
    const struct observation *example = set->items[0]->last;
    struct words pair = pair_name(explanation->paths, measurement_pair(example->measurement));
    finding_detail(finding, "%s is %s in the %s test%s.", set->count > 1 ? "One" : "It", pair.text,
                   test_names[example->measurement->test],
                   symptom_is_slowness(set->items[0]->symptom)
                       ? words_format(", at %s of %s", words_rate(example->measurement->value).text,
                                      words_rate(example->norm.expected).text)
                             .text
                       : "");
    finding_text(finding, "witness", "%s", pair.text);
    finding_text(finding, "test", "%s", test_names[example->measurement->test]);
    return finding;
}

/* Splits the ports of bad pairs in two: the fewest that take part in them all, and their peers. */
static void find_groups(size_t port_count, const leftover_set *set, port_list groups[2])
{
    uint8_t *group_of = memory_new(port_count, 1);
    uint32_t *pairs_of = memory_new(port_count, sizeof *pairs_of);
    for (uint16_t most = 0; groups[0].count < GROUP_PORTS_MAX; group_of[most] = 1) {
        memset(pairs_of, 0, port_count * sizeof *pairs_of);
        ARRAY_EACH (leftover, *set) {
            const struct measurement *bad = (*leftover)->last->measurement;
            if (group_of[bad->src] != 1 && group_of[bad->dst] != 1)
                pairs_of[bad->src]++, pairs_of[bad->dst]++;
        }
        for (size_t port = 0; port < port_count; port++)
            most = pairs_of[port] > pairs_of[most] ? (uint16_t)port : most;
        if (!pairs_of[most])
            break;
        *ARRAY_ADD(groups[0]) = most;
    }
    ARRAY_EACH (leftover, *set) {
        const struct measurement *bad = (*leftover)->last->measurement;
        group_of[bad->src] = group_of[bad->src] ? group_of[bad->src] : 2;
        group_of[bad->dst] = group_of[bad->dst] ? group_of[bad->dst] : 2;
    }
    groups[0].count = 0;
    for (size_t port = 0; port < port_count; port++)
        if (group_of[port])
            *ARRAY_ADD(groups[group_of[port] - 1]) = (uint16_t)port;
    free(group_of);
    free(pairs_of);
}

static struct words group_name(const struct roster *roster, const port_list *group)
{
    struct words name = {""};
    size_t named = group->count > PORTS_IN_WORDS + 1 ? PORTS_IN_WORDS : group->count;
    for (size_t i = 0; i < named; i++)
        name = words_format("%s%s%s", name.text, i ? ", " : "",
                            roster->ports.items[group->items[i]].name);
    return named < group->count ? words_format("{%s and %zu more}", name.text, group->count - named)
           : named > 1          ? words_format("{%s}", name.text)
                                : name;
}

/* Where flow labels were varied, one pair has good paths as well as bad ones. */
static void explain_share_of_paths(const struct explanation *explanation, const port_list groups[2],
                                   const struct measurement *like, struct finding *finding)
{
    uint8_t *sides = memory_new(explanation->record->roster.ports.count, 1);
    for (unsigned side = 0; side < 2; side++)
        ARRAY_EACH (port, groups[side])
            sides[*port] = 1 << side;
    size_t paths = 0, bad = 0;
    ARRAY_EACH (one, baseline_series(explanation->baseline, like)->span) {
        if (one->retest || one->unfair || (sides[one->src] | sides[one->dst]) != 3)
            continue;
        struct path path;
        baseline_trace(explanation->baseline, one, false, &path);
        paths++;
        bad += one->status == STATUS_FAILED || measurement_resends(one) ||
               measurement_is_poor(one, baseline_norm(explanation->baseline, one, &path));
    }
    free(sides);
    finding_append(finding, "Of %zu paths that were tried between the groups, %zu were bad.", paths,
                   bad);
    finding_number(finding, "paths", (double)paths);
    finding_number(finding, "bad_paths", (double)bad);
}

static void explain_persistent(struct explanation *explanation, const leftover_set *set)
{
    const struct roster *roster = &explanation->record->roster;
    const struct measurement *first = set->items[0]->last->measurement;
    enum symptom symptom = set->items[0]->symptom;
    port_list groups[2] = {0};
    find_groups(roster->ports.count, set, groups);
    struct path path;
    baseline_trace(explanation->baseline, first, false, &path);
    bool unplaced = !path.known;
    /* Where nearly all ports are needed to cover the pairs, there are no groups to speak of. */
    bool grouped = unplaced && groups[1].count > 1 && groups[0].count <= 2 * groups[1].count;
    struct finding *finding = explain_set(
        explanation, set,
        grouped ? words_format("%s-path", effect_name(wording[symptom].effect)).text
                : "unexplained",
        SEVERITY_FAULT, grouped ? "lie between them" : "could not be traced to one component");
    if (grouped) {
        finding_append(finding, "In all, %s.", finding->message);
        free(finding->message);
        finding->message =
            text_format("traffic between %s and %s %s", group_name(roster, &groups[0]).text,
                        group_name(roster, &groups[1]).text, wording[symptom].between);
        finding_number(finding, "first_group_ports", (double)groups[0].count);
        if (roster->ports.items[first->src].layer == LAYER_ETHERNET)
            explain_share_of_paths(explanation, groups, first, finding);
    }
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < LESSER(groups[side].count, GROUP_PORTS_MAX); i++)
            places_add(&finding->where, port_place(explanation->paths, groups[side].items[i]));
        ARRAY_FREE(groups[side]);
    }
    finding_advise(
        finding, "%s%s%s",
        grouped ? "Look at what the first group has in common: its switch, that switch's uplinks, "
                  "or its cables."
                : "Look for a pattern in the matrices, and read the counters on those paths.",
        symptom_is_slowness(symptom) && unplaced ? " Other jobs' traffic may also be the cause."
                                                 : "",
        explanation->baseline->routing == ROUTING_UNKNOWN &&
                roster->ports.items[first->src].layer == LAYER_INFINIBAND
            ? " With the topology and routes, from root or from --topology and --routes, ibmatrix "
              "names the cable."
            : "");
    explanation->failure_reported |= symptom <= SYMPTOM_LOST_PINGS;
}

/* The fabric's checks report holes and loops, but only those that they see. */
static void explain_unrouted(struct explanation *explanation)
{
    bool any = false;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        ARRAY_EACH (failed, explanation->inference->incidence.symptoms[symptom].excused)
            any |= failed->excuse == EXCUSE_UNROUTED;
    explanation->failure_reported |= any;
    for (size_t i = 0; i < explanation->earlier_findings; i++) {
        const struct finding *finding = &explanation->findings->all.items[i];
        any &= strncmp(finding->kind, "routing-", strlen("routing-")) != 0 &&
               strncmp(finding->kind, "dead-", strlen("dead-")) != 0 &&
               strcmp(finding->kind, "duplicate-lid") != 0;
    }
    if (any)
        finding_advise(findings_add(explanation->findings, "unexplained", SEVERITY_FAULT,
                                    "pairs failed that the forwarding tables do not deliver"),
                       "Run `ibmatrix fabric` to find the entries.");
}

void explain_leftovers(struct explanation *explanation)
{
    leftover_set sets[FATE_COUNT] = {0};
    ARRAY_EACH (leftover, explanation->inference->leftovers)
        *ARRAY_ADD(sets[leftover->fate]) = leftover;
    if (sets[FATE_PERSISTENT].count)
        explain_persistent(explanation, &sets[FATE_PERSISTENT]);
    if (sets[FATE_ODD].count)
        finding_advise(explain_set(explanation, &sets[FATE_ODD], "odd-pairs", SEVERITY_WARNING,
                                   "across links that are sound for other pairs"),
                       "Check those hosts for other work, and how their ranks are bound.");
    if (sets[FATE_INTERMITTENT].count)
        finding_advise(explain_set(explanation, &sets[FATE_INTERMITTENT], "intermittent",
                                   SEVERITY_WARNING, "did not recur, and gather on no component"),
                       "If it happens again, soak the fabric with --tests load, or raise --pings.");
    if (sets[FATE_UNSETTLED].count)
        finding_advise(explain_set(explanation, &sets[FATE_UNSETTLED], "unconfirmed",
                                   SEVERITY_WARNING, "could not be settled by retests"),
                       "Run again.%s",
                       explanation->record->fabric.nodes.count
                           ? ""
                           : " If flows may have shared links, give --topology.");
    if (sets[FATE_RECOVERED].count) {
        struct finding *finding = explain_set(explanation, &sets[FATE_RECOVERED], "transient",
                                              SEVERITY_NOTE, "did not recur when retested alone");
        if (sets[FATE_PRESUMED].count)
            finding_append(finding,
                           "%s more, across links that other pairs cleared, went without retests.",
                           words_count(sets[FATE_PRESUMED].count).text);
        finding_number(finding, "not_retested", (double)sets[FATE_PRESUMED].count);
    }
    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        ARRAY_FREE(sets[fate]);
    explain_unrouted(explanation);
}
