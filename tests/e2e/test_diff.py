"""`ibmatrix diff` on fabrics that OpenSM routed, and on live runs."""
import re

from fabric_tools import live
from harness import Run
from offline import SAVED_RUN, analyze, diff, with_errors

TREE = "--speed EDR 6 4 4"


def host_routes(run):
    """OpenSM's own dump, as {(switch, host port GUID): out port}."""
    routes = {}
    for table in (run.files / "opensm-lfts.dump").read_text().split("Unicast lids")[1:]:
        switch = re.search(r"guid (\w+)", table)[1]
        for port, guid in re.findall(r"^\w+ (\d+) # Channel Adapter portguid (\w+)", table, re.M):
            routes[switch, guid] = port
    return routes


def test_rerouting_with_a_cable_pulled_fits_one_screen(tmp_path):
    old = live(tmp_path, TREE, "-k", "-R", "ftree")
    new = live(tmp_path, TREE + " --missing leaf1=spine2", "-k", "-R", "minhop")
    run = diff(tmp_path, old.folder, new.folder)
    assert run.status == 1 and len(run.stdout.splitlines()) <= 24
    assert "the cable leaf1[7] <-> spine2[2] is missing" in run.stdout
    assert "from ftree to minhop" in run.stdout
    assert run.kinds == ["cable-lost", "engine-changed", "routes-changed", "balance"]
    before, after = host_routes(old), host_routes(new)
    changed = sum(before[key] != after[key] for key in before)
    assert (run.json["routes"]["compared"], run.json["routes"]["changed"]) == (len(before), changed)
    assert diff(tmp_path, new.folder, old.folder).status == 0


def test_two_runs_of_an_unchanged_fabric_differ_in_nothing(verbs_fabric, tmp_path):
    fabric = verbs_fabric("3 2 2")
    for take in fabric.ibmatrix, lambda: fabric.alone("fabric"):
        run = diff(tmp_path, take().folder, take().folder)
        assert (run.status, run.json["differences"], run.json["not_compared"]) == (0, 0, [])
        assert run.stdout.endswith("PASS: no differences.\n")


def test_pairs_that_break_and_mend_are_those_over_the_cable(verbs_fabric, tmp_path):
    fabric = verbs_fabric("3 2 2")
    healthy = fabric.ibmatrix()
    fabric.do("slow leaf1>spine0 25")
    slow = fabric.ibmatrix()
    crossing = fabric.crossing("leaf1>spine0")
    worse, better = diff(tmp_path, healthy.folder, slow.folder), diff(tmp_path, slow.folder, healthy.folder)
    assert (worse.status, better.status, len(crossing)) == (1, 0, 4)
    for run, change, findings in (worse, "slower", "new"), (better, "mended", "gone"):
        examples = run.json["pairs"]["bandwidth"][change]["examples"]
        assert {(example["src"], example["dst"]) for example in examples} == crossing
        assert [finding["kind"] for finding in run.json["findings"][findings]] == ["slow-link"]
    (tmp_path / "elsewhere").write_text("node00000 node00004\n")
    for arguments in ["--tests", "ping"], ["--pairs", tmp_path / "elsewhere"]:
        blind = diff(tmp_path, slow.folder, fabric.ibmatrix(*arguments).folder)
        assert (blind.status, blind.json["findings"]["gone"]) == (2, [])
        assert "NOT RETESTED leaf1[3] -> spine0[2]" in blind.stdout
    fabric.do("heal leaf1>spine0", "dead leaf2=spine1")
    dead = fabric.ibmatrix("--tests", "ping")
    failing = diff(tmp_path, healthy.folder, dead.folder).json["pairs"]["ping"]["failing"]
    assert {(e["src"], e["dst"]) for e in failing["examples"]} == dead.pairs(test="ping", status="failed")


def test_errors_between_two_runs_name_the_link(tmp_path):
    later = analyze(tmp_path, with_errors(tmp_path, "spine0", 2, link_downed=40, symbol_errors=30000))
    run = diff(tmp_path, SAVED_RUN, later.folder)
    assert (run.status, run.kinds) == (1, ["errors-rose"])
    assert "leaf1[3]" in run.stdout and "30,000 symbol_errors, 40 link_downed" in run.stdout
    assert diff(tmp_path, later.folder, SAVED_RUN).kinds == []


def test_a_cluster_is_held_to_its_intended_cabling(tmp_path):
    intended = live(tmp_path, TREE, script="ibsim-run ibnetdiscover >intended").files
    assert diff(tmp_path, intended / "intended", intended / "run").json["differences"] == 0
    built = live(tmp_path, TREE + " --missing leaf0=spine0 --link node00005=leaf1 1xEDR")
    run = diff(tmp_path, intended / "intended", built.folder)
    assert run.status == 1 and sorted(run.kinds) == ["cable-lost", "link-slower"]


def test_a_slurm_topology_is_compared_by_which_hosts_share_a_switch(tmp_path):
    def compare(*groups):
        lines = [f"SwitchName=s{i} Nodes=node0000[{hosts}]\n" for i, hosts in enumerate(groups)]
        (tmp_path / "topology.conf").write_text("".join(lines) + "SwitchName=top Switches=s[0-3]\n")
        run = diff(tmp_path, "topology.conf", SAVED_RUN)
        return [(change["kind"], change["where"][0]["host"]) for change in run.json["changes"]]

    assert compare("0-1", "2-3", "4-5", "6-7") == []
    assert compare("0-2", "3", "4-5,9", "6") == [
        ("host-moved", "node00002"), ("host-lost", "node00009"), ("host-added", "node00007")]


def test_either_side_that_cannot_be_read_is_named(ibmatrix, tmp_path):
    for sides in ("absent", SAVED_RUN), (SAVED_RUN, "absent"):
        run = Run([ibmatrix, "diff", *sides], tmp_path)
        assert (run.status, run.stdout) == (2, "") and "absent" in run.stderr
