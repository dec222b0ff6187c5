"""Planted faults on the verbs rig: each gives one right finding, live and from the run folder."""
import pytest
from harness import ends, only_fault

UPLINK = ["leaf1[3]", "spine0[2]"]
LOAD = "--tests", "ping,bandwidth,load", "--duration", "1.5"
# Two hosts share each trunk, which is twice as fast as they are.
FAST_TRUNKS = "--trunk-speed DDR 3 1 2"


def blamed_links(run):
    return [ends(fault) for fault in run.faults if fault["kind"].endswith("-link")]


def test_a_healthy_tree_passes_with_every_link_tested(diagnosed):
    run = diagnosed(arguments=["--quick"])
    assert (run.verdict, run.report["routing"]) == ("pass", "static")
    assert run.report["coverage"]["tested"] == run.report["coverage"]["link_directions"] == 24
    assert 0 < run.report["coverage"]["least_loss_rate"] < 0.01


@pytest.mark.parametrize(
    "line, kind, arguments",
    [
        ("slow leaf1>spine0 25", "slow-link", []),
        ("slow leaf1>spine0 25", "slow-link", ["--quick"]),
        ("lossy leaf1>spine0 2", "lossy-link", ["--quick"]),
        ("dead leaf1>spine0", "dead-link", ["--quick"]),
        ("corrupt leaf1>spine0", "corrupting-link", ["--quick"]),
        ("max-packet leaf1>spine0 1024", "size-dependent-link", ["--quick"]),
    ],
)
def test_a_bad_trunk_is_named_with_its_direction(diagnosed, line, kind, arguments):
    fault = only_fault(diagnosed(line, arguments=arguments), kind)
    assert (ends(fault), fault["alternatives"]) == (UPLINK, [])
    assert fault["evidence"]["direction"] == "one"


def test_a_late_trunk_is_named(diagnosed):
    fault = only_fault(diagnosed("delay leaf1=spine0 5000"), "late-link")
    assert sorted(ends(fault)) == UPLINK


def test_a_cable_dead_both_ways_is_one_finding(diagnosed):
    fault = only_fault(diagnosed("dead leaf1=spine0", arguments=["--quick"]), "dead-link")
    assert sorted(ends(fault)) == UPLINK


def test_a_dead_host_cable_drains_that_host(diagnosed):
    run = diagnosed("dead node00003")
    assert only_fault(run, "dead-link")["where"][0]["host"] == "node00003"
    assert (run.folder / "bad-hosts.txt").read_text().split() == ["node00003"]


def test_a_dead_spine_is_one_finding_and_costs_few_retests(diagnosed):
    run = diagnosed("dead spine1", net="4 2 2")
    assert [place["name"] for place in only_fault(run, "dead-switch")["where"]] == ["spine1"]
    retests = [row for row in run.rows(status="failed") if row["retest"] not in ("", "0")]
    assert 0 < len(retests) <= 8


def test_a_routing_hole_is_one_finding(diagnosed):
    fault = only_fault(diagnosed("hole spine1 node00003"), "routing-hole")
    assert fault["where"][0]["name"] == "spine1"


def test_errors_are_a_finding_at_full_bandwidth(diagnosed):
    run = diagnosed("noisy leaf1>spine0 1", arguments=["--quick"])
    finding = only_fault(run, "link-errors")
    assert ends(finding) == UPLINK and finding["evidence"]["symbol_errors"] > 0


def test_large_packets_lost_everywhere_blame_no_cable(diagnosed):
    run = diagnosed("max-packet all 256", arguments=["--quick"])
    fault = only_fault(run, "size-dependent-fabric")
    assert fault["where"] == []
    assert fault["evidence"]["largest_passed_bytes"] == 256
    assert fault["evidence"]["smallest_failed_bytes"] == 512
    assert not run.pairs(test="ping", status="failed")


def test_a_uniformly_slow_fabric_fails(diagnosed):
    only_fault(diagnosed("slow all 50", arguments=["--quick"]), "slow-fabric")


def test_flows_that_would_share_an_uplink_are_no_fault(diagnosed):
    run = diagnosed(net="2 1 3")
    assert run.verdict == "pass"
    rates = sorted(float(row["gbps"]) for row in run.rows(test="bandwidth"))
    assert rates[len(rates) // 4] > 0.75 * 8


def test_another_jobs_traffic_is_inconclusive(diagnosed):
    run = diagnosed("busy leaf1>spine0 60")
    assert (run.verdict, run.faults) == ("incomplete", [])
    assert [ends(finding) for finding in run.findings("busy-link")] == [UPLINK]


def test_a_reroute_in_mid_run_blames_only_the_pulled_cable(diagnosed):
    run = diagnosed("after 20 down leaf1=spine0 ; sweep", net="4 2 2")
    assert [sorted(link) for link in blamed_links(run)] == [UPLINK]
    assert {fault["kind"] for fault in run.faults} <= {"dead-link", "route-change"}
    assert run.findings("route-change")


@pytest.mark.alone
def test_load_finds_a_degraded_trunk_that_is_faster_than_a_host(diagnosed):
    run = diagnosed("slow leaf1>spine0 60", net=FAST_TRUNKS, arguments=LOAD)
    fault = only_fault(run, "slow-link")
    assert ends(fault) == UPLINK and fault["evidence"]["test"] == "load"


@pytest.mark.alone
def test_load_passes_an_oversubscribed_tree_at_its_fair_shares(diagnosed):
    run = diagnosed(net="2 1 3", arguments=LOAD)
    assert run.verdict == "pass"
    load = run.report["tests"]["load"]
    assert load["bisection_expected_gbps"] == pytest.approx(2 * 8 * 4096 / 4122, rel=0.01)
    assert load["bisection_gbps"] == pytest.approx(load["bisection_expected_gbps"], rel=0.15)


@pytest.mark.alone
def test_pairs_that_pass_alone_and_fail_together_show_under_load(diagnosed):
    run = diagnosed("lossy-under-load leaf1>spine0 20", net=FAST_TRUNKS, arguments=LOAD)
    assert not run.pairs(test="bandwidth", status="failed")
    assert ends(only_fault(run, "fails-under-load")) == UPLINK
