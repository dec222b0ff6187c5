/* Says which priority the test's traffic took, and how flow control treated it. */
#include "ibmatrix/flow_control.h"
#include "ibmatrix/words.h"

/* A port's class of service is its priority, plus PRIORITIES if that has PFC. */
struct totals {
    size_t ports_by_class[2 * PRIORITIES], ports;
    uint64_t pauses_received, pauses_sent, ecn_marks, cnps_handled, cnps_ignored;
};

static uint64_t rise(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}

/* The test is taken to have used the priority that sent most. NONE where none sent anything. */
static uint32_t class_of(const struct flow_control *before, const struct flow_control *after)
{
    uint32_t class = NONE;
    uint64_t most = 0;
    for (unsigned priority = 0; priority < PRIORITIES; priority++) {
        uint64_t sent = rise(before->sent_bytes[priority], after->sent_bytes[priority]);
        if (sent > most)
            class = priority + (after->has_pfc >> priority & 1U) * PRIORITIES;
        most = GREATER(most, sent);
    }
    return class;
}

static void add_port(struct totals *totals, const struct flow_control *before,
                     const struct flow_control *after)
{
    totals->ecn_marks += rise(before->ecn_marks, after->ecn_marks);
    totals->cnps_handled += rise(before->cnps_handled, after->cnps_handled);
    totals->cnps_ignored += rise(before->cnps_ignored, after->cnps_ignored);
    uint32_t class = class_of(before, after), priority = class % PRIORITIES;
    if (class == NONE)
        return;
    totals->ports++;
    totals->ports_by_class[class]++;
    totals->pauses_received +=
        rise(before->pauses_received[priority], after->pauses_received[priority]);
    totals->pauses_sent += rise(before->pauses_sent[priority], after->pauses_sent[priority]);
}

static struct words class_name(uint32_t class)
{
    return words_format("priority %u, which has %s", class % PRIORITIES,
                        class >= PRIORITIES ? "PFC" : "no PFC");
}

static void add_counts(const struct totals *totals, struct finding *finding)
{
    finding_detail(finding, "%s arrived with an ECN mark. Senders obeyed %s and ignored %s.",
                   words_counted(totals->ecn_marks, "packet", "packets").text,
                   words_counted(totals->cnps_handled, "CNP", "CNPs").text,
                   words_count(totals->cnps_ignored).text);
    finding_number(finding, "ecn_marks", (double)totals->ecn_marks);
    finding_number(finding, "cnps_handled", (double)totals->cnps_handled);
    finding_number(finding, "cnps_ignored", (double)totals->cnps_ignored);
    if (!totals->ports)
        return;
    finding_append(finding, "The ports received %s and sent %s.",
                   words_counted(totals->pauses_received, "pause", "pauses").text,
                   words_count(totals->pauses_sent).text);
    finding_number(finding, "pauses_received", (double)totals->pauses_received);
    finding_number(finding, "pauses_sent", (double)totals->pauses_sent);
}

void flow_control_remark(const struct roster *roster, const struct flow_control *before,
                         const struct flow_control *after, struct findings *remarks)
{
    struct totals totals = {0};
    for (size_t i = 0; i < roster->ports.count; i++)
        add_port(&totals, &before[i], &after[i]);
    if (!totals.ports && !totals.ecn_marks && !totals.cnps_handled && !totals.cnps_ignored)
        return;
    uint32_t usual = 0;
    for (uint32_t class = 0; class < COUNT_OF(totals.ports_by_class); class ++)
        usual = totals.ports_by_class[class] >= totals.ports_by_class[usual] ? class : usual;
    size_t odd = totals.ports - totals.ports_by_class[usual];
    struct finding *finding = findings_add(
        remarks, "flow-control", odd || totals.cnps_ignored ? SEVERITY_WARNING : SEVERITY_NOTE,
        "%s%s%s", totals.ports ? "The test used " : "The switches signalled congestion",
        totals.ports ? class_name(usual).text : "",
        odd ? words_format(", except on %s", words_counted(odd, "port", "ports").text).text : "");
    add_counts(&totals, finding);
    if (totals.ports) {
        finding_number(finding, "priority", usual % PRIORITIES);
        finding_number(finding, "has_pfc", usual >= PRIORITIES);
    }
    for (size_t i = 0; i < roster->ports.count; i++) {
        uint32_t class = class_of(&before[i], &after[i]);
        bool is_odd = class != NONE && class != usual;
        if (is_odd && !finding->where.count)
            finding_append(finding, "%s used %s.", roster->ports.items[i].name,
                           class_name(class).text);
        if (odd ? is_odd : after[i].cnps_ignored > before[i].cnps_ignored)
            places_add(&finding->where, place_of_roster_port(&roster->ports.items[i]));
    }
    if (odd)
        finding_advise(finding, "Give those ports the others' trust mode and PFC settings.");
    else if (totals.cnps_ignored)
        finding_advise(finding, "Turn congestion control on for that priority on those ports.");
    else if (totals.ports && usual < PRIORITIES)
        finding_advise(finding, "If applications use a lossless class, give it with --tclass.");
}
