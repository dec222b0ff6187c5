/* A cause in words and figures: its message, detail, evidence and alternatives. */
#include "telling.h"

/* The largest size that a witness passed and the smallest that it failed. */
static void find_size_limits(const struct judge *judge, struct pair pair, uint32_t *passed,
                             uint32_t *failed)
{
    *passed = 0;
    for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
        for (const struct series *series = judge->series[test];
             series < judge->series[test] + SIZES_MAX; series++) {
            struct measurement_span span = results_of_pair(series->span, pair);
            enum status status = span.count ? span.items[span.count - 1].status : STATUS_SKIPPED;
            if (status == STATUS_OK)
                *passed = GREATER(*passed, series->size_bytes);
            else if (status == STATUS_FAILED)
                *failed = LESSER(*failed, series->size_bytes);
        }
    }
}

static void state_size_limit(const struct judge *judge, const struct cause *cause, const char *name,
                             struct finding *finding)
{
    uint32_t passed, failed = cause->series->size_bytes;
    find_size_limits(judge, cause->witnesses[0], &passed, &failed);
    finding->message =
        text_format("%s passes %s but not messages of %s", name,
                    passed ? words_size(passed).text : "pings", words_size(failed).text);
    finding_number(finding, "largest_passed_bytes", passed);
    finding_number(finding, "smallest_failed_bytes", failed);
}

/* What a link carried under load says more than any one flow's share. */
static void state_rate(const struct judge *judge, const struct cause *cause, const char *name,
                       struct finding *finding)
{
    double gbps = cause->value, expected = cause->expected;
    bool loaded = cause->series->test == TEST_LOAD;
    uint32_t links[2];
    if (loaded && parts_links(&judge->parts, cause->part, links) &&
        judge->link_loads[links[0]].predicted_gbps > 0) {
        gbps = judge->link_loads[links[0]].carried_gbps;
        expected = judge->link_loads[links[0]].predicted_gbps;
    }
    finding->message =
        text_format("%s %s %s of %s%s", name,
                    cause->effect == EFFECT_LOSSY ? "loses packets and carries" : "carries",
                    words_rate(gbps).text, words_rate(expected).text, loaded ? " under load" : "");
    finding_number(finding, "gbps", gbps);
    finding_number(finding, "expected_gbps", expected);
    if (!loaded && !series_streams(cause->series))
        detail_append(finding, "That is for messages of %s, beside other pairs as far apart.",
                      words_size(cause->series->size_bytes).text);
    else if (judge->by_peers)
        detail_append(finding, "No link rate is known, so that is beside the other pairs.");
}

static void state_problem(const struct telling *telling, const struct cause *cause,
                          struct finding *finding)
{
    struct part_name name = part_name(telling->inquiry, cause->part);
    free(finding->message);
    if (cause->symptom == SYMPTOM_SLOW) {
        state_rate(telling->judge, cause, name.text, finding);
    } else if (cause->effect == EFFECT_SIZE) {
        state_size_limit(telling->judge, cause, name.text, finding);
    } else if (cause->effect == EFFECT_LATE) {
        finding->message =
            text_format("%s is late: %s where like pairs take %s", name.text,
                        words_time(cause->value).text, words_time(cause->expected).text);
        finding_number(finding, "usec", cause->value);
        finding_number(finding, "expected_usec", cause->expected);
    } else if (cause->effect == EFFECT_LOSSY && cause->symptom == SYMPTOM_LOSS) {
        finding->message = text_format("%s loses packets: %s of %s pings", name.text,
                                       words_count((uint64_t)cause->bad).text,
                                       words_count((uint64_t)(cause->bad + cause->good)).text);
        finding_number(finding, "loss_rate", cause->bad / (cause->bad + cause->good));
    } else {
        static const char *const verbs[EFFECT_COUNT] = {[EFFECT_LOSSY] = "loses packets",
                                                        [EFFECT_CORRUPTING] = "corrupts data",
                                                        [EFFECT_NO_PINGS] =
                                                            "carries verbs traffic but no pings"};
        const char *dead = cause->began_midway ? "stopped passing traffic during the run"
                           : cause->good > 0   ? "fails for some pairs"
                                               : "passes no traffic";
        finding->message =
            text_format("%s %s", name.text, verbs[cause->effect] ? verbs[cause->effect] : dead);
    }
}

static void state_pairs(const struct telling *telling, const struct cause *cause,
                        struct finding *finding)
{
    static const char *const outcomes[SYMPTOM_COUNT] = {[SYMPTOM_FAILED] = "failed",
                                                        [SYMPTOM_CORRUPT] = "got wrong data",
                                                        [SYMPTOM_SLOW] = "ran slow",
                                                        [SYMPTOM_LATE] = "ran late"};
    const char *retests = cause->bad_retests                 ? ", also when retested alone"
                          : cause->series->test == TEST_LOAD ? ""
                                                             : ", not retested";
    if (cause->symptom == SYMPTOM_LOSS) {
        detail_append(finding, "Pings that cross it went missing%s.", retests);
    } else if (cause->good > 0) {
        detail_append(finding, "%s that cross it %s%s; %s did not.", words_pairs(cause->bad).text,
                      outcomes[cause->symptom], retests, words_count((uint64_t)cause->good).text);
    } else if (cause->bad > 1) {
        detail_append(finding, "All %s measured across it %s%s.", words_pairs(cause->bad).text,
                      outcomes[cause->symptom], retests);
    } else {
        detail_append(finding, "The one pair measured across it %s%s.", outcomes[cause->symptom],
                      retests);
    }
    if (cause->opposite_is_good)
        detail_append(finding, "The other direction is fine.");
    else if (cause->both_ways && parts_kind(telling->parts, cause->part) == PART_CABLE)
        detail_append(finding, "Both directions are affected.");
    if (cause->effect == EFFECT_DEAD && cause->series->test != TEST_PING && !cause->began_midway &&
        clues_pair_passed(telling->judge, TEST_PING, cause->witnesses[0]))
        detail_append(finding, "Pings had passed, so it broke since, or a partition or service "
                               "level stops only data.");
    finding_text(finding, "test", "%s", test_names[cause->series->test]);
    finding_number(finding, "size", cause->series->size_bytes);
    finding_number(finding, cause->symptom == SYMPTOM_LOSS ? "lost_pings" : "pairs", cause->bad);
    finding_number(finding, "bad_retests", cause->bad_retests);
    finding_text(finding, "witness", "%s", pair_name(telling->parts, cause->witnesses[0]).text);
}

static void state_doubts(const struct telling *telling, const struct cause *cause,
                         struct finding *finding)
{
    const struct parts *parts = telling->parts;
    uint32_t links[2];
    unsigned link_count = parts_links(parts, cause->part, links);
    if (link_count)
        finding_text(finding, "direction", "%s",
                     link_count == 1    ? "one"
                     : cause->both_ways ? "both"
                                        : "unknown");
    ARRAY_EACH (part, cause->alternatives)
        part_places(telling->inquiry, *part, ARRAY_ADD(finding->alternatives));
    if (cause->alternatives.count)
        detail_append(finding, "The evidence fits %s%s as well.",
                      part_name(telling->inquiry, cause->alternatives.items[0]).text,
                      cause->alternatives.count > 1 ? ", and others," : "");
    bool is_trunk = link_count && parts->owner[links[0]] == NONE;
    if (is_trunk && cause->effect == EFFECT_DEAD && cause->only_target != NONE &&
        fabric_has_routes(parts->fabric))
        detail_append(finding,
                      "All were heading for %s, so a stale table entry would look the same.",
                      telling->record->roster.ports.items[cause->only_target].name);
    if (is_trunk && telling->judge->routing == ROUTING_ASSUMED)
        detail_append(finding, "This assumes static routing.");
    if (is_trunk && telling->judge->routing == ROUTING_UNKNOWN &&
        parts->fabric->subnets.items[fabric_node_of(parts->fabric, links[0])->subnet].extent ==
            EXTENT_OUTLINE)
        detail_append(finding, "In the topology file, this link may stand for several cables.");
    finding_text(finding, "routing", "%s", routing_names[telling->judge->routing]);
}

void describe_cause(const struct telling *telling, const struct cause *cause,
                    struct finding *finding)
{
    state_problem(telling, cause, finding);
    state_pairs(telling, cause, finding);
    uint32_t links[2];
    unsigned link_count = parts_links(telling->parts, cause->part, links);
    struct part_name errors = counters_as_evidence(telling->judge, links, link_count, finding);
    if (*errors.text)
        detail_append(finding, "Counters rose: %s.", errors.text);
    state_doubts(telling, cause, finding);
}
