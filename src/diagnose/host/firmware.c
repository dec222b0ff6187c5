/* Adapters whose firmware differs from most of their model. */
#include "host_checks.h"

static uint32_t version(const struct roster_port *port)
{
    return *port->firmware && port->has_verbs ? (uint32_t)(text_hash(port->firmware) >> 33) : 0;
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct roster_port *usual = majority_unlike(context, port);
    if (!usual)
        return false;
    problem->kind = "mixed-firmware";
    problem->severity = SEVERITY_WARNING;
    PROBLEM_WRITE(problem->text, "firmware %s, where like adapters have %s", port->firmware,
                  usual->firmware);
    problem->advice = "Bring adapters of one model to one version.";
    return true;
}

void host_check_firmware(const struct record *record, struct findings *findings)
{
    struct majority majority = {.group = port_model, .value = version};
    majority_count(&majority, &record->roster);
    problems_of_ports(record, check_port, &majority, findings);
    majority_free(&majority);
}
