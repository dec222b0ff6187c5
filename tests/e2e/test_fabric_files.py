"""`ibmatrix fabric` on dumps of real fabrics and on the samples."""
import json
import re
import shutil
import subprocess

import harness
import pytest
from fabric_tools import cables, discovered_in_ibsim, from_files, kinds

SAMPLES = harness.ROOT / "tests/samples"
# Switches, adapter ports, and how many of those are aggregation nodes.
REAL = {
    "avakas/ports.txt": (25, 281, 0),
    "plafrim2/ports.txt": (7, 96, 0),
    "selene-compute/selene.compute.txt": (666, 4341, 666),
    "ufm-director/ibnetdiscover_director.txt": (400, 2328, 0),
    "ufm-small/small_topo_file": (2, 13, 1),
    "topograph/example.out": (40, 582, 40),
    "loginoff/topo": (8, 145, 0),
    "ibtopotool/1.topo": (2, 5, 0),
    "ibtopotool/3.topo": (2, 6, 0),
    "slurm/topology.conf": (5, 10, 0),
}
FAULTS = {
    "ufm-director/ibnetdiscover_director.txt": ["unassigned-lid"],
    "ibtopotool/1.topo": ["reduced-link"] * 2,
}


def counts(run):
    return run.report["fabric"]["switches"], run.report["fabric"]["host_ports"]


@pytest.mark.parametrize("name", REAL)
def test_a_real_fabric_reads_and_reads_back(shared, tmp_path, name):
    switches, adapter_ports, aggregation_nodes = REAL[name]
    first = from_files(tmp_path, shared / "fabrics" / name)
    assert counts(first) == (switches, adapter_ports - aggregation_nodes)
    assert kinds(first, "fault") == FAULTS.get(name, [])
    saved = (first.folder / "fabric.topo").read_text()
    assert len(re.findall(r"^\[\d+\]\(", saved, re.M)) == adapter_ports
    second = from_files(tmp_path, first.folder / "fabric.topo")
    assert (second.folder / "fabric.topo").read_text() == saved
    assert second.findings() == first.findings()


@pytest.mark.parametrize("name", [name for name in REAL if "slurm" not in name])
def test_a_saved_fabric_loads_into_ibsim(shared, tmp_path, name):
    harness.need("ibsim", "ibnetdiscover")
    first = from_files(tmp_path, shared / "fabrics" / name)
    again = from_files(tmp_path, discovered_in_ibsim(tmp_path, first.folder / "fabric.topo"))
    assert counts(again) == counts(first)
    wanted, found = cables(first), cables(again)
    for end, (guid, port, lanes, speed) in wanted.items():
        # In 1.topo two cables are 1x at one end only.
        wanted[end] = guid, port, min(lanes, wanted[guid, port][2]), speed
    if "topograph" in name:
        # ibsim has no NDR.
        wanted, found = ({end: far[:3] for end, far in one.items()} for one in (wanted, found))
    assert found == wanted


def test_avakas_routes_every_pair_and_has_one_slower_link(shared, tmp_path):
    avakas = shared / "fabrics/avakas"
    run = from_files(tmp_path, avakas / "ports.txt", "--routes", avakas / "routes", "--fat-tree")
    assert (run.status, run.report["fabric"]["unrouted_pairs"]) == (0, 0)
    from_hosts = [row for row in run.rows("links.csv") if "QLogic 12800" not in row["src"]]
    assert sum(int(row["routes"]) for row in from_hosts) == 78680
    (finding,) = run.findings()
    assert finding["severity"] == "warning" and "4x DDR" in finding["message"]


def test_a_damaged_table_is_bad_input_and_no_finding(shared, tmp_path):
    plafrim = shared / "fabrics/plafrim2"
    run = from_files(tmp_path, plafrim / "ports.txt", "--routes", plafrim / "routes")
    assert run.status == 2 and "ibroute-60.txt:65: LID 63 is repeated" in run.stderr
    assert not run.stdout and not run.folder.exists()


def test_tables_of_another_fabric_are_refused(shared, tmp_path):
    fabrics = shared / "fabrics"
    run = from_files(tmp_path, fabrics / "loginoff/topo", "--routes", fabrics / "avakas/routes")
    assert run.status == 2 and re.search(r"ibroute-1.txt:1: .* another fabric", run.stderr)


def test_a_folder_that_lacks_a_table_is_refused(shared, tmp_path):
    avakas = shared / "fabrics/avakas"
    (tmp_path / "routes").mkdir()
    for table in (avakas / "routes").glob("ibroute-1?.txt"):
        shutil.copy(table, tmp_path / "routes")
    run = from_files(tmp_path, avakas / "ports.txt", "--routes", tmp_path / "routes")
    assert run.status == 2 and "Switches without a table: 15" in run.stderr


@pytest.mark.parametrize("source", ["yes", "cat /dev/zero", "tr '\\0' x </dev/zero"])
def test_endless_input_is_refused(ibmatrix, tmp_path, source):
    for option in "--topology", f"--topology {SAMPLES}/ibnetdiscover-full --routes":
        script = f'{source} | "$0" fabric {option} /dev/stdin'
        run = harness.Run(["sh", "-c", script, ibmatrix], tmp_path).wait()
        assert run.status == 2 and re.search(r"/dev/stdin:\d+: ", run.stderr)


def test_names_and_known_oddities_apply(tmp_path):
    (tmp_path / "names").write_text('0x200003 "rack two"\n')
    (tmp_path / "known").write_text("routing-hole 0x200003 - being recabled\n")
    tables = (SAMPLES / "dump_fts").read_text().replace("0x0005 004", "0x0005 255", 1)
    (tmp_path / "tables").write_text(tables)
    arguments = [SAMPLES / "ibnetdiscover-ports", "--routes", "tables", "--node-name-map", "names"]
    (fault,) = from_files(tmp_path, *arguments).faults
    assert fault["message"].startswith("rack two has no route to LID 5")
    assert from_files(tmp_path, *arguments, "--known", "known").verdict == "pass"


def path(ibmatrix, source, destination, *more, routes=SAMPLES / "dump_fts"):
    files = ["--topology", SAMPLES / "ibnetdiscover-full", "--routes", routes]
    command = [ibmatrix, "fabric", *files, "--from", source, "--to", destination, *more]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("port", ["node00003", "node00003:1", "node00003[1]", "8", "0x100007"])
def test_a_path_is_printed_each_way(ibmatrix, port):
    result = path(ibmatrix, "NODE00000.example", port)
    assert result.returncode == 0
    assert result.stdout == (
        "node00000:1 to node00003:1 (LID 8): arrives after 4 links\n"
        "  node00000[1] -> leaf0[1]  4x EDR\n"
        "  leaf0[4] -> spine1[1]  4x EDR\n"
        "  spine1[2] -> leaf1[4]  4x EDR\n"
        "  leaf1[2] -> node00003[1]  4x EDR\n"
        "node00003:1 to node00000:1 (LID 2): arrives after 4 links\n"
        "  node00003[1] -> leaf1[2]  4x EDR\n"
        "  leaf1[3] -> spine0[2]  4x EDR\n"
        "  spine0[1] -> leaf0[3]  4x EDR\n"
        "  leaf0[1] -> node00000[1]  4x EDR\n"
    )


def test_a_broken_path_fails_and_an_unknown_port_is_an_error(ibmatrix, tmp_path):
    tables = tmp_path / "tables"
    tables.write_text((SAMPLES / "dump_fts").read_text().replace("0x0002 003", "0x0002 255", 1))
    result = path(ibmatrix, "2", "8", "--json", routes=tables)
    assert result.returncode == 1
    assert [one["end"] for one in json.loads(result.stdout)["paths"]] == ["arrives", "hole"]
    result = path(ibmatrix, "node0000", "8")
    assert result.returncode == 2 and "no host port has" in result.stderr


def test_the_hosts_that_keep_ftree_from_routing_all_of_selene_are_named(shared, tmp_path):
    run = from_files(tmp_path, shared / "fabrics/selene-compute/selene.compute.txt")
    roots = set((run.folder / "root-guids.txt").read_text().split())
    assert roots == {row["src_guid"] for row in run.rows("links.csv") if "CCORE" in row["src"]}
    (warning,) = run.findings("no-up-down-path")
    leaves = {re.search(r"MLG01-\d+", place["name"])[0] for place in warning["where"]}
    assert (leaves, warning["evidence"]["pairs"]) == ({"MLG01-01", "MLG01-02", "MLG01-04"}, 36)
