"""`node`, --link and --watch on the verbs rig."""
import datetime
import os
import shlex
import time

import harness

IBMATRIX = harness.IBMATRIX


def node(fabric, *arguments):
    run = fabric.run(IBMATRIX, "node", *arguments)
    (line,) = run.stdout.splitlines()
    assert run.stderr == ""
    return run.status, line


def proof_options(fault):
    proof = fault["evidence"]["proof"]
    assert fault["advice"].endswith(proof)
    words = shlex.split(proof)
    return words[words.index("ibmatrix") + 1 :]


def assert_analyze_agrees(fabric, run):
    again = fabric.alone("analyze", run.folder)
    assert (again.status, again.findings()) == (run.status, run.findings())


def start_watch(fabric, seconds, *arguments):
    run = fabric.start_ibmatrix("--watch", seconds, *arguments)
    harness.wait_for(lambda: "Watching" in run.so_far(1) or run.process.poll() is not None)
    return run


def test_node_passes_a_sound_host_and_names_each_bad_port(verbs_fabric, tmp_path):
    fabric = verbs_fabric("2 1 1 --adapters 4", "root-only all umad", "busy all 95", "front-end all")
    assert node(fabric, "--expect", "8Gb/s") == (0, "PASS: 4 ports up at 8 Gb/s")
    assert node(fabric, "--device", "mlx5_2") == (0, "PASS: 1 port up at 8 Gb/s")
    assert fabric.run(IBMATRIX, "node", "--quiet").stdout == ""
    assert not list(tmp_path.glob("ibmatrix-*"))

    assert node(fabric, "--device", "mlx5_0,mlx5_9") == (1, "FAIL: no mlx5_9, which --device names")
    assert node(fabric, "--device", "mlx5_0", "--expect", "16Gb/s") == (
        1,
        "FAIL: mlx5_0:1: the link runs at 4x SDR (8 Gb/s), and 16 Gb/s is expected",
    )
    fabric.do("counter node00000:mlx5_2 symbol_errors 65535")
    status, line = node(fabric)
    assert status == 0 and "Warning: mlx5_2:1: its counters show symbol_errors" in line
    fabric.do("pcie node00000:mlx5_1 1 3 16", "down node00000:mlx5_3")
    status, line = node(fabric, "--device", "mlx5_1")
    assert status == 1 and line.startswith("FAIL: mlx5_1:1: the PCIe link above")
    down = "FAIL: mlx5_3:1: down, though --device names it"
    assert node(fabric, "--device", "mlx5_0,mlx5_3") == (1, down)
    saved = fabric.alone("node", "--device", "mlx5_0,mlx5_3")
    assert saved.stdout == down + "\n"
    assert proof_options(saved.faults[0]) == ["node", "--device", "mlx5_3:1"]
    assert_analyze_agrees(fabric, saved)

    fabric.do("memlock node00000 65536")
    status, line = node(fabric, "--device", "mlx5_0")
    assert status == 1 and "memlock is 64 KiB" in line


def test_the_prolog_drains_a_failing_node_with_the_reason(verbs_fabric, tmp_path):
    fabric = verbs_fabric("2 1 1 --adapters 4 --speed HDR")
    (tmp_path / "scontrol").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "scontrol").chmod(0o755)
    path = f"{tmp_path}:{IBMATRIX.parent}:{os.environ['PATH']}"
    run = fabric.run(harness.ROOT / "mpi_launch/prolog", env={"PATH": path, "SLURMD_NODENAME": "n1"})
    *command, reason = run.stdout.splitlines()
    assert (run.status, command) == (1, ["update", "NodeName=n1", "State=DRAIN"])
    assert reason.startswith("Reason=ibmatrix FAIL: mlx5_0:1: the link runs at 4x HDR")


def test_link_tells_a_mended_cable_from_a_slow_and_an_unplugged_one(verbs_fabric):
    fabric = verbs_fabric("4 4 2 --adapters 4", "slow leaf1>spine0 25")
    slow = fabric.ibmatrix("--link", "spine0[2]")
    (fault,) = slow.faults
    assert (fault["kind"], harness.ends(fault)) == ("slow-link", ["leaf1[9]", "spine0[2]"])
    assert proof_options(fault) == ["--link", "leaf1[9]"]

    fabric.do("heal all")
    mended = fabric.ibmatrix(*proof_options(fault), "--duration", "0.3")
    assert mended.verdict == "pass" and len(mended.rows("ports.csv")) == 32
    (sound,) = mended.findings("sound-link")
    assert sorted(harness.ends(sound)) == ["leaf1[9]", "spine0[2]"]
    assert mended.pairs(test="load") and len(mended.pairs()) <= 16
    assert_analyze_agrees(fabric, mended)

    fabric.do("down leaf1=spine0", "sweep")
    unplugged = fabric.ibmatrix(*proof_options(fault))
    assert [(f["kind"], harness.ends(f)) for f in unplugged.faults] == [("link-down", ["leaf1[9]"])]
    assert_analyze_agrees(fabric, unplugged)


def test_link_passes_no_cable_that_the_traffic_did_not_cross(verbs_fabric):
    fabric = verbs_fabric("3 2 2")
    run = fabric.ibmatrix("--link", "leaf1[3]", hosts=fabric.hosts[:2])
    (untested,) = run.findings(severity="warning")
    assert run.verdict == "incomplete" and "would do" in run.stdout.splitlines()[-1]
    hosts = untested["evidence"]["hosts"].split(",")
    assert fabric.ibmatrix("--link", "leaf1[3]", hosts=hosts).verdict == "pass"

    fabric.do("down leaf1=spine0", "sweep", "root-only all umad")
    saved = ["--topology", run.folder / "fabric.topo", "--routes", run.folder / "fabric.routes"]
    stale = fabric.ibmatrix("--link", "leaf1[3]", *saved, hosts=hosts)
    assert stale.verdict == "incomplete" and not stale.findings("sound-link")


def test_a_watch_names_a_brief_outage_and_follows_a_reroute(verbs_fabric):
    fabric = verbs_fabric("3 3 3")
    run = start_watch(fabric, 8)
    harness.wait_for(lambda: (run.folder / "pairs.csv").read_text().count("\n") > 1)
    fabric.do("down leaf0=spine2", "sweep")
    harness.wait_for(lambda: "the routes changed" in run.so_far())
    began = time.time()
    fabric.do("dead leaf1=spine0")
    harness.wait_for(lambda: "passes no traffic" in run.so_far())
    assert run.process.poll() is None
    fabric.do("heal all")

    faults = {tuple(sorted(harness.ends(fault))): fault for fault in run.faults}
    assert set(faults) == {("leaf0[6]", "spine2[1]"), ("leaf1[4]", "spine0[2]")}
    outage = faults["leaf1[4]", "spine0[2]"]
    # The time is that of the probes' second, which reading the new routes may have drawn out.
    assert datetime.datetime.fromisoformat(outage["evidence"]["first_time"]).timestamp() > began - 2.5
    assert proof_options(outage)[2:] == ["--watch", "600"]
    assert [f["kind"] for f in run.findings(severity="warning")] == ["rerouted"]
    assert_analyze_agrees(fabric, run)


def test_a_sound_watch_passes_and_saves_each_pair_once(verbs_fabric):
    fabric = verbs_fabric("3 2 2", "busy all 60", "root-only node00001 umad")
    run = fabric.ibmatrix("--watch", "2")
    assert run.verdict == "pass" and not run.findings(severity="warning")
    assert len(run.rows()) == len(run.pairs())
    assert run.findings("watch")[0]["evidence"]["pings"] > 3 * len(run.rows())
