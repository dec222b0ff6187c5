// Tells the launcher where the fields are that it reads and sets, so that world.h alone defines
// them. A line is: table, field, offset, size, and the code of Python's struct module.
#include "daemon.h"

#include <stdio.h>

#define CODE(value)                                                                                \
    _Generic((value), char                                                                         \
             : 's', uint8_t                                                                        \
             : 's', uint16_t                                                                       \
             : 'H', int32_t                                                                        \
             : 'i', uint32_t                                                                       \
             : 'I', uint64_t                                                                       \
             : 'Q', double                                                                         \
             : 'd')
#define MEMBER(type, name) ((struct type *)0)->name
#define PRINT(type, name, code)                                                                    \
    printf(#type " " #name " %zu %zu %c\n", offsetof(struct type, name),                           \
           sizeof MEMBER(type, name), code)
#define FIELD(type, name) PRINT(type, name, CODE(MEMBER(type, name)))
#define ARRAY(type, name) PRINT(type, name, CODE(MEMBER(type, name)[0]))
#define TABLE(type, name)                                                                          \
    printf("rows " #type " %zu %zu -\n", offsetof(struct world, name), sizeof world->name[0])

static void print_port(void)
{
    FIELD(port, node);
    FIELD(port, number);
    FIELD(port, peer);
    FIELD(port, lid);
    FIELD(port, lmc);
    FIELD(port, sm_lid);
    FIELD(port, state);
    FIELD(port, phys_state);
    FIELD(port, width);
    FIELD(port, speed);
    FIELD(port, bytes_per_ns);
    FIELD(port, mtu_cap);
    FIELD(port, is_ethernet);
    FIELD(port, is_virtual);
    FIELD(port, is_manager);
    FIELD(port, supported_widths);
    FIELD(port, supported_speeds);
    FIELD(port, supported_ext_speeds);
    FIELD(port, dead);
    FIELD(port, max_payload);
    FIELD(port, delay_ns);
    FIELD(port, overload_flows);
    FIELD(port, slowdown);
    FIELD(port, loss);
    FIELD(port, overload_loss);
    FIELD(port, noise);
    FIELD(port, corruption);
    FIELD(port, busy);
    FIELD(port, busy_since_ns);
    FIELD(port, xmit_bytes);
    FIELD(port, xmit_packets);
    FIELD(port, rcv_bytes);
    FIELD(port, rcv_packets);
    FIELD(port, xmit_wait);
    FIELD(port, symbol_errors);
    FIELD(port, rcv_errors);
    FIELD(port, relay_errors);
    FIELD(port, xmit_discards);
    FIELD(port, link_downed);
    FIELD(port, link_recoveries);
    FIELD(port, mad_service_ns);
    FIELD(port, remote_errors);
    FIELD(port, integrity_errors);
    FIELD(port, buffer_overruns);
    FIELD(port, xmit_constraint_errors);
    FIELD(port, rcv_constraint_errors);
    FIELD(port, vl15_dropped);
    FIELD(port, uncounted);
    FIELD(port, lifespan_ms);
    FIELD(port, shortfall);
    FIELD(port, shown_width);
    FIELD(port, shown_speed);
    FIELD(port, is_unassigned);
    FIELD(port, flaky_share);
    FIELD(port, flaky_seed);
    FIELD(port, is_multi_plane);
    FIELD(port, raw_ber);
    FIELD(port, bad_block_share);
    FIELD(port, fec_loss);
    FIELD(port, raw_errors_before);
    FIELD(port, bad_blocks_before);
    FIELD(port, ber_since_ns);
    FIELD(port, module_kind);
    FIELD(port, module_metres);
    FIELD(port, module_celsius);
    FIELD(port, module_rx_microwatts);
    ARRAY(port, module_vendor);
    ARRAY(port, module_part);
    ARRAY(port, module_serial);
    ARRAY(port, pkeys);
    ARRAY(port, gids);
    ARRAY(port, gid_types);
}

void layout_print(void)
{
    printf("rows world 0 %zu -\n", sizeof *world);
    TABLE(node, nodes);
    TABLE(port, ports);
    TABLE(process, processes);
    TABLE(table, tables);
    FIELD(world, launcher_pid);
    FIELD(world, node_count);
    FIELD(world, spray);
    FIELD(world, pinned_sl);
    FIELD(world, back_pressure);
    FIELD(world, flaky_slice_ns);
    FIELD(world, started_ns);
    FIELD(world, process_count);
    FIELD(world, bytes_sent);
    FIELD(node, guid);
    FIELD(node, first_port);
    FIELD(node, port_count);
    FIELD(node, table);
    FIELD(node, pcie_out);
    FIELD(node, pcie_in);
    FIELD(node, m_key);
    FIELD(node, max_qp);
    FIELD(node, max_qp_wr);
    FIELD(node, max_cqe);
    FIELD(node, max_inline);
    FIELD(node, min_ack_timeout);
    FIELD(node, qp_command_ns);
    FIELD(node, has_wide_counters);
    FIELD(node, qp_cap_above_bytes);
    FIELD(node, qp_share);
    FIELD(node, vs_key);
    FIELD(node, device_id);
    FIELD(node, registers);
    FIELD(node, fec_counters);
    FIELD(node, gpu_out);
    FIELD(node, gpu_in);
    FIELD(node, gpu_bus);
    ARRAY(process, host);
    ARRAY(process, program);
    FIELD(process, pid);
    FIELD(process, qps_made);
    FIELD(process, qp_commands);
    FIELD(process, bytes_sent);
    FIELD(process, smps_sent);
    FIELD(process, mads_sent);
    FIELD(process, sets_sent);
    FIELD(process, registers_asked);
    FIELD(process, clears_sent);
    print_port();
}
