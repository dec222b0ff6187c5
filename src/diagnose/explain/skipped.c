/* Findings for results that say nothing of a link: a host's own errors, pairs that were skipped,
 * and answers from the wrong port. */
#include "explain.h"

enum {
    PORTS_NAMED_MAX = 16
};

enum reason {
    REASON_SETUP,
    REASON_COMPLETION,
    REASON_WRONG_PORT,
    REASON_OTHER,
    REASON_COUNT
};

struct reason_tally {
    double count;
    struct pair example;
    uint32_t *by_port; /* how many each port took part in */
};

/* The host checks have judged such a port already. */
static bool can_only_ping(const struct explanation *explanation, uint16_t index)
{
    const struct roster_port *port = &explanation->record->roster.ports.items[index];
    return port->has_mad && !port->has_verbs;
}

static enum reason reason_of(const struct explanation *explanation,
                             const struct measurement *measurement)
{
    bool no_verbs = can_only_ping(explanation, measurement->src) ||
                    can_only_ping(explanation, measurement->dst);
    if (measurement->status == STATUS_SKIPPED)
        return measurement->failure == FAILURE_SETUP && !no_verbs ? REASON_SETUP : REASON_OTHER;
    if (measurement->failure == FAILURE_WRONG_PORT)
        return REASON_WRONG_PORT;
    if (measurement->failure == FAILURE_COMPLETION)
        return REASON_COMPLETION;
    return REASON_COUNT;
}

/* By roster port: a fault or warning about its set-up already says why it was left out. */
static bool *find_excused_ports(const struct explanation *explanation)
{
    const struct roster *roster = &explanation->record->roster;
    bool *excused = memory_new(roster->ports.count, sizeof *excused);
    for (size_t i = 0; i < explanation->earlier_findings; i++) {
        const struct finding *finding = &explanation->findings->all.items[i];
        ARRAY_EACH (place, finding->where)
            for (size_t port = 0; finding->severity == SEVERITY_FAULT && port < roster->ports.count;
                 port++)
                excused[port] |= place_names_port(place, &roster->ports.items[port]);
    }
    return excused;
}

static bool meets_fault(const struct inference *inference, const struct measurement *measurement)
{
    for (unsigned back = 0; back < 2; back++) {
        struct path path;
        baseline_trace(inference->baseline, measurement, back, &path);
        const struct cause *fault = inference_fault_on(inference, &path);
        if (path_is_broken(&path) ||
            (fault && (fault->effect <= EFFECT_LOSSY || fault->effect == EFFECT_CHANGED)))
            return true;
    }
    return false;
}

static void count_results(const struct explanation *explanation, struct reason_tally *tallies)
{
    const struct results *results = &explanation->record->results;
    bool *excused = NULL;
    for (size_t i = 0; i < results->sorted_count; i++) {
        const struct measurement *measurement = &results->all.items[i];
        enum reason reason =
            measurement->status == STATUS_OK ? REASON_COUNT : reason_of(explanation, measurement);
        /* A follow-up that could not run leaves the planned result standing. */
        if (reason == REASON_COUNT ||
            (measurement->retest && measurement->status == STATUS_SKIPPED))
            continue;
        struct pair pair = measurement_pair(measurement);
        excused = excused ? excused : find_excused_ports(explanation);
        if (measurement->status == STATUS_SKIPPED && (excused[pair.src] || excused[pair.dst]))
            continue;
        if (reason != REASON_SETUP && meets_fault(explanation->inference, measurement))
            continue;
        struct reason_tally *tally = &tallies[reason];
        if (!tally->by_port) {
            tally->by_port =
                memory_new(explanation->record->roster.ports.count, sizeof *tally->by_port);
            tally->example = pair;
        }
        tally->count++;
        tally->by_port[pair.src]++;
        tally->by_port[pair.dst]++;
    }
    free(excused);
}

/* A port at fault takes part in far more of them than each of its peers does. */
static size_t place_likeliest(const struct explanation *explanation,
                              const struct reason_tally *tally, struct finding *finding)
{
    size_t ports = explanation->record->roster.ports.count, count = 0;
    uint32_t most = 0;
    for (size_t i = 0; i < ports; i++)
        most = GREATER(most, tally->by_port[i]);
    for (uint32_t i = 0; i < ports; i++)
        if (4 * (uint64_t)tally->by_port[i] > 3 * (uint64_t)most && count++ < PORTS_NAMED_MAX)
            places_add(&finding->where, port_place(explanation->paths, i));
    return count;
}

static const struct {
    const char *kind;
    enum severity severity;
    const char *what, *advice;
} wording[REASON_COUNT] = {
    [REASON_SETUP] =
        {"host-setup", SEVERITY_FAULT, "could not be set up",
         "This says nothing of the fabric. The error column of pairs.csv names the call "
         "that failed; check that host's limits and kernel log."},
    [REASON_COMPLETION] = {"host-setup", SEVERITY_FAULT, "ended in a verbs error",
                           "This is an adapter's or driver's error, not a lost packet. The error "
                           "column of pairs.csv gives its status; check that host's kernel log."},
    [REASON_WRONG_PORT] = {"wrong-port", SEVERITY_FAULT, "got an answer from another port",
                           "Look for a duplicate or changed LID with `ibmatrix fabric`."},
    [REASON_OTHER] = {"not-measured", SEVERITY_WARNING, "had to be skipped",
                      "The error column of pairs.csv says why."},
};

static void explain_tally(struct explanation *explanation, enum reason reason,
                          const struct reason_tally *tally)
{
    struct finding *finding =
        findings_add(explanation->findings, wording[reason].kind, wording[reason].severity, "%s %s",
                     words_counted((uint64_t)tally->count, "measurement", "measurements").text,
                     wording[reason].what);
    struct words example = pair_name(explanation->paths, tally->example);
    finding_detail(finding, "%s is %s.", tally->count > 1 ? "One" : "It", example.text);
    finding_advise(finding, "%s", wording[reason].advice);
    finding_number(finding, "measurements", tally->count);
    finding_text(finding, "witness", "%s", example.text);

    size_t ports = place_likeliest(explanation, tally, finding);
    char *message = text_format("%s%s: %s", place_label(finding->where.items[0]).text,
                                ports > 1 ? " and others" : "", finding->message);
    free(finding->message);
    finding->message = message;
}

void explain_skipped(struct explanation *explanation)
{
    struct reason_tally tallies[REASON_COUNT] = {0};
    count_results(explanation, tallies);
    for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
        if (tallies[reason].by_port)
            explain_tally(explanation, reason, &tallies[reason]);
        free(tallies[reason].by_port);
    }
}
