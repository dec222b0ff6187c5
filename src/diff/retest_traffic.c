/* Whether the later run's traffic would have shown a fault that the earlier run's did. */
#include "ibmatrix/standing.h"
#include "retest.h"

#include <math.h>

/* An intermittent fault is gone after as many good measurements as would have shown it 19 times in
 * 20, or about as many as did show it. */
static const double chance_to_miss = 0.05, comparable_share = 0.9;
/* The least loss that a run can see varies this much between like runs. */
static const double loss_limit_margin = 2;

struct question {
    const struct retest_check *check;
    const struct finding *finding;
    enum finding_source source;
    const struct exposures *exposures;
};

static struct probe_class class_of(const struct finding *finding, enum finding_source source)
{
    const unsigned every = (1U << TEST_COUNT) - 1;
    uint32_t test = settings_find_name(test_names, finding_evidence_text(finding, "test"));
    double bytes = finding_evidence_number(finding, "size");
    double failed_bytes = finding_evidence_number(finding, "smallest_failed_bytes");
    if (source == FROM_LOAD || test == TEST_LOAD)
        return (struct probe_class){1U << TEST_LOAD, (uint32_t)fmin(bytes, STEADY_BYTES)};
    if (source == FROM_LATENCY)
        return (struct probe_class){1U << TEST_LATENCY, 0};
    if (source == FROM_RATES)
        return (struct probe_class){1U << TEST_BANDWIDTH,
                                    bytes > 0 ? (uint32_t)fmin(bytes, STEADY_BYTES) : STEADY_BYTES};
    if (failed_bytes > 0)
        return (struct probe_class){every, (uint32_t)failed_bytes};
    if (test == TEST_PING)
        return (struct probe_class){source == FROM_TRAFFIC ? every : 1U << TEST_PING, 0};
    /* Pings take another way through an HCA, and carry no payload. */
    unsigned streams = 1U << TEST_BANDWIDTH | 1U << TEST_LOAD;
    if (test == TEST_LATENCY || (test == NONE && source == FROM_TRAFFIC))
        return (struct probe_class){streams | 1U << TEST_LATENCY, 0};
    return (struct probe_class){streams, (uint32_t)fmin(bytes, STEADY_BYTES)};
}

static const struct exposures *exposures_of(struct retest_check *check, struct probe_class class)
{
    /* Where the earlier run sent no such traffic, the fault showed in the tests that it did run. */
    unsigned ran = 0;
    for (unsigned test = 0; test < TEST_COUNT; test++)
        ran |= (unsigned)(results_sizes(&check->before->record.results, test).count > 0) << test;
    if (!(class.tests & ran))
        class.tests = ran;
    ARRAY_EACH (both, check->exposures)
        if (both->after.class.tests == class.tests &&
            both->after.class.least_bytes == class.least_bytes)
            return both;
    struct exposures *both = ARRAY_ADD(check->exposures);
    exposure_count(check->before, class, &both->before);
    exposure_count(check->after, class, &both->after);
    return both;
}

/* A lower --threshold or --expect must not mend a slow link. */
static bool is_strict_enough(const struct question *question, struct crossings later)
{
    const struct settings *was = &question->check->before->record.settings;
    const struct settings *is = &question->check->after->record.settings;
    double slow_gbps = finding_evidence_number(question->finding, "gbps");
    double sound_gbps = finding_evidence_number(question->finding, "expected_gbps");
    if (slow_gbps > 0 && sound_gbps > 0 &&
        question->exposures->after.class.tests == 1U << TEST_BANDWIDTH)
        return later.best_gbps >= sound_gbps * was->threshold_percent / 100 ||
               later.bar_gbps > slow_gbps;
    return is->threshold_percent >= was->threshold_percent && is->expect_gbps == was->expect_gbps;
}

static bool is_enough(const struct question *question, struct crossings earlier,
                      struct crossings later)
{
    double share = finding_evidence_number(question->finding, "intermittent"), needed = 0;
    bool is_rare = question->source == FROM_LOSS || question->source == FROM_PAYLOAD ||
                   question->source == FROM_COUNTER_RISE;
    if (is_rare || share > 0)
        needed = comparable_share * earlier.planned;
    if (share > 0 && share < 1)
        needed = fmin(needed, log(chance_to_miss) / log(1 - share));
    return later.good > 0 && later.good >= needed &&
           (question->source != FROM_RATES || is_strict_enough(question, later));
}

static bool link_is_retested(const struct question *question, uint32_t link)
{
    uint32_t later = match_port_after(question->check->match, link);
    const uint8_t *coverage = question->check->after->diagnosis.coverage.link;
    return later != NONE && coverage &&
           coverage[later] >= (question->source == FROM_RATES ? LINK_RATE_TESTED : LINK_REACHED) &&
           is_enough(question, question->exposures->before.link[link],
                     question->exposures->after.link[later]);
}

static bool switch_is_retested(const struct question *question, uint32_t node)
{
    const struct match *match = question->check->match;
    const struct fabric_node *owner = &match->before->fabric.nodes.items[node];
    struct crossings earlier = {0}, later = {0};
    for (uint32_t link = owner->first_port; link <= owner->first_port + owner->port_count; link++) {
        crossings_add(&earlier, question->exposures->before.link[link]);
        if (match_port_after(match, link) != NONE)
            crossings_add(&later, question->exposures->after.link[match_port_after(match, link)]);
    }
    return is_enough(question, earlier, later);
}

enum {
    SENDING = 1,
    RECEIVING = 2
};

/* Each port of the place, in each of those directions in which the earlier run tested it. */
static bool host_is_retested(const struct question *question, const struct place *place,
                             unsigned directions)
{
    const struct match *match = question->check->match;
    const struct exposure *earlier = &question->exposures->before,
                          *later = &question->exposures->after;
    bool any = false;
    for (size_t was = 0; was < match->before->roster.ports.count; was++) {
        const struct roster_port *port = &match->before->roster.ports.items[was];
        if (port->rail == NONE || !retest_place_has(place, port))
            continue;
        uint32_t is = match->roster_after[was];
        bool sent = earlier->sent[was].planned > 0, received = earlier->received[was].planned > 0;
        if (is == NONE ||
            (directions & SENDING && (sent || !received) &&
             !is_enough(question, earlier->sent[was], later->sent[is])) ||
            (directions & RECEIVING && (received || !sent) &&
             !is_enough(question, earlier->received[was], later->received[is])))
            return false;
        any = true;
    }
    return any;
}

static bool places_are_retested(const struct question *question, const place_list *places)
{
    const struct fabric *fabric = &question->check->before->record.fabric;
    bool one_way = places->count == 2 &&
                   strcmp(finding_evidence_text(question->finding, "direction"), "one") == 0;
    ARRAY_EACH (place, *places) {
        unsigned directions = !one_way                 ? SENDING | RECEIVING
                              : place == places->items ? SENDING
                                                       : RECEIVING;
        uint32_t port = retest_fabric_port(question->check, place);
        bool retested = port != NONE;
        if (*place->host)
            retested = host_is_retested(question, place, directions);
        else if (retested && !fabric->ports.items[port].number)
            retested = switch_is_retested(question, fabric->ports.items[port].node);
        else if (retested)
            retested = (!(directions & SENDING) || link_is_retested(question, port)) &&
                       (!(directions & RECEIVING) || fabric->ports.items[port].peer == NONE ||
                        link_is_retested(question, fabric->ports.items[port].peer));
        if (!retested)
            return false;
    }
    return true;
}

/* By roster port of the earlier run: it is at one of the places, or hangs on one. NULL for none. */
static bool *ports_at(const struct record *record, const place_list *places)
{
    bool *at = memory_new(record->roster.ports.count, sizeof *at), any = false;
    for (size_t i = 0; i < record->roster.ports.count; i++) {
        const struct roster_port *port = &record->roster.ports.items[i];
        uint32_t leaf = fabric_switch_of(&record->fabric, port->fabric_port);
        for (size_t j = 0; j < places->count && !at[i]; j++)
            at[i] = retest_place_has(&places->items[j], port) ||
                    (leaf != NONE &&
                     strcmp(places->items[j].name, record->fabric.nodes.items[leaf].name) == 0);
        any |= at[i];
    }
    if (any)
        return at;
    free(at);
    return NULL;
}

static bool pair_is_retested(const struct question *question, const struct measurement *bad)
{
    const struct diff_side *after = question->check->after;
    const struct results *results = &after->record.results;
    const uint32_t *partner = question->check->match->roster_after;
    if (partner[bad->src] == NONE || partner[bad->dst] == NONE)
        return false;
    for (unsigned size = 0; size < results->size_count; size++) {
        struct measurement_span own =
            results_of_pair(results_of_test(results, bad->test, results->sizes[size]),
                            (struct pair){partner[bad->src], partner[bad->dst]});
        if (own.count && probe_class_has(question->exposures->after.class, results, own.items) &&
            standing_grade(&after->diagnosis, standing_of(&after->diagnosis, results, own)) !=
                GRADE_UNJUDGED)
            return true;
    }
    return false;
}

/* Where no component was named, only the pairs that were bad are sure to cross it. */
static bool bad_pairs_are_retested(const struct question *question)
{
    const struct diff_side *before = question->check->before;
    bool *at = ports_at(&before->record, &question->finding->where), retested = true;
    ARRAY_EACH (m, before->record.results.all) {
        if (!retested || m->retest || (at && !at[m->src] && !at[m->dst]) ||
            !probe_class_has(question->exposures->before.class, &before->record.results, m))
            continue;
        enum grade grade = standing_grade(&before->diagnosis, m);
        if (grade == GRADE_FAILED || grade == GRADE_POOR)
            retested = pair_is_retested(question, m);
    }
    free(at);
    return retested;
}

static bool sends_alike(const struct settings *was, const struct settings *is)
{
    return was->transport == is->transport && was->memory == is->memory &&
           was->service_level == is->service_level && was->traffic_class == is->traffic_class &&
           was->pkey == is->pkey && was->bidirectional <= is->bidirectional &&
           (!is->mtu_bytes || is->mtu_bytes == was->mtu_bytes);
}

/* Without counters, a reliable connection hides a loss by sending again. */
static bool sees_as_little_loss(const struct retest_check *check, const struct finding *finding)
{
    double was = check->before->diagnosis.coverage.least_loss_rate;
    double is = check->after->diagnosis.coverage.least_loss_rate;
    return is > 0 ? !(was > 0) || is <= fmax(loss_limit_margin * was,
                                             finding_evidence_number(finding, "loss_rate"))
                  : !(was > 0);
}

bool retest_check_traffic(struct retest_check *check, const struct finding *finding,
                          enum finding_source source)
{
    if (!sends_alike(&check->before->record.settings, &check->after->record.settings) ||
        (source == FROM_LOSS && !sees_as_little_loss(check, finding)))
        return false;
    struct question question = {check, finding, source,
                                exposures_of(check, class_of(finding, source))};
    const struct exposure *earlier = &question.exposures->before,
                          *later = &question.exposures->after;
    bool everywhere = earlier->across.planned > 0
                          ? is_enough(&question, earlier->across, later->across)
                          : is_enough(&question, earlier->all, later->all);
    if (finding_kind_named(finding->kind)->places != PLACES_ARE_CAUSE)
        return everywhere && bad_pairs_are_retested(&question);
    if (!finding->where.count)
        return everywhere;
    ARRAY_EACH (alternative, finding->alternatives)
        if (!places_are_retested(&question, alternative))
            return false;
    return places_are_retested(&question, &finding->where);
}
