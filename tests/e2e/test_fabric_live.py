"""`ibmatrix fabric` against OpenSM, ibtracert, iblinkinfo and ibdmchk."""
import json
import random
import re
import subprocess

import harness
import pytest
from fabric_tools import cables, from_files, ibdmchk_finds_credit_loop, kinds, live, with_guid_files
from harness import ends

# On ibsim every port claims to support 12x HDR.
RIG_WARNINGS = ["reduced-link"]
GAPS = "6 3 3 --missing leaf0=spine1 --missing leaf4=spine2"
FABRICS = {
    "two-levels": "4 2 3 --speed EDR --trunk-speed HDR --link node00001=leaf0 1xQDR",
    "gaps": GAPS + " --speed FDR --link leaf2=spine0 2xDDR",
    "three-levels": "4 4 --speed QDR --missing spine1-0=core0-1 --missing leaf2-1=spine2-1",
    "loginoff": "loginoff/topo",
    "topograph": "topograph/example.out",
}
LANE_GBPS = {2.5: "SDR", 5: "DDR", 10: "QDR", 14.0625: "FDR", 25.78125: "EDR", 53.125: "HDR"}


def net_of(request, name):
    net = FABRICS[name]
    return request.getfixturevalue("shared") / "fabrics" / net if "/" in net else net


def trace_script(run, count):
    lids = [row["lid"] for row in run.rows("ports.csv")]
    chance = random.Random(1)
    pairs = [chance.sample(lids, 2) for _ in range(count)]
    lines = [f"ibsim-run ibtracert {a} {b} >{a}-{b}" for pair in pairs for a, b in (pair, pair[::-1])]
    return pairs, "\n".join(lines)


def ibtracert_hops(text):
    return [tuple(map(int, hop)) for hop in re.findall(r"^\[(\d+)\] -> .*?\}\[(\d+)\]", text, re.M)]


def iblinkinfo_rates(text):
    rates = {}
    line = r'^(0x\w+) ".*?" +\d+ +(\d+)\[ *\] ==\( *(\d+)X +([\d.]+) Gbps( \(FDR10\))? +Active.*?==> +(0x\w+)'
    for guid, port, lanes, gbps, fdr10, _ in re.findall(line, text, re.M):
        rates[int(guid, 16), int(port)] = int(lanes), "FDR10" if fdr10 else LANE_GBPS[float(gbps)]
    return rates


@pytest.mark.parametrize("engine", ["ftree", "updn", "minhop"])
@pytest.mark.parametrize("name", FABRICS)
def test_paths_speeds_and_credit_loops_agree_with_the_stock_tools(request, tmp_path, name, engine):
    net = net_of(request, name)
    survey = live(tmp_path, net, "-R", "minhop")
    pairs, script = trace_script(survey, 8)
    script += "\nibsim-run iblinkinfo -l --switches-only >links"
    run = live(tmp_path, net, "-R", engine, *with_guid_files(survey), script=script)
    assert not run.findings("routing-fallback") and run.report["fabric"]["unrouted_pairs"] == 0

    files = ["--topology", run.folder / "fabric.topo", "--routes", run.folder / "fabric.routes"]
    for a, b in pairs:
        command = [harness.IBMATRIX, "fabric", *files, "--from", a, "--to", b, "--json"]
        paths = json.loads(subprocess.check_output(command))["paths"]
        for path, trace in zip(paths, (f"{a}-{b}", f"{b}-{a}")):
            hops = [(hop["from"]["port"], hop["to"]["port"]) for hop in path["hops"]]
            assert hops == ibtracert_hops((run.files / trace).read_text())

    theirs, ours = iblinkinfo_rates((run.files / "links").read_text()), cables(run)
    assert len(theirs) > len(ours) / 2
    assert theirs == {end: ours[end][2:] for end in theirs}

    has_loop = ibdmchk_finds_credit_loop(run.files)
    assert bool(run.findings("credit-loop")) == has_loop
    assert has_loop or (name, engine) != ("topograph", "minhop")
    dumps = from_files(tmp_path, run.files / "opensm-subnet.lst", "--routes", run.files)
    assert bool(dumps.findings("credit-loop")) == has_loop
    assert sorted(row["routes"] for row in dumps.rows("links.csv")) == sorted(
        row["routes"] for row in run.rows("links.csv")
    )


@pytest.mark.parametrize("net", ["4 2 2 --speed EDR", "4 4 --parallel 2", "3 2 2 --ports 2"])
def test_a_healthy_tree_passes(tmp_path, net):
    run = live(tmp_path, net, "-k", arguments="--fat-tree")
    assert (run.status, run.verdict, kinds(run, "fault", "warning")) == (0, "pass", RIG_WARNINGS)
    assert run.findings("routing-engine")[0]["evidence"]["used"] == "ftree"


def test_a_subnet_whose_manager_has_stopped_does_not_pass(tmp_path):
    run = live(tmp_path, "4 2 2")
    assert (run.status, run.verdict) == (2, "incomplete") and run.findings("silent-sm")


def test_a_1x_link_is_named_by_both_ends(tmp_path):
    run = live(tmp_path, "4 2 2 --speed EDR --link leaf1=spine0 1xEDR")
    (fault,) = run.faults
    assert (run.status, fault["kind"]) == (1, "reduced-link")
    assert ends(fault) == ["leaf1[3]", "spine0[2]"]


def test_a_forced_speed_is_one_warning_that_names_the_setting(tmp_path):
    (tmp_path / "opensm.conf").write_text("force_link_speed 1\n")
    run = live(tmp_path, "3 2 2 --speed SDR", "-k", "-o", "-F", "-o", tmp_path / "opensm.conf")
    (warning,) = run.findings("reduced-link")
    assert run.status == 0 and "force_link_speed" in warning["detail"]


def test_holes_and_loops_planted_in_the_tables_are_named_by_switch_and_lid(tmp_path):
    healthy = live(tmp_path, "4 2 2")
    lid = {row["host"]: int(row["lid"]) for row in healthy.rows("ports.csv")}
    tables = (healthy.files / "opensm-lfts.dump").read_text()
    # node00006 is reached through spine0, and leaf1 hangs on that spine's port 2.
    for switch, host, entry in ("leaf0", "node00005", ""), ("spine0", "node00006", r"\g<2> 002\n"):
        pattern = rf"(\('{switch}'\):\n(?:0x.*\n)*?)(0x{lid[host]:04x}) .*\n"
        tables, count = re.subn(pattern, r"\g<1>" + entry, tables)
        assert count == 1
    (tmp_path / "tables").write_text(tables)
    run = live(tmp_path, "4 2 2", "-R", "file", "-U", tmp_path / "tables")
    offline = from_files(tmp_path, healthy.files / "opensm-subnet.lst", "--routes", "tables")
    for one in run, offline:
        found = {
            fault["kind"]: (sorted(p["name"] for p in fault["where"]), fault["evidence"]["lid"])
            for fault in one.faults
        }
        assert len(one.faults) == 2 and found == {
            "routing-hole": (["leaf0"], lid["node00005"]),
            "routing-loop": (["leaf1", "spine0"], lid["node00006"]),
        }
        assert one.report["fabric"]["unrouted_pairs"] == 2 + 6


def test_every_lid_of_an_lmc_is_checked_live_and_from_dumps(tmp_path):
    run = live(tmp_path, "3 2 2", "-k", "-R", "minhop", "-l", "2")
    assert run.status == 0 and "The LMC is 2" in run.findings("not-fat-tree")[0]["message"]
    last = int(run.rows("ports.csv")[0]["lid"]) + 3
    tables = (run.files / "opensm-lfts.dump").read_text()
    (tmp_path / "tables").write_text(re.sub(rf"0x{last:04x} .*\n", "", tables, count=1))
    fdbs = (run.files / "opensm.fdbs").read_text()
    entry = f"0x{last:04X} : "
    (tmp_path / "fdbs").write_text(re.sub(entry + ".*", entry + "UNREACHABLE", fdbs, count=1))
    for routes in "tables", "fdbs":
        (fault,) = from_files(tmp_path, run.files / "opensm-subnet.lst", "--routes", routes).faults
        assert (fault["kind"], fault["evidence"]["lid"]) == ("routing-hole", last)


def test_the_lid_that_dump_fts_leaves_out_is_not_a_hole(tmp_path):
    script = "ibsim-run ibnetdiscover >topology; ibsim-run dump_fts >tables"
    run = live(tmp_path, "4 4 14", "-k", script=script)
    assert run.status == 0 and "[0x0-0x40]" in (run.files / "tables").read_text()
    assert not from_files(tmp_path, run.files / "topology", "--routes", run.files / "tables").faults


@pytest.mark.parametrize(
    "line, kind, places",
    [
        ('Unlink "leaf1"[3]', "dead-link", ["leaf1[3]", "spine0[2]"]),
        ('Unlink "spine1"', "dead-switch", ["leaf0[4]", "leaf1[4]", "leaf2[4]"]),
    ],
)
def test_a_failure_that_nothing_routed_around_is_one_fault(tmp_path, line, kind, places):
    (fault,) = live(tmp_path, "3 2 2", "-f", line).faults
    assert (fault["kind"], sorted(ends(fault))) == (kind, places)


def test_a_link_that_came_back_without_an_sm_is_a_fault(tmp_path):
    run = live(tmp_path, "3 2 2", "-f", 'Unlink "leaf1"[3]', "-f", 'Link "leaf1"[3] "spine0"[2]')
    (fault,) = run.faults
    assert (fault["kind"], ends(fault)) == ("inactive-link", ["leaf1[3]", "spine0[2]"])


def test_a_partial_discovery_is_incomplete(tmp_path):
    run = live(tmp_path, "3 2 2", "-f", 'Error "node00003"[1] 100')
    assert (run.status, run.verdict) == (2, "incomplete")
    assert ends(run.findings("partial-discovery")[0]) == ["leaf1[2]"]


def test_the_roots_of_five_36_port_switches_are_written(tmp_path):
    run = live(tmp_path, "3 2 18 --parallel 9")
    spines = {row["src_guid"] for row in run.rows("links.csv") if row["src"].startswith("spine")}
    assert len(spines) == 2 and set((run.folder / "root-guids.txt").read_text().split()) == spines
    hosts = {row["guid"] for row in run.rows("ports.csv")}
    assert len(hosts) == 54 and set((run.folder / "cn-guids.txt").read_text().split()) == hosts


@pytest.mark.parametrize("name", ["gaps", "three-levels", "loginoff", "topograph"])
def test_with_the_files_opensm_routes_with_ftree(request, tmp_path, name):
    net = net_of(request, name)
    before = live(tmp_path, net)
    (fallback,) = before.findings("routing-fallback", "fault")
    assert (fallback["evidence"]["wanted"], fallback["evidence"]["used"]) == ("ftree", "minhop")
    assert any(" lacks " in finding["message"] for finding in before.findings("not-fat-tree"))
    after = live(tmp_path, net, *with_guid_files(before))
    assert "ftree tables configured" in (after.files / "opensm.log").read_text()
    assert after.report["fabric"]["unrouted_pairs"] == 0 and not after.findings("credit-loop")


def test_the_pairs_that_ftree_cannot_route_are_foretold(tmp_path):
    net = "5 2 2 --missing leaf0=spine1 --missing leaf3=spine0"
    before = live(tmp_path, net)
    (warning,) = before.findings("no-up-down-path")
    assert sorted(place["name"] for place in warning["where"]) == ["leaf0", "leaf3"]
    after = live(tmp_path, net, *with_guid_files(before))
    assert after.report["fabric"]["unrouted_pairs"] == warning["evidence"]["pairs"] == 8


def test_the_credit_loop_after_a_switch_failed_is_shown(tmp_path):
    # A middle switch has failed, and a cable is missing in another pod.
    failed = ["leaf0-0=spine0-0", "leaf0-1=spine0-0", "spine0-0=core0-0", "spine0-0=core0-1"]
    gaps = " ".join(f"--missing {cable}" for cable in [*failed, "leaf1-0=spine1-1", "leaf2-0=spine2-1"])
    run = live(tmp_path, "4 4 " + gaps)
    assert kinds(run, "fault") == ["routing-fallback", "credit-loop"]
    assert run.report["fabric"]["unrouted_pairs"] == 0 and ibdmchk_finds_credit_loop(run.files)
    ring = [(int(place["guid"], 16), place["port"]) for place in run.faults[1]["where"]]
    far = cables(run)
    assert len(ring) >= 4
    assert [far[link][0] for link in ring] == [guid for guid, _ in ring[1:] + ring[:1]]


def test_roots_without_routes_to_each_other_are_no_fault(tmp_path):
    survey = live(tmp_path, "4 2 2")
    run = live(tmp_path, "4 2 2", "-k", "-R", "updn", *with_guid_files(survey))
    tables = (run.files / "opensm-lfts.dump").read_text()
    of_spine0 = re.search(r"\('spine0'\):\n(?:0x.*\n)*", tables)[0]
    assert "'leaf3'" in of_spine0 and "'spine1'" not in of_spine0
    assert (run.status, kinds(run, "fault", "warning")) == (0, RIG_WARNINGS)


def test_analyze_gives_the_same_findings(ibmatrix, tmp_path):
    run = live(tmp_path, FABRICS["gaps"], "-f", 'Unlink "leaf1"[4]', arguments="--fat-tree")
    assert {"reduced-link", "dead-link", "not-fat-tree"} <= set(kinds(run, "fault"))
    again = harness.run_folder(tmp_path)
    analysis = harness.Run([ibmatrix, "analyze", run.folder, "--out", again], tmp_path, folder=again)
    assert analysis.findings() == run.findings()


def test_ftree_takes_a_cable_within_a_level_with_the_files(tmp_path):
    net = harness.net_file(tmp_path, "4 2 2").read_text()
    for near, far in ("leaf0", "leaf1"), ("leaf1", "leaf0"):
        net = net.replace(f'Switch 4 "{near}"\n', f'Switch 5 "{near}"\n[5] "{far}"[5]\n')
    before = live(tmp_path, net)
    (departure,) = before.findings("not-fat-tree")
    assert departure["evidence"]["rule"] == "same-level-cable"
    assert sorted(ends(departure)) == ["leaf0[5]", "leaf1[5]"]
    assert live(tmp_path, net, "-k", *with_guid_files(before)).status == 0


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 6, 7, 19, 55])
def test_opensm_agrees_on_trees_with_random_cables_missing(tmp_path, seed):
    chance = random.Random(seed)
    shape = chance.choice(["5 3 2", "4 2 3 --parallel 2", "4 4", "6 3"])
    text = harness.net_file(tmp_path, shape).read_text()
    trunks = [
        f"{record[0]}={far}"
        for record in (re.findall(r'"(.*?)"', block) for block in text.strip().split("\n\n"))
        for far in sorted(set(record[1:]))
        if record[0] < far and "node" not in record[0] + far
    ]
    missing = chance.sample(trunks, seed % 4)
    net = shape + "".join(f" --missing {cable}" for cable in missing)
    before = live(tmp_path, net)
    assert bool(before.findings("not-fat-tree")) == bool(before.findings("routing-fallback"))
    told = [{place["name"] for place in f["where"]} for f in before.findings("not-fat-tree")]
    assert all(any(set(cable.split("=")) <= names for names in told) for cable in missing)
    after = live(tmp_path, net, *with_guid_files(before))
    foretold = sum(f["evidence"]["pairs"] for f in before.findings("no-up-down-path"))
    assert not after.findings("routing-fallback")
    assert after.report["fabric"]["unrouted_pairs"] == foretold


def test_a_run_makes_the_same_checks_of_its_own_paths(routed_fabric):
    net = "4 2 2 --speed EDR --link leaf3=spine0 1xEDR"
    everyone = [f"node{number:05d}" for number in range(8)]
    (fault,) = routed_fabric(net, everyone, "--tests", "ping").faults
    assert (fault["kind"], ends(fault)) == ("reduced-link", ["leaf3[3]", "spine0[4]"])
    elsewhere = routed_fabric(net, everyone[:6], "--tests", "ping")
    (note,) = elsewhere.findings("reduced-link", "note")
    assert elsewhere.verdict == "pass" and ends(note) == ends(fault)
