"""What a measurement knows about itself: fairness, payload, resends, time and LIDs."""
import itertools
import os
from pathlib import Path

import harness
import pytest

STREAMS = "--tests", "bandwidth"


def crosses(fabric, link):
    pairs = fabric.crossing(link)
    assert pairs
    return lambda row: (row["src"], row["dst"]) in pairs


def run_on_one_core(fabric, *arguments):
    """A rank escapes its launcher's binding, so the threads are bound again as they appear."""
    core = {min(os.sched_getaffinity(0))}
    folder = harness.run_folder(fabric.cwd)
    run = fabric.start(harness.IBMATRIX, *arguments, "--out", folder, folder=folder)

    def bind():
        for thread in Path(f"/proc/{run.process.pid}/task").glob("*"):
            try:
                os.sched_setaffinity(int(thread.name), core)
            except ProcessLookupError:
                pass
        return run.process.poll() is not None

    harness.wait_for(bind)
    return run.wait()


@pytest.mark.alone
def test_eight_ports_driven_from_one_core_give_true_figures(verbs_fabric):
    fabric = verbs_fabric("1 1 1 --adapters 8", "slow node00000:mlx5_3 80")
    run = run_on_one_core(fabric, *STREAMS)
    fair = run.rows(test="bandwidth", unfair="", retest="0")
    assert len({(row["src"], row["dst"]) for row in fair}) == 56
    for row in fair:
        is_slow = "mlx5_3" in row["src"] + row["dst"]
        assert 5.4 < float(row["gbps"]) < 6.4 if is_slow else 7.15 < float(row["gbps"]) < 8
    assert len(run.faults) == 1


@pytest.mark.alone
def test_a_longer_stream_checks_more_and_finds_rare_corruption(verbs_fabric):
    fabric = verbs_fabric("1 1 2")
    short, long = (
        fabric.ibmatrix("--tests", "load", "--duration", seconds) for seconds in ("0.1", "1")
    )
    checked = [sum(int(row["checked_bytes"]) for row in run.rows()) for run in (short, long)]
    assert 0 < 3 * checked[0] < checked[1] and not long.rows(status="failed")

    fabric.do("corrupt node00000>leaf0 2")
    failed = fabric.ibmatrix("--tests", "load", "--duration", "1").rows(status="failed", retest="0")
    assert "node00000" in {row["src"].split(":")[0] for row in failed}
    assert all("corrupt" in row["error"] for row in failed)


def test_resends_are_credited_to_the_pairs_that_cross_the_lossy_link(verbs_fabric):
    fabric = verbs_fabric("2 2 2", "root-only all umad", "lossy leaf1>spine0 0.2")
    rows = fabric.ibmatrix(*STREAMS).rows(status="ok", retest="0")
    known = [row for row in rows if row["resends"] and not row["unfair"]]
    assert len({(row["src"], row["dst"]) for row in known}) == 12
    is_crossing = crosses(fabric, "leaf1>spine0")
    assert sum(int(row["resends"]) for row in known if is_crossing(row)) >= 4
    # An acknowledgement or an answer that is lost on the way back can cost a resend too.
    assert sum(int(row["resends"]) for row in known if not is_crossing(row)) <= 2


def test_without_mads_the_hosts_read_their_own_counters(verbs_fabric, tmp_path):
    fabric = verbs_fabric("1 1 2")
    topology = fabric.ibmatrix("--tests", "ping").folder / "fabric.topo"
    fabric.do("root-only all umad", "no-counters all hw_counters")
    run = fabric.ibmatrix(*STREAMS, "--topology", topology)
    assert {row["resends"] for row in run.rows()} == {""}
    before, after = (run.rows("counters.csv", phase=phase)[:2] for phase in ("before", "after"))
    rise = sum(int(b["xmit_bytes"]) - int(a["xmit_bytes"]) for a, b in zip(before, after))
    assert 1 <= rise / sum(int(row["bytes"]) for row in run.rows(retest="0")) < 1.05


def test_further_lids_reach_a_spine_that_the_base_lids_miss(verbs_fabric):
    fabric = verbs_fabric("2 4 2", "dead spine3", engine="minhop", opensm=["--lmc", "1"])
    run = fabric.ibmatrix(*STREAMS, "--quick")
    failed = run.rows(status="failed")
    assert failed and {row["lid_offset"] for row in failed} == {"1"}
    assert run.rows(status="ok", lid_offset="1")
    # One trial found them all, and each pass of retests made another.
    assert len({row["seconds"] for row in failed if row["retest"] == "0"}) == 1
    by_round = itertools.groupby(sorted(failed, key=lambda row: row["round"]), lambda r: r["round"])
    assert all(len({row["seconds"] for row in rows}) == 1 for _, rows in by_round)


def test_a_job_with_retests_has_no_data_race(verbs_fabric, tmp_path):
    program = harness.BUILD / "threads/ibmatrix"
    if not program.exists():
        pytest.skip("tests/run builds ibmatrix with ThreadSanitizer")
    # Few QPs make the second thread connect one batch while the first measures another.
    lines = "slow leaf1>spine0 20", "lossy leaf0>spine1 0.05", "limit all max_qp 8"
    fabric = verbs_fabric("2 2 1 --adapters 3", *lines)
    suppressions = Path(__file__).with_name("thread-sanitizer.supp")
    env = {"TSAN_OPTIONS": f"log_path={tmp_path}/race suppressions={suppressions}"}
    folder = harness.run_folder(tmp_path)
    job = ["mpiexec", "-x", "TSAN_OPTIONS", "-machinefile", fabric.machinefile, program]
    run = fabric.run(*job, "--out", folder, env=env, folder=folder)
    assert [log.read_text() for log in tmp_path.glob("race.*")] == []
    assert run.verdict == "fail" and run.rows(retest="1", test="bandwidth", status="ok")
