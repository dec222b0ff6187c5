"""The rigs themselves, held to programs that we did not write."""
import re
import socket
import subprocess
import time
from pathlib import Path

import harness
import pytest

# 4x SDR carries 8 Gb/s, less 28 bytes around each packet.
SDR_GBPS = 8 * 4096 / 4124
PORT = "/sys/class/infiniband/mlx5_0/ports/1"
BACK_TO_BACK = 'Hca 2 "node00000"\n[1] "node00000"[2]\n[2] "node00000"[1]\n'


def start_pair(fabric, source, target, *command, server=(), client=()):
    """Starts a stock tool's server, and returns a function that starts its client."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    listener = fabric.start(*command, *server, "-p", port, host=target)
    with open("/proc/net/tcp") as table:
        while f":{port:04X} 00000000:0000 0A" not in table.read():
            assert listener.process.poll() is None, listener.stderr
            time.sleep(0.01)
            table.seek(0)
    return lambda: fabric.start(*command, *client, "-p", port, "127.0.0.1", host=source)


def pingpong(fabric, source, target, *options, **ends):
    command = ["ibv_rc_pingpong", "-c", "-n", 20, *options]
    return start_pair(fabric, source, target, *command, **ends)().wait()


def start_stream(fabric, source, target, *options, tool="ib_write_bw"):
    """A window of 8 MiB writes keeps the link busy however late its sender is scheduled."""
    command = [tool, "-F", "--report_gbits", "-N", "-s", 8 << 20, "-n", 40, *options]
    return start_pair(fabric, source, target, *command)


def gbps(run):
    return float(re.search(r"^ \d+ +\d+ +\S+ +(\S+)", run.stdout, re.M)[1])


def lid(fabric, host):
    return fabric.run("cat", f"{PORT}/lid", host=host).stdout.strip()


def counters(fabric, *arguments):
    text = fabric.run("perfquery", *arguments).stdout
    return {name: int(value, 0) for name, value in re.findall(r"^(\w+):\.+(\w+)", text, re.M)}


def numbers(fabric, folder, host=None):
    text = fabric.run("grep", "-r", ".", folder, host=host).stdout
    return {name: int(value) for name, value in re.findall(r"/(\w+):(\d+)$", text, re.M)}


def port_counters(fabric, name, *options):
    """What perfquery says of a switch's port, such as leaf0[3]."""
    (port,) = fabric.rig.topology.ports(name)
    switch_lid = fabric.rig.world.get(port.node.all_ports[0], "lid")
    return counters(fabric, *options, switch_lid, port.number)


@pytest.mark.parametrize("program", ["check-verbs", "check-mads"])
def test_it_is_as_strict_as_hardware(verbs_fabric, program):
    fabric = verbs_fabric("2 1 1 --adapters 2", "mad-delay node00000:mlx5_1 4000")
    assert fabric.run(harness.BUILD / "rigs" / program).status == 0


def test_stock_pingpong_runs_by_lid_and_by_gid(verbs_fabric):
    fabric = verbs_fabric("2 2 2")
    assert "20 iters" in pingpong(fabric, "node00000", "node00003").stdout
    sent = {row["host"]: row["bytes_sent"] for row in fabric.statistics()}
    assert sent == {"node00000": 20 * 4096, "node00003": 20 * 4096}

    fabric.do("ethernet node00000 3", "ethernet node00003 5")
    assert (
        pingpong(fabric, "node00000", "node00003", client=["-g", 3], server=["-g", 5]).status == 0
    )
    assert (
        pingpong(fabric, "node00000", "node00003", client=["-g", 3], server=["-g", 4]).status == 1
    )


def test_two_ports_of_an_adapter_can_be_cabled_together(verbs_fabric):
    fabric = verbs_fabric(BACK_TO_BACK, engine="minhop")
    assert pingpong(fabric, None, None, client=["-i", 1], server=["-i", 2]).status == 0


def test_subnets_share_their_sm_lid_but_no_path(verbs_fabric):
    fabric = verbs_fabric([f"2 1 1 --first-adapter {i} --prefix rail{i}-" for i in range(2)])
    assert re.findall(r"SM lid: (\d+)", fabric.run("ibstat").stdout) == ["1", "1"]
    for device, status in ("mlx5_1", 0), ("mlx5_0", 1):
        ends = {"client": ["-d", "mlx5_1"], "server": ["-d", device]}
        assert pingpong(fabric, "node00000", "node00001", **ends).status == status


def test_paths_agree_with_ibtracert_also_after_a_reroute(verbs_fabric):
    fabric = verbs_fabric("2 2 2", engine="minhop")
    paths = []
    for _ in range(2):
        trace = fabric.run("ibtracert", lid(fabric, "node00000"), lid(fabric, "node00003")).stdout
        names, exits = re.findall(r'"(\w+)"', trace), re.findall(r"^\[(\d+)\]", trace, re.M)
        paths.append(fabric.do("path node00000 node00003").split())
        assert paths[-1][1:] == [f"{name}[{port}]" for name, port in zip(names[1:], exits[1:])]
        assert pingpong(fabric, "node00000", "node00003").status == 0
        if len(paths) == 1:
            fabric.do(f"down {paths[0][1]}", "sweep")
    assert paths[0] != paths[1]


@pytest.mark.parametrize(
    "line, message",
    [
        ("dead leaf0>spine0", "retry counter exceeded"),
        ("dead spine0>leaf0", "retry counter exceeded"),
        ("dead spine0", "retry counter exceeded"),
        ("hole spine0 node00001", "retry counter exceeded"),
        ("max-packet all 256", "retry counter exceeded"),
        ("pkeys node00001 0x8001", "retry counter exceeded"),
        ("lid node00001 77", "retry counter exceeded"),
        ("init node00000", "Couldn't get local LID"),
        ("memlock node00000 1000", "Couldn't register MR"),
        ("limit node00000 max_qp_wr 16", "Couldn't create QP"),
        ("no-device-node node00000", "No IB devices found"),
        ("root-only node00000 uverbs", "Couldn't get context"),
    ],
)
def test_faults_stop_a_stock_pingpong(verbs_fabric, line, message):
    assert message in pingpong(verbs_fabric("2 1 1", line), "node00000", "node00001").stderr


def test_corruption_reaches_any_part_of_any_message(verbs_fabric):
    fabric = verbs_fabric("2 1 1 --adapters 2", "corrupt node00001:mlx5_0>* 50")
    assert fabric.run(harness.BUILD / "rigs/check-corruption", host="node00001").status == 0


@pytest.mark.parametrize(
    "lines, expected_gbps",
    [
        (["slow leaf1>spine* 10"], SDR_GBPS),
        (["slow leaf0>spine* 50"], SDR_GBPS / 2),
        (["busy leaf0>spine* 50"], SDR_GBPS / 2),
        (["slow leaf0>spine* 25", "spray"], SDR_GBPS / 2),
        (["lossy node00000>leaf0 1"], SDR_GBPS / 1.32),
        (["pcie node00002 1 2 1"], 4 * 256 / 280),
        (["shared-pcie node00002 3"], 3),
        (["emulated-bridge all", "qp-cap all 50 8388608"], SDR_GBPS),
        (["qp-cap all 50 65536"], SDR_GBPS / 2),
    ],
)
def test_a_flow_is_paced_by_its_path(verbs_fabric, lines, expected_gbps):
    rate = gbps(start_stream(verbs_fabric("2 2 2", *lines), "node00000", "node00002")())
    assert 0.7 * expected_gbps < rate < 1.02 * expected_gbps


def test_flows_share_a_link(verbs_fabric):
    fabric = verbs_fabric("2 1 2", "slow leaf0>spine0 50")
    pairs = [("node00000", "node00002"), ("node00001", "node00003")]
    assert {(f"{a}:mlx5_0:1", f"{b}:mlx5_0:1") for a, b in pairs} < fabric.crossing("leaf0>spine0")
    starters = [start_stream(fabric, *pair, "-n", 60) for pair in pairs]
    for run in [start() for start in starters]:
        assert 0.2 * SDR_GBPS < gbps(run) < 0.35 * SDR_GBPS


def test_a_link_can_lose_packets_only_under_load(verbs_fabric):
    fabric = verbs_fabric("2 1 2", "lossy-under-load leaf0>spine0 1")
    leaf = ["-D", "0,1"]
    leaf_lid = re.search(r"^Lid:\.+(\d+)", fabric.run("smpquery", "portinfo", *leaf).stdout, re.M)[
        1
    ]
    assert start_stream(fabric, "node00000", "node00002", "-n", 5)().status == 0
    assert counters(fabric, leaf_lid, 3)["PortXmitDiscards"] == 0
    start_stream(fabric, "node00001", "node00003", "-n", 5000)()
    while not any(row["bytes_sent"] for row in fabric.statistics() if row["host"] == "node00001"):
        time.sleep(0.01)
    assert start_stream(fabric, "node00000", "node00002", "-n", 5)().status == 0
    assert counters(fabric, leaf_lid, 3)["PortXmitDiscards"] > 0


def test_congestion_on_ethernet_is_marked_and_reported(verbs_fabric):
    lines = ["ethernet all", "lifespan all 0", "lossy-under-load leaf0>spine0 1"]
    fabric = verbs_fabric("2 1 2", *lines)
    start_stream(fabric, "node00001", "node00003", "-n", 5000, "-x", 3)()
    harness.wait_for(lambda: any(row["bytes_sent"] for row in fabric.statistics()))
    assert start_stream(fabric, "node00000", "node00002", "-n", 5, "-x", 3)().status == 0
    near, far = (numbers(fabric, f"{PORT}/hw_counters", f"node0000{i}") for i in (0, 2))
    assert far["np_ecn_marked_roce_packets"] > far["np_cnp_sent"] == near["rp_cnp_handled"] > 0


def test_sound_links_fall_short_unless_told(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "untidy 1 60")
    assert gbps(start_stream(fabric, "node00000", "node00001", "-n", 10)()) < 0.8 * SDR_GBPS
    fabric.do("untidy 0 0")
    assert gbps(start_stream(fabric, "node00000", "node00001")()) > 0.8 * SDR_GBPS


def test_a_fault_can_wait_for_traffic(verbs_fabric):
    fabric = verbs_fabric(
        "2 1 1", "delay leaf0>spine0 2000", "after 0.3 noisy all 1 ; down leaf1=spine0"
    )
    first = pingpong(fabric, "node00000", "node00001")
    assert float(re.search(r"([\d.]+) usec/iter", first.stdout)[1]) >= 2000
    stream = start_stream(fabric, "node00000", "node00001", "-n", 5000)()
    assert "Failed status 12" in stream.stderr
    fabric.do("up leaf1=spine0", "sweep")
    assert pingpong(fabric, "node00000", "node00001").status == 0


def test_counters_show_traffic_and_errors_and_stick(verbs_fabric):
    fabric = verbs_fabric("2 1 1 --speed HDR", "noisy leaf1>node00001 10")
    assert start_stream(fabric, "node00000", "node00001", "-n", 2100)().status == 0
    far = lid(fabric, "node00001")
    words = 2100 * (8 << 20) // 4096 * 4120 // 4
    assert counters(fabric, "-x", far, 1)["PortRcvData"] == pytest.approx(words, rel=1e-4)
    narrow = counters(fabric, far, 1)
    assert (narrow["PortRcvData"], narrow["SymbolErrorCounter"]) == (2**32 - 1, 2**16 - 1)
    assert counters(fabric)["SymbolErrorCounter"] == 0


def test_sysfs_counters_show_resends_and_are_cached(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "lossy leaf0>spine0 1", "counter node00000 symbol_errors 70000")
    script = f"""if 1:
        import os, sys, time
        fd = os.open("{PORT}/hw_counters/packet_seq_err", os.O_RDONLY)
        while os.pread(fd, 32, 0) == b"0\\n":
            time.sleep(0.01)"""
    watcher = fabric.start("/usr/bin/python3", "-c", script)
    assert start_stream(fabric, "node00000", "node00001", "-n", 10)().status == 0
    assert watcher.status == 0
    fabric.do("lifespan all 0")
    near, far = (numbers(fabric, f"{PORT}/hw_counters", host) for host in fabric.hosts)
    assert near["packet_seq_err"] == far["out_of_sequence"] == pytest.approx(205, abs=30)
    assert (near["out_of_sequence"], far["rx_write_requests"]) == (0, 10)
    narrow = numbers(fabric, f"{PORT}/counters")
    assert narrow["symbol_error"] == 65535 and narrow["port_xmit_data"] > 10 * (8 << 20) / 4

    fabric.do("lifespan all 60000", "dead leaf0>spine0")
    assert pingpong(fabric, "node00000", "node00001").status == 1
    timeouts = f"{PORT}/hw_counters/local_ack_timeout_err"
    assert int(fabric.run("cat", timeouts).stdout) == near["local_ack_timeout_err"]
    fabric.do("lifespan all 0")
    assert int(fabric.run("cat", timeouts).stdout) == near["local_ack_timeout_err"] + 8
    fabric.do("no-counters node00000")
    assert fabric.run("cat", timeouts).status == 1


def test_stock_tools_see_history_wide_counters_and_short_ones(verbs_fabric):
    history = ["counter leaf0[2] link_downed 300", "counter leaf0[2] rcv_errors 70000"]
    fabric = verbs_fabric("2 1 1", *history, "counter leaf1[1] xmit_bytes 4000000000")
    listed = re.findall(r"port (\d+): (.*)", fabric.run("ibqueryerrors").stdout)
    assert listed == [("2", "[LinkDownedCounter == 255] [PortRcvErrors == 65535]")]
    assert "PortRcvErrors" not in port_counters(fabric, "leaf0[2]", "-x")
    fabric.do("wide-counters leaf0", "short-counter leaf1[1] 15")
    assert port_counters(fabric, "leaf0[2]", "-x")["PortRcvErrors"] == 70000
    assert port_counters(fabric, "leaf1[1]")["PortXmitData"] == pytest.approx(8.5e8, rel=1e-3)


def test_a_fault_can_come_and_go(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "flaky-slice 100", "flaky 50 dead leaf0>spine0")
    ask = f"perfquery -t 20 {lid(fabric, 'node00001')} 1"
    for is_answered in True, False, True:
        harness.wait_for(lambda: (fabric.run(*ask.split()).status == 0) == is_answered)
    fabric.do("heal all", "at 0.1 dead leaf0>spine0")
    harness.wait_for(lambda: fabric.run(*ask.split()).status)


def test_every_lid_of_an_lmc_has_its_route(verbs_fabric):
    fabric = verbs_fabric("2 2 1", "dead spine1", engine="minhop", opensm=["--lmc", "1"])
    base = int(lid(fabric, "node00001"), 0)
    cut_off = ["spine1" in fabric.do(f"path node00000 node00001 {i}") for i in (0, 1)]
    fabric.do("heal all", "dead leaf0>spine1")
    assert sorted(cut_off) == [False, True]
    assert [fabric.run("perfquery", "-t", 20, base + i, 1).status != 0 for i in (0, 1)] == cut_off


def test_hosts_can_have_ports_that_are_not_the_fabrics(verbs_fabric):
    lines = ["front-end all rdma", "nvlink-ports node00000", "vf-down node00000:mlx5_0"]
    fabric = verbs_fabric("2 1 1", *lines, "verbs-rate *:mlx5_1 4xEDR")
    shown = r"State: (\w+)\s+Physical state: (\w+)\s+Rate: (\d+)\s+Base lid: (\d+)"
    ports = re.findall(shown, fabric.run("ibstat").stdout)
    assert ports[:2] == [("Down", "LinkUp", "10", "65535"), ("Active", "LinkUp", "100", "0")]
    assert len(ports) == 6
    assert "eth1\t00000000\t" in fabric.run("cat", "/proc/net/route").stdout
    assert fabric.run("cat", "/sys/class/net/eth1/speed").stdout == "8000\n"
    assert "denied" in fabric.run("cat", "/sys/class/infiniband/mlx5_5/device/vpd").stderr
    assert pingpong(fabric, "node00000", "node00001", "-d", "mlx5_1", "-g", 3).status == 0


def test_a_full_link_holds_back_the_flows_before_it(verbs_fabric):
    fabric = verbs_fabric("2 1 2", "slow leaf1>node00002 10")
    start_stream(fabric, "node00000", "node00002", "-n", 5000)()
    harness.wait_for(lambda: any(row["bytes_sent"] for row in fabric.statistics()))
    assert gbps(start_stream(fabric, "node00001", "node00003", "-n", 5)()) < 0.11 * SDR_GBPS
    assert port_counters(fabric, "leaf0[3]")["PortXmitWait"] > 1e6
    fabric.do("back-pressure 0")
    assert gbps(start_stream(fabric, "node00001", "node00003", "-n", 20)()) > 0.5 * SDR_GBPS


@pytest.mark.parametrize(
    "line, pinned, sprayed",
    [
        ("spray", [("ib_send_bw", 0)], [("ib_write_bw", 0)]),
        ("spray sl 3", [("ib_write_bw", 3)], [("ib_send_bw", 0)]),
        ("spray all", [], [("ib_send_bw", 3)]),
    ],
)
def test_what_is_sprayed_and_what_is_pinned(verbs_fabric, line, pinned, sprayed):
    fabric = verbs_fabric("2 2 1", line)
    nominal = fabric.do("path node00000 node00001").split()[1]
    for tool, sl in pinned + sprayed:
        before = port_counters(fabric, nominal, "-x")["PortXmitData"]
        start = start_stream(fabric, "node00000", "node00001", "-n", 5, "-S", sl, tool=tool)
        assert start().status == 0
        share = (port_counters(fabric, nominal, "-x")["PortXmitData"] - before) * 4 / (5 << 23)
        assert share == pytest.approx(1 if (tool, sl) in pinned else 0.5, rel=0.02)


def test_spraying_avoids_a_slow_link_but_not_a_dead_one(verbs_fabric):
    fabric = verbs_fabric("2 2 1", "spray", "slow spine0>leaf1 10")
    assert gbps(start_stream(fabric, "node00000", "node00001", "-n", 20)()) > 0.7 * SDR_GBPS
    slow, sound = (port_counters(fabric, f"leaf0[{n}]", "-x")["PortXmitData"] for n in (2, 3))
    assert slow / (slow + sound) == pytest.approx(0.1, abs=0.01)
    fabric.do("heal all", "dead spine0>leaf1")
    assert "Failed status 12" in start_stream(fabric, "node00000", "node00001")().stderr


def test_a_pinned_path_can_differ_from_the_tables(verbs_fabric):
    fabric = verbs_fabric("2 8 1", "spray hidden")
    nominal = fabric.do("path node00000 node00001").split()[1]
    assert pingpong(fabric, "node00000", "node00001").status == 0
    uplinks = [f"leaf0[{n}]" for n in range(2, 10)]
    words = {name: port_counters(fabric, name)["PortXmitData"] for name in uplinks}
    (used,) = [name for name in words if words[name] > 20 * 1024]
    assert used != nominal


def test_links_support_what_they_enable_unless_told(verbs_fabric):
    fabric = verbs_fabric("2 1 1 --speed EDR --link leaf0=spine0 1xFDR10")
    assert "Could be" not in fabric.run("iblinkinfo").stdout
    assert "FDR10" in fabric.run("ibnetdiscover").stdout
    fabric.do("supports all 4xEDR")
    assert fabric.run("iblinkinfo").stdout.count("Could be 4X Could be 25.78125") == 2


@pytest.mark.parametrize("line", ["m-key all 5", "root-only all", "virtual node00000", "cut all"])
def test_smps_can_be_refused(verbs_fabric, line):
    fabric = verbs_fabric("2 1 1")
    query = ["smpquery", "-t", 20, "-D", "nodedesc", "0,1"]
    assert "leaf0" in fabric.run(*query[:1], *query[3:]).stdout
    fabric.do(line)
    assert fabric.run(*query).status != 0


def test_the_launcher_names_each_host_and_leaves_nothing(tmp_path):
    harness.need("ibsim", "opensm", "mpiexec")
    net, cwd = harness.net_file(tmp_path, "4 2 3"), tmp_path / "empty"
    cwd.mkdir()
    script = 'mpiexec -machinefile "$HOSTS" hostname; echo "$VERBS_FABRIC" >&2; exit 3'
    command = [harness.RIGS / "verbs-fabric", net, "--", "sh", "-c", script]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert sorted(done.stdout.split()) == [f"node{i:05d}" for i in range(12)]
    assert done.returncode == 3 and not any(cwd.iterdir())
    assert not Path(done.stderr.split()[-1]).exists()


def test_routed_fabric_reroutes_on_request(tmp_path):
    harness.need("ibsim", "opensm")
    script = """console 'Unlink "leaf0"[3]' && sweep && attach node00000 ibroute -D 0,1"""
    rig = [
        harness.RIGS / "routed-fabric",
        "-k",
        "-R",
        "minhop",
        harness.net_file(tmp_path, "2 2 2"),
    ]
    table = harness.Run([*rig, "--", "sh", "-c", script], tmp_path).stdout
    assert re.findall(r" (\d+) : .*'node0000[23]'", table) == ["004", "004"]
