"""The main job on the verbs rig: who is tested, how, and at what cost."""
import itertools
import json
import re

import pytest
from harness import Run

BACK_TO_BACK = 'Hca 2 "node0 mlx5_0"\n[1] "node0 mlx5_0"[2]\n[2] "node0 mlx5_0"[1]\n'


def ports(run):
    return [port["name"] for port in json.loads((run.folder / "run.json").read_text())["ports"]]


def assert_every_pair_passes(run, count):
    assert (run.status, run.verdict) == (0, "pass")
    assert len(ports(run)) == count
    for test in "ping", "latency", "bandwidth":
        assert run.pairs(test=test, status="ok") == set(itertools.permutations(ports(run), 2))


def totals(fabric, name):
    return sum(row[name] for row in fabric.statistics())


@pytest.mark.parametrize("shape, count", [("1 1 2", 2), ("1 1 3", 3), ("3 2 3", 9)])
def test_every_ordered_pair_is_measured(verbs_fabric, shape, count):
    assert_every_pair_passes(verbs_fabric(shape).ibmatrix(), count)


def test_ports_of_one_adapter_cabled_together_are_tested_against_each_other(verbs_fabric):
    run = verbs_fabric(BACK_TO_BACK).alone()
    assert_every_pair_passes(run, 2)
    assert all(row["arrived"] == row["sent"] == "3" for row in run.rows(test="ping"))


@pytest.mark.parametrize("slots, drivers", [(1, 2), (2, 4), (6, 8)])
def test_ranks_of_a_host_share_its_ports(verbs_fabric, slots, drivers):
    run = verbs_fabric("--adapters 2 --ports 2 2 2 1", slots=slots).ibmatrix()
    assert_every_pair_passes(run, 8)
    saved = json.loads((run.folder / "run.json").read_text())["ports"]
    assert len({port.get("rank", 0) for port in saved}) == drivers


def test_ranks_of_different_versions_refuse_to_start(verbs_fabric, ibmatrix, tmp_path):
    fabric = verbs_fabric("1 1 3")
    version = fabric.run(ibmatrix, "--version").stdout.split()[1]
    other = tmp_path / "other"
    other.write_bytes(
        ibmatrix.read_bytes().replace(f"{version}\0".encode(), f"9{version[1:]}\0".encode())
    )
    other.chmod(0o755)
    same = ["-machinefile", fabric.machinefile, "-n", 2, ibmatrix]
    run = fabric.run("mpiexec", *same, ":", "-n", 1, other)
    assert run.status == 2
    assert re.search(rf"same version.*node00002 has 9{version[1:]}", run.stderr)
    assert totals(fabric, "bytes_sent") == 0


def test_a_ddr_link_passes_at_its_own_rate(verbs_fabric):
    run = verbs_fabric("--speed DDR 1 1 2").ibmatrix()
    assert run.verdict == "pass"
    assert "4x DDR" in run.stdout
    assert all(14.3 < float(row["gbps"]) <= 16 for row in run.rows(test="bandwidth")[-2:])


def test_without_a_device_it_points_to_the_demo(verbs_fabric):
    run = verbs_fabric("1 1 2", "no-device all").ibmatrix()
    assert run.status == 2
    assert "mpi_launch/demo" in run.stderr
    assert not run.folder.exists()


def test_a_single_port_is_incomplete(verbs_fabric):
    run = verbs_fabric("1 1 2").alone()
    assert (run.status, run.verdict) == (2, "incomplete")


def test_a_sweep_measures_each_size(verbs_fabric):
    run = verbs_fabric("1 1 2").ibmatrix("--size", "1,100:400,1M")
    assert run.verdict == "pass"
    for test in "latency", "bandwidth":
        sizes = {int(row["size"]) for row in run.rows(test=test, status="ok")}
        assert sizes == {1, 100, 200, 400, 1 << 20}


def test_a_full_scan_makes_one_queue_pair_for_each_peer(verbs_fabric):
    fabric = verbs_fabric("4 5 5")
    assert_every_pair_passes(fabric.ibmatrix("--expect", "1Gb/s"), 20)
    assert totals(fabric, "qps_made") == 20 * 19


def test_small_device_limits_are_kept(verbs_fabric):
    limits = "max_qp 16", "max_qp_wr 8", "max_cqe 127", "max_inline 0"
    fabric = verbs_fabric("3 4 4", *(f"limit all {limit}" for limit in limits))
    assert_every_pair_passes(fabric.ibmatrix("--expect", "1Gb/s"), 12)


def test_transport_options_reach_the_wire(verbs_fabric):
    fabric = verbs_fabric("1 1 2", "pkeys all 0xffff 0x8005", "max-packet all 1024")
    options = "--qps 3 --mtu 1024 --sl 2 --pkey 0x8005 --gid-index 0 --tclass 32".split()
    assert_every_pair_passes(fabric.ibmatrix(*options), 2)
    assert totals(fabric, "qps_made") == 6


def test_bidirectional_streams_share_a_round(verbs_fabric):
    run = verbs_fabric("2 2 2").ibmatrix("--bidirectional")
    assert_every_pair_passes(run, 4)
    rounds = {(r["src"], r["dst"]): r["round"] for r in reversed(run.rows(test="bandwidth"))}
    assert all(rounds[dst, src] == number for (src, dst), number in rounds.items())


def test_only_the_listed_pairs_are_tested(verbs_fabric, tmp_path):
    (tmp_path / "pairs").write_text("node00000 node00003\nnode00002 node00001\n")
    run = verbs_fabric("2 2 2").ibmatrix("--pairs", "pairs")
    assert run.verdict == "pass"
    hosts = {(src.split(":")[0], dst.split(":")[0]) for src, dst in run.pairs()}
    assert hosts == {("node00000", "node00003"), ("node00002", "node00001")}


def test_a_mistake_in_the_pairs_leaves_no_folder(verbs_fabric, tmp_path):
    (tmp_path / "pairs").write_text("node00000 node[7-1]\n")
    run = verbs_fabric("1 1 2").ibmatrix("--pairs", "pairs")
    assert run.status == 2 and "node[7-1]" in run.stderr
    assert not run.folder.exists()


def test_rails_same_and_device_narrow_the_pairs(verbs_fabric):
    fabric = verbs_fabric("--adapters 2 2 2 1")
    pairs = fabric.ibmatrix("--rails", "same").pairs()
    assert len(pairs) == 4 and all(src.split(":")[1] == dst.split(":")[1] for src, dst in pairs)
    assert ports(fabric.ibmatrix("--device", "mlx5_1:1")) == [
        "node00000:mlx5_1:1",
        "node00001:mlx5_1:1",
    ]


def test_a_port_switched_to_ethernet_is_not_paired_with_infiniband(verbs_fabric):
    fabric = verbs_fabric("--adapters 2 --speed 1xFDR10 2 2 1", "ethernet *:mlx5_1")
    pairs = fabric.ibmatrix("--tests", "ping").pairs(status="ok")
    assert len(pairs) == 4 and all(src.split(":")[1] == dst.split(":")[1] for src, dst in pairs)


@pytest.mark.parametrize("lines, routing", [((), "static"), (("spray",), "adaptive")])
def test_an_even_scan_still_tells_adaptive_routing(verbs_fabric, lines, routing):
    run = verbs_fabric("4 2 2", *lines).ibmatrix("--threshold", "30")
    assert run.report["routing"] == routing


def test_sixty_four_ranks_run_clean(verbs_fabric):
    fabric = verbs_fabric("8 8 8")
    run = fabric.ibmatrix("--tests", "ping,bandwidth", "--expect", "100Mb/s", "--size", "64K")
    assert run.verdict == "pass"
    assert len(run.pairs(test="bandwidth", status="ok")) == 64 * 63
    assert max(row["qps_made"] for row in fabric.statistics()) == 63


@pytest.mark.parametrize(
    "option, words",
    [
        ("--tests=pong", "choose from ping, latency"),
        ("--size=4M:8", "give sizes"),
        ("--size=2G", "give sizes"),
        ("--expect=100", "with its unit"),
        ("--threshold=0.9", "percentage"),
        ("--mtu=1500", "256, 512"),
        ("--device=mlx5_0:x", "devices or ports"),
        ("--routes=r", "needs --topology"),
        ("analyse", "not a command"),
    ],
)
def test_bad_options_are_refused_with_the_cause(ibmatrix, tmp_path, option, words):
    run = Run([ibmatrix, option], tmp_path)
    assert run.status == 2
    assert words in run.stderr
