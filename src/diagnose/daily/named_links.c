/* The outcome for each cable that --link names. One that was not crossed both ways cannot pass. */
#include "ibmatrix/named_links.h"
#include "../traffic/inference.h"
#include "daily.h"

struct review {
    const struct record *record;
    struct diagnosis *diagnosis;
    const struct paths *paths;
};

static bool same_place(const struct place *a, const struct place *b)
{
    return a->port == b->port && a->guid == b->guid && strcmp(a->address, b->address) == 0 &&
           strcmp(a->device, b->device) == 0;
}

static bool has_finding(const struct review *review, const place_list *ends, enum severity mildest)
{
    ARRAY_EACH (finding, review->diagnosis->findings.all)
        ARRAY_EACH (place, finding->where)
            ARRAY_EACH (end, *ends)
                if (finding->severity <= mildest && same_place(place, end) &&
                    finding_kind_named(finding->kind)->places == PLACES_ARE_CAUSE)
                    return true;
    return false;
}

static bool all_switches_were_seen(const struct fabric *fabric)
{
    ARRAY_EACH (subnet, fabric->subnets)
        if (subnet->extent != EXTENT_WHOLE)
            return false;
    return fabric->subnets.count;
}

static void explain_unknown(const struct review *review, const struct named_link *named)
{
    struct findings *findings = &review->diagnosis->findings;
    if (named->outcome == NAMED_NO_NODE && !all_switches_were_seen(&review->record->fabric)) {
        finding_advise(findings_add(findings, "untested", SEVERITY_WARNING,
                                    "%s was not tested, as the switches could not all be read",
                                    named->text.text),
                       "%s",
                       review->record->fabric.traced.all.count
                           ? "No traced path met that address. Its link is down, or the routes "
                             "between these hosts avoid it."
                           : "Run as a user who may open /dev/infiniband/umad*, with --m-key if "
                             "the subnet has one.");
        return;
    }
    struct finding *finding = findings_add(
        findings, "unknown-link", SEVERITY_FAULT, "%s, which --link names, %s", named->text.text,
        named->outcome == NAMED_AMBIGUOUS ? "fits several nodes"
        : named->outcome == NAMED_NO_PORT ? "is no port of that node"
                                          : "is not in the fabric");
    finding_text(finding, "link", "%s", named->text.text);
    finding_advise(finding, "%s",
                   named->outcome == NAMED_AMBIGUOUS
                       ? "Add the node's GUID as links.csv does, or give the GUID for the name."
                       : "Compare the name with links.csv. If it is right, that switch or adapter "
                         "is off or cut off.");
}

static void explain_down(const struct review *review, const struct named_link *named,
                         struct place place)
{
    const struct fabric *fabric = &review->record->fabric;
    const struct fabric_port *port =
        named->fabric_port == NONE ? NULL : &fabric->ports.items[named->fabric_port];
    bool is_silent = port && (port->peer_silent || port->state > PORT_DOWN);
    struct finding *finding = findings_add(
        &review->diagnosis->findings, is_silent ? "untested" : "link-down",
        is_silent ? SEVERITY_WARNING : SEVERITY_FAULT, "%s %s", place_label(place).text,
        is_silent ? "is up, but was not tested, as nothing behind it answered"
        : port && port->physical_state == PHYSICAL_DISABLED ? "is disabled, though --link names it"
                                                            : "is down, though --link names it");
    finding_advise(finding, "%s",
                   is_silent ? "Check the cable and the node at its other end, or give --m-key."
                             : "Check that the cable is plugged in at both ends, and that both "
                               "ports are enabled.");
    places_add(&finding->where, place);
}

static void explain_miscabled(const struct review *review, const struct named_link *named,
                              uint32_t cable)
{
    struct finding *finding =
        findings_add(&review->diagnosis->findings, "miscabled", SEVERITY_FAULT,
                     "--link names %s, but the cable is %s", named->text.text,
                     component_name(review->paths, cable).text);
    finding_text(finding, "link", "%s", named->text.text);
    finding_advise(finding, "Move the cable's far end to the port that was named.");
    component_places(review->paths, cable, &finding->where);
}

/* The hosts of pairs that cross the cable each way, among all the fabric's. Empty if none do. */
static struct words hosts_across(const struct review *review, uint32_t link)
{
    struct roster everyone = {0};
    struct paths paths;
    roster_from_fabric(&everyone, &review->record->fabric);
    paths_build(&review->record->fabric, &everyone, &review->record->settings, true, &paths);
    pair_list pairs = {0};
    unsigned ways = 0, lids = roster_lids_each(&everyone);
    for (unsigned way = 0; way < 2 && link_is_cabled(&paths, link); way++) {
        uint32_t crossed = way ? link_opposite(&paths, link) : link;
        for (unsigned offset = 0; offset < lids && ways == way; offset++)
            ways += plan_pairs_across(&paths, crossed, offset, 1, &pairs);
    }
    struct words hosts = {""};
    struct map listed = {0};
    for (size_t i = 0; ways == 2 && i < 2 * pairs.count; i++) {
        const char *host =
            everyone.ports.items[i % 2 ? pairs.items[i / 2].dst : pairs.items[i / 2].src].host;
        if (map_get(&listed, text_hash(host)) == NONE)
            hosts = words_format("%s%s%s", hosts.text, i ? "," : "", host);
        map_put(&listed, text_hash(host), 0);
    }
    map_free(&listed);
    ARRAY_FREE(pairs);
    paths_free(&paths);
    roster_free(&everyone);
    return hosts;
}

static void explain_uncrossed(const struct review *review, uint32_t link, uint32_t component)
{
    struct words hosts = hosts_across(review, link);
    bool has_tables =
        fabric_has_routes(&review->record->fabric) || review->record->fabric.traced.all.count;
    struct finding *finding =
        findings_add(&review->diagnosis->findings, "untested", SEVERITY_WARNING,
                     "%s was not tested, as no %sroute between these hosts crosses it%s%s%s",
                     component_name(review->paths, component).text, has_tables ? "" : "known ",
                     *hosts.text ? "; " : "", hosts.text, *hosts.text ? " would do" : "");
    if (*hosts.text)
        finding_text(finding, "hosts", "%s", hosts.text);
    finding_advise(finding, "%s",
                   *hosts.text   ? "Run on those hosts, with all of their ports."
                   : !has_tables ? "Give --routes, or run as a user who can read the switches."
                                 : "The tables send no host's traffic over it both ways. If it has "
                                   "just come up, have the subnet manager sweep and reroute.");
    component_places(review->paths, component, &finding->where);
}

/* Tables from a file may date from before the cable was pulled, so only counters can show that the
 * traffic took it. */
static bool path_is_proved(const struct review *review, uint32_t link)
{
    const struct record *record = review->record;
    if (!link_is_trunk(review->paths, link))
        return true;
    if (review->diagnosis->coverage.link[link] < LINK_BUSY)
        return false;
    if (fabric_is_traced(&record->fabric, link))
        return true;
    const struct counter_reading *first = NULL, *last = NULL;
    ARRAY_EACH (reading, record->counters)
        if (reading->fabric_port == link)
            *(reading->phase == COUNTERS_BEFORE ? &first : &last) = reading;
    if (!first || !last)
        return false;
    uint64_t sent = last->values[COUNTER_XMIT_BYTES] - first->values[COUNTER_XMIT_BYTES];
    return last->stuck >> COUNTER_XMIT_BYTES & 1 ||
           sent > (record->routed_bytes ? record->routed_bytes[link] / 2 : 0);
}

static void explain_crossed(const struct review *review, const uint32_t links[2], uint32_t cable)
{
    const struct link_test *tests = review->diagnosis->inference->tests.links;
    const struct link_test *out = &tests[links[0]], *back = &tests[links[1]];
    unsigned asked = review->record->settings.tests, scanned = asked & ~(1U << TEST_LOAD);
    bool is_proved = path_is_proved(review, links[0]) && path_is_proved(review, links[1]);
    bool passed = is_proved && !((scanned ? scanned : asked) & ~(out->passed & back->passed));
    struct finding *finding = findings_add(
        &review->diagnosis->findings, passed ? "sound-link" : "untested",
        passed ? SEVERITY_NOTE : SEVERITY_WARNING, "%s %s",
        component_name(review->paths, cable).text,
        passed      ? "passed in both directions"
        : is_proved ? "did not get a good result of every test in both directions"
                    : "may have gone untested, as nothing shows that the traffic crossed it");
    component_places(review->paths, cable, &finding->where);
    if (!passed)
        finding_advise(
            finding, "%s",
            is_proved ? "See the other findings for why, and run again."
                      : "Run without --topology, as a user who can read the switches' counters. "
                        "Under adaptive routing, use a static service level (--sl).");
    double gbps = LESSER(out->best_gbps, back->best_gbps);
    if (!passed || !(gbps > 0))
        return;
    finding_detail(finding, "One flow got %s in the slower direction.", words_rate(gbps).text);
    finding_number(finding, "gbps", gbps);
}

static void review_cable(const struct review *review, uint32_t link)
{
    const struct paths *paths = review->paths;
    const struct inference *inference = review->diagnosis->inference;
    uint32_t links[] = {link, link_opposite(paths, link)}, cable = link_cable(paths, link);
    place_list ends = {0};
    component_places(paths, cable, &ends);
    bool is_faulty = has_finding(review, &ends, SEVERITY_FAULT);
    ARRAY_FREE(ends);
    if (is_faulty || inference_fault_at(inference, links[0]) ||
        inference_fault_at(inference, links[1]) || !review->record->finished)
        return;
    pair_list pairs = {0};
    struct paths by_tables;
    paths_build(paths->fabric, paths->roster, paths->settings, true, &by_tables);
    bool crossed[2] = {false, false};
    unsigned choices = plan_path_choices(paths->fabric, paths->roster);
    for (unsigned at = 0; at < 2 * choices; at++)
        crossed[at % 2] =
            crossed[at % 2] || plan_pairs_across(&by_tables, links[at % 2], at / 2, 1, &pairs);
    paths_free(&by_tables);
    ARRAY_FREE(pairs);
    if (crossed[0] && crossed[1])
        explain_crossed(review, links, cable);
    else
        explain_uncrossed(review, link, crossed[0] == crossed[1] ? cable : links[crossed[0]]);
}

static void review_named(const struct review *review, const struct named_link *named,
                         struct map *reviewed)
{
    const struct record *record = review->record;
    const struct roster_port *host_port =
        named->roster_port == NONE ? NULL : &record->roster.ports.items[named->roster_port];
    uint32_t link = named_link_of(review->paths, named);
    if (!host_port && named->fabric_port == NONE) {
        explain_unknown(review, named);
    } else if (link == NONE || (host_port && host_port->trouble == TROUBLE_DOWN)) {
        struct place place =
            host_port ? place_of_roster_port(host_port)
                      : place_of_port(&record->fabric, &record->roster, named->fabric_port);
        if (!has_finding(review, &(place_list){&place, 1, 1}, SEVERITY_FAULT))
            explain_down(review, named, place);
    } else if (named->outcome == NAMED_MISCABLED) {
        explain_miscabled(review, named, link_cable(review->paths, link));
    } else if (map_get(reviewed, link_cable(review->paths, link)) == NONE) {
        map_put(reviewed, link_cable(review->paths, link), 0);
        review_cable(review, link);
    }
}

/* With no cable to cross there is no pair, and each cable's own finding says why. */
static void drop_nothing_measured(struct findings *findings)
{
    struct findings dropped = {0};
    size_t kept = 0;
    ARRAY_EACH (finding, findings->all) {
        bool is_general = strcmp(finding->kind, "untested") == 0 && !finding->where.count;
        *(is_general ? ARRAY_ADD(dropped.all) : &findings->all.items[kept++]) = *finding;
    }
    findings->all.count = kept;
    findings_free(&dropped);
}

void diagnose_named_links(const struct record *record, struct diagnosis *diagnosis)
{
    if (!*record->settings.links)
        return;
    if (record->finished && !record->results.all.count)
        drop_nothing_measured(&diagnosis->findings);
    struct review review = {record, diagnosis, &diagnosis->inference->baseline->paths};
    named_link_list all =
        named_links_find(record->settings.links, &record->fabric, &record->roster);
    struct map reviewed = {0};
    ARRAY_EACH (named, all)
        review_named(&review, named, &reviewed);
    map_free(&reviewed);
    ARRAY_FREE(all);
}
