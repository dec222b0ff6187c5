"""A pod's cabling, against its rails and against its plan."""
import harness
import pytest
from fabric_tools import from_files

CASES = harness.ROOT / "tests/data/cases"
PLAN = CASES / "pod-plan.csv"


def test_swapped_rails_are_a_warning_and_with_the_plan_a_fault(verbs_fabric, ibmatrix, tmp_path):
    fabric = verbs_fabric(CASES / "pod-swapped.net")
    alone = fabric.alone("fabric")
    [warning] = alone.findings("miscabled")
    assert (alone.verdict, warning["severity"]) == ("pass", "warning")
    assert "gpu03:mlx5_1:1 and gpu03:mlx5_2:1 are swapped" in warning["message"]

    run = fabric.ibmatrix("--tests", "ping", "--cabling", PLAN, hosts=["gpu01", "gpu03"])
    [fault] = run.faults
    assert run.findings("miscabled") == [fault] and fault["evidence"]["labels"] == "C026, C027"
    for source, options in (run.folder, []), (alone.folder, ["--cabling", PLAN]):
        folder = harness.run_folder(tmp_path)
        command = [ibmatrix, "analyze", source, *options, "--out", folder]
        assert harness.Run(command, tmp_path, folder=folder).wait().faults == [fault]


def test_a_cable_left_unplugged_and_routed_around_is_a_fault(verbs_fabric):
    fabric = verbs_fabric(CASES / "pod.net")
    assert fabric.alone("fabric", "--cabling", PLAN).verdict == "pass"
    fabric.do("down leaf1[5]")
    fabric.do("sweep")
    [fault] = fabric.alone("fabric", "--cabling", PLAN).faults
    assert (fault["kind"], fault["evidence"]["labels"]) == ("missing-cable", "C007")


@pytest.mark.parametrize("name", ["ibnetdiscover-ports", "opensm-subnet.lst", "iblinkinfo", "topology.conf"])
def test_any_topology_serves_as_a_plan(tmp_path, name):
    samples = harness.ROOT / "tests/samples"
    plan = samples / name
    if name == "topology.conf":
        plan = tmp_path / name
        plan.write_text("SwitchName=leaf0 Nodes=node0000[0-1]\nSwitchName=leaf1 Nodes=node0000[2-3]\n")
    topology = (samples / "ibnetdiscover-full").read_text()
    assert from_files(tmp_path, samples / "ibnetdiscover-full", "--cabling", plan).verdict == "pass"
    moved = tmp_path / "moved"
    moved.write_text(topology.replace("node00001", "@").replace("node00002", "node00001").replace("@", "node00002"))
    assert {fault["kind"] for fault in from_files(tmp_path, moved, "--cabling", plan).faults} == {"miscabled"}
