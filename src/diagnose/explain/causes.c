/* One finding for each faulty component: its message, evidence, alternatives and advice. */
#include "../tuning.h"
#include "describe.h"

#include <ctype.h>

/* The second word of a finding's kind. */
enum scope {
    SCOPE_LINK,
    SCOPE_HOST,
    SCOPE_SWITCH,
    SCOPE_PATH,
    SCOPE_FABRIC
};
static const char *const scope_names[] = {"link", "host", "switch", "path", "fabric"};

static enum scope scope_of(const struct paths *paths, uint32_t component)
{
    enum component_kind kind = component_kind(paths, component);
    if (kind <= COMPONENT_CABLE)
        return link_is_cabled(paths, component_index(paths, component)) ? SCOPE_LINK : SCOPE_HOST;
    return kind == COMPONENT_SWITCH  ? SCOPE_SWITCH
           : kind <= COMPONENT_HOST  ? SCOPE_HOST
           : kind < COMPONENT_TRUNKS ? SCOPE_PATH
                                     : SCOPE_FABRIC;
}

static const char *advice_for(const struct explanation *explanation, const struct cause *cause)
{
    enum scope scope = scope_of(explanation->paths, cause->component);
    bool at_host = component_port(explanation->paths, cause->component) != NONE;
    if (cause->effect == EFFECT_SLOW_WHEN_SMALL)
        return "Small messages are bound by the hosts' processors, so check their load and clocks.";
    if (cause->candidate->kind == CANDIDATE_ENTRY)
        return "Compare the switch's table (ibroute) with the subnet manager's, and have it sweep "
               "again. Tables from a file may be out of date.";
    if (cause->effect == EFFECT_NO_PINGS)
        return "Check that management datagrams are not filtered, and that the ports share the "
               "default partition.";
    if (cause->effect == EFFECT_SIZE && scope == SCOPE_FABRIC)
        return "This is a setting, not a cable. Compare the hosts' MTU with the switches' and the "
               "partition's; --mtu tests with a smaller one.";
    if (cause->effect == EFFECT_SIZE)
        return "Compare the MTU of the ports there. If they agree, reseat or replace the cable.";
    if (cause->effect == EFFECT_CORRUPTING)
        return at_host ? "Links check their packets, so suspect that host's adapter, PCIe slot or "
                         "memory. Drain it."
                       : "Keep jobs off this path. Replace the cable, and if that does not help, "
                         "the switch.";
    if (scope == SCOPE_FABRIC && cause->effect == EFFECT_SLOW)
        return "Check what all hosts share: PCIe and BIOS settings, MTU "
               "and rate limits. If this rate is right, say so with --expect.";
    if (scope == SCOPE_FABRIC)
        return "Check the subnet manager, partitions and service level, "
               "or for RoCE the GIDs, routing and flow control.";
    if (scope == SCOPE_SWITCH)
        return "Check that switch's power, temperature and log, and restart or replace it.";
    if (scope == SCOPE_PATH)
        return routes_could_help(explanation)
                   ? "Read the error counters of those uplinks. With --routes, ibmatrix names the "
                     "cable."
                   : "Read the error counters of those uplinks.";
    if (at_host && (cause->effect == EFFECT_SLOW || cause->effect == EFFECT_LATE))
        return "Check that host's load, power saving and PCIe link, then reseat or replace its "
               "cable.";
    return scope == SCOPE_HOST ? "Check that host's adapter, cable and kernel log."
                               : "Reseat or replace that cable.";
}

static struct words candidate_name(const struct paths *paths, const struct candidate *candidate,
                                   uint32_t component)
{
    struct words name = component_name(paths, component);
    return candidate->kind == CANDIDATE_ENTRY
               ? words_format("the table entry of %s for %s", name.text,
                              paths->roster->ports.items[candidate->pair.dst].name)
               : name;
}

static void state_rivals(const struct explanation *explanation, const struct cause *cause,
                         struct finding *finding)
{
    const struct paths *paths = explanation->paths;
    struct words first = {""};
    struct map listed = {0};
    /* Retests cannot tell a fault that has gone from its rivals, so more of them are named. */
    double margin = cause_has_ended(cause) ? lead_margin : tie_margin;
    uint32_t links[2];
    map_put(&listed,
            component_links(paths, cause->component, links) ? link_cable(paths, links[0])
                                                            : cause->component,
            0);
    for (size_t i = 0; i <= cause->suspect->rivals.count; i++) {
        /* Its own candidate is an alternative if a tie was settled for another. */
        struct rival rival = i ? cause->suspect->rivals.items[i - 1]
                               : (struct rival){cause->suspect->hypothesis.candidate, 0};
        const struct candidate *other =
            &explanation->inference->incidence.candidates.items[rival.candidate];
        uint32_t component = other->component;
        if (rival.behind >= margin || other->kind != CANDIDATE_COMPONENT ||
            component_kind(paths, component) > COMPONENT_HOST)
            continue;
        uint32_t whole =
            component_links(paths, component, links) ? link_cable(paths, links[0]) : component;
        if (map_get(&listed, whole) != NONE)
            continue;
        map_put(&listed, whole, 0);
        component = component_kind(paths, cause->component) == COMPONENT_CABLE ? whole : component;
        component_places(paths, component, ARRAY_ADD(finding->alternatives));
        first = *first.text ? first : component_name(paths, component);
    }
    map_free(&listed);
    if (*first.text)
        finding_append(finding, "The evidence fits %s%s as well.", first.text,
                       finding->alternatives.count > 1 ? ", and others," : "");
}

static void state_link(const struct explanation *explanation, const struct cause *cause,
                       const uint32_t links[2], unsigned count, struct finding *finding)
{
    const struct paths *paths = explanation->paths;
    enum test test = cause_median(cause)->measurement->test;
    if (count == 1 && explanation->inference->tests.links[links[1]].passed >> test & 1 &&
        !inference_fault_at(explanation->inference, links[1]))
        finding_append(finding, "The other direction is fine.");
    if (cause->both_ways)
        finding_append(finding, "Both directions are affected.");
    finding_text(finding, "direction", "%s",
                 count == 1         ? "one"
                 : cause->both_ways ? "both"
                                    : "unknown");
    explain_rises(&explanation->baseline->counters, links, count, finding);
    if (!link_is_trunk(paths, links[0]))
        return;
    const struct pinning *pinning = &explanation->record->pinning;
    if (pinning->method == PIN_IMMEDIATE && !pinning->proved)
        finding_append(finding, "This assumes static routing, or that writes with immediate data "
                                "pin a flow to the tables' path.");
    else if (explanation->baseline->routing == ROUTING_ASSUMED && !pinning->proved)
        finding_append(finding, "This assumes static routing.");
    if (paths->fabric->subnets.items[fabric_node_of(paths->fabric, links[0])->subnet].extent ==
        EXTENT_OUTLINE)
        finding_append(finding, "In the topology file, this link may stand for several cables.");
}

/* A trunk that serves one port looks just like a wrong table entry for that port. With MADs the job
 * has read the entry again; without, the tables came from a file that may be stale. */
static void state_stale_entry(const struct explanation *explanation, const struct cause *cause,
                              struct finding *finding)
{
    const struct paths *paths = explanation->paths;
    ARRAY_EACH (port, paths->roster->ports)
        if (port->has_mad)
            return;
    const struct roster_port *port = NULL;
    ARRAY_EACH (rival, cause->suspect->rivals) {
        const struct candidate *entry =
            &explanation->inference->incidence.candidates.items[rival->candidate];
        if (entry->kind != CANDIDATE_ENTRY || rival->behind >= tie_margin ||
            (port && port != &paths->roster->ports.items[entry->pair.dst]))
            continue;
        port = &paths->roster->ports.items[entry->pair.dst];
        component_places(paths, entry->component, ARRAY_ADD(finding->alternatives));
    }
    if (!port)
        return;
    finding_append(finding, "All were heading for %s, so a stale table entry would look the same.",
                   port->name);
    finding_number(finding, "entry_lid", paths->fabric->ports.items[port->fabric_port].lid);
    finding_advise(finding, "Check that the tables are current (ibroute). If they are, reseat or "
                            "replace that cable.");
}

/* Others' traffic slows a flow just as a bad link does, and only byte counters tell them apart. */
static bool may_be_busy(const struct baseline *baseline, const struct cause *cause)
{
    struct path path;
    baseline_trace(baseline, cause_median(cause)->measurement, false, &path);
    uint32_t links[2];
    if (component_links(&baseline->paths, cause->component, links))
        return !counters_of(&baseline->counters, links[0])->bytes_known;
    return !path.count || !path.known ||
           !counters_of(&baseline->counters, path.links[path.count - 1])->bytes_known;
}

/* The fault lies within the host, so the finding names the GPU and its adapter. */
static void explain_gpu(struct explanation *explanation, const struct cause *cause)
{
    const struct paths *paths = explanation->paths;
    uint32_t index = component_port(paths, cause->component);
    const struct roster_port *port = index == NONE ? NULL : &paths->roster->ports.items[index];
    bool of_one = port && component_kind(paths, cause->component) != COMPONENT_HOST;
    const struct observation *median = cause_median(cause);
    struct finding *finding = findings_add(
        explanation->findings, "slow-gpu", SEVERITY_FAULT, "%s carries %s of %s from GPU memory",
        of_one ? words_format("GPU %s with %s", port->gpu, port->name).text
        : port ? component_name(paths, cause->component).text
               : "every adapter",
        words_rate(median->measurement->value).text, words_rate(median->norm.expected).text);
    finding_detail(finding, "From host memory, the same pairs reach the full rate.");
    finding_advise(finding, "Check ACS on the PCIe bridges between GPU and adapter, the IOMMU, and "
                            "the GPU's PCIe link. The cable is sound.");
    finding_number(finding, "gbps", median->measurement->value);
    finding_number(finding, "expected_gbps", median->norm.expected);
    if (of_one)
        finding_text(finding, "gpu", "%s", port->gpu);
    if (of_one && port->gpu_path > GPU_PATH_SWITCH)
        finding_append(finding, "That GPU is reached through the CPU, which may be the cause.");
    if (port)
        places_add(&finding->where, of_one ? port_place(paths, index) : place_of_host(port->host));
}

static void explain_cause(struct explanation *explanation, const struct cause *cause)
{
    const struct paths *paths = explanation->paths;
    enum scope scope = scope_of(paths, cause->component);
    enum effect effect = cause->effect == EFFECT_SLOW_WHEN_SMALL ? EFFECT_SLOW : cause->effect;
    struct words kind = effect == EFFECT_NO_PINGS ? words_format("no-pings")
                        : cause->candidate->kind == CANDIDATE_ENTRY
                            ? words_format("bad-route")
                            : words_format("%s-%s", effect_name(effect), scope_names[scope]);
    struct finding *finding =
        findings_add(explanation->findings, kind.text,
                     cause_is_fault(cause) ? SEVERITY_FAULT : SEVERITY_WARNING, "%s", "");
    struct words problem = describe_problem(explanation->baseline, cause, finding);
    bool partly = cause->good > (1 - permanent_presence) * cause->bad && effect != EFFECT_LOSSY &&
                  effect != EFFECT_CORRUPTING && !strstr(problem.text, "stopped");
    free(finding->message);
    finding->message = text_format(
        "%s %s%s", candidate_name(paths, cause->candidate, cause->component).text, problem.text,
        cause->when_shared && cause->symptom == SYMPTOM_SLOW ? " for each of several flows"
        : !partly || scope == SCOPE_PATH                     ? ""
        : scope == SCOPE_FABRIC                              ? " for some pairs"
                                                             : " intermittently");
    if (cause->good > 0 && scope != SCOPE_PATH && effect != EFFECT_LOSSY)
        finding_number(finding, "intermittent", cause->bad / (cause->bad + cause->good));
    describe_results(explanation, cause, finding);
    uint32_t links[2];
    unsigned link_count = component_links(paths, cause->component, links);
    if (link_count)
        state_link(explanation, cause, links, link_count, finding);
    state_rivals(explanation, cause, finding);
    finding_text(finding, "routing", "%s", routing_names[explanation->baseline->routing]);
    component_places(paths, cause->component, &finding->where);
    finding_advise(finding, "%s", advice_for(explanation, cause));
    if (link_count == 1 && link_is_trunk(paths, links[0]))
        state_stale_entry(explanation, cause, finding);
    if (cause->effect == EFFECT_SLOW && may_be_busy(explanation->baseline, cause)) {
        finding_append(finding, "It is slow or busy: other jobs' traffic could not be seen.");
        const char *next = advice_for(explanation, cause);
        finding_advise(finding,
                       "To tell which, test again on an idle fabric, or where the switches' "
                       "counters can be read. If it stays slow, %c%s",
                       tolower((unsigned char)*next), next + 1);
        finding->spares_hosts = true;
    }
    /* A host may be slow or late for a while because of its own work. */
    finding->spares_hosts |= (effect == EFFECT_SLOW || effect == EFFECT_LATE) &&
                             cause->good_retests > 0 && !(cause->bad_retests > 0);
    explanation->failure_reported |= effect <= EFFECT_LOSSY;
}

void explain_causes(struct explanation *explanation)
{
    const struct paths *paths = explanation->paths;
    bool drops_everywhere = false;
    ARRAY_EACH (cause, explanation->inference->causes) {
        if (cause->role != CAUSE_REPORTED || cause->effect > EFFECT_SLOW_WHEN_SMALL ||
            cause->effect == EFFECT_CHANGED)
            continue;
        (cause->effect == EFFECT_SLOW_GPU ? explain_gpu : explain_cause)(explanation, cause);
        drops_everywhere |=
            scope_of(paths, cause->component) == SCOPE_FABRIC && cause->effect <= EFFECT_SIZE;
    }
    for (uint32_t link = 0; explanation->baseline->counters.links && link < paths->link_count;
         link++)
        explanation->link_reported[link] |=
            drops_everywhere || inference_fault_at(explanation->inference, link);
}
