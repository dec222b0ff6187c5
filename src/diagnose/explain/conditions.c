/* Findings for what is no one component's fault: others' traffic, congestion and hosts' limits. */
#include "../tuning.h"
#include "explain.h"

/* The reported causes of one effect, taken together. */
struct condition {
    const struct cause *worst;
    double results;
    size_t causes;
};

static struct condition gather(const struct explanation *explanation, enum effect effect)
{
    struct condition found = {0};
    ARRAY_EACH (cause, explanation->inference->causes) {
        /* Where another explanation is at hand, even slight evidence of it is reported. */
        if (cause->effect != effect || (cause->role == CAUSE_WEAK && effect != EFFECT_BUSY))
            continue;
        found.worst = !found.worst || cause->score > found.worst->score ? cause : found.worst;
        found.results += cause->bad;
        found.causes++;
    }
    return found;
}

static void explain_busy_links(struct explanation *explanation)
{
    const struct direct_evidence *evidence = &explanation->inference->evidence;
    struct condition busy = gather(explanation, EFFECT_BUSY);
    const struct others_traffic *worst =
        busy.worst ? cause_others_traffic(evidence, busy.worst) : NULL;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        ARRAY_EACH (slow, explanation->inference->incidence.symptoms[symptom].excused) {
            const struct others_traffic *others =
                slow->excuse == EXCUSE_BUSY ? direct_evidence_others(evidence, slow->busy_link)
                                            : NULL;
            worst = others && (!worst || others->gbps > worst->gbps) ? others : worst;
            busy.results += others != NULL;
        }
    }
    if (!worst)
        return;
    struct finding *finding = findings_add(explanation->findings, "busy-link", SEVERITY_WARNING,
                                           "%s was busy with %s of other traffic",
                                           component_name(explanation->paths, worst->link).text,
                                           words_rate(worst->gbps).text);
    finding_detail(finding, "%s across it or other busy links fell short, which proves nothing.",
                   words_counted((uint64_t)busy.results, "measurement", "measurements").text);
    finding_advise(finding, "Run again when the other job has ended.");
    finding_number(finding, "others_gbps", worst->gbps);
    finding_number(finding, "measurements", busy.results);
    component_places(explanation->paths, worst->link, &finding->where);
}

static void explain_loss_under_load(struct explanation *explanation)
{
    const struct inference *inference = explanation->inference;
    const struct symptom_incidence *of = &inference->incidence.symptoms[SYMPTOM_LOSS_UNDER_LOAD];
    double failed = 0, slowed = 0;
    for (size_t i = 0; i < of->bad.count; i++) {
        uint32_t blamed = inference->localization.blamed[SYMPTOM_LOSS_UNDER_LOAD][i];
        const struct measurement *flow = of->bad.items[i].measurement;
        if (blamed != NONE && cause_is_fault(&inference->causes.items[blamed]))
            continue;
        failed += flow->status != STATUS_OK;
        slowed += measurement_is_poor(flow, of->bad.items[i].norm);
    }
    struct condition lossy = gather(explanation, EFFECT_LOSS_UNDER_LOAD);
    ARRAY_EACH (cause, inference->causes)
        if (cause->effect == EFFECT_LOSS_UNDER_LOAD && cause->role != CAUSE_WEAK &&
            cause->symptom == SYMPTOM_RESENDS &&
            hypothesis_gain(&cause->suspect->hypothesis, SYMPTOM_SLOW) > 0)
            slowed += cause->bad;
    bool suffered = failed + slowed > 0;
    if (!suffered && !lossy.worst)
        return;
    struct finding *finding = findings_add(
        explanation->findings, "fails-under-load", suffered ? SEVERITY_FAULT : SEVERITY_WARNING,
        "%s %s under load, on paths that work alone",
        words_counted((uint64_t)(suffered ? failed + slowed : lossy.results), "flow", "flows").text,
        !suffered       ? "had to resend packets"
        : !(slowed > 0) ? "failed"
        : failed > 0    ? "failed or fell short"
                        : "fell short");
    finding_number(finding, "failed", failed);
    finding_number(finding, "slow", slowed);
    finding_advise(finding, "The fabric drops packets when congested. For RoCE, check PFC and ECN "
                            "on every hop, and that the traffic class (--tclass) is the lossless "
                            "one. For InfiniBand, look for credit loops.");
    uint32_t worst = NONE;
    const struct counters *counters = &explanation->baseline->counters;
    for (uint32_t link = 0; link < explanation->record->fabric.ports.count; link++)
        if (counters_of(counters, link)->rose[COUNTER_XMIT_DISCARDS] >
            counters_of(counters, worst)->rose[COUNTER_XMIT_DISCARDS])
            worst = link;
    if (worst != NONE) {
        finding_detail(finding, "%s discarded the most packets.",
                       component_name(explanation->paths, worst).text);
        explain_rises(counters, &worst, 1, finding);
        component_places(explanation->paths, worst, &finding->where);
    }
    explanation->failure_reported = true;
}

static void explain_limit(struct explanation *explanation, enum effect effect, const char *kind,
                          const char *when, const char *advice)
{
    struct condition limit = gather(explanation, effect);
    if (!limit.worst)
        return;
    const struct observation *median = cause_median(limit.worst);
    struct finding *finding = findings_add(
        explanation->findings, kind, SEVERITY_NOTE, "%s reached only %s of %s %s",
        words_counted((uint64_t)limit.results, "stream", "streams").text,
        words_rate(median->measurement->value).text, words_rate(median->norm.expected).text, when);
    finding_detail(finding, "One is %s.",
                   pair_name(explanation->paths, measurement_pair(median->measurement)).text);
    finding_advise(finding, "%s", advice);
    finding_number(finding, "gbps", median->measurement->value);
    finding_number(finding, "measurements", limit.results);
}

static void explain_expectations(struct explanation *explanation)
{
    const struct rates *rates = &explanation->baseline->rates;
    ARRAY_EACH (shortfall, rates->pcie_shortfalls) {
        const struct roster_port *port = &explanation->record->roster.ports.items[shortfall->port];
        struct finding *finding =
            findings_add(explanation->findings, "pcie-shortfall", SEVERITY_WARNING,
                         "all %s like %s reach %.0f%% of their PCIe ceiling of about %s",
                         words_counted(shortfall->port_count, "port", "ports").text, port->name,
                         100 * shortfall->share, words_rate(port->pcie_gbps).text);
        finding_detail(finding, "The ceiling is an estimate, so they are held to what they reach.");
        finding_advise(finding,
                       "Check the PCIe payload size, relaxed ordering, ACS and the IOMMU.");
        finding_number(finding, "share", shortfall->share);
    }
    double expect_gbps = explanation->record->settings.expect_gbps;
    if (expect_gbps > 0 && rates->usual_share > low_expectation_factor)
        finding_advise(
            findings_add(
                explanation->findings, "low-expectation", SEVERITY_WARNING,
                "streams reach %s, far above the %s of --expect, so a slow link could pass",
                words_rate(rates->usual_share * expect_gbps).text, words_rate(expect_gbps).text),
            "Check the unit of --expect, and raise it or leave it out.");
    if (!explanation->baseline->by_peers)
        return;
    struct finding *finding =
        findings_add(explanation->findings, "judged-by-peers", SEVERITY_NOTE,
                     "%s, so pairs were judged against each other",
                     rates->disproved ? "streams were faster than the ports' stated rates"
                                      : "no link rate is known");
    finding_detail(finding, "A network that is slow everywhere would pass.");
    finding_advise(finding, "Give the healthy rate with --expect.");
}

void explain_conditions(struct explanation *explanation)
{
    explain_busy_links(explanation);
    explain_loss_under_load(explanation);
    explain_limit(explanation, EFFECT_SHARED_LIMIT, "shared-limit",
                  "while other adapters of the same host were busy",
                  "Those adapters share a limit, such as a PCIe uplink that the host cannot see. "
                  "Alone they are sound.");
    explain_limit(explanation, EFFECT_FEW_QPS, "queue-pair-limit",
                  "on the usual number of queue pairs, and full rate on more",
                  "The links were retested with more. --qps uses more from the start.");
    explain_expectations(explanation);
}
