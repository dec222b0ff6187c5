/* Findings for results that say nothing of a link: a host's own errors, pairs that were skipped,
 * and answers from the wrong port. */
#include "telling.h"

enum {
    PORTS_NAMED_MAX = 16
};

enum mishap {
    MISHAP_SETUP,
    MISHAP_COMPLETION,
    MISHAP_WRONG_PORT,
    MISHAP_SKIPPED,
    MISHAP_COUNT
};

struct mishaps {
    double count;
    struct pair example;
    uint32_t *by_port; /* how many each port took part in */
};

/* The host checks have judged such a port already. */
static bool can_only_ping(const struct telling *telling, uint16_t index)
{
    const struct roster_port *port = &telling->record->roster.ports.items[index];
    return port->has_mad && !port->has_verbs;
}

static enum mishap mishap_of(const struct telling *telling, const struct measurement *measurement)
{
    bool no_verbs =
        can_only_ping(telling, measurement->src) || can_only_ping(telling, measurement->dst);
    if (measurement->status == STATUS_SKIPPED)
        return measurement->failure == FAILURE_SETUP && !no_verbs ? MISHAP_SETUP : MISHAP_SKIPPED;
    if (measurement->failure == FAILURE_WRONG_PORT)
        return MISHAP_WRONG_PORT;
    if (measurement->failure == FAILURE_COMPLETION)
        return MISHAP_COMPLETION;
    return MISHAP_COUNT;
}

/* By roster port: a fault or warning about its set-up already says why it was left out. */
static bool *find_excused_ports(const struct telling *telling)
{
    const struct roster *roster = &telling->record->roster;
    bool *excused = memory_new(roster->ports.count, sizeof *excused);
    for (size_t i = 0; i < telling->earlier_findings; i++) {
        const struct finding *finding = &telling->findings->all.items[i];
        ARRAY_EACH (place, finding->where)
            for (size_t port = 0; finding->severity == SEVERITY_FAULT && port < roster->ports.count;
                 port++)
                excused[port] |= place_names_port(place, &roster->ports.items[port]);
    }
    return excused;
}

static void count_mishaps(const struct telling *telling, struct mishaps *mishaps)
{
    const struct results *results = &telling->record->results;
    bool *excused = NULL;
    for (size_t i = 0; i < results->sorted_count; i++) {
        const struct measurement *measurement = &results->all.items[i];
        enum mishap mishap =
            measurement->status == STATUS_OK ? MISHAP_COUNT : mishap_of(telling, measurement);
        /* A follow-up that could not run leaves the planned result standing. */
        if (mishap == MISHAP_COUNT ||
            (measurement->retest && measurement->status == STATUS_SKIPPED))
            continue;
        struct pair pair = pair_of(measurement);
        excused = excused ? excused : find_excused_ports(telling);
        if (measurement->status == STATUS_SKIPPED && (excused[pair.src] || excused[pair.dst]))
            continue;
        if (mishap != MISHAP_SETUP &&
            (blame_find(telling->inquiry, SYMPTOM_FAILED, measurement->test, pair, LEG_BOTH) ||
             blame_is_unrouted(telling->inquiry, pair, LEG_BOTH)))
            continue;
        struct mishaps *lot = &mishaps[mishap];
        if (!lot->by_port) {
            lot->by_port = memory_new(telling->record->roster.ports.count, sizeof *lot->by_port);
            lot->example = pair;
        }
        lot->count++;
        lot->by_port[pair.src]++;
        lot->by_port[pair.dst]++;
    }
    free(excused);
}

/* A port at fault takes part in far more of them than each of its peers does. */
static size_t place_likeliest(const struct telling *telling, const struct mishaps *lot,
                              struct finding *finding)
{
    size_t ports = telling->record->roster.ports.count, count = 0;
    uint32_t most = 0;
    for (size_t i = 0; i < ports; i++)
        most = GREATER(most, lot->by_port[i]);
    for (uint32_t i = 0; i < ports; i++)
        if (4 * (uint64_t)lot->by_port[i] > 3 * (uint64_t)most && count++ < PORTS_NAMED_MAX)
            places_add(&finding->where, port_place(telling->parts, i));
    return count;
}

static const struct {
    const char *kind;
    enum severity severity;
    const char *what, *advice;
} wording[MISHAP_COUNT] = {
    [MISHAP_SETUP] =
        {"host-setup", SEVERITY_FAULT, "could not be set up",
         "This says nothing of the fabric. The error column of pairs.csv names the call "
         "that failed; check that host's limits and kernel log."},
    [MISHAP_COMPLETION] = {"host-setup", SEVERITY_FAULT, "ended in a verbs error",
                           "This is an adapter's or driver's error, not a lost packet. The error "
                           "column of pairs.csv gives its status; check that host's kernel log."},
    [MISHAP_WRONG_PORT] = {"wrong-port", SEVERITY_FAULT, "got an answer from another port",
                           "Look for a duplicate or changed LID with `ibmatrix fabric`."},
    [MISHAP_SKIPPED] = {"not-measured", SEVERITY_WARNING, "had to be skipped",
                        "The error column of pairs.csv says why."},
};

static void tell_mishaps(struct telling *telling, enum mishap mishap, const struct mishaps *lot)
{
    struct finding *finding =
        findings_add(telling->findings, wording[mishap].kind, wording[mishap].severity, "%s %s",
                     words_counted((uint64_t)lot->count, "measurement", "measurements").text,
                     wording[mishap].what);
    struct part_name example = pair_name(telling->parts, lot->example);
    finding_detail(finding, "%s is %s.", lot->count > 1 ? "One" : "It", example.text);
    finding_advise(finding, "%s", wording[mishap].advice);
    finding_number(finding, "measurements", lot->count);
    finding_text(finding, "witness", "%s", example.text);

    telling->inconclusive |= mishap == MISHAP_SKIPPED;

    size_t ports = place_likeliest(telling, lot, finding);
    char *message = text_format("%s%s: %s", place_label(finding->where.items[0]).text,
                                ports > 1 ? " and others" : "", finding->message);
    free(finding->message);
    finding->message = message;
}

static void tell_pcie_shortfalls(struct telling *telling)
{
    ARRAY_EACH (shortfall, telling->judge->pcie_shortfalls) {
        const struct roster_port *port = &telling->record->roster.ports.items[shortfall->port];
        struct finding *finding =
            findings_add(telling->findings, "pcie-shortfall", SEVERITY_WARNING,
                         "all %s like %s reach %.0f%% of their PCIe ceiling of about %s",
                         words_counted(shortfall->port_count, "port", "ports").text, port->name,
                         100 * shortfall->share, words_rate(port->pcie_gbps).text);
        finding_detail(finding, "The ceiling is an estimate, so they are held to what they reach.");
        finding_advise(finding,
                       "Check the PCIe payload size, relaxed ordering, ACS and the IOMMU.");
        finding_number(finding, "share", shortfall->share);
    }
}

void tell_unmeasured(struct telling *telling)
{
    struct mishaps mishaps[MISHAP_COUNT] = {0};
    count_mishaps(telling, mishaps);
    for (enum mishap mishap = 0; mishap < MISHAP_COUNT; mishap++) {
        if (mishaps[mishap].by_port)
            tell_mishaps(telling, mishap, &mishaps[mishap]);
        free(mishaps[mishap].by_port);
    }
    tell_pcie_shortfalls(telling);
}
