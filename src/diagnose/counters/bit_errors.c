/* Links whose bit errors are too many, though FEC may still repair them all. */
#include "counter_checks.h"

/* Gravest first. docs/fabric.md gives each limit's source. */
static const struct {
    enum phy_count count;
    double ber;
    enum severity severity;
    const char *name, *key;
} limits[] = {
    {PHY_SYMBOL_ERRORS, 1e-14, SEVERITY_FAULT, "symbol", "symbol_ber"},
    {PHY_EFFECTIVE_ERRORS, 1e-13, SEVERITY_WARNING, "effective", "effective_ber"},
    {PHY_RAW_ERRORS, 1e-5, SEVERITY_WARNING, "raw", "raw_ber"},
};

/* COUNT_OF(limits) for none. */
static size_t limit_passed(const struct bit_errors *seen)
{
    size_t limit = 0;
    while (limit < COUNT_OF(limits) &&
           !(seen->bits > 0 &&
             seen->errors[limits[limit].count] >= bit_errors_believed(seen, limits[limit].count) &&
             seen->errors[limits[limit].count] > limits[limit].ber * seen->bits))
        limit++;
    return limit;
}

static void add_rates(struct finding *finding, const struct bit_errors *seen)
{
    for (size_t limit = 0; limit < COUNT_OF(limits); limit++)
        if (seen->errors[limits[limit].count] >= 0)
            finding_number(finding, limits[limit].key,
                           seen->errors[limits[limit].count] / seen->bits);
}

static bool is_on_paths(const struct counter_check *check, uint32_t a, uint32_t b)
{
    const uint8_t *coverage = check->diagnosis->coverage.link;
    return !check->record->settings.tests || !coverage || coverage[a] != LINK_NO_ROUTE ||
           coverage[b] != LINK_NO_ROUTE;
}

static void report(struct counter_check *check, uint32_t receiver, const struct bit_errors *all)
{
    const struct record *record = check->record;
    const struct bit_errors *seen = &all[receiver];
    uint32_t sender = record->fabric.ports.items[receiver].peer,
             named = check->finding_at[receiver];
    size_t limit = limit_passed(seen);
    double ber = seen->errors[limits[limit].count] / seen->bits;
    struct findings *findings = &check->diagnosis->findings;
    if (named != NONE && findings->all.items[named].severity <= limits[limit].severity &&
        strcmp(findings->all.items[named].kind, "miscabled") != 0) {
        finding_append(&findings->all.items[named], "Its %s BER is %.1e.", limits[limit].name, ber);
        add_rates(&findings->all.items[named], seen);
        return;
    }
    bool both = limit_passed(&all[sender]) < COUNT_OF(limits),
         on_paths = is_on_paths(check, sender, receiver);
    struct finding *finding =
        findings_add(findings, "high-ber", on_paths ? limits[limit].severity : SEVERITY_NOTE,
                     "%s %s %s has a high bit error rate: %s BER %.1e, where the limit is %.0e%s",
                     counter_check_label(check, sender).text, both ? "<->" : "->",
                     counter_check_label(check, receiver).text, limits[limit].name, ber,
                     limits[limit].ber, on_paths ? "" : " (not on this run's paths)");
    finding_detail(finding, "%s",
                   limits[limit].count == PHY_RAW_ERRORS
                       ? "FEC still repairs these errors, but has little margin left."
                       : "FEC does not repair all of these errors.");
    finding_advise(finding,
                   "Clean and reseat both ends of that cable, and replace it if the rate stays.");
    finding_text(finding, "direction", "%s", both ? "both" : "one");
    add_rates(finding, seen);
    places_add_link(&finding->where, &record->fabric, &record->roster, sender);
}

/* Errors after FEC are too rare to show in a short time. So a link that is above a limit now is
 * also judged by all that it has counted since its counters were cleared. */
static void take_graver_totals(const struct physical *physical, struct bit_errors *all)
{
    ARRAY_EACH (reading, physical->readings) {
        struct bit_errors totals = {.bits = (double)reading->counts[PHY_BITS]},
                          *seen = &all[reading->fabric_port];
        for (unsigned count = 0; count < PHY_BITS; count++)
            totals.errors[count] = (double)reading->counts[count];
        if (limit_passed(seen) < COUNT_OF(limits) && limit_passed(&totals) < limit_passed(seen))
            *seen = totals;
    }
}

void check_bit_errors(struct counter_check *check)
{
    const struct fabric *fabric = &check->record->fabric;
    if (!check->record->physical.readings.count)
        return;
    struct bit_errors *all = physical_bit_errors(&check->record->physical, fabric);
    take_graver_totals(&check->record->physical, all);
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        uint32_t peer = fabric->ports.items[port].peer;
        if (peer == NONE || peer < port)
            continue;
        uint32_t worse = limit_passed(&all[peer]) < limit_passed(&all[port]) ? peer : port;
        if (limit_passed(&all[worse]) < COUNT_OF(limits))
            report(check, worse, all);
    }
    free(all);
}
