/* Losses too light for an outage are added up for each pair, until they point somewhere. */
#include "link_watch.h"

enum {
    LEAST_LOSSES_DIAGNOSED = 4
};
static const double tally_quiet_seconds = 300;
/* Busy hosts drop a datagram now and then. More than this share is no chance. */
static const double chance_of_loss = 0.001;

void link_watch_add_to_tally(struct link_watch *watch, struct sample *tally,
                             const struct sample *sample)
{
    tally->arrivals_known = sample->arrivals_known && (!tally->sent || tally->arrivals_known);
    tally->sent += sample->sent;
    tally->arrived += sample->arrived;
    tally->answered += sample->answered;
    tally->usec = GREATER(tally->usec, sample->usec);
    if (sample->answered == sample->sent)
        return;
    if (!watch->losses_tallied)
        watch->tallied_losses.first = sample->seconds;
    watch->tallied_losses.last = sample->seconds;
    watch->losses_tallied += sample->sent - sample->answered;
}

/* Before the tallies are full, only a clear answer is logged, since more evidence is to come. */
static bool diagnose_tallies(struct link_watch *watch, bool is_final)
{
    sample_list samples = {0};
    ARRAY_EACH (pair, watch->pairs)
        if (pair->tally.answered)
            *ARRAY_ADD(samples) = pair->tally;
    struct findings findings = {0};
    link_watch_diagnose(watch, &samples, &findings);
    ARRAY_EACH (finding, findings.all)
        if (is_final || finding_names_one_cause(finding))
            events_note(&watch->log, finding,
                        (struct sighting){watch->tallied_losses, tally_quiet_seconds, false});
    bool is_explained = findings.all.count;
    watch->losses_diagnosed = watch->losses_tallied;
    findings_free(&findings);
    ARRAY_FREE(samples);
    return is_explained;
}

uint32_t link_watch_log_untraced(struct link_watch *watch, const struct sample *example,
                                 struct sighting sighting)
{
    struct findings findings = {0};
    struct finding *finding =
        findings_add(&findings, "unconfirmed", SEVERITY_WARNING,
                     "probes were lost that could not be traced to one component");
    finding_detail(finding, "Some went from %s to %s.", leader_port(watch->job, example->src)->name,
                   leader_port(watch->job, example->dst)->name);
    finding_advise(finding, "Look in the subnet manager's log at that time, and run a full scan.");
    uint32_t event = events_note(&watch->log, finding, sighting);
    findings_free(&findings);
    return event;
}

void link_watch_clear_tallies(struct link_watch *watch)
{
    const struct sample *worst = NULL;
    double sent = 0;
    ARRAY_EACH (pair, watch->pairs) {
        sent += pair->tally.sent;
        if (!worst || pair->tally.sent - pair->tally.answered > worst->sent - worst->answered)
            worst = &pair->tally;
    }
    if (worst && watch->losses_tallied && !diagnose_tallies(watch, true)) {
        watch->pings_scattered += watch->losses_tallied;
        if ((double)watch->losses_tallied >= LEAST_LOSSES_DIAGNOSED + chance_of_loss * sent)
            link_watch_log_untraced(
                watch, worst, (struct sighting){watch->tallied_losses, tally_quiet_seconds, false});
    }
    watch->losses_tallied = watch->losses_diagnosed = 0;
    ARRAY_EACH (pair, watch->pairs)
        pair->tally.sent = pair->tally.arrived = pair->tally.answered = 0;
}

void link_watch_tally(struct link_watch *watch, const sample_list *samples)
{
    bool is_full = false;
    for (size_t i = 0; i < samples->count; i++) {
        struct sample *total = &watch->pairs.items[i].tally;
        if (samples->items[i].status == STATUS_OK && !samples->items[i].unfair)
            link_watch_add_to_tally(watch, total, &samples->items[i]);
        /* There is room left for a tick, and for an outage that turns out to be none. */
        is_full |= total->sent + 3 * watch->ping_count > UINT8_MAX;
    }
    if (is_full)
        link_watch_clear_tallies(watch);
    else if (watch->losses_tallied >= GREATER(2 * watch->losses_diagnosed, LEAST_LOSSES_DIAGNOSED))
        diagnose_tallies(watch, false);
}
