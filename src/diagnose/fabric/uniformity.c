/* MTUs and firmware that differ from the rest. In a run, the host checks cover the roster's. */
#include "exam.h"
#include "vote.h"

static unsigned cable_mtu(const struct exam *exam, uint32_t port)
{
    const struct fabric_port *ports = exam->fabric->ports.items;
    if (!exam_is_first_end(exam, port) || exam->marks[port] & MARK_EXPLAINED)
        return 0;
    return LESSER(ports[port].mtu_bytes, ports[ports[port].peer].mtu_bytes);
}

static void check_mtus(struct exam *exam)
{
    const struct fabric *fabric = exam->fabric;
    struct vote mtus = {0};
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        if (cable_mtu(exam, port))
            vote_cast(&mtus, fabric_node_of(fabric, port)->subnet, cable_mtu(exam, port));
    place_list places = {0};
    size_t count = 0;
    unsigned odd = 0, usual = 0;
    bool in_scope = false, alike = true;
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        unsigned mtu = cable_mtu(exam, port);
        if (!mtu || mtu == vote_winner(&mtus, fabric_node_of(fabric, port)->subnet) ||
            exam->marks[port] & MARK_IN_ROSTER)
            continue;
        alike &= !odd || odd == mtu;
        odd = odd ? LESSER(odd, mtu) : mtu;
        usual = vote_winner(&mtus, fabric_node_of(fabric, port)->subnet);
        in_scope |= exam->marks[port] & MARK_IN_SCOPE;
        if (count++ < PLACES_SHOWN)
            places_add(&places, exam_place(exam, port));
    }
    vote_free(&mtus);
    if (!count)
        return;
    struct finding *finding = exam_report(
        exam, "mixed-mtu", SEVERITY_WARNING, in_scope, "%s an MTU of %u%s where most have %u",
        words_counted(count, "link has", "links have").text, odd, alike ? "" : " or more", usual);
    finding->where = places;
    exam_detail_places(finding, "At ", count);
    finding_advise(finding, "A path runs at its smallest MTU. Check those ports' settings.");
}

static uint64_t model_of(const struct fabric_node *node)
{
    return vote_group(node->type, (uint64_t)node->vendor_id << 32 | node->device_id);
}

static bool is_in_roster(const struct exam *exam, uint32_t node)
{
    EACH_PORT_OF (port, exam->fabric, node)
        if (exam->marks[port] & MARK_IN_ROSTER && !exam_is_switch_port(exam, port))
            return true;
    return false;
}

/* A version is voted for by the first node that has it. */
static uint32_t version_of(struct map *versions, const struct fabric *fabric, uint32_t node)
{
    uint64_t key = text_hash(fabric->nodes.items[node].firmware);
    if (map_get(versions, key) == NONE)
        map_put(versions, key, node);
    return map_get(versions, key);
}

static void report_firmware(struct exam *exam, struct map *versions, uint32_t first, uint32_t usual)
{
    const struct fabric *fabric = exam->fabric;
    const struct fabric_node *nodes = fabric->nodes.items;
    place_list places = {0};
    size_t count = 0;
    bool in_scope = false;
    for (uint32_t node = first; node < fabric->nodes.count; node++) {
        if (!*nodes[node].firmware || model_of(&nodes[node]) != model_of(&nodes[first]) ||
            version_of(versions, fabric, node) == usual || is_in_roster(exam, node))
            continue;
        in_scope |= exam_node_in_scope(exam, node);
        if (count++ < PLACES_SHOWN)
            places_add(&places, place_of_node(fabric, node));
    }
    struct finding *finding =
        exam_report(exam, "mixed-firmware", SEVERITY_WARNING, in_scope,
                    "%s runs firmware %s where most of its model run %s", nodes[first].name,
                    nodes[first].firmware, nodes[usual].firmware);
    finding->where = places;
    if (count > 1)
        exam_detail_places(finding, "Those that differ: ", count);
    finding_number(finding, "nodes", (double)count);
    finding_advise(finding, "Bring them to one version.");
}

static void check_firmware(struct exam *exam)
{
    const struct fabric *fabric = exam->fabric;
    const struct fabric_node *nodes = fabric->nodes.items;
    struct vote usual = {0};
    struct map versions = {0}, reported = {0};
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        if (*nodes[node].firmware)
            vote_cast(&usual, model_of(&nodes[node]), version_of(&versions, fabric, node));
    for (uint32_t node = 0; node < fabric->nodes.count; node++) {
        uint64_t model = model_of(&nodes[node]);
        if (!*nodes[node].firmware || map_get(&reported, model) != NONE ||
            version_of(&versions, fabric, node) == vote_winner(&usual, model) ||
            is_in_roster(exam, node))
            continue;
        map_put(&reported, model, 0);
        report_firmware(exam, &versions, node, vote_winner(&usual, model));
    }
    vote_free(&usual);
    map_free(&versions);
    map_free(&reported);
}

void check_uniformity(struct exam *exam)
{
    check_mtus(exam);
    check_firmware(exam);
}
