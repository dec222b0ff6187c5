/* Coverage and findings for the inter-switch links that only sprayed flows have crossed. */
#include "uplinks.h"
#include "../tuning.h"
#include "../uplinks/trunk_loads.h"

/* Whether a finding already names this link, its cable or one of its switches. */
static bool is_blamed(const struct explanation *explanation, uint32_t link)
{
    const struct cause *cause = inference_fault_at(explanation->inference, link);
    return cause && component_kind(explanation->paths, cause->component) <= COMPONENT_SWITCH;
}

static bool is_suspect(const struct trunk_load *load)
{
    return load->verdict == TRUNK_SLOW || load->verdict == TRUNK_MAY_BE_SLOW;
}

static bool names_an_end(const struct finding *finding, const struct fabric *fabric, uint32_t link)
{
    ARRAY_EACH (place, finding->where)
        if (place->guid == fabric_node_of(fabric, link)->guid ||
            place->guid == fabric_node_of(fabric, fabric->ports.items[link].peer)->guid)
            return true;
    return false;
}

/* The flows alone lead only as far as a switch's uplinks, which the link now stands for. */
static void drop_coarser(struct explanation *explanation, const char *kind, uint32_t link)
{
    struct findings *findings = explanation->findings, dropped = {0};
    size_t kept = explanation->earlier_findings;
    for (size_t i = kept; i < findings->all.count; i++) {
        const struct finding *finding = &findings->all.items[i];
        if (strcmp(finding->kind, kind) == 0 &&
            names_an_end(finding, explanation->paths->fabric, link))
            *ARRAY_ADD(dropped.all) = *finding;
        else
            findings->all.items[kept++] = *finding;
    }
    findings->all.count = kept;
    findings_free(&dropped);
}

static struct finding *add_fault(struct explanation *explanation, enum effect effect, uint32_t link,
                                 bool whole_cable, struct words problem)
{
    uint32_t component = whole_cable ? link_cable(explanation->paths, link) : link;
    drop_coarser(explanation, words_format("%s-path", effect_name(effect)).text, link);
    struct finding *finding = findings_add(
        explanation->findings, words_format("%s-link", effect_name(effect)).text, SEVERITY_FAULT,
        "%s %s", component_name(explanation->paths, component).text, problem.text);
    component_places(explanation->paths, component, &finding->where);
    finding_text(finding, "direction", "%s", whole_cable ? "both" : "one");
    finding_text(finding, "routing", "%s", routing_names[ROUTING_ADAPTIVE]);
    finding_advise(finding, "Reseat or replace that cable, and test again.");
    explanation->link_reported[link] = true;
    return finding;
}

static void explain_slow(struct explanation *explanation, const struct trunk_load *loads,
                         uint32_t link)
{
    const struct paths *paths = explanation->paths;
    const struct trunk_load *load = &loads[link];
    size_t count = paths->fabric->ports.count;
    for (uint32_t other = 0; other < count; other++)
        if (link_is_trunk(paths, other) && loads[other].plane == load->plane &&
            is_blamed(explanation, other))
            return;
    uint32_t opposite = link_opposite(paths, link);
    struct finding *finding =
        add_fault(explanation, EFFECT_SLOW, link, is_suspect(&loads[opposite]),
                  words_format("carries %s where its siblings carry %s",
                               words_rate(load->gbps).text, words_rate(load->sibling_gbps).text));
    finding_detail(
        finding,
        "The switches' byte counters show that adaptive routing steers traffic away from it.");
    finding_number(finding, "gbps", load->gbps);
    finding_number(finding, "expected_gbps", load->sibling_gbps);
    for (uint32_t other = 0; other < count; other++) {
        if (other == link || other == opposite || !is_suspect(&loads[other]) ||
            loads[other].plane != load->plane)
            continue;
        if (!finding->alternatives.count)
            finding_append(finding, "The evidence fits %s as well.",
                           component_name(paths, other).text);
        component_places(paths, other, ARRAY_ADD(finding->alternatives));
    }
}

static void set_coverage(struct coverage *coverage, uint32_t link, enum link_coverage state,
                         float gbps)
{
    coverage->directions[coverage->link[link]]--;
    coverage->directions[coverage->link[link] = state]++;
    coverage->link_gbps[link] = gbps;
}

void explain_uplinks(struct explanation *explanation)
{
    struct coverage *coverage = &explanation->diagnosis->coverage;
    struct trunk_load *loads =
        trunk_loads_judge(explanation->record, explanation->diagnosis->fabric.node_level);
    for (uint32_t link = 0; loads && link < explanation->record->fabric.ports.count; link++) {
        const struct trunk_load *load = &loads[link];
        if (!load->verdict)
            continue;
        /* A pinned stream tests a link more closely than its siblings can. */
        bool is_open =
            coverage->link[link] == LINK_PATH_UNKNOWN || coverage->link[link] == LINK_NO_ROUTE;
        if (load->verdict == TRUNK_SLOW && (is_open || !explanation->paths->tables_hold))
            explain_slow(explanation, loads, link);
        if (load->verdict == TRUNK_DEAD && is_open && !is_blamed(explanation, link)) {
            finding_detail(
                add_fault(explanation, EFFECT_DEAD, link, false, words_format("passes no traffic")),
                "The switches' counters show packets sent on it, and none received.");
            explanation->failure_reported = true;
        }
        if (is_open)
            set_coverage(coverage, link,
                         load->verdict == TRUNK_DEAD ? LINK_FAILED : LINK_RATE_TESTED, load->gbps);
    }
    free(loads);
}

void explain_sprayed_losses(struct explanation *explanation)
{
    const struct results *results = &explanation->record->results;
    for (size_t i = explanation->earlier_findings; i < explanation->findings->all.count; i++)
        if (explanation->findings->all.items[i].severity == SEVERITY_FAULT)
            return;
    const struct measurement *example = NULL;
    size_t flows = 0, failed = 0;
    for (unsigned i = 0; i < results->size_count; i++) {
        ARRAY_EACH (one, explanation->baseline->series[TEST_LOAD][i].span) {
            if (!measurement_is_sprayed(results, one) || one->unfair ||
                (!measurement_went_unanswered(one) &&
                 measurement_resends(one) < damaged_packets_believed))
                continue;
            example = one;
            flows++;
            failed += one->status != STATUS_OK;
        }
    }
    if (!example)
        return;
    struct finding *finding = findings_add(
        explanation->findings, flows > 1 ? "unexplained" : "unconfirmed",
        flows > 1 ? SEVERITY_FAULT : SEVERITY_WARNING,
        "%s %s where the switches could choose the path",
        words_counted(flows, "flow", "flows").text, failed ? "failed" : "lost packets");
    finding_detail(finding, "One is %s. No fault showed on the tables' paths.",
                   pair_name(explanation->paths, measurement_pair(example)).text);
    finding_number(finding, "measurements", (double)flows);
    finding_advise(finding, "Suspect a link between switches that no route of these hosts uses. %s",
                   record_counted_sprayed_flows(explanation->record)
                       ? "Run on more hosts, so that a route crosses it."
                       : "Run as root, so that the switches' counters can name it.");
}
