"""Naming the cable under adaptive routing, whatever pins a flow and where nothing does."""
import json

import pytest
from harness import ROOT, ends

UPLINK = ["leaf1[3]", "spine0[2]"]
QUICK = "--quick", "--tests", "bandwidth"


def pinning(run):
    saved = json.loads((run.folder / "run.json").read_text())["pinning"]
    return saved["method"], saved.get("proved", False)


def links_blamed(run):
    return [ends(fault) for fault in run.faults if fault["kind"].endswith("-link")]


def test_a_static_fabric_keeps_plain_writes(verbs_fabric):
    run = verbs_fabric("3 2 2").ibmatrix(*QUICK)
    assert (run.verdict, pinning(run)) == ("pass", ("not-needed", True))
    assert not run.rows(sprayed="1")


def test_a_sound_fabric_passes_with_even_its_unrouted_trunks_tested(verbs_fabric):
    # The tables use only two of the four spines for each leaf.
    run = verbs_fabric("3 4 2", "spray").ibmatrix(*QUICK)
    assert (run.verdict, run.report["routing"]) == ("pass", "adaptive")
    assert pinning(run) == ("immediate", True)
    assert len(run.rows("links.csv", coverage="rate-tested")) == 2 * (6 + 12)
    assert run.rows(sprayed="1", status="ok")
    # Two hosts cannot fill four uplinks.
    assert "link directions were tested only in part" in run.stdout
    assert "only in part" in run.stdout.splitlines()[-1]


def test_immediate_data_names_a_slow_trunk_with_or_without_root(verbs_fabric):
    fabric = verbs_fabric("4 4 2", "spray", "slow leaf1>spine0 60")
    run = fabric.ibmatrix(*QUICK)
    assert [ends(fault) for fault in run.faults] == [UPLINK]

    fabric.do("root-only all umad")
    files = "--topology", run.folder / "fabric.topo", "--routes", run.folder / "fabric.routes"
    run = fabric.ibmatrix(*QUICK, *files)
    assert pinning(run) == ("immediate", False)
    assert [ends(fault) for fault in run.faults] == [UPLINK]


def test_without_root_a_lossy_trunk_that_no_route_uses_does_not_pass(verbs_fabric):
    fabric = verbs_fabric("3 4 2", "spray")
    saved = fabric.ibmatrix(*QUICK)
    unused = saved.rows("links.csv", routes="0")[0]
    files = "--topology", saved.folder / "fabric.topo", "--routes", saved.folder / "fabric.routes"
    fabric.do("root-only all umad")
    assert fabric.ibmatrix(*QUICK, *files).verdict == "pass"
    fabric.do(f"lossy {unused['src']}[{unused['src_port']}] 2")
    assert fabric.ibmatrix(*QUICK, *files).verdict != "pass"


@pytest.mark.alone
def test_the_load_test_is_pinned_too(verbs_fabric):
    fabric = verbs_fabric(ROOT / "tests/data/cases/pod.net", "spray", "slow leaf1[5] 70")
    run = fabric.ibmatrix("--tests", "load", "--duration", "1")
    (fault,) = run.faults
    assert ends(fault)[0] == "leaf1[5]" and run.report["routing"] == "adaptive"


def test_a_dead_trunk_blames_no_other(verbs_fabric):
    run = verbs_fabric("2 2 2", "spray", "dead spine0>leaf1").ibmatrix(*QUICK)
    assert [sorted(ends(fault)) for fault in run.faults] == [UPLINK]


@pytest.mark.parametrize(
    "line, method",
    [("spray sl 3", "service-level"), ("spray all", "none"), ("spray hidden", "none")],
)
def test_a_half_rate_trunk_is_named_where_immediate_data_does_not_help(verbs_fabric, line, method):
    run = verbs_fabric("4 2 2", line, "slow leaf1>spine0 50").ibmatrix(*QUICK)
    assert pinning(run) == (method, True)
    assert [ends(fault) for fault in run.faults] == [UPLINK]


def test_uneven_cabling_and_others_traffic_are_not_taken_for_slow_trunks(verbs_fabric):
    fabric = verbs_fabric("3 3 2 --missing leaf2=spine0", "spray all", "busy leaf0>spine1 40")
    assert not links_blamed(fabric.ibmatrix(*QUICK))
