"""The rigs themselves, held to programs that we did not write."""
import re
import socket
import subprocess
import time
from pathlib import Path

import harness
import pytest

# 4x SDR carries 8 Gb/s, less 26 bytes in each packet.
SDR_GBPS = 8 * 4096 / 4122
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


def start_stream(fabric, source, target, *options):
    """A window of 8 MiB writes keeps the link busy however late its sender is scheduled."""
    command = ["ib_write_bw", "-F", "--report_gbits", "-N", "-s", 8 << 20, "-n", 40, *options]
    return start_pair(fabric, source, target, *command)


def gbps(run):
    return float(re.search(r"^ \d+ +\d+ +\S+ +(\S+)", run.stdout, re.M)[1])


def lid(fabric, host):
    return fabric.run("cat", "/sys/class/infiniband/mlx5_0/ports/1/lid", host=host).stdout.strip()


def counters(fabric, *arguments):
    text = fabric.run("perfquery", *arguments).stdout
    return {name: int(value, 0) for name, value in re.findall(r"^(\w+):\.+(\w+)", text, re.M)}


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


def test_corruption_reaches_the_buffer(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "corrupt leaf0>spine0")
    # The tool checks the first byte of each page, and the rig flips the message's middle one.
    run = start_pair(
        fabric, "node00000", "node00001", "ibv_rc_pingpong", "-c", "-s", 8192, "-n", 1
    )()
    assert run.status == 0
    deadline = time.monotonic() + 30
    while not any("invalid data" in path.read_text() for path in fabric.cwd.glob("*.out")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "lines, expected_gbps",
    [
        (["slow leaf1>spine* 10"], SDR_GBPS),
        (["slow leaf0>spine* 50"], SDR_GBPS / 2),
        (["busy leaf0>spine* 50"], SDR_GBPS / 2),
        (["slow leaf0>spine* 25", "spray"], SDR_GBPS / 2),
        (["lossy node00000>leaf0 1"], SDR_GBPS / 1.32),
        (["pcie node00002 1 2 1"], 113 / 16 * 4 / (8 * 128 / 130)),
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
    words = 2100 * (8 << 20) // 4096 * 4122 // 4
    assert counters(fabric, "-x", far, 1)["PortRcvData"] == pytest.approx(words, rel=1e-4)
    narrow = counters(fabric, far, 1)
    assert (narrow["PortRcvData"], narrow["SymbolErrorCounter"]) == (2**32 - 1, 2**16 - 1)
    assert counters(fabric)["SymbolErrorCounter"] == 0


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
