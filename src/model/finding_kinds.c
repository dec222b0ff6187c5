/* Every kind of finding. */
#include "ibmatrix/findings.h"

enum {
    FAULT = 1 << SEVERITY_FAULT,
    WARNING = 1 << SEVERITY_WARNING,
    NOTE = 1 << SEVERITY_NOTE
};

const struct finding_kind finding_kinds[] = {
    {"dead-link", FAULT, false, PLACES_ARE_CAUSE},
    {"slow-link", FAULT, false, PLACES_ARE_CAUSE},
    {"lossy-link", FAULT, false, PLACES_ARE_CAUSE},
    {"corrupting-link", FAULT, false, PLACES_ARE_CAUSE},
    {"late-link", FAULT, false, PLACES_ARE_CAUSE},
    {"size-dependent-link", FAULT, false, PLACES_ARE_CAUSE},
    {"flapping-link", FAULT, false, PLACES_ARE_CAUSE},
    {"link-errors", WARNING, false, PLACES_ARE_CAUSE},
    {"busy-link", WARNING, true, PLACES_ARE_CAUSE},
    {"dead-host", FAULT, false, PLACES_ARE_CAUSE},
    {"slow-host", FAULT, false, PLACES_ARE_CAUSE},
    {"lossy-host", FAULT, false, PLACES_ARE_CAUSE},
    {"corrupting-host", FAULT, false, PLACES_ARE_CAUSE},
    {"late-host", FAULT, false, PLACES_ARE_CAUSE},
    {"size-dependent-host", FAULT, false, PLACES_ARE_CAUSE},
    {"dead-switch", FAULT, false, PLACES_ARE_CAUSE},
    {"slow-switch", FAULT, false, PLACES_ARE_CAUSE},
    {"lossy-switch", FAULT, false, PLACES_ARE_CAUSE},
    {"corrupting-switch", FAULT, false, PLACES_ARE_CAUSE},
    {"late-switch", FAULT, false, PLACES_ARE_CAUSE},
    {"size-dependent-switch", FAULT, false, PLACES_ARE_CAUSE},
    {"dead-path", FAULT, false, PLACES_SUFFER},
    {"slow-path", FAULT, false, PLACES_SUFFER},
    {"lossy-path", FAULT, false, PLACES_SUFFER},
    {"corrupting-path", FAULT, false, PLACES_SUFFER},
    {"late-path", FAULT, false, PLACES_SUFFER},
    {"size-dependent-path", FAULT, false, PLACES_SUFFER},
    {"dead-fabric", FAULT, false, PLACES_ARE_CAUSE},
    {"slow-fabric", FAULT, false, PLACES_ARE_CAUSE},
    {"lossy-fabric", FAULT, false, PLACES_ARE_CAUSE},
    {"corrupting-fabric", FAULT, false, PLACES_ARE_CAUSE},
    {"late-fabric", FAULT, false, PLACES_ARE_CAUSE},
    {"size-dependent-fabric", FAULT, false, PLACES_ARE_CAUSE},
    {"bad-route", FAULT, false, PLACES_LOCATE},
    {"route-change", WARNING, true, PLACES_ARE_CAUSE},
    {"silent-switch", WARNING, false, PLACES_ARE_CAUSE},
    {"fails-under-load", FAULT, false, PLACES_SUFFER},
    {"wrong-port", FAULT, false, PLACES_SUFFER},
    {"no-pings", WARNING, false, PLACES_ARE_CAUSE},
    {"pcie-shortfall", WARNING, false, PLACES_ARE_CAUSE},
    {"unexplained", FAULT, false, PLACES_SUFFER},
    {"odd-pairs", WARNING, false, PLACES_ARE_CAUSE},
    {"intermittent", WARNING, false, PLACES_ARE_CAUSE},
    {"unconfirmed", WARNING, true, PLACES_ARE_CAUSE},
    {"not-measured", WARNING, true, PLACES_ARE_CAUSE},
    {"transient", NOTE, false, PLACES_ARE_CAUSE},
    {"judged-by-peers", NOTE, false, PLACES_ARE_CAUSE},
    {"reduced-link", FAULT | WARNING, false, PLACES_ARE_CAUSE},
    {"inactive-link", FAULT, false, PLACES_ARE_CAUSE},
    {"partial-discovery", WARNING, true, PLACES_ARE_CAUSE},
    {"duplicate-lid", FAULT, false, PLACES_ARE_CAUSE},
    {"duplicate-guid", FAULT, false, PLACES_ARE_CAUSE},
    {"unassigned-lid", FAULT, false, PLACES_ARE_CAUSE},
    {"several-masters", FAULT, false, PLACES_ARE_CAUSE},
    {"silent-sm", WARNING, false, PLACES_ARE_CAUSE},
    {"routing-fallback", FAULT, false, PLACES_ARE_CAUSE},
    {"routing-engine", NOTE, false, PLACES_ARE_CAUSE},
    {"mixed-mtu", WARNING, false, PLACES_ARE_CAUSE},
    {"mixed-firmware", WARNING, false, PLACES_ARE_CAUSE},
    {"routing-hole", FAULT, false, PLACES_LOCATE},
    {"routing-loop", FAULT, false, PLACES_LOCATE},
    {"credit-loop", FAULT | WARNING, false, PLACES_LOCATE},
    {"detour", WARNING | NOTE, false, PLACES_ARE_CAUSE},
    {"down-up-turn", WARNING, false, PLACES_ARE_CAUSE},
    {"unused-cable", NOTE, false, PLACES_ARE_CAUSE},
    {"not-fat-tree", FAULT | NOTE, false, PLACES_LOCATE},
    {"no-up-down-path", FAULT | WARNING | NOTE, false, PLACES_LOCATE},
    {"needs-root-file", NOTE, false, PLACES_ARE_CAUSE},
    {"oversubscribed", NOTE, false, PLACES_ARE_CAUSE},
    {"not-checked", WARNING | NOTE, true, PLACES_ARE_CAUSE},
    {"unknown-roots", WARNING | NOTE, true, PLACES_LOCATE},
    {"miscabled", FAULT | WARNING, false, PLACES_LOCATE},
    {"missing-cable", FAULT, false, PLACES_ARE_CAUSE},
    {"unmatched-name", FAULT | WARNING, true, PLACES_LOCATE},
    {"unplanned-cable", NOTE, false, PLACES_LOCATE},
    {"host-setup", FAULT | WARNING | NOTE, false, PLACES_ARE_CAUSE},
    {"absent-host", FAULT, false, PLACES_ARE_CAUSE},
    {"port-down", FAULT | WARNING, false, PLACES_ARE_CAUSE},
    {"spare-port", NOTE, false, PLACES_ARE_CAUSE},
    {"port-changed", FAULT, false, PLACES_ARE_CAUSE},
    {"split-fabric", FAULT, false, PLACES_SUFFER},
    {"lone-port", WARNING, true, PLACES_ARE_CAUSE},
    {"pcie-limit", NOTE, false, PLACES_ARE_CAUSE},
    {"left-out", WARNING | NOTE, false, PLACES_ARE_CAUSE},
    {"silent-rank", FAULT, false, PLACES_ARE_CAUSE},
    {"interrupted", WARNING, true, PLACES_ARE_CAUSE},
    {"no-discovery", WARNING, false, PLACES_ARE_CAUSE},
    {"assumed-rails", WARNING, false, PLACES_ARE_CAUSE},
    {"shared-control-network", NOTE, false, PLACES_ARE_CAUSE},
    {"untested", WARNING, true, PLACES_ARE_CAUSE},
    {"unfair", WARNING | NOTE, true, PLACES_ARE_CAUSE},
    {"stuck-counters", WARNING, false, PLACES_ARE_CAUSE},
    {"shared-limit", NOTE, false, PLACES_ARE_CAUSE},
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
