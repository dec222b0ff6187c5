/* Findings for bad results that no part explains. */
#include "telling.h"

enum fate {
    FATE_UNEXPLAINED,  /* bad, and still so */
    FATE_ODD,          /* the same, in a measure that hosts disturb easily */
    FATE_INTERMITTENT, /* failed or lost packets, but not again */
    FATE_UNSETTLED,    /* slow, and the run ended before any retest */
    FATE_RECOVERED,    /* slow or late, but not when retested */
    FATE_PRESUMED,     /* the same, going by the retests of others */
    FATE_COUNT
};

struct lot {
    double by_symptom[SYMPTOM_COUNT], count;
    const struct clue *example;
};

/* Switches share a link by input port, not by flow, so some unfairness is no fault. */
static const double least_load_share = 0.5;

static enum fate fate_of(const struct telling *telling, const struct clue *clue)
{
    const struct series *series = judge_series_of(telling->judge, clue->measurement);
    bool untestable = !series->retested && telling->record->finished;
    switch (clue->symptom) {
    case SYMPTOM_FAILED:
        return clue->recovered ? FATE_INTERMITTENT : FATE_UNEXPLAINED;
    case SYMPTOM_CORRUPT:
        return FATE_UNEXPLAINED;
    case SYMPTOM_LOSS:
        if (clue->weight >= clue->measurement->ping.sent && clue->bad_retests == clue->retests)
            return clues_verbs_passed(telling->judge, pair_of(clue->measurement))
                       ? FATE_INTERMITTENT
                       : FATE_UNEXPLAINED;
        return clue_is_confirmed(clue) ? FATE_UNEXPLAINED : FATE_INTERMITTENT;
    default:
        break;
    }
    if (series->test == TEST_LOAD)
        return clue->measurement->value < least_load_share * clue->expected ? FATE_UNEXPLAINED
                                                                            : FATE_ODD;
    if (clue->recovered)
        return FATE_RECOVERED;
    if (!series_streams(series))
        return clue_is_confirmed(clue) ? FATE_ODD : FATE_PRESUMED;
    if (clue_is_confirmed(clue) || untestable)
        return FATE_UNEXPLAINED;
    return series->poor_ones_passed && clue->bad_retests < 2 ? FATE_PRESUMED : FATE_UNSETTLED;
}

static struct finding *tell_lot(struct telling *telling, const struct lot *lot, const char *kind,
                                enum severity severity, const char *ending)
{
    static const struct {
        const char *key, *one, *several;
    } nouns[SYMPTOM_COUNT] = {{"failed", "failure", "failures"},
                              {"lost_pings", "lost ping", "lost pings"},
                              {"corrupt", "corrupted transfer", "corrupted transfers"},
                              {"slow", "slow result", "slow results"},
                              {"late", "late result", "late results"}};
    char *list = text_format("%s", "");
    struct finding *finding = findings_add(telling->findings, kind, severity, "%s", "");
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        uint64_t count = (uint64_t)lot->by_symptom[symptom];
        if (!count)
            continue;
        char *longer =
            text_format("%s%s%s", list, *list ? " and " : "",
                        words_counted(count, nouns[symptom].one, nouns[symptom].several).text);
        free(list);
        list = longer;
        finding_number(finding, nouns[symptom].key, (double)count);
    }
    free(finding->message);
    finding->message = text_format("%s %s", list, ending);
    free(list);
    const struct measurement *example = lot->example->measurement;
    struct part_name pair = pair_name(telling->parts, pair_of(example));
    finding_detail(finding, "%s is %s in the %s test", lot->count > 1 ? "One" : "It", pair.text,
                   test_names[example->test]);
    if (lot->example->symptom == SYMPTOM_SLOW)
        finding_detail(finding, "%s, at %s of %s", finding->detail, words_rate(example->value).text,
                       words_rate(lot->example->expected).text);
    finding_detail(finding, "%s.", finding->detail);
    finding_text(finding, "witness", "%s", pair.text);
    return finding;
}

/* Names the ports only when they are few, so that --known can accept them and no more. */
static void place_few_ports(const struct telling *telling, struct finding *finding)
{
    enum {
        PORTS_MAX = 8
    };
    index_list ports = {0};
    ARRAY_EACH (clue, telling->inquiry->leftovers) {
        if (ports.count > PORTS_MAX || fate_of(telling, clue) != FATE_UNEXPLAINED)
            continue;
        if (!indices_have(&ports, clue->measurement->src))
            *ARRAY_ADD(ports) = clue->measurement->src;
        if (!indices_have(&ports, clue->measurement->dst))
            *ARRAY_ADD(ports) = clue->measurement->dst;
    }
    for (size_t i = 0; ports.count <= PORTS_MAX && i < ports.count; i++)
        places_add(&finding->where, port_place(telling->parts, ports.items[i]));
    ARRAY_FREE(ports);
}

static void tell_unexplained(struct telling *telling, const struct lot *lot)
{
    struct finding *finding =
        tell_lot(telling, lot, "unexplained", SEVERITY_FAULT, "that no one part explains");
    place_few_ports(telling, finding);
    finding_advise(
        finding, "%s",
        telling->judge->routing == ROUTING_UNKNOWN
            ? "Give --topology, and --routes if there are tables, so that paths are known."
            : "Look for a pattern in the matrices, and read the counters on those paths.");
    telling->any_failure_told |=
        lot->by_symptom[SYMPTOM_FAILED] + lot->by_symptom[SYMPTOM_LOSS] > 0;
}

static void tell_transient(struct telling *telling, const struct lot *recovered,
                           const struct lot *presumed)
{
    struct finding *finding = tell_lot(telling, recovered, "transient", SEVERITY_NOTE,
                                       "did not recur when retested alone");
    if (presumed->count > 0)
        detail_append(finding,
                      "%s more, across links that other pairs cleared, went without retests.",
                      words_count((uint64_t)presumed->count).text);
    finding_number(finding, "not_retested", presumed->count);
}

/* The fabric's checks report holes and loops, but only those that they see. */
static bool routing_is_told(const struct telling *telling)
{
    for (size_t i = 0; i < telling->earlier_findings; i++) {
        const struct finding *finding = &telling->findings->all.items[i];
        if (finding->severity == SEVERITY_FAULT &&
            (strncmp(finding->kind, "routing-", strlen("routing-")) == 0 ||
             strcmp(finding->kind, "duplicate-lid") == 0))
            return true;
    }
    return false;
}

void tell_leftovers(struct telling *telling)
{
    struct lot lots[FATE_COUNT] = {0};
    ARRAY_EACH (clue, telling->inquiry->leftovers) {
        struct lot *lot = &lots[fate_of(telling, clue)];
        lot->by_symptom[clue->symptom] += clue->weight;
        lot->count += clue->weight;
        lot->example = lot->example ? lot->example : clue;
    }
    if (lots[FATE_UNEXPLAINED].example)
        tell_unexplained(telling, &lots[FATE_UNEXPLAINED]);
    if (lots[FATE_ODD].example)
        finding_advise(tell_lot(telling, &lots[FATE_ODD], "odd-pairs", SEVERITY_WARNING,
                                "across links that are sound for other pairs"),
                       "Check those hosts for other work, and how their ranks are bound.");
    if (lots[FATE_INTERMITTENT].example)
        finding_advise(tell_lot(telling, &lots[FATE_INTERMITTENT], "intermittent", SEVERITY_WARNING,
                                "that retests did not bear out"),
                       "If it happens again, soak the fabric with --tests load, or raise --pings.");
    if (lots[FATE_UNSETTLED].example)
        finding_advise(tell_lot(telling, &lots[FATE_UNSETTLED], "unconfirmed", SEVERITY_WARNING,
                                "that retests did not settle"),
                       "Run again to settle it.");
    if (lots[FATE_RECOVERED].example)
        tell_transient(telling, &lots[FATE_RECOVERED], &lots[FATE_PRESUMED]);
    telling->inconclusive |= lots[FATE_UNSETTLED].count > 0;
    telling->any_failure_told |= telling->inquiry->unrouted;
    if (telling->inquiry->unrouted && !routing_is_told(telling))
        finding_advise(findings_add(telling->findings, "unexplained", SEVERITY_FAULT,
                                    "pairs failed that the forwarding tables do not deliver"),
                       "Run `ibmatrix fabric` to find the entries.");
}
