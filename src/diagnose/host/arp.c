/* RoCE interfaces of one host that share an IP network and answer ARP for each other. A peer may
 * then send one port's packets to the other, which drops them. */
#include "../checks.h"
#include "host_checks.h"
#include "ibmatrix/standing.h"

/* A port is taken to be misaddressed when it fails with this share of its peers or more. */
static const double least_failed_share = 0.25;
static const char remedy[] =
    "Give each port an IP network of its own, or set net.ipv4.conf.all.arp_ignore=1 and "
    "arp_announce=2 and route by source address.";

static uint64_t host_network(const struct roster_port *port)
{
    return histogram_group(text_hash(port->host), roster_ip_network(port));
}

/* IPv6 has no such habit. */
static bool answers_for_others(const struct roster_port *port)
{
    return port_is_usable(port) && port->answers_arp_for_others && roster_ip_network(port) &&
           !port->gid[0];
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct map *tally = context;
    *problem = (struct problem){
        .kind = "host-setup",
        .check = "arp",
        .severity = SEVERITY_WARNING,
        .text = "interfaces of one host share an IP network, and answer ARP for each other",
        .detail = "Peers may send one port's packets to the other, so that pairs fail at random.",
        .advice = remedy};
    /* Several devices may stand on one interface. */
    return answers_for_others(port) &&
           tally_of(tally, host_network(port)) >
               tally_of(tally, histogram_group(host_network(port), text_hash(port->interface)));
}

static struct map tally_interfaces(const struct roster *roster)
{
    struct map tally = {0};
    ARRAY_EACH (port, roster->ports) {
        if (!answers_for_others(port))
            continue;
        tally_add(&tally, host_network(port));
        tally_add(&tally, histogram_group(host_network(port), text_hash(port->interface)));
    }
    return tally;
}

void host_check_arp(const struct record *record, struct findings *findings)
{
    struct map tally = tally_interfaces(&record->roster);
    problems_of_ports(record, check_port, &tally, findings);
    map_free(&tally);
}

struct outcomes {
    uint32_t tried, failed;
    bool is_misaddressed;
};

static bool has_failed(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    return standing_grade(diagnosis, measurement) == GRADE_FAILED &&
           measurement->failure <= FAILURE_UNREACHABLE;
}

/* The interface that answers first gets the packets, and works. Its sibling fails. */
static void mark_misaddressed(const struct roster *roster, const struct map *tally,
                              struct outcomes *outcomes)
{
    for (size_t first = 0, end; first < roster->ports.count; first = end) {
        end = roster_host_end(roster, first);
        bool any_works = false;
        for (size_t i = first; i < end; i++)
            any_works |= outcomes[i].failed < outcomes[i].tried;
        for (size_t i = first; i < end; i++)
            outcomes[i].is_misaddressed =
                any_works && outcomes[i].failed &&
                outcomes[i].failed >= least_failed_share * outcomes[i].tried &&
                check_port(&roster->ports.items[i], tally, &(struct problem){0});
    }
}

/* Empty unless such ports account for every failure. */
static place_list find_misaddressed(const struct record *record, const struct diagnosis *diagnosis,
                                    const struct map *tally)
{
    struct outcomes *outcomes = memory_new(record->roster.ports.count, sizeof *outcomes);
    ARRAY_EACH (one, record->results.all) {
        for (unsigned end = 0; !one->retest && one->status != STATUS_SKIPPED && end < 2; end++) {
            outcomes[end ? one->dst : one->src].tried++;
            outcomes[end ? one->dst : one->src].failed +=
                one->status == STATUS_FAILED && has_failed(diagnosis, one);
        }
    }
    mark_misaddressed(&record->roster, tally, outcomes);
    bool explains_all = true;
    ARRAY_EACH (one, record->results.all)
        explains_all &= one->status != STATUS_FAILED || outcomes[one->src].is_misaddressed ||
                        outcomes[one->dst].is_misaddressed || !has_failed(diagnosis, one);
    place_list places = {0};
    for (size_t i = 0; explains_all && i < record->roster.ports.count; i++)
        if (outcomes[i].is_misaddressed)
            places_add(&places, place_of_roster_port(&record->roster.ports.items[i]));
    free(outcomes);
    return places;
}

static bool tells_of_failures(const struct finding *finding)
{
    return !strncmp(finding->kind, "dead-", strlen("dead-")) ||
           (!strcmp(finding->kind, "unexplained") &&
            finding_evidence_number(finding, "failed") +
                    finding_evidence_number(finding, "unanswered") >
                0);
}

static bool blames_only_switches(const struct finding *finding)
{
    ARRAY_EACH (place, finding->where)
        if (*place->host)
            return false;
    return tells_of_failures(finding) && finding->where.count;
}

static void replace_findings(struct findings *findings, place_list places)
{
    struct findings dropped = {0};
    size_t kept = 0;
    ARRAY_EACH (finding, findings->all) {
        if (tells_of_failures(finding) || !strcmp(finding_evidence_text(finding, "check"), "arp"))
            *ARRAY_ADD(dropped.all) = *finding;
        else
            findings->all.items[kept++] = *finding;
    }
    findings->all.count = kept;
    findings_free(&dropped);
    char *names = places_in_brief(&places);
    struct finding *finding = findings_add(
        findings, "host-setup", SEVERITY_FAULT,
        "%s: pairs fail, and another interface of the host answers ARP for the port's address",
        names);
    free(names);
    finding_detail(finding, "The two share an IP network, so peers send this port's packets to the "
                            "other. Every pair that failed has such a port.");
    finding_advise(finding, "%s If they still fail, check the port's cable.", remedy);
    finding_text(finding, "check", "arp");
    finding->where = places;
}

void diagnose_addressing(const struct record *record, struct diagnosis *diagnosis)
{
    bool any_failures = false;
    ARRAY_EACH (finding, diagnosis->findings.all) {
        if (blames_only_switches(finding))
            return;
        any_failures |= tells_of_failures(finding);
    }
    struct map tally = tally_interfaces(&record->roster);
    place_list places = any_failures && tally.count ? find_misaddressed(record, diagnosis, &tally)
                                                    : (place_list){0};
    if (places.count)
        replace_findings(&diagnosis->findings, places);
    map_free(&tally);
}
