/* Every kind of finding. */
#include "ibmatrix/findings.h"

enum {
    FAULT = 1 << SEVERITY_FAULT,
    WARNING = 1 << SEVERITY_WARNING,
    NOTE = 1 << SEVERITY_NOTE
};

const struct finding_kind finding_kinds[] = {
    {"dead-link", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"slow-link", FAULT, false, PLACES_ARE_CAUSE, FROM_RATES},
    {"lossy-link", FAULT, false, PLACES_ARE_CAUSE, FROM_LOSS},
    {"corrupting-link", FAULT, false, PLACES_ARE_CAUSE, FROM_PAYLOAD},
    {"late-link", FAULT, false, PLACES_ARE_CAUSE, FROM_LATENCY},
    {"size-dependent-link", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"flapping-link", FAULT, false, PLACES_ARE_CAUSE, FROM_COUNTER_RISE},
    {"link-errors", WARNING, false, PLACES_ARE_CAUSE, FROM_COUNTER_RISE},
    {"busy-link", WARNING, true, PLACES_ARE_CAUSE, FROM_RATES},
    {"dead-host", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"slow-host", FAULT, false, PLACES_ARE_CAUSE, FROM_RATES},
    {"lossy-host", FAULT, false, PLACES_ARE_CAUSE, FROM_LOSS},
    {"corrupting-host", FAULT, false, PLACES_ARE_CAUSE, FROM_PAYLOAD},
    {"late-host", FAULT, false, PLACES_ARE_CAUSE, FROM_LATENCY},
    {"size-dependent-host", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"dead-switch", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"slow-switch", FAULT, false, PLACES_ARE_CAUSE, FROM_RATES},
    {"lossy-switch", FAULT, false, PLACES_ARE_CAUSE, FROM_LOSS},
    {"corrupting-switch", FAULT, false, PLACES_ARE_CAUSE, FROM_PAYLOAD},
    {"late-switch", FAULT, false, PLACES_ARE_CAUSE, FROM_LATENCY},
    {"size-dependent-switch", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"dead-path", FAULT, false, PLACES_SUFFER, FROM_TRAFFIC},
    {"slow-path", FAULT, false, PLACES_SUFFER, FROM_RATES},
    {"lossy-path", FAULT, false, PLACES_SUFFER, FROM_LOSS},
    {"corrupting-path", FAULT, false, PLACES_SUFFER, FROM_PAYLOAD},
    {"late-path", FAULT, false, PLACES_SUFFER, FROM_LATENCY},
    {"size-dependent-path", FAULT, false, PLACES_SUFFER, FROM_TRAFFIC},
    {"dead-fabric", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"slow-fabric", FAULT, false, PLACES_ARE_CAUSE, FROM_RATES},
    {"lossy-fabric", FAULT, false, PLACES_ARE_CAUSE, FROM_LOSS},
    {"corrupting-fabric", FAULT, false, PLACES_ARE_CAUSE, FROM_PAYLOAD},
    {"late-fabric", FAULT, false, PLACES_ARE_CAUSE, FROM_LATENCY},
    {"size-dependent-fabric", FAULT, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"bad-route", FAULT, false, PLACES_LOCATE, FROM_TRAFFIC},
    {"route-change", FAULT | WARNING, true, PLACES_ARE_CAUSE, FROM_RUN},
    {"silent-switch", WARNING, false, PLACES_ARE_CAUSE, FROM_PORTS},
    {"fails-under-load", FAULT, false, PLACES_SUFFER, FROM_LOAD},
    {"wrong-port", FAULT, false, PLACES_SUFFER, FROM_TRAFFIC},
    {"no-pings", WARNING, false, PLACES_ARE_CAUSE, FROM_RUN},
    {"pcie-shortfall", WARNING, false, PLACES_ARE_CAUSE, FROM_RATES},
    {"unexplained", FAULT, false, PLACES_SUFFER, FROM_TRAFFIC},
    {"odd-pairs", WARNING, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"intermittent", WARNING, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"unconfirmed", WARNING, true, PLACES_ARE_CAUSE, FROM_RUN},
    {"not-measured", WARNING, true, PLACES_ARE_CAUSE, FROM_RUN},
    {"transient", NOTE, false, PLACES_ARE_CAUSE, FROM_TRAFFIC},
    {"judged-by-peers", NOTE, false, PLACES_ARE_CAUSE, FROM_RUN},
    {"reduced-link", FAULT | WARNING, false, PLACES_ARE_CAUSE, FROM_LINK_RATE},
    {"inactive-link", FAULT, false, PLACES_ARE_CAUSE, FROM_PORTS},
    {"partial-discovery", WARNING, true, PLACES_ARE_CAUSE, FROM_PORTS},
    {"duplicate-lid", FAULT, false, PLACES_ARE_CAUSE, FROM_PORTS},
    {"duplicate-guid", FAULT, false, PLACES_ARE_CAUSE, FROM_PORTS},
    {"unassigned-lid", FAULT, false, PLACES_ARE_CAUSE, FROM_PORTS},
    {"several-masters", FAULT, false, PLACES_ARE_CAUSE, FROM_CABLING},
    {"silent-sm", WARNING, false, PLACES_ARE_CAUSE, FROM_CABLING},
    {"routing-fallback", FAULT, false, PLACES_ARE_CAUSE, FROM_SM_LOG},
    {"routing-engine", NOTE, false, PLACES_ARE_CAUSE, FROM_SM_LOG},
    {"mixed-mtu", WARNING, false, PLACES_ARE_CAUSE, FROM_PORTS},
    {"mixed-firmware", WARNING, false, PLACES_ARE_CAUSE, FROM_PORTS},
    {"routing-hole", FAULT, false, PLACES_LOCATE, FROM_LFTS},
    {"routing-loop", FAULT, false, PLACES_LOCATE, FROM_LFTS},
    {"credit-loop", FAULT | WARNING, false, PLACES_LOCATE, FROM_LFTS},
    {"detour", WARNING | NOTE, false, PLACES_ARE_CAUSE, FROM_LFTS},
    {"down-up-turn", WARNING, false, PLACES_ARE_CAUSE, FROM_LFTS},
    {"unused-cable", NOTE, false, PLACES_ARE_CAUSE, FROM_LFTS},
    {"not-fat-tree", FAULT | NOTE, false, PLACES_LOCATE, FROM_CABLING},
    {"no-up-down-path", FAULT | WARNING | NOTE, false, PLACES_LOCATE, FROM_CABLING},
    {"needs-root-file", NOTE, false, PLACES_ARE_CAUSE, FROM_CABLING},
    {"oversubscribed", NOTE, false, PLACES_ARE_CAUSE, FROM_CABLING},
    {"not-checked", WARNING | NOTE, true, PLACES_ARE_CAUSE, FROM_LFTS},
    {"unknown-roots", WARNING | NOTE, true, PLACES_LOCATE, FROM_CABLING},
    {"miscabled", FAULT | WARNING, false, PLACES_LOCATE, FROM_PLAN},
    {"missing-cable", FAULT, false, PLACES_ARE_CAUSE, FROM_PLAN},
    {"unmatched-name", FAULT | WARNING, true, PLACES_LOCATE, FROM_PLAN},
    {"unplanned-cable", NOTE, false, PLACES_LOCATE, FROM_PLAN},
    {"host-setup", FAULT | WARNING | NOTE, false, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"absent-host", FAULT, false, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"port-down", FAULT | WARNING, true, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"spare-port", NOTE, false, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"port-changed", FAULT | WARNING, true, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"split-fabric", FAULT, false, PLACES_SUFFER, FROM_HOSTS},
    {"lone-port", WARNING, true, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"pcie-limit", NOTE, false, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"left-out", WARNING | NOTE, false, PLACES_ARE_CAUSE, FROM_RUN},
    {"silent-rank", FAULT, false, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"interrupted", WARNING, true, PLACES_ARE_CAUSE, FROM_RUN},
    {"no-discovery", WARNING, false, PLACES_ARE_CAUSE, FROM_RUN},
    {"assumed-rails", WARNING | NOTE, true, PLACES_ARE_CAUSE, FROM_HOSTS},
    {"shared-control-network", NOTE, false, PLACES_ARE_CAUSE, FROM_RUN},
    {"untested", WARNING, true, PLACES_ARE_CAUSE, FROM_RUN},
    {"unfair", WARNING | NOTE, true, PLACES_ARE_CAUSE, FROM_RUN},
    {"stuck-counters", WARNING, false, PLACES_ARE_CAUSE, FROM_COUNTERS},
    {"shared-limit", NOTE, false, PLACES_ARE_CAUSE, FROM_RATES},
    {0},
};

const struct finding_kind *finding_kind_named(const char *name)
{
    for (const struct finding_kind *kind = finding_kinds; kind->name; kind++)
        if (strcmp(kind->name, name) == 0)
            return kind;
    return NULL;
}

bool finding_leaves_untested(const struct finding *finding)
{
    const struct finding_kind *kind = finding_kind_named(finding->kind);
    return finding->severity == SEVERITY_WARNING && kind && kind->leaves_untested;
}
