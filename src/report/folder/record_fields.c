#include "record_fields.h"

#include "ibmatrix/record.h"

const char *const layer_names[] = {"infiniband", "ethernet", "mpi", NULL};
const char *const trouble_names[] = {"",
                                     "no-device-node",
                                     "permission",
                                     "down",
                                     "not-configured",
                                     "no-gid",
                                     "no-pkey",
                                     "memlock",
                                     "verbs",
                                     "front-end",
                                     "nvlink",
                                     "no-gpu",
                                     "no-gpu-driver",
                                     "no-gpudirect",
                                     "gpu-topology",
                                     "gpu",
                                     NULL};

const char *const gpu_path_names[] = {"", "switch", "cpu", "sockets", NULL};
const char *const gpu_access_names[] = {"", "dma-buf", "peermem", NULL};

static const char *speed_name(unsigned speed)
{
    return speed < SPEED_COUNT ? link_speed_name(speed) : NULL;
}

static const char *state_name(unsigned state)
{
    return state <= PORT_ACTIVE ? port_state_name(state) : NULL;
}

// clang-format off
#define FIELD_OWNER struct settings
const struct field settings_fields[] = {
    {FIELD_AS(tests, FIELD_NAME_SET), .names = test_names},
    {FIELD_AS(transport, FIELD_NAME), .names = transport_names},
    {FIELD_AS(routing, FIELD_NAME), .names = routing_names},
    {FIELD_LIST("sizes", sizes.bytes, FIELD_UNSIGNED, sizes.count)},
    {FIELD(quick)}, {FIELD(bidirectional)}, {FIELD(same_rail_only)}, {FIELD(must_be_fat_tree)},
    {FIELD(chosen_pairs)}, {FIELD(expect_gbps)}, {FIELD(threshold_percent)}, {FIELD(load_seconds)},
    {FIELD(ping_count)}, {FIELD(service_level)}, {FIELD(traffic_class)}, {FIELD(mtu_bytes)},
    {FIELD(pkey)}, {FIELD(queue_pairs)}, {FIELD(gid_index)}, {FIELD(devices)},
    {FIELD(watch_seconds)}, {FIELD(links)}, {FIELD_AS(memory, FIELD_NAME), .names = memory_names},
    {0},
};
#undef FIELD_OWNER

#define PHASE_FIELD(name, phase) \
    .key = (name), .kind = FIELD_REAL, .offset = (phase) * sizeof(double), .size = sizeof(double)
static const struct field phase_fields[] = {
    {PHASE_FIELD("start", PHASE_START)}, {PHASE_FIELD("discovery", PHASE_DISCOVERY)},
    {PHASE_FIELD("plan", PHASE_PLAN)}, {PHASE_FIELD("counters", PHASE_COUNTERS)},
    {PHASE_FIELD("ping", PHASE_PING)}, {PHASE_FIELD("rounds", PHASE_ROUNDS)},
    {PHASE_FIELD("follow_ups", PHASE_FOLLOW_UPS)},
    {0},
};

#define FIELD_OWNER struct pinning
static const struct field pinning_fields[] = {
    {FIELD_AS(method, FIELD_NAME), .names = pin_method_names}, {FIELD(service_level)},
    {FIELD(proved)},
    {0},
};
#undef FIELD_OWNER

#define FIELD_OWNER struct record
const struct field record_fields[] = {
    {FIELD(version)}, {FIELD(started)}, {FIELD(seconds)}, {FIELD(finished)},
    {FIELD(pairs_planned)}, {FIELD(rounds_planned)},
    {FIELD(sm_engine_wanted)}, {FIELD(sm_engine_used)},
    {FIELD_AS(phase_seconds, FIELD_OBJECT), .members = phase_fields},
    {FIELD_AS(pinning, FIELD_OBJECT), .members = pinning_fields},
    {FIELD_AS(settings, FIELD_OBJECT), .members = settings_fields},
    {0},
};
#undef FIELD_OWNER

#define FIELD_OWNER struct roster_host
const struct field host_fields[] = {
    {FIELD(name)}, {FIELD(absent)}, {FIELD(gpu_count)}, {FIELD(devices)},
    {0},
};
#undef FIELD_OWNER

#define FIELD_OWNER struct pcie_hop
static const struct field pcie_hop_fields[] = {
    {FIELD(address)}, {FIELD(gigatransfers)}, {FIELD(gigatransfers_max)},
    {FIELD(lanes)}, {FIELD(lanes_max)},
    {0},
};
#undef FIELD_OWNER

/* fabric_port is left out: it is an index into a fabric that is read anew. */
#define FIELD_OWNER struct roster_port
const struct field port_fields[] = {
    {FIELD(name)}, {FIELD(host)}, {FIELD(device)}, {FIELD(number)},
    {FIELD_AS(guid, FIELD_GUID)}, {FIELD_AS(node_guid, FIELD_GUID)},
    {FIELD_AS(layer, FIELD_NAME), .names = layer_names},
    {FIELD_AS(state, FIELD_NAME), .name_of = state_name},
    {FIELD_AS(speed, FIELD_NAME), .name_of = speed_name},
    {FIELD(physical_state)}, {FIELD(lanes)}, {FIELD(lmc)}, {FIELD(lid)}, {FIELD(sm_lid)},
    {FIELD(mtu_bytes)}, {FIELD(link_gbps)},
    {FIELD_AS(gid, FIELD_GID)}, {FIELD(gid_index)}, {FIELD(gid_network_bits)}, {FIELD(needs_grh)},
    {FIELD_LIST("pkeys", pkeys, FIELD_UNSIGNED, pkey_count)},
    {FIELD_LIST("pkey_indices", pkey_indices, FIELD_UNSIGNED, pkey_count)},
    {FIELD(vendor_id)}, {FIELD(device_id)}, {FIELD(max_queue_pairs)}, {FIELD(firmware)},
    {FIELD(has_verbs)}, {FIELD(has_mad)}, {FIELD(mad_detail)},
    {FIELD_AS(trouble, FIELD_NAME), .names = trouble_names}, {FIELD(trouble_detail)},
    {FIELD(memlock_limit_bytes)}, {FIELD(memlock_needed_bytes)},
    {FIELD_LIST("pcie", pcie, FIELD_OBJECT, pcie_hop_count), .members = pcie_hop_fields},
    {FIELD(pcie_gbps)}, {FIELD(pcie_bottleneck)}, {FIELD(numa_node)}, {FIELD(bound_far)},
    {FIELD(gpu)}, {FIELD_AS(gpu_path, FIELD_NAME), .names = gpu_path_names},
    {FIELD_AS(gpu_access, FIELD_NAME), .names = gpu_access_names}, {FIELD(gpu_gbps)},
    {FIELD(interface)}, {FIELD(interface_address)}, {FIELD(interface_up)},
    {FIELD(has_default_route)}, {FIELD(answers_arp_for_others)},
    {FIELD(rank)}, {FIELD(named)}, {FIELD(network)}, {FIELD(rail)},
    {0},
};
#undef FIELD_OWNER

#define FIELD_OWNER struct known_oddity
const struct field known_fields[] = {
    {FIELD(kind)}, {FIELD_AS(guid, FIELD_GUID)}, {FIELD(port)}, {FIELD(reason)}, {FIELD(name)},
    {0},
};
#undef FIELD_OWNER

#define FIELD_OWNER struct change
const struct field change_fields[] = {
    {FIELD_AS(kind, FIELD_NAME), .names = change_names},
    {FIELD(lid)}, {FIELD(index)}, {FIELD(before)}, {FIELD(after)},
    {0},
};
// clang-format on
