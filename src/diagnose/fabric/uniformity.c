/* MTUs and firmware that differ from the rest. In a run, the host checks cover the roster's. */
#include "check.h"
#include "histogram.h"

static unsigned cable_mtu(const struct fabric_check *check, uint32_t port)
{
    const struct fabric_port *ports = check->fabric->ports.items;
    if (!check_is_first_end(check, port) || check->marks[port] & MARK_EXPLAINED)
        return 0;
    return LESSER(ports[port].mtu_bytes, ports[ports[port].peer].mtu_bytes);
}

static void check_mtus(struct fabric_check *check)
{
    const struct fabric *fabric = check->fabric;
    struct histogram mtus = {0};
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        if (cable_mtu(check, port))
            histogram_add(&mtus, fabric_node_of(fabric, port)->subnet, cable_mtu(check, port));
    place_list places = {0};
    size_t count = 0;
    unsigned odd = 0, usual = 0;
    bool in_scope = false, alike = true;
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        unsigned mtu = cable_mtu(check, port);
        if (!mtu || mtu == histogram_majority(&mtus, fabric_node_of(fabric, port)->subnet) ||
            check->marks[port] & MARK_IN_ROSTER)
            continue;
        alike &= !odd || odd == mtu;
        odd = odd ? LESSER(odd, mtu) : mtu;
        usual = histogram_majority(&mtus, fabric_node_of(fabric, port)->subnet);
        in_scope |= check->marks[port] & MARK_IN_SCOPE;
        if (count++ < PLACES_SHOWN)
            places_add(&places, check_place(check, port));
    }
    histogram_free(&mtus);
    if (!count)
        return;
    struct finding *finding = check_report(
        check, "mixed-mtu", SEVERITY_WARNING, in_scope, "%s an MTU of %u%s where most have %u",
        words_counted(count, "link has", "links have").text, odd, alike ? "" : " or more", usual);
    finding->where = places;
    check_detail_places(finding, "At ", count);
    finding_advise(finding, "A path runs at its smallest MTU. Check those ports' settings.");
}

static uint64_t model_of(const struct fabric_node *node)
{
    return histogram_group(node->type, (uint64_t)node->vendor_id << 32 | node->device_id);
}

static bool is_in_roster(const struct fabric_check *check, uint32_t node)
{
    EACH_PORT_OF (port, check->fabric, node)
        if (check->marks[port] & MARK_IN_ROSTER && !check_is_switch_port(check, port))
            return true;
    return false;
}

/* A version is identified by the first node that has it. */
static uint32_t version_of(struct map *versions, const struct fabric *fabric, uint32_t node)
{
    uint64_t key = text_hash(fabric->nodes.items[node].firmware);
    if (map_get(versions, key) == NONE)
        map_put(versions, key, node);
    return map_get(versions, key);
}

static void report_firmware(struct fabric_check *check, struct map *versions, uint32_t first,
                            uint32_t usual)
{
    const struct fabric *fabric = check->fabric;
    const struct fabric_node *nodes = fabric->nodes.items;
    place_list places = {0};
    size_t count = 0;
    bool in_scope = false;
    for (uint32_t node = first; node < fabric->nodes.count; node++) {
        if (!*nodes[node].firmware || model_of(&nodes[node]) != model_of(&nodes[first]) ||
            version_of(versions, fabric, node) == usual || is_in_roster(check, node))
            continue;
        in_scope |= check_node_in_scope(check, node);
        if (count++ < PLACES_SHOWN)
            places_add(&places, place_of_node(fabric, node));
    }
    struct finding *finding =
        check_report(check, "mixed-firmware", SEVERITY_WARNING, in_scope,
                     "%s runs firmware %s where most of its model run %s",
                     check_name(check, first).text, nodes[first].firmware, nodes[usual].firmware);
    finding->where = places;
    if (count > 1)
        check_detail_places(finding, "Those that differ: ", count);
    finding_number(finding, "nodes", (double)count);
    finding_advise(finding, "Bring them to one version.");
}

static void check_firmware(struct fabric_check *check)
{
    const struct fabric *fabric = check->fabric;
    const struct fabric_node *nodes = fabric->nodes.items;
    struct histogram usual = {0};
    struct map versions = {0}, reported = {0};
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        if (*nodes[node].firmware)
            histogram_add(&usual, model_of(&nodes[node]), version_of(&versions, fabric, node));
    for (uint32_t node = 0; node < fabric->nodes.count; node++) {
        uint64_t model = model_of(&nodes[node]);
        if (!*nodes[node].firmware || map_get(&reported, model) != NONE ||
            version_of(&versions, fabric, node) == histogram_majority(&usual, model) ||
            is_in_roster(check, node))
            continue;
        map_put(&reported, model, 0);
        report_firmware(check, &versions, node, histogram_majority(&usual, model));
    }
    histogram_free(&usual);
    map_free(&versions);
    map_free(&reported);
}

void check_uniformity(struct fabric_check *check)
{
    check_mtus(check);
    check_firmware(check);
}
