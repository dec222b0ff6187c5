"""What scripts rely on: the run folder's names, JSON, metrics and the recipes in analysis/."""
import csv
import json
import os
import re
import subprocess

import finding_kinds
import harness
import pytest
from fabric_tools import from_files
from offline import SAVED_RUN, SCHEMAS, analyze, validate, validate_folder, with_errors
from prometheus_client.parser import text_string_to_metric_families

DOCS = harness.ROOT / "docs"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Eight ports, of whose pairs six cross a link that carries a quarter of its rate."""
    cwd = tmp_path_factory.mktemp("reports")
    return analyze(cwd, SAVED_RUN, "--json", "--metrics", cwd / "ibmatrix.prom")


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def metrics(path):
    families = text_string_to_metric_families(path.read_text())
    samples = [((s.name, *s.labels.values()), s.value) for f in families for s in f.samples]
    assert len(dict(samples)) == len(samples)
    return dict(samples)


def recipe(name, *files):
    harness.need("jq")
    command = ["jq", "-rf", harness.ROOT / f"analysis/{name}.jq", *files]
    return [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]


def test_columns_keep_their_names_and_order(run):
    for name, start in {
        "pairs": "round,test,size,src,dst,src_guid,dst_guid,status,gbps,usec,spread,sent,arrived,"
        "answered,retest,error,",
        "switch-pairs": "src_switch,dst_switch,pairs,failed,slow,",
        "ports": "host,device,port,lid,guid,state,rate,mtu,firmware,switch,switch_port,",
    }.items():
        assert (run.folder / f"{name}.csv").read_text().startswith(start)


def test_the_manual_describes_every_file_column_and_metric(run):
    manual = (DOCS / "reports.md").read_text()
    words = {path.name for path in run.folder.iterdir()}
    for name in "pairs", "switch-pairs", "ports", "links", "counters":
        words.update(table(run.folder / f"{name}.csv")[0])
    words.update(key[0] for key in metrics(run.folder.parent / "ibmatrix.prom"))
    words.update(path.name for path in (harness.ROOT / "analysis").glob("*.jq"))
    assert {word for word in words if f"`{word}`" not in manual} == set()


def sources(*folders):
    paths = [path for name in folders for path in (harness.ROOT / "src" / name).rglob("*.[ch]")]
    return "".join(path.read_text() for path in paths if path != finding_kinds.TABLE)


def documented_kinds():
    """From each table row of findings.md: a kind, and the text that gives its severities."""
    for row in re.findall(r"^\| (.*) \|$", (DOCS / "findings.md").read_text(), re.M):
        cells = row.split(" | ")
        names = [re.fullmatch("`(.*)`", cell) for cell in cells]
        if names[0]:
            yield names[0][1], cells[1]
        elif all(names[1:]):
            yield from ((name[1], "fault") for name in names[1:])


def test_the_manual_and_the_schema_list_exactly_the_kinds_of_the_table():
    severities, starred = {}, set()
    for kind, text in documented_kinds():
        severities.setdefault(kind, set()).update(re.findall("fault|warning|note", text))
        starred.update([kind] * ("*" in text))
    raised = {kind: own for kind, own in finding_kinds.SEVERITIES.items() if own}
    assert (severities, starred) == (raised, finding_kinds.LEAVE_UNTESTED)
    assert SCHEMAS["report.schema.json"]["$defs"]["finding_kind"]["enum"] == list(finding_kinds.SEVERITIES)


def test_the_sources_raise_exactly_the_kinds_of_the_table():
    text = sources(*set(os.listdir(harness.ROOT / "src")) - {"diff", "report"})
    words = set(re.findall(r'"([a-z-]+)"', text))
    # The kinds of the grid are put together from an effect and a place.
    spelt = lambda kind: kind in words or set(kind.rsplit("-", 1)) <= words
    assert [kind for kind, own in finding_kinds.SEVERITIES.items() if own and not spelt(kind)] == []
    named = re.findall(r'findings_add\(\s*[^,"]+,\s*"([a-z-]+)"|"([a-z-]+)",\s*SEVERITY_', text)
    assert named and [kind for kind in map("".join, named) if not finding_kinds.SEVERITIES.get(kind)] == []


def test_the_manual_describes_every_kind_of_change():
    kinds = set(re.findall(r'"([a-z]+(?:-[a-z]+)+)"', sources("diff"))) - set(finding_kinds.SEVERITIES)
    assert len(kinds) > 10 and kinds - set(re.findall("`([a-z-]+)`", (DOCS / "daily.md").read_text())) == set()


def test_json_is_printed_and_follows_the_schemas(run, tmp_path):
    assert run.stdout == (run.folder / "report.json").read_text()
    validate_folder(run.folder)
    fabric = from_files(tmp_path, SAVED_RUN / "fabric.topo", "--routes", SAVED_RUN / "fabric.routes")
    validate_folder(fabric.folder)
    assert not (fabric.folder / "pairs.csv").exists()
    assert analyze(tmp_path, fabric.folder).findings() == fabric.findings()


def test_matrices_and_switch_pairs_agree_with_pairs_csv(run):
    head, *rows = table(run.folder / "bandwidth.csv")
    cells = {(row[0], dst): cell for row in rows for dst, cell in zip(head[1:], row[1:]) if cell}
    assert cells == {(r["src"], r["dst"]): r["gbps"] for r in run.rows(test="bandwidth", size="65536")}
    matrix = json.loads((run.folder / "matrix.json").read_text())
    assert matrix["ports"] == head[1:]
    assert matrix["bandwidth"]["rows"] == [[float(c) if c else None for c in row[1:]] for row in rows]
    leaf = {row["name"]: row["switch"] for row in run.rows("ports.csv")}
    for row in run.rows("switch-pairs.csv"):
        own = [float(c) for (s, d), c in cells.items() if (leaf[s], leaf[d]) == (row["src_switch"], row["dst_switch"])]
        assert (int(row["pairs"]), int(row["slow"])) == (len(own), sum(rate < 50 for rate in own))
        assert (float(row["min_gbps"]), float(row["max_gbps"])) == (min(own), max(own))


def test_a_bad_trunk_drains_no_host_and_a_bad_host_cable_does(run, verbs_fabric):
    assert (run.folder / "bad-hosts.txt").read_text() == ""
    assert len((run.folder / "good-hosts.txt").read_text().split()) == 8
    fabric = verbs_fabric("3 2 2", "slow node00003 25", "slow leaf2=spine1 50")
    live = fabric.ibmatrix("--quiet")
    assert (live.folder / "bad-hosts.txt").read_text() == "node00003\n"
    assert (live.folder / "good-hosts.txt").read_text().split() == [h for h in fabric.hosts if h != "node00003"]
    assert all(re.match("FAULT|WARN|FAIL: | {7}", line) for line in live.stdout.splitlines())


def test_quiet_prints_nothing_for_a_pass(tmp_path):
    passed = analyze(tmp_path, SAVED_RUN, "--quiet", "--threshold", "10")
    assert (passed.status, passed.stdout, passed.stderr) == (0, "", "")


def test_metrics(run):
    values = metrics(run.folder.parent / "ibmatrix.prom")
    assert (values["ibmatrix_verdict", "fail"], values["ibmatrix_verdict", "pass"]) == (1, 0)
    assert values["ibmatrix_pairs", "bandwidth", "slow"] == 6
    assert values["ibmatrix_finding", "fault", "slow-link", "leaf1[3]"] == 1
    assert values["ibmatrix_bandwidth_bytes_per_second", "median"] == pytest.approx(12.4e9, rel=0.03)


def test_metrics_give_the_counters_of_each_port_with_errors(tmp_path):
    analyze(tmp_path, with_errors(tmp_path, "spine0", 2, symbol_errors=7), "--metrics", "ibmatrix.prom")
    errors = {key[2:]: n for key, n in metrics(tmp_path / "ibmatrix.prom").items() if key[0] == "ibmatrix_link_errors"}
    assert {key[:2] for key in errors} == {("spine0[2]", "leaf1[3]")}
    assert {key[2]: count for key, count in errors.items() if count} == {"symbol_errors": 7}


@pytest.mark.parametrize("path", ["missing/ibmatrix.prom", "."])
def test_metrics_that_cannot_be_written_are_refused_at_once(tmp_path, path):
    refused = analyze(tmp_path, SAVED_RUN, "--metrics", path)
    assert refused.status == 2 and "cannot write" in refused.stderr
    assert not (refused.folder / "pairs.csv").exists()


def test_a_full_disk_is_an_error_and_leaves_an_incomplete_report(tmp_path, ibmatrix):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("this machine refuses mount namespaces")
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=96k none disk; "$0" analyze "$1" --out disk/run
                status=$?; cp disk/run/report.json .; exit $status"""
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, ibmatrix, SAVED_RUN]
    full = harness.Run(command, tmp_path, folder=tmp_path)
    assert (full.status, full.stdout) == (2, "") and "No space left" in full.stderr
    assert validate("report", full.report)["verdict"] == "incomplete"


def test_others_text_stays_text(tmp_path):
    names = ['=cmd|"calc"!A1', "+1,2;3", "@x\\", "\x1b[2Jwipe", "$(reboot)", "-rf", "caf\udce9"]
    with open(tmp_path / "mine.csv", "w", newline="", errors="surrogateescape") as file:
        rows = [(s, d, 0 if names[0] in (s, d) else 99) for s in names for d in names]
        csv.writer(file).writerows([("src", "dst", "gbps"), *rows])
    hostile = analyze(tmp_path, "mine.csv", "--metrics", "ibmatrix.prom")
    assert hostile.faults[0]["where"][0]["name"] == names[0]
    assert "\x1b" not in hostile.stdout
    validate_folder(hostile.folder)
    assert metrics(tmp_path / "ibmatrix.prom")["ibmatrix_host_bad", names[0]] == 1
    for path in hostile.folder.glob("*.csv"):
        assert len({len(row) for row in table(path)}) == 1
        assert not [cell for row in table(path) for cell in row if re.match(r"\s*[-=+@]|.*\x1b", cell)]
    assert [(hostile.folder / f"{kind}-hosts.txt").read_text() for kind in ("bad", "good")] == ["", ""]
    assert analyze(tmp_path, hostile.folder).findings() == hostile.findings()


def test_recipes(run, tmp_path):
    report, matrix, fault = run.folder / "report.json", run.folder / "matrix.json", run.faults[0]
    assert recipe("faults", report) == [["slow-link", fault["message"], fault["advice"]]]
    a, b = (place["guid"] for place in fault["where"])
    assert recipe("cables", report) == [["slow-link", "leaf1", a, "3", "spine0", b, "2"]]
    assert [float(row[2]) < 30 for row in recipe("slowest-pairs", matrix)] == [True] * 6 + [False] * 4
    rates = recipe("port-rates", matrix)
    assert len(rates) == 8 and all(float(rate) > 90 and failed == "0" for _, rate, failed in rates)
    assert [row[1:3] for row in recipe("trend", report, report)] == [["fail", "1"]] * 2
    (tmp_path / "known.txt").write_text("".join(row[0] + "\n" for row in recipe("known", report)))
    assert analyze(tmp_path, SAVED_RUN, "--known", "known.txt").verdict == "pass"


def test_the_man_page_is_clean_and_has_every_option(ibmatrix):
    harness.need("man")
    command = ["man", "--warnings=w", "-l", harness.BUILD / "ibmatrix.1"]
    page = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    assert (page.returncode, page.stderr) == (0, "")
    for name in "run", "fabric", "plan", "analyze", "diff":
        usage = subprocess.check_output([ibmatrix, name, "--help"], text=True)
        for option in re.findall(r"^ {6}(--[a-z-]+)", usage, re.M):
            assert option == "--usage" or re.search(rf"{option}( \w+)? \([^)]*{name}", page.stdout)
