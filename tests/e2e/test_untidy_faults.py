"""Faults that come and go, and runs that see less than everything, on the verbs rig."""
import re

import harness
import pytest
from harness import ends, only_fault

TREE = "4 2 2"
UPLINK = ["leaf1[3]", "spine0[2]"]
CASES = harness.ROOT / "tests/data/cases"


def bad_hosts(run):
    return (run.folder / "bad-hosts.txt").read_text().split()


@pytest.mark.alone
def test_a_cable_that_was_dead_for_a_while_is_named_with_the_time(diagnosed):
    # The load test makes the run outlast the fault.
    arguments = "--tests", "ping,latency,bandwidth,load", "--duration", "3"
    fault_line = "after 40 dead leaf1=spine0 ; at 3.5 heal leaf1=spine0"
    run = diagnosed(fault_line, net=TREE, arguments=arguments)
    fault = only_fault(run, "dead-link")
    evidence = fault["evidence"]
    assert sorted(ends(fault)) == UPLINK and 0 < evidence["intermittent"] < 1
    assert 0 < evidence["first_seconds"] <= evidence["last_seconds"] < run.report["seconds"]


@pytest.mark.alone
def test_a_dead_core_switch_is_one_finding_on_hosts_short_of_processors(diagnosed):
    run = diagnosed("dead core1-1", net="8 8 --adapters 4", arguments=["--quick"], timeout_s=400)
    assert [place["name"] for place in only_fault(run, "dead-switch")["where"]] == ["core1-1"]


def test_two_dead_cables_that_fail_half_the_pairs_are_no_outage_of_the_fabric(diagnosed):
    faults = "cut leaf1=spine1", "dead node00001>leaf0"
    run = diagnosed(*faults, net="4 3 2 --missing leaf1=spine0", arguments=["--quick"])
    assert [fault["kind"] for fault in run.faults] == ["dead-link"] * 2


def test_without_a_topology_a_dead_trunk_names_groups_and_drains_no_host(diagnosed):
    run = diagnosed("root-only all umad", "dead leaf1=spine0", net=TREE)
    fault = only_fault(run, "dead-path")
    first = fault["where"][: fault["evidence"]["first_group_ports"]]
    assert [place["host"] for place in first] == ["node00002", "node00003"]
    assert bad_hosts(run) == []
    # A retest that was asked for several times met one failed trial, which is one result.
    failed = run.rows(retest="1", status="failed")
    keys = [(row["round"], row["test"], row["size"], row["src"], row["dst"]) for row in failed]
    assert keys and len(keys) == len(set(keys))


def test_without_counters_a_link_is_slow_or_busy(verbs_fabric):
    fabric = verbs_fabric(TREE)
    saved = fabric.alone("fabric").folder
    fabric.do("root-only all umad", "busy leaf1>spine0 60")
    files = "--topology", saved / "fabric.topo", "--routes", saved / "fabric.routes"
    fault = only_fault(fabric.ibmatrix("--quick", *files), "slow-link")
    assert ends(fault) == UPLINK and "slow or busy" in fault["detail"]
    assert fault["advice"].startswith("To tell which")


def test_one_lossy_host_link_beside_parallel_trunks_is_one_fault(diagnosed):
    run = diagnosed("lossy leaf2[2] 1", net="3 2 2 --parallel 2", arguments=["--quick"])
    assert ends(only_fault(run, "lossy-link"))[0] == "leaf2[2]"


@pytest.mark.parametrize("percent, arguments", [(2, []), (1, ["--tests", "load", "--duration", "2"])])
def test_rare_corruption_is_found(diagnosed, percent, arguments):
    run = diagnosed(f"corrupt leaf1>spine0 {percent}", net=TREE, arguments=arguments)
    assert sorted(ends(only_fault(run, "corrupting-link"))) == UPLINK
    assert re.search(r"[\d.]+ [KMG]i?B\b.*checked|checked.*[\d.]+ [KMG]i?B\b", run.stdout)


def test_a_slow_link_is_named_with_messages_below_the_streaming_size(diagnosed):
    run = diagnosed("slow leaf1>spine0 5", net=TREE, arguments=["--size", "32K"])
    assert ends(only_fault(run, "slow-link")) == UPLINK


def test_between_two_hosts_their_one_cable_is_named(diagnosed):
    fault = only_fault(diagnosed("slow boxa 13", net=CASES / "back-to-back.net"), "slow-link")
    assert {place["host"] for place in fault["where"]} == {"boxa", "boxb"}


def test_a_switch_that_cannot_be_read_leaves_its_links_untested(diagnosed):
    run = diagnosed("m-key spine0 7", "slow leaf1>spine1 25", net=TREE)
    assert run.report["coverage"]["link_directions"] == 32 > run.report["coverage"]["tested"]
    assert run.findings("partial-discovery") and not run.findings("busy-link")
    assert ends(only_fault(run, "slow-link")) == ["leaf1[4]", "spine1[2]"]


def test_a_switch_that_only_further_lids_reach_is_named(verbs_fabric):
    fabric = verbs_fabric("2 4 2", "dead spine3", engine="minhop", opensm=["--lmc", "1"])
    (fault,) = fabric.ibmatrix().faults
    # Between two leaves, a spine and each of its cables carry the same pairs.
    for places in [fault["where"], *fault["alternatives"]]:
        assert "spine3" in [place["name"] for place in places]
    assert [place["name"] for place in fault["where"]] == ["spine3"]


def test_light_loss_shows_in_resends_where_the_counters_are_stuck(diagnosed):
    stuck = [f"counter spine0[2] {name} 65535" for name in ("symbol_errors", "rcv_errors")]
    run = diagnosed(*stuck, "lossy leaf1>spine0 0.1", net=TREE)
    assert ends(only_fault(run, "lossy-link")) == UPLINK
    assert any("stuck" in finding["message"] for finding in run.findings(severity="warning"))


def test_light_loss_shows_without_root(diagnosed):
    run = diagnosed("root-only all umad", "lossy leaf1>spine0 0.2", net=TREE)
    hosts = {place["host"] for place in only_fault(run, "lossy-path")["where"]}
    assert {"node00002", "node00003"} <= hosts and bad_hosts(run) == []


def test_an_emulated_bridge_does_not_hide_a_slow_trunk(diagnosed):
    run = diagnosed("emulated-bridge all", "slow leaf1>spine0 30", arguments=["--quick"])
    assert ends(only_fault(run, "slow-link")) == UPLINK


def test_adapters_that_share_a_hidden_limit_are_a_note(diagnosed):
    run = diagnosed("shared-pcie all 8", net="2 2 2 --adapters 2")
    assert run.verdict == "pass"
    # Where processors are few, the two may never have sent at the same moment.
    rates = [float(row["gbps"]) for row in run.rows(test="bandwidth", retest="0", unfair="0")]
    assert run.findings("shared-limit", "note") or sum(rate < 5 for rate in rates) < 14


def test_pairs_are_retested_with_more_queue_pairs_before_any_blame(diagnosed):
    arguments = "--size", "1M", "--tests", "bandwidth", "--quick"
    run = diagnosed("qp-cap all 70 524288", arguments=arguments)
    assert run.verdict == "pass" and run.findings("queue-pair-limit", "note")
    run = diagnosed("qp-cap all 70 524288", "slow leaf1>spine0 72", arguments=arguments)
    assert ends(only_fault(run, "slow-link")) == UPLINK
