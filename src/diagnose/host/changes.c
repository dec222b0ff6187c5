/* Host ports that were different at the end of the run. */
#include "host_checks.h"

void host_check_changes(const struct record *record, struct findings *findings)
{
    struct problems problems = {.record = record};
    struct map changed_state = {0};
    size_t lid_changes = 0;
    ARRAY_EACH (change, record->changes) {
        lid_changes += change->kind == CHANGE_HOST_LID;
        if (change->kind == CHANGE_HOST_STATE)
            tally_add(&changed_state, change->index);
    }
    ARRAY_EACH (change, record->changes) {
        struct problem problem = {.kind = "port-changed", .severity = SEVERITY_FAULT};
        if (change->kind == CHANGE_HOST_STATE && change->after == PORT_ACTIVE) {
            problem.severity = SEVERITY_WARNING;
            TEXT_COPY(problem.text, "became Active during the run");
            problem.advice = "Run again to test it.";
        } else if (change->kind == CHANGE_HOST_STATE) {
            PROBLEM_WRITE(problem.text, "went from %s to %s during the run",
                          port_state_name(change->before), port_state_name(change->after));
            problem.advice = "Check the cable, and the host's kernel log for an adapter reset.";
        } else if (change->kind == CHANGE_HOST_LID && !tally_of(&changed_state, change->index)) {
            TEXT_COPY(problem.text, "changed LID during the run");
            /* Several new LIDs have one cause, and would become several findings if each gave its
             * numbers. */
            if (lid_changes == 1)
                PROBLEM_WRITE(problem.detail, "It was %u and is now %u.", change->before,
                              change->after);
            problem.advice = "Look in the subnet manager's log for a restart, a handover or a "
                             "second manager. Then run again.";
        }
        if (*problem.text && change->index < record->roster.ports.count)
            problems_add(&problems, &problem,
                         place_of_roster_port(&record->roster.ports.items[change->index]));
    }
    problems_report(&problems, findings);
    map_free(&changed_state);
}
