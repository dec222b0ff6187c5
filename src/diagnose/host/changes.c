/* Host ports that were different at the end of the run. */
#include "host_checks.h"

void host_check_changes(const struct record *record, struct findings *findings)
{
    struct complaints complaints = {.record = record};
    struct map changed_state = {0};
    size_t lid_changes = 0;
    ARRAY_EACH (change, record->changes) {
        lid_changes += change->kind == CHANGE_HOST_LID;
        if (change->kind == CHANGE_HOST_STATE)
            tally_add(&changed_state, change->index);
    }
    ARRAY_EACH (change, record->changes) {
        struct complaint complaint = {.kind = "port-changed", .severity = SEVERITY_FAULT};
        if (change->kind == CHANGE_HOST_STATE && change->after == PORT_ACTIVE) {
            complaint.severity = SEVERITY_WARNING;
            TEXT_COPY(complaint.text, "became Active during the run");
            complaint.advice = "Run again to test it.";
        } else if (change->kind == CHANGE_HOST_STATE) {
            COMPLAINT_WRITE(complaint.text, "went from %s to %s during the run",
                            port_state_name(change->before), port_state_name(change->after));
            complaint.advice = "Check the cable, and the host's kernel log for an adapter reset.";
        } else if (change->kind == CHANGE_HOST_LID && !tally_of(&changed_state, change->index)) {
            TEXT_COPY(complaint.text, "changed LID during the run");
            /* Many new LIDs have one cause, and their numbers would part them. */
            if (lid_changes == 1)
                COMPLAINT_WRITE(complaint.detail, "It was %u and is now %u.", change->before,
                                change->after);
            complaint.advice = "Look in the subnet manager's log for a restart, a handover or a "
                               "second manager. Then run again.";
        }
        if (*complaint.text && change->index < record->roster.ports.count)
            complaints_add(&complaints, &complaint,
                           place_of_roster_port(&record->roster.ports.items[change->index]));
    }
    complaints_report(&complaints, findings);
    map_free(&changed_state);
}
