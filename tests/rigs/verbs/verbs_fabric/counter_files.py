"""The names in a port's counters/ and hw_counters/, as on a host with ConnectX-7 adapters."""
import os
from pathlib import Path

COUNTERS = """VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery
local_link_integrity_errors multicast_rcv_packets multicast_xmit_packets port_rcv_constraint_errors
port_rcv_data port_rcv_errors port_rcv_packets port_rcv_remote_physical_errors
port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_data port_xmit_discards
port_xmit_packets port_xmit_wait symbol_error unicast_rcv_packets unicast_xmit_packets""".split()
HW_COUNTERS = """duplicate_request implied_nak_seq_err lifespan local_ack_timeout_err out_of_buffer
out_of_sequence packet_seq_err req_cqe_error req_cqe_flush_error req_remote_access_errors
req_remote_invalid_request resp_cqe_error resp_cqe_flush_error resp_local_length_error
resp_remote_access_errors rnr_nak_retry_err roce_adp_retrans roce_adp_retrans_to roce_slow_restart
roce_slow_restart_cnps roce_slow_restart_trans rx_atomic_requests rx_dct_connect
rx_icrc_encapsulated rx_read_requests rx_write_requests""".split()
CONGESTION = "np_cnp_sent np_ecn_marked_roce_packets rp_cnp_handled rp_cnp_ignored".split()


def create(port_folder: Path, row: int) -> None:
    """The preload library knows these files by their sticky bit, and supplies the values."""
    first = port_folder / "counters" / COUNTERS[0]
    for name in "counters", "hw_counters":
        (port_folder / name).mkdir()
    first.write_text(f"port {row}\n")
    first.chmod(0o1444)
    for folder, names in ("counters", COUNTERS[1:]), ("hw_counters", HW_COUNTERS):
        for name in names:
            os.link(first, f"{port_folder}/{folder}/{name}")


def add_congestion(port_folder: Path) -> None:
    folder = port_folder / "hw_counters"
    for name in CONGESTION:
        if folder.exists() and not (folder / name).exists():
            os.link(folder / "lifespan", folder / name)
