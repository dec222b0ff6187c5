"""Reading a live subnet: whole, in part, along a job's paths, or not at all."""
import random
import re
import shlex

from harness import IBMATRIX, ends

TREE = "3 2 2"


def mads_sent(fabric, field="smps_sent"):
    return sum(row[field] for row in fabric.statistics())


def test_the_sweep_agrees_with_ibnetdiscover_and_sets_nothing(verbs_fabric):
    fabric = verbs_fabric("4 2 3 --parallel 2 --ports 2 --speed EDR --trunk-speed FDR10")
    run = fabric.alone("fabric")
    assert run.verdict == "pass" and not run.findings(severity="warning")
    assert mads_sent(fabric, "sets_sent") == 0

    def cables(text):
        port_line = r'^\[(\d+)\](?:\((\w+)\))?\s+"(\S+)"\[(\d+)\].* lid (\d+) (\d+x\w+)'
        return sorted(re.findall(port_line, text, re.MULTILINE))

    theirs = cables(fabric.run("ibnetdiscover").stdout)
    assert len(theirs) == 80
    assert cables((run.folder / "fabric.topo").read_text()) == theirs


def test_an_m_key_is_asked_for_and_used(verbs_fabric):
    fabric = verbs_fabric(TREE, "m-key all 0x1234")
    refused = fabric.alone("fabric")
    assert refused.status == 2
    assert "--m-key" in refused.stderr and "--topology" in refused.stderr
    assert fabric.alone("fabric", "--m-key", "0x1234").verdict == "pass"
    run = fabric.ibmatrix()
    assert run.verdict == "pass" and run.findings("no-discovery")


def test_a_spine_that_cannot_be_read_leaves_every_command_incomplete(verbs_fabric):
    fabric = verbs_fabric("2 2 2", "m-key spine0 7")
    for run in fabric.alone("fabric"), fabric.ibmatrix("--tests", "ping"):
        assert (run.status, run.verdict) == (2, "incomplete") and run.findings("partial-discovery")
    plan = fabric.run(IBMATRIX, "plan")
    assert plan.status == 2 and "incomplete" in plan.stderr


def test_a_named_device_that_is_missing_is_a_fault(verbs_fabric):
    fabric = verbs_fabric("2 2 2")
    for devices in "mlx5_0,mlx5_7", "mlx5_7":
        [fault] = fabric.alone("fabric", "--device", devices).faults
        assert "no mlx5_7" in fault["message"]


def test_a_silent_switch_makes_the_discovery_partial(verbs_fabric):
    run = verbs_fabric(TREE, "m-key leaf2 0x1234").alone("fabric")
    [partial] = run.findings("partial-discovery")
    assert sorted(ends(partial)) == ["spine0[3]", "spine1[3]"]
    assert run.verdict != "pass"


def test_a_cable_that_passes_no_smp_is_named_by_both_ends(verbs_fabric):
    fabric = verbs_fabric(TREE, "cut leaf1=spine0")
    [fault] = fabric.ibmatrix().faults
    assert (fault["kind"], sorted(ends(fault))) == ("dead-link", ["leaf1[3]", "spine0[2]"])
    fabric.do("heal all", "cut node00003")
    [fault] = fabric.ibmatrix().faults
    assert fault["kind"] == "dead-link" and "leaf1[2]" in ends(fault)


def test_a_small_job_reads_its_own_paths_on_each_rail(verbs_fabric):
    hosts = ["node00000", "node00050", "node00143"]
    rails = ["12 4 12 --first-adapter 0", "12 4 12 --first-adapter 1 --prefix b"]
    fabric = verbs_fabric(rails, host_names=hosts)
    run = fabric.ibmatrix()
    assert run.verdict == "pass" and len(run.pairs(test="bandwidth", status="ok")) == 12
    assert all(row["switch"] for row in run.rows("ports.csv"))
    for_job = mads_sent(fabric)
    fabric.alone("fabric")
    assert for_job < (mads_sent(fabric) - for_job) / 4
    fabric.do("hole leaf0 node00050:mlx5_0")
    assert [fault["kind"] for fault in fabric.ibmatrix().faults] == ["routing-hole"]


def test_eight_ranks_inside_selene_pass_and_send_few_smps(verbs_fabric, shared):
    dump = shared / "fabrics/selene-compute/selene.compute.txt"
    names = set(re.findall(r'^Ca\t.*# "(luna-\d+) mlx5_0"', dump.read_text(), re.MULTILINE))
    hosts = random.Random(1).sample(sorted(names), 8)
    fabric = verbs_fabric(dump, engine="minhop", host_names=hosts)
    other_rails_uplink = fabric.do(f"path {hosts[0]}:mlx5_9 {hosts[1]}:mlx5_9").split()[1]
    fabric.do(f"cut {shlex.quote(other_rails_uplink)}")
    run = fabric.ibmatrix("--device", "mlx5_0", "--tests", "ping,latency")
    assert run.verdict == "pass" and len(run.pairs(test="latency", status="ok")) == 56
    for_job = mads_sent(fabric)
    assert fabric.alone("fabric", "--device", "mlx5_0").findings("partial-discovery")
    for_sweep = mads_sent(fabric) - for_job
    print(f"{for_job} SMPs for the job, {for_sweep} for a whole sweep")
    assert for_job < for_sweep / 100
