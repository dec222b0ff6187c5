/* Pairs that work alone and not together: congestion that drops packets, not a bad cable. */
#include "telling.h"

static double count_failed(const struct telling *telling)
{
    double failed = 0;
    /* With no results alone, the inquiry has treated these as ordinary failures. */
    if (!judge_main_series(telling->judge))
        return 0;
    ARRAY_EACH (flow, telling->judge->load_span)
        failed +=
            flow->status == STATUS_FAILED && flow->failure <= FAILURE_UNREACHABLE &&
            !blame_find(telling->inquiry, SYMPTOM_FAILED, TEST_LOAD, pair_of(flow), LEG_BOTH) &&
            !blame_is_unrouted(telling->inquiry, pair_of(flow), LEG_BOTH);
    return failed;
}

void tell_load_failures(struct telling *telling)
{
    double failed = count_failed(telling), slowed = 0;
    uint32_t worst = NONE;
    size_t links = 0;
    ARRAY_EACH (cause, telling->inquiry->causes) {
        if (cause->effect != EFFECT_DISCARDING)
            continue;
        slowed += cause->explained[SYMPTOM_SLOW];
        links += parts_is_cabled(telling->parts, cause->part);
        if (counters_discards(telling->judge, cause->part) >
            counters_discards(telling->judge, worst))
            worst = cause->part;
    }
    if (!(failed + slowed > 0))
        return;
    struct finding *finding =
        findings_add(telling->findings, "fails-under-load", SEVERITY_FAULT,
                     "%s %s under load, on paths that work alone",
                     words_counted((uint64_t)(failed + slowed), "flow", "flows").text,
                     !(slowed > 0) ? "failed"
                     : failed > 0  ? "failed or fell short"
                                   : "fell short");
    finding_number(finding, "failed", failed);
    finding_number(finding, "slow", slowed);
    finding_advise(finding,
                   "The fabric drops packets when congested. For RoCE, check PFC and ECN on "
                   "every hop, and that --tclass selects the lossless class. For "
                   "InfiniBand, look for credit loops.");
    if (worst != NONE) {
        finding_detail(finding, "%s discarded packets%s: %s.",
                       part_name(telling->inquiry, worst).text,
                       links > 1 ? ", more than any other link" : "",
                       counters_as_evidence(telling->judge, &worst, 1, finding).text);
        part_places(telling->inquiry, worst, &finding->where);
    }
    telling->any_failure_told = true;
}
