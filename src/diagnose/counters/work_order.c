#include "ibmatrix/work_order.h"
#include "counter_checks.h"

#include <math.h>

/* Beyond this many, the cause is not in the cables, and reading their modules only takes time. */
enum {
    CABLES_READ_MAX = 256
};

static bool is_about_cables(const struct finding *finding)
{
    static const char *const kinds[] = {"high-ber",  "error-history", "link-errors",
                                        "miscabled", "missing-cable", "port-down",
                                        NULL};
    const char *suffix = strrchr(finding->kind, '-');
    return settings_find_name(kinds, finding->kind) != NONE ||
           (suffix && !strcmp(suffix, "-link") && strcmp(finding->kind, "busy-link") != 0);
}

static uint64_t place_key(uint64_t guid, int number)
{
    return random_next(&guid) + (unsigned)number;
}

/* An adapter on two subnets is a node in each, with a cable on one port. */
static struct map index_ports(const struct fabric *fabric)
{
    struct map ports = {0};
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        const struct fabric_node *node = fabric_node_of(fabric, port);
        if (node->guid && fabric->ports.items[port].number &&
            (node->type == NODE_SWITCH || fabric->ports.items[port].peer != NONE))
            map_put(&ports, place_key(node->guid, fabric->ports.items[port].number), port);
    }
    return ports;
}

static uint32_t port_at(const struct map *ports, const struct place *place)
{
    return place->port > 0 ? map_get(ports, place_key(place->guid, place->port)) : NONE;
}

static void add_cables(const struct fabric *fabric, const struct map *ports,
                       const struct finding *finding, size_t index, bool *listed, work_order *order)
{
    const struct place *where = finding->where.items;
    for (size_t i = 0; i < finding->where.count; i++) {
        uint32_t port = port_at(ports, &where[i]);
        if (port == NONE || listed[port])
            continue;
        uint32_t peer = fabric->ports.items[port].peer;
        /* A cable that is down joins no ports, but its finding names both. */
        if (peer == NONE && finding->where.count == 2 && where[0].guid != where[1].guid)
            peer = port_at(ports, &where[!i]);
        *ARRAY_ADD(*order) = (struct work_item){{port, peer}, index};
        listed[port] = listed[peer == NONE ? port : peer] = true;
    }
}

work_order work_order_make(const struct fabric *fabric, const struct findings *findings)
{
    work_order order = {0};
    struct map ports = {0};
    bool *listed = memory_new(fabric->ports.count, sizeof *listed);
    for (enum severity severity = SEVERITY_FAULT; severity < SEVERITY_NOTE; severity++) {
        ARRAY_EACH (finding, findings->all) {
            if (finding->severity != severity || !is_about_cables(finding))
                continue;
            if (!ports.count)
                ports = index_ports(fabric);
            add_cables(fabric, &ports, finding, (size_t)(finding - findings->all.items), listed,
                       &order);
        }
    }
    free(listed);
    map_free(&ports);
    return order;
}

uint32_t *work_order_ports(const struct record *record, size_t *count)
{
    struct diagnosis diagnosis;
    diagnose(record, &diagnosis);
    work_order order = work_order_make(&record->fabric, &diagnosis.findings);
    ARRAY(uint32_t) ports = {0};
    ARRAY_EACH (item, order)
        for (size_t end = 0;
             item < order.items + CABLES_READ_MAX && end < 2 && item->ends[end] != NONE; end++)
            *ARRAY_ADD(ports) = item->ends[end];
    ARRAY_FREE(order);
    diagnosis_free(&diagnosis);
    *count = ports.count;
    return ports.items;
}

static void describe_end(const struct counter_check *check, uint32_t port, struct finding *finding)
{
    static const char *const figures[MODULE_FIGURE_COUNT][2] = {
        {"", "m"}, {"", "C"}, {"receives ", "dBm"}, {"sends ", "dBm"}};
    const struct fabric *fabric = &check->record->fabric;
    const struct module_reading *module = physical_module_of(&check->record->physical, port);
    struct panel_label panel =
        fabric_panel_label(fabric_node_of(fabric, port), fabric->ports.items[port].number);
    if (*panel.text)
        finding_append(finding, "%s is %s on the front panel.",
                       counter_check_label(check, port).text, panel.text);
    if (module && module->kind == MODULE_UNPLUGGED)
        finding_append(finding, "Nothing is plugged into %s.",
                       counter_check_label(check, port).text);
    if (!module || !*module->serial)
        return;
    char *text = text_format("%s holds %s %s, serial %s", counter_check_label(check, port).text,
                             module->vendor, module->part, module->serial);
    for (size_t i = 0; i < MODULE_FIGURE_COUNT; i++) {
        if (isnan(module->figures[i]))
            continue;
        char *longer =
            text_format("%s, %s%.3g %s", text, figures[i][0], module->figures[i], figures[i][1]);
        free(text);
        text = longer;
    }
    finding_append(finding, "%s.", text);
    free(text);
}

/* A finding about many cables leaves their details to cables.csv. */
void work_order_describe(const struct counter_check *check)
{
    enum {
        PLACES_DESCRIBED_MAX = 4
    };
    struct findings *findings = &check->diagnosis->findings;
    work_order order = work_order_make(&check->record->fabric, findings);
    ARRAY_EACH (item, order) {
        struct finding *finding = &findings->all.items[item->finding];
        for (size_t end = 0;
             finding->where.count <= PLACES_DESCRIBED_MAX && end < 2 && item->ends[end] != NONE;
             end++) {
            const struct module_reading *module =
                physical_module_of(&check->record->physical, item->ends[end]);
            describe_end(check, item->ends[end], finding);
            if (module && *module->serial && finding->where.count <= 2)
                finding_text(finding, end ? "serial_b" : "serial_a", "%s", module->serial);
        }
    }
    ARRAY_FREE(order);
}
