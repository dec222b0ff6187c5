"""What a run costs, counted in timeouts and in bytes. tests/bench/time-job has the times."""
import json

import pytest
from harness import ends, only_fault
from mpi_traffic import counted_run

# Rates mean nothing where two cores carry all the hosts.
UNJUDGED = "--threshold", "1.01"
# A port holds so few queue pairs that each round is a batch of its own.
MANY_BATCHES = "limit all max_qp 8"


def timeouts(run):
    """How many steps waited for the whole timeout."""
    failed = run.rows(status="failed")
    return len({row["seconds"] for row in failed if "brief wait" not in row["error"]})


def across(fabric, link):
    pairs = fabric.crossing(link)
    return {*pairs, *((dst, src) for src, dst in pairs)}


def test_a_dead_link_costs_one_timeout_and_fails_just_its_pairs(verbs_fabric):
    fabric = verbs_fabric("4 2 2", MANY_BATCHES, "dead leaf1=spine0")
    run = fabric.ibmatrix(*UNJUDGED)
    assert sorted(ends(only_fault(run, "dead-link"))) == ["leaf1[3]", "spine0[2]"]
    for test in "ping", "latency", "bandwidth":
        assert run.pairs(test=test, status="failed") == across(fabric, "leaf1=spine0")
        assert len(run.pairs(test=test)) == 56
    assert run.rows(retest="1", status="failed") and timeouts(run) == 1


def test_without_a_topology_a_dead_host_costs_one_timeout(verbs_fabric):
    fabric = verbs_fabric("5 4 4", "root-only all umad", "dead node00005")
    run = fabric.ibmatrix("--tests", "bandwidth", *UNJUDGED)
    failed = run.pairs(status="failed")
    assert len(failed) == 2 * 19 and all("node00005" in src + dst for src, dst in failed)
    assert len({row["seconds"] for row in run.rows(status="failed")}) > 2 and timeouts(run) == 1


def test_a_long_path_beside_a_dead_link_gets_the_whole_timeout(verbs_fabric):
    fabric = verbs_fabric("3 1 2", "dead leaf1=spine0", "delay leaf2=spine0 20000")
    run = fabric.ibmatrix("--tests", "ping,bandwidth", "--size", "4K", *UNJUDGED)
    assert run.pairs(status="failed") == across(fabric, "leaf1=spine0")


def test_counters_are_read_on_both_sides_of_a_dead_link(verbs_fabric):
    sound, broken = (
        verbs_fabric("4 2 2", *lines).ibmatrix("--quick", "--tests", "ping")
        for lines in ([], ["dead leaf0=spine0", "dead node00003"])
    )
    for phase in "before", "after":
        read = [
            {(row["guid"], row["port"]) for row in run.rows("counters.csv", phase=phase)}
            for run in (sound, broken)
        ]
        assert read[0] == read[1] and len(read[0]) == 32


def test_at_most_300_bytes_pass_rank_0_for_each_port_and_round(verbs_fabric):
    fabric = verbs_fabric("8 4 4")
    if "HYDRA" in fabric.run("mpiexec", "--version").stdout:
        pytest.skip("only Open MPI counts its messages")
    run, counts = counted_run(fabric, *UNJUDGED)
    rounds = json.loads((run.folder / "run.json").read_text())["rounds_planned"]
    assert len(run.pairs(test="bandwidth", status="ok")) == 32 * 31
    assert 16 < counts["rank 0", "bytes"] / (32 * rounds) <= 300
    assert not counts["collectives", "messages"]
