"""`ibmatrix analyze`: saved runs, and pair results from other tools."""
import csv
import json
import shutil

import pytest
from harness import ROOT, Run, ends
from offline import SAVED_RUN, analyze, contents, validate_folder

FABRIC = ["--topology", SAVED_RUN / "fabric.topo", "--routes", SAVED_RUN / "fabric.routes"]
CASES = ROOT / "tests/data/cases"
SLOW_LINK = [("slow-link", ["leaf1[3]", "spine0[2]"])]


def causes(run):
    return [(fault["kind"], ends(fault)) for fault in run.faults]


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def holds(new, old):
    """Whether a JSON value has all that another has."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def saved_rates():
    """The last row of each pair."""
    rows = [r for r in read_rows(SAVED_RUN / "pairs.csv") if (r["test"], r["size"]) == ("bandwidth", "65536")]
    return list({(row["src"], row["dst"]): row for row in rows}.values())


def analyze_text(cwd, text, *arguments):
    (cwd / "mine.csv").write_bytes(text.encode())
    return analyze(cwd, "mine.csv", *arguments)


@pytest.mark.parametrize("number, pairs", [(1, 56), (2, 30)])
def test_a_folder_of_each_format_opens_whole(tmp_path, number, pairs):
    saved = ROOT / f"tests/data/format-{number}"
    run = analyze(tmp_path, saved)
    assert (run.status, causes(run)) == (1, SLOW_LINK)
    assert run.report["tests"]["bandwidth"]["pairs"] == pairs
    for path in saved.glob("*.csv"):
        old, new = read_rows(path), run.rows(path.name)
        assert new == [dict.fromkeys(new[0], "") | row for row in old]
    for path in saved.glob("fabric.*"):
        assert set(path.read_text().split()) <= set((run.folder / path.name).read_text().split())
    old, new = (json.loads((folder / "run.json").read_text()) for folder in (saved, run.folder))
    assert (old.pop("format"), new["format"]) == (number, 2) and holds(new, old)
    validate_folder(run.folder)
    assert analyze(tmp_path, run.folder).findings() == run.findings()


def test_columns_are_read_by_name(tmp_path):
    shutil.copytree(SAVED_RUN, tmp_path / "saved")
    for name in "pairs.csv", "counters.csv":
        rows = read_rows(SAVED_RUN / name)
        with open(tmp_path / "saved" / name, "w", newline="") as file:
            writer = csv.DictWriter(file, ["later", *reversed(rows[0])], restval="x")
            writer.writeheader()
            writer.writerows(rows)
    run = analyze(tmp_path, "saved")
    assert run.findings() == analyze(tmp_path, SAVED_RUN).findings()
    assert {row["later"] for row in run.rows()} == {"x"}


def test_streams_that_lost_their_rates_cannot_pass(tmp_path):
    shutil.copytree(SAVED_RUN, tmp_path / "saved")
    rows = read_rows(SAVED_RUN / "pairs.csv")
    with open(tmp_path / "saved/pairs.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"gbps": ""} for row in rows)
    assert analyze(tmp_path, "saved").verdict == "incomplete"


def test_an_unfair_result_never_stands_for_a_pair(tmp_path):
    rows = [f"n{s},n{d},99,\n" for s in range(4) for d in range(4) if (s, d) != (2, 3)]
    run = analyze_text(tmp_path, "src,dst,gbps,unfair\n" + "".join(rows) + "n0,n1,5,off-cpu\nn2,n3,5,off-cpu\n")
    matrix = {row["src"]: row for row in run.rows("bandwidth.csv")}
    assert (matrix["n0"]["n1"], matrix["n2"]["n3"]) == ("99", "")
    tally = run.report["tests"]["bandwidth"]
    assert (tally["good"], tally["unjudged"], tally["min"]) == (11, 1, 99)
    assert analyze(tmp_path, run.folder).report["tests"] == run.report["tests"]


@pytest.mark.parametrize(
    "lines, arguments",
    [
        (["dead leaf2=spine1", "slow leaf1>spine0 25", "pcie node00003 1 3 8"], ["--quick"]),
        (["spray", "noisy leaf0>spine0 1"], ["--tests", "bandwidth,load", "--duration", "0.3"]),
    ],
)
def test_analyze_gives_the_live_runs_files_and_changes_none(verbs_fabric, tmp_path, lines, arguments):
    live = verbs_fabric("3 2 2", *lines).ibmatrix(*arguments)
    saved = contents(live.folder)
    again = analyze(tmp_path, live.folder)
    assert live.faults + live.findings(severity="warning") and again.status == live.status
    assert contents(live.folder) == saved
    own_path, live_path = bytes(again.folder), bytes(live.folder)
    assert {n: text.replace(own_path, live_path) for n, text in contents(again.folder).items()} == saved
    validate_folder(live.folder)


def test_options_override_saved_settings_and_are_saved_in_turn(tmp_path):
    lenient = analyze(tmp_path, SAVED_RUN, "--threshold", "10")
    assert lenient.verdict == "pass"
    assert analyze(tmp_path, lenient.folder).verdict == "pass"
    assert causes(analyze(tmp_path, lenient.folder, "--threshold", "90")) == SLOW_LINK
    assert analyze(tmp_path, SAVED_RUN, "--routing", "adaptive").report["routing"] == "adaptive"
    assert causes(analyze(tmp_path, SAVED_RUN, *FABRIC)) == SLOW_LINK


def test_a_saved_run_is_not_overwritten(tmp_path, ibmatrix):
    shutil.copytree(SAVED_RUN, tmp_path / "saved")
    run = Run([ibmatrix, "analyze", "saved", "--out", "saved"], tmp_path)
    assert run.status == 2 and "never overwritten" in run.stderr
    assert contents(tmp_path / "saved") == contents(SAVED_RUN)


def test_a_runs_own_pairs_csv_reads_as_a_file(tmp_path):
    assert causes(analyze(tmp_path, SAVED_RUN / "pairs.csv", *FABRIC)) == SLOW_LINK


NAMES = {
    "port name": lambda row, end: row[end],
    "host": lambda row, end: row[end].split(":")[0],
    "host with domain": lambda row, end: row[end].split(":")[0].upper() + ".cluster.example",
    "description": lambda row, end: " ".join(row[end].split(":")[:2]),
    "port GUID": lambda row, end: row[f"{end}_guid"],
    "bare node GUID": lambda row, end: f"{int(row[end + '_guid'], 16) - 1:016X}",
}


@pytest.mark.parametrize("kind", NAMES)
def test_three_columns_are_enough_to_name_the_cable(tmp_path, kind):
    name = NAMES[kind]
    rows = [f"{name(row, 'src')},{name(row, 'dst')},{row['gbps']}\n" for row in saved_rates()]
    run = analyze_text(tmp_path, "src,dst,gbps\n" + "".join(rows), *FABRIC)
    assert causes(run) == SLOW_LINK and run.report["routing"] == "assumed"
    assert {row["size"] for row in run.rows()} == {"0"}
    validate_folder(run.folder)
    assert analyze(tmp_path, run.folder).findings() == run.findings()


def test_a_spreadsheets_file_gives_the_same_rates(tmp_path):
    rows = [f'"{r["dst"]}";{r["src"]} ;{r["gbps"].replace(".", ",")};\r\n' for r in saved_rates()]
    head = "\ufeffNightly test;;;\r\n;;;\r\nDestination;Source;Bandwidth (Gb/s);Notes\r\n"
    run = analyze_text(tmp_path, head + "".join(rows) + ";;;\r\n", *FABRIC)
    rates = lambda rows: {(row["src"], row["dst"]): row["gbps"] for row in rows}
    assert rates(run.rows()) == rates(saved_rates())
    assert causes(run) == SLOW_LINK


def test_status_alone_finds_a_dead_cable(tmp_path):
    slow = {(row["src"], row["dst"]) for row in saved_rates() if float(row["gbps"]) < 50}
    dead = slow | {(dst, src) for src, dst in slow}
    pairs = [(row["src"], row["dst"]) for row in saved_rates()]
    rows = [f"{s},{d},{'FAIL' if (s, d) in dead else 'OK'}\n" for s, d in pairs]
    run = analyze_text(tmp_path, "src,dst,status\n" + "".join(rows), *FABRIC)
    assert [(kind, set(at)) for kind, at in causes(run)] == [("dead-link", {"leaf1[3]", "spine0[2]"})]


def test_without_a_topology_a_slow_host_stands_out(tmp_path):
    pairs = [(s, d) for s in range(6) for d in range(6)]
    rows = [f"n{s},n{d},{3000 if 4 in (s, d) else 11800}\n" for s, d in pairs]
    run = analyze_text(tmp_path, "src,dst,MiB/s\n" + "".join(rows))
    assert [(fault["kind"], fault["where"][0]["host"]) for fault in run.faults] == [("slow-host", "n4")]
    # Others' traffic could not be seen, so slowness alone drains no host.
    assert (run.folder / "bad-hosts.txt").read_text() == ""
    assert (run.folder / "good-hosts.txt").read_text().split() == ["n0", "n1", "n2", "n3", "n5"]
    assert run.report["judged_by_peers"] and run.report["tests"]["bandwidth"]["median"] == 98.986


def test_a_host_that_is_down_may_be_missing_from_the_topology(tmp_path):
    rows = [f"{row['src']},{row['dst']},99\n" for row in saved_rates()]
    rows += [f"node0000{i},gone,0\ngone,node0000{i},timeout\n" for i in range(8)]
    run = analyze_text(tmp_path, "src,dst,gbps\n" + "".join(rows), *FABRIC)
    assert (run.folder / "bad-hosts.txt").read_text() == "gone\n"


@pytest.mark.parametrize(
    "arguments", [["--topology", CASES / "tree.topo", "--routes", CASES / "tree.routes"], ["--expect", "8Gb/s"], []]
)
def test_rates_in_another_unit_are_an_error(tmp_path, arguments):
    run = analyze(tmp_path, CASES / "mbps-under-gbps.csv", *arguments)
    assert run.status == 2 and "mbps-under-gbps.csv:2: 7,770 Gb/s" in run.stderr and "unit" in run.stderr


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "no heading row"),
        ("src,dst,gbps\n", "no results"),
        ("src,dst,note\na,b,c\n", "mine.csv:1: there is neither"),
        ("src,dst,bandwidth\na,b,9\n", "has no unit"),
        ("src,dst,gbps,mbps\na,b,9,9\n", "could be the rate"),
        ("src,dst,gbps\nnode00000,node00001,97,5\n", "mine.csv:2: the row has more cells"),
        ('src,dst,mbps\nnode00000,node00001,"97,500"\n', "decimals or thousands"),
        ("src,dst,gbps\nnode00000,node00001,-3\n", "'-3' is not a number"),
        ("src,dst,gbps\nnode00000,node00001,1.2.3\n", "'1.2.3' is not a number"),
        ("src,dst,gbps\nnode00000,node00001,20\nnode00001,node00000,190\n", "mine.csv:3: 190 Gb/s is more"),
        ("src,dst,mbps\nnode00000,node00001,97\n", "Check the unit"),
        ("src,dst,status\nnode00000,node00001,0\n", "status '0' is not"),
        ("src,dst,gbps\nnode00000,,9\n", "does not name both"),
        ("src,dst,gbps\n\nnode00000,typo,9\n", "mine.csv:3: the topology has no host port 'typo'"),
        ("src,dst,gbps\n2.48E+15,node00001,9\n", "has made a number"),
        ('src,dst,gbps\n"' + "a" * 300000, "quote is never closed"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_read_for_sure_is_refused(tmp_path, text, message):
    run = analyze_text(tmp_path, text, *FABRIC)
    assert run.status == 2 and message in run.stderr
    assert not run.folder.exists()
