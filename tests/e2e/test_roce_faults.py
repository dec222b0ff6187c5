"""RoCE's own faults, on simulated adapters behind switches that cannot be seen."""
import harness
import pytest

NET = "2 1 3 --speed 1xFDR10"


@pytest.mark.alone
def test_loss_under_load_is_put_down_to_flow_control_and_no_cable(verbs_fabric):
    fabric = verbs_fabric(NET, "ethernet all", "lossy-under-load all 30 1")
    run = fabric.ibmatrix("--tests", "load", "--duration", "1")
    advice = harness.only_fault(run, "fails-under-load")["advice"]
    assert "PFC" in advice and "ECN" in advice and "--tclass" in advice
    (counters,) = run.findings("flow-control")
    assert counters["evidence"]["ecn_marks"] > 0


def test_a_slow_spine_is_named_by_the_hosts_on_either_side(verbs_fabric):
    run = verbs_fabric(NET, "ethernet all", "slow spine0 16").ibmatrix("--tests", "bandwidth")
    fault = harness.only_fault(run, "slow-path")
    hosts = [place["host"] for place in fault["where"]]
    leaves = [f"node0000{i}" for i in range(3)], [f"node0000{i}" for i in range(3, 6)]
    assert sorted([hosts[:3], hosts[3:]]) == list(leaves)
    assert fault["evidence"]["bad_paths"] == fault["evidence"]["paths"] >= 18
    assert "--topology" not in fault["advice"]
