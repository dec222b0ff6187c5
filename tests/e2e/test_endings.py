"""A run ends with a report, whatever happens to it."""
import json
import signal

import pytest
from harness import wait_for

# Each round takes long enough for a test to step in between two of them.
SLOW = "--tests", "bandwidth", "--size", "32M", "--expect", "1Gb/s"


@pytest.fixture(autouse=True)
def prompt_mpiexec():
    """In place of conftest.py's: how mpiexec ends a job is part of these tests."""


def start_and_await_a_round(fabric, *options):
    run = fabric.start_ibmatrix(*SLOW, *options)
    pairs = run.folder / "pairs.csv"
    wait_for(lambda: pairs.exists() and pairs.read_text().count("\n") > 1)
    return run


def analyze(fabric, run):
    assert run.status != 0
    return fabric.alone("analyze", run.folder)


def test_a_stopped_rank_is_named(verbs_fabric):
    fabric = verbs_fabric("3 2 2")
    run = start_and_await_a_round(fabric, "--rank-timeout", "4")
    fabric.signal_rank("node00004")
    (fault,) = run.faults
    assert (fault["kind"], fault["where"][0]["host"]) == ("silent-rank", "node00004")
    assert not run.rows(status="failed") and not run.rows("links.csv", coverage="failed")
    assert analyze(fabric, run).faults == run.faults


def test_a_stopped_rank_deep_in_the_tree_is_named(verbs_fabric):
    fabric = verbs_fabric("4 5 5")
    run = start_and_await_a_round(fabric, "--rank-timeout", "6", "--size", "8M")
    fabric.signal_rank("node00018")
    assert [fault["where"][0]["host"] for fault in run.findings("silent-rank")] == ["node00018"]


def test_a_stopped_rank_zero_ends_the_job(verbs_fabric):
    fabric = verbs_fabric("3 2 2")
    run = start_and_await_a_round(fabric, "--rank-timeout", "3")
    fabric.signal_rank("node00000")
    assert "rank 0 has stopped answering" in run.stderr
    assert analyze(fabric, run).verdict == "incomplete"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_report_and_the_analyze_command(verbs_fabric, number):
    fabric = verbs_fabric("3 2 2")
    run = start_and_await_a_round(fabric)
    run.process.send_signal(number)
    assert run.verdict == "incomplete"
    assert f"ibmatrix analyze '{run.folder}'" in run.stderr
    assert analyze(fabric, run).findings("interrupted")


@pytest.mark.parametrize("host", ["node00000", "node00003"])
def test_finished_rounds_survive_kill_9(verbs_fabric, host):
    fabric = verbs_fabric("3 2 2")
    run = start_and_await_a_round(fabric)
    fabric.signal_rank(host, signal.SIGKILL)
    again = analyze(fabric, run)
    assert run.verdict == again.verdict == "incomplete"
    assert len(again.rows(status="ok")) == len(run.rows()) >= 4


def test_a_time_limit_ends_the_run_cleanly(verbs_fabric):
    run = verbs_fabric("3 2 2").ibmatrix("--tests", "load", "--duration", "8", "--time-limit", "1")
    assert (run.status, run.verdict) == (2, "incomplete")
    assert "time limit" in run.findings("interrupted")[0]["message"]
    assert "MPI_ABORT" not in run.stderr


def test_a_host_that_dies_costs_a_few_timeouts(verbs_fabric):
    fabric = verbs_fabric("3 4 4", "after 50 dead node00005")
    run = fabric.ibmatrix("--tests", "bandwidth", "--expect", "1Gb/s")
    first = [row for row in run.rows(status="failed") if row["retest"] == "0"]
    assert all("node00005" in row["src"] + row["dst"] for row in first)
    assert len(first) > 8
    assert len({row["round"] for row in first if "unreachable" not in row["error"]}) <= 2
    assert len(run.faults) == 1


def test_an_unwritable_folder_is_refused_before_any_traffic(verbs_fabric, ibmatrix, tmp_path):
    fabric = verbs_fabric("1 1 2")
    (tmp_path / "file").touch()
    run = fabric.run("mpiexec", "-machinefile", fabric.machinefile, ibmatrix, "--out", "file/run")
    assert run.status == 2
    assert "file/run" in run.stderr
    assert not any(row["bytes_sent"] or row["smps_sent"] for row in fabric.statistics())


def test_a_full_disk_is_an_error_and_no_pass(verbs_fabric, ibmatrix, tmp_path):
    fabric = verbs_fabric("--adapters 6 1 1 1")
    script = 'trap "" XFSZ; ulimit -f 48; exec "$0" --size 1:64 --out full'
    if "HYDRA" in fabric.run("mpiexec", "--version").stdout:
        pytest.skip("MPICH cannot start under a limit on the size of files")
    run = fabric.run("bash", "-c", script, ibmatrix)
    assert run.status == 2
    assert "cannot write" in run.stderr
    assert json.loads((tmp_path / "full/report.json").read_text())["verdict"] == "incomplete"
