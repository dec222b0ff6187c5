/* Adapters whose firmware differs from most of their model. */
#include "host_checks.h"

static uint64_t model(const struct roster_port *port)
{
    return (uint64_t)port->vendor_id << 32 | port->device_id;
}

static uint32_t version(const struct roster_port *port)
{
    return *port->firmware && port->has_verbs ? (uint32_t)(text_hash(port->firmware) >> 33) : 0;
}

static bool judge(const struct roster_port *port, const void *context, struct complaint *complaint)
{
    const struct roster_port *usual = census_contrast(context, port);
    if (!usual)
        return false;
    complaint->kind = "mixed-firmware";
    complaint->severity = SEVERITY_WARNING;
    COMPLAINT_WRITE(complaint->text, "firmware %s, where like adapters have %s", port->firmware,
                    usual->firmware);
    complaint->advice = "Bring adapters of one model to one version.";
    return true;
}

void host_check_firmware(const struct record *record, struct findings *findings)
{
    struct census census = {.likeness = model, .value = version};
    census_take(&census, &record->roster);
    complaints_about_ports(record, judge, &census, findings);
    census_free(&census);
}
