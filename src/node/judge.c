/* Findings that only `node` makes. The checks of hosts, which a run makes too, do the rest. */
#include "ibmatrix/error_history.h"
#include "ibmatrix/node.h"
#include "ibmatrix/paths.h"

enum {
    /* As in a run: a sound link damages a packet now and then. */
    DAMAGED_PACKETS_BELIEVED = 5
};

/* The stream has one QP, which cannot be relied on to fill a faster port. */
static const double most_gbps_of_one_qp = 400;

double node_expected_gbps(const struct settings *settings, const struct roster_port *port)
{
    double payload = port->link_gbps * roster_payload_share(port, port, 0);
    double gbps = lesser_known(settings->expect_gbps, lesser_known(payload, port->pcie_gbps));
    return LESSER(gbps, most_gbps_of_one_qp);
}

static struct finding *report(struct record *record, const struct roster_port *port,
                              const char *kind, enum severity severity, struct words text,
                              const char *advice)
{
    struct place place = place_of_roster_port(port);
    struct finding *finding = findings_add(&record->remarks, kind, severity, "%s: %s",
                                           place_label(place).text, text.text);
    places_add(&finding->where, place);
    if (advice)
        finding_advise(finding, "%s", advice);
    return finding;
}

/* The checks of hosts report a port that has fewer lanes than the host's others. */
static bool has_wider_sibling(const struct roster *roster, const struct roster_port *port)
{
    ARRAY_EACH (other, roster->ports)
        if (!other->trouble && other->layer == port->layer && other->device_id == port->device_id &&
            other->lanes > port->lanes)
            return true;
    return false;
}

static void judge_rate(struct record *record, const struct roster_port *port,
                       const struct node_port *seen)
{
    static const char advice[] =
        "Reseat or replace the cable, and check the switch port's settings.";
    const struct settings *settings = &record->settings;
    double least = settings->threshold_percent / 100 * settings->expect_gbps;
    struct words rate = words_rate(port->link_gbps), expected = words_rate(settings->expect_gbps);
    if (port->speed)
        rate = words_format("%s (%s)", words_link(port->speed, port->lanes).text, rate.text);
    if (port->link_gbps > 0 && port->link_gbps < least)
        report(record, port, "reduced-link", SEVERITY_FAULT,
               words_format("the link runs at %s, and %s is expected", rate.text, expected.text),
               advice);
    else if (least > 0 && !(port->link_gbps > 0))
        report(record, port, "untested", SEVERITY_WARNING,
               words_format("its rate is not known, so --expect cannot be checked"), NULL);
    else if (!(least > 0) && port->layer == LAYER_INFINIBAND && port->lanes == 1 &&
             !has_wider_sibling(&record->roster, port))
        report(record, port, "reduced-link", SEVERITY_FAULT,
               words_format("the link runs at %s, on one lane", rate.text), advice);
    /* A hypervisor may make the PCIe readings up, so the stream has to bear them out. */
    else if (port->pcie_gbps > 0 && port->pcie_gbps < least && seen->has_streamed &&
             !seen->stream.failure && !seen->stream.unfair && seen->stream.gbps < least &&
             seen->stream.gbps < 1.125 * port->pcie_gbps && seen->stream.gbps > port->pcie_gbps / 2)
        report(record, port, "slow-host", SEVERITY_FAULT,
               words_format("PCIe carries about %s, and %s is expected",
                            words_rate(port->pcie_gbps).text, expected.text),
               "Move the card to a faster slot, or lower --expect.");
}

static void judge_failure(struct record *record, const struct roster_port *port,
                          const struct sample *stream)
{
    if (stream->failure == FAILURE_CORRUPT)
        report(record, port, "corrupting-host", SEVERITY_FAULT,
               words_format("data that it sent to itself arrived changed"),
               "Suspect the adapter, its PCIe slot or the host's memory. Drain the host.");
    else if (stream->failure == FAILURE_NO_PARTITION)
        report(record, port, "loopback", SEVERITY_NOTE,
               words_format("no stream was sent, as a limited member cannot reach itself"), NULL);
    else
        report(record, port, "dead-host", SEVERITY_FAULT,
               words_format("a stream to itself failed: %s",
                            *stream->detail ? stream->detail : failure_names[stream->failure]),
               "Read the host's kernel log, and try ibv_rc_pingpong there.");
}

static void judge_stream(struct record *record, const struct roster_port *port,
                         const struct node_port *seen)
{
    const struct sample *stream = &seen->stream;
    double expected = node_expected_gbps(&record->settings, port);
    if (stream->failure) {
        judge_failure(record, port, stream);
        return;
    }
    bool is_fault = 100 * stream->gbps < LOOPBACK_PERCENT * expected && !stream->unfair &&
                    !seen->others_were_active;
    struct finding *finding =
        is_fault ? report(record, port, "slow-host", SEVERITY_FAULT,
                          words_format("a stream to itself got %s of %s",
                                       words_rate(stream->gbps).text, words_rate(expected).text),
                          "Check the adapter's PCIe link, temperature and firmware.")
                 : report(record, port, "loopback", SEVERITY_NOTE,
                          words_format("a stream to itself got %s%s", words_rate(stream->gbps).text,
                                       stream->unfair || seen->others_were_active
                                           ? ", which is not judged, as the host was busy"
                                           : ""),
                          NULL);
    finding_number(finding, "gbps", stream->gbps);
    finding_number(finding, "expected_gbps", expected);
}

static uint64_t rise_of(const struct node_port *seen, enum counter counter)
{
    bool is_known = (seen->before.valid & (seen->after.valid | seen->after.stuck)) >> counter & 1;
    uint64_t before = seen->before.values[counter], after = seen->after.values[counter];
    return is_known && after > before ? after - before : 0;
}

static void judge_counters(struct record *record, const struct roster_port *port,
                           const struct node_port *seen)
{
    static const char advice[] = "Reseat or replace that cable.";
    uint64_t damaged = rise_of(seen, COUNTER_RCV_ERRORS) + rise_of(seen, COUNTER_INTEGRITY_ERRORS);
    if (rise_of(seen, COUNTER_LINK_DOWNED) || rise_of(seen, COUNTER_LINK_RECOVERIES))
        report(record, port, "flapping-link", SEVERITY_FAULT,
               words_format("the link dropped or retrained during the check"), advice);
    else if (damaged >= DAMAGED_PACKETS_BELIEVED)
        report(
            record, port, "lossy-link", SEVERITY_FAULT,
            words_format("%s packets arrived damaged during the check", words_count(damaged).text),
            advice);
    char *history = error_history_of_adapter(&seen->before);
    if (history)
        report(record, port, "error-history", SEVERITY_WARNING,
               words_format("its counters show %s", history),
               "Test that cable with --link, and note whether the counters go on rising.");
    free(history);
}

void node_judge(struct record *record, const struct node_port *seen)
{
    ARRAY_EACH (port, record->roster.ports) {
        const struct node_port *own = &seen[port - record->roster.ports.items];
        if (own->is_stuck)
            report(record, port, "dead-host", SEVERITY_FAULT,
                   words_format("a call to the adapter did not return"),
                   "Look for driver or firmware errors in the host's kernel log.");
        if (own->is_stuck || port->trouble || !port->state)
            continue;
        judge_rate(record, port, own);
        judge_counters(record, port, own);
        if (own->has_streamed)
            judge_stream(record, port, own);
        else if (!port->has_verbs)
            report(record, port, "host-setup", SEVERITY_FAULT,
                   words_format("its verbs device cannot be opened: %s", port->trouble_detail),
                   "Load ib_uverbs, and install the adapter's libibverbs provider.");
    }
}
