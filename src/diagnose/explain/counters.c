/* Findings for error counters that rose, on links that no other finding names. */
#include "../tuning.h"
#include "explain.h"

void explain_rises(const struct counters *counters, const uint32_t *links, unsigned link_count,
                   struct finding *finding)
{
    static const enum counter errors[] = {COUNTER_LINK_DOWNED,     COUNTER_LINK_RECOVERIES,
                                          COUNTER_RCV_ERRORS,      COUNTER_INTEGRITY_ERRORS,
                                          COUNTER_BUFFER_OVERRUNS, COUNTER_SYMBOL_ERRORS,
                                          COUNTER_XMIT_DISCARDS};
    struct words rises = {""};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        uint64_t rise = 0;
        for (unsigned j = 0; j < link_count; j++)
            rise += counters_of(counters, links[j])->rose[errors[i]];
        if (!rise)
            continue;
        finding_number(finding, counter_names[errors[i]], (double)rise);
        rises = words_format("%s%s%s +%s", rises.text, *rises.text ? ", " : "",
                             counter_names[errors[i]], words_count(rise).text);
    }
    if (*rises.text)
        finding_append(finding, "Counters rose: %s.", rises.text);
}

/* Mildest first. */
enum harm {
    HARM_NONE,
    HARM_ONE_ERROR,
    HARM_DISCARDS,
    HARM_FEW_ERRORS,
    HARM_BIT_ERRORS,
    HARM_LOSS,
    HARM_FLAPS
};

static const struct {
    const char *kind;
    enum severity severity;
    const char *message, *advice;
} harms[] = {
    [HARM_ONE_ERROR] = {"link-errors", SEVERITY_NOTE, "counted one error",
                        "A sound link does that now and then."},
    [HARM_DISCARDS] = {"link-errors", SEVERITY_WARNING, "discarded packets",
                       "Look for congestion or a stalled receiver beyond it."},
    [HARM_FEW_ERRORS] = {"link-errors", SEVERITY_WARNING, "had bit errors",
                         "Reseat that cable if they keep rising; --tests load soaks it."},
    [HARM_BIT_ERRORS] = {"link-errors", SEVERITY_FAULT,
                         "had more bit errors than InfiniBand allows",
                         "Reseat or replace that cable."},
    [HARM_LOSS] = {"lossy-link", SEVERITY_FAULT, "damaged packets",
                   "Reseat or replace that cable."},
    [HARM_FLAPS] = {"flapping-link", SEVERITY_FAULT, "dropped or retrained",
                    "Reseat or replace that cable."},
};

static enum harm harm_on(const struct explanation *explanation, uint32_t link)
{
    const struct counters *counters = &explanation->baseline->counters;
    const uint64_t *rose = counters_of(counters, link)->rose;
    uint64_t damaged = counters_damaged(counters, link);
    uint64_t errors = GREATER(damaged, rose[COUNTER_SYMBOL_ERRORS]);
    if (counters_flaps(counters, link))
        return HARM_FLAPS;
    if (damaged >= damaged_packets_believed)
        return HARM_LOSS;
    double bits = 1e9 * fabric_link_gbps(&explanation->record->fabric, link) *
                  counters_of(counters, link)->seconds;
    if (errors > 1)
        return errors >= damaged_packets_believed && (double)errors > most_bit_error_rate * bits
                   ? HARM_BIT_ERRORS
                   : HARM_FEW_ERRORS;
    /* Switches discard what they cannot deliver, far from the cause. */
    if (rose[COUNTER_XMIT_DISCARDS] && !explanation->failure_reported)
        return HARM_DISCARDS;
    return errors ? HARM_ONE_ERROR : HARM_NONE;
}

static bool is_ours(const struct explanation *explanation, uint32_t link)
{
    const uint8_t *coverage = explanation->diagnosis->coverage.link;
    return coverage[link] > LINK_NO_ROUTE ||
           coverage[link_opposite(explanation->paths, link)] > LINK_NO_ROUTE;
}

static void explain_cable(struct explanation *explanation, const uint32_t links[2])
{
    const struct paths *paths = explanation->paths;
    enum harm by_link[] = {harm_on(explanation, links[0]), harm_on(explanation, links[1])};
    enum harm harm = GREATER(by_link[0], by_link[1]);
    if (!harm)
        return;
    bool both = by_link[0] == by_link[1] || harm == HARM_FLAPS,
         ours = is_ours(explanation, links[0]);
    uint32_t component = both ? link_cable(paths, links[0]) : links[by_link[1] == harm];
    struct finding *finding = findings_add(
        explanation->findings, harms[harm].kind, ours ? harms[harm].severity : SEVERITY_NOTE,
        "%s %s during the run", component_name(paths, component).text, harms[harm].message);
    explain_rises(&explanation->baseline->counters, links, 2, finding);
    finding_text(finding, "direction", "%s", both ? "both" : "one");
    if (!ours)
        finding_append(finding, "No path between this job's ports crosses it.");
    finding_advise(finding, "%s", harms[harm].advice);
    component_places(paths, component, &finding->where);
}

void explain_counters(struct explanation *explanation)
{
    const struct counters *counters = &explanation->baseline->counters;
    const struct record *record = explanation->record;

    for (uint32_t link = 0; counters->links && link < record->fabric.ports.count; link++) {
        uint32_t links[] = {link, link_opposite(explanation->paths, link)};
        if (links[0] < links[1] && !explanation->link_reported[links[0]] &&
            !explanation->link_reported[links[1]])
            explain_cable(explanation, links);
    }
}
