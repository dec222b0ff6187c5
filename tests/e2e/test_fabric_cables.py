"""Bit errors, the history in the counters, the work order, and fabrics that are hard to read."""
import re

import harness
import pytest
from harness import ends

TREE = "2 2 2"
BAD = ["leaf1[3]", "spine0[2]"]


def sent(fabric, field):
    return sum(row[field] for row in fabric.statistics())


def analyzed(run, cwd):
    folder = harness.run_folder(cwd)
    command = [harness.IBMATRIX, "analyze", run.folder, "--out", folder]
    return harness.Run(command, cwd, folder=folder).wait()


def test_a_high_ber_without_loss_is_named_with_both_serials(verbs_fabric, tmp_path):
    fabric = verbs_fabric(
        TREE, "ber leaf1>spine0 3e-5", "transceivers leaf1=spine0", "quantum-2 leaf*",
        "module leaf1[3] celsius 71", "module spine0[2] rx_microwatts 100",
    )
    serials = [fabric.do(f"serial {end}").split()[-1] for end in BAD]
    for run in fabric.alone("fabric"), fabric.ibmatrix("--tests", "ping"):
        [finding] = run.findings(severity="warning")
        assert (finding["kind"], ends(finding), run.verdict) == ("high-ber", BAD, "pass")
        assert finding["evidence"]["raw_ber"] == pytest.approx(3e-5, rel=0.2)
        assert all(serial in finding["detail"] for serial in serials)
        [cable] = run.rows("cables.csv")
        assert [cable["serial_a"], cable["serial_b"]] == serials and cable["panel_a"] == "1/2/1"
        assert (cable["celsius_a"], cable["rx_dbm_b"]) == ("71", "-10")
        high = [(row["src"], row["dst"]) for row in run.rows("links.csv") if float(row["raw_ber"]) > 1e-6]
        assert high == [("leaf1", "spine0")] and 0 < run.report["least_ber"] < 1e-4
        again = analyzed(run, tmp_path)
        assert again.findings() == run.findings() and again.rows("cables.csv") == [cable]
    assert sent(fabric, "clears_sent") == sent(fabric, "sets_sent") == 0


@pytest.mark.parametrize("mode", ["none", "refused", "silent", "old"])
def test_a_device_that_is_hard_to_ask_is_still_read(verbs_fabric, mode):
    lines = "transceivers leaf1=spine0", "module spine0[2] rx_microwatts 100"
    fabric = verbs_fabric(TREE, "ber leaf1>spine0 3e-5", f"registers spine0 {mode}", *lines)
    run = fabric.alone("fabric")
    [finding] = run.findings(severity="warning")
    assert ends(finding) == BAD and finding["evidence"]["raw_ber"] == pytest.approx(3e-5, rel=0.3)
    sources = {row["source"] for row in run.rows("phy.csv") if row["name"] == "spine0"}
    assert sources == {"ppcnt" if mode == "old" else "fec-counters"}
    assert run.rows("cables.csv")[0]["rx_dbm_b"] == ("-10" if mode == "old" else "")


def test_a_refusal_costs_queries_by_device_and_not_by_port(verbs_fabric):
    fabric = verbs_fabric("2 2 8", "registers all refused", "fec-counters all refused")
    run = fabric.alone("fabric")
    assert run.verdict == "pass" and not (run.folder / "phy.csv").exists()
    # A switch is asked by port number, and then for its local ports.
    assert sent(fabric, "registers_asked") <= 16 + 2 * 4


def test_a_run_passes_where_mellanox_devices_answer_no_register(routed_fabric, tmp_path):
    net = harness.net_file(tmp_path, TREE)
    net.write_text(re.sub(r"^(Switch|Hca)", r"vendid=0x2c9\n\1", net.read_text(), flags=re.M))
    run = routed_fabric(net, [f"node{number:05d}" for number in range(4)], "--tests", "ping")
    assert run.verdict == "pass" and run.report["least_ber"] is None


def test_errors_that_fec_leaves_are_a_fault(verbs_fabric):
    [fault] = verbs_fabric(TREE, "ber leaf1>spine0 6e-4").alone("fabric").faults
    assert (fault["kind"], ends(fault)) == ("high-ber", BAD)


def test_the_history_agrees_with_ibqueryerrors_and_a_reboot_is_no_flap(verbs_fabric):
    fabric = verbs_fabric(
        TREE, "counter node00001 link_downed 200", "counter node00001 symbol_errors 65535",
        "counter spine0[2] rcv_errors 40000",
    )
    listed = re.findall(r"port (\d+): \[", fabric.run("ibqueryerrors", "-s", "PortXmitWait").stdout)
    assert sorted(listed) == ["1", "2"]
    fabric.do("counter leaf1[1] link_downed 30")
    for run in fabric.alone("fabric"), fabric.ibmatrix("--tests", "ping"):
        warnings = run.findings(severity="warning")
        assert [finding["kind"] for finding in warnings] == ["error-history"] * 2
        assert sorted(ends(finding)[1] for finding in warnings) == ["leaf0[2]", "spine0[2]"]
        assert [ends(note) for note in run.findings("error-history", severity="note")] == [["leaf1[1]"]]


def test_a_cable_left_unplugged_is_a_warning_if_it_was_in_use(verbs_fabric):
    fabric = verbs_fabric("3 2 2 --spare-ports 1")
    assert not fabric.ibmatrix("--tests", "ping").findings("error-history")
    fabric.do("down leaf1=spine0", "sweep")
    for run in fabric.alone("fabric"), fabric.ibmatrix("--tests", "ping"):
        [warning] = run.findings("error-history", severity="warning")
        assert sorted(ends(warning)) == BAD and len(run.rows("cables.csv")) == 1


def test_a_multi_plane_port_is_used_through_its_smi_device(verbs_fabric):
    fabric = verbs_fabric(TREE, "multi-plane all", "ber leaf1>spine0 3e-5", "registers spine0 none")
    for run in fabric.alone("fabric"), fabric.ibmatrix("--tests", "ping"):
        assert [ends(finding) for finding in run.findings(severity="warning")] == [BAD]


def test_keys_come_from_the_managers_files_and_are_never_saved(verbs_fabric, tmp_path):
    fabric = verbs_fabric(TREE, "keys all", "ber leaf1>spine0 3e-5")
    m_keys, vs_keys = (fabric.rig.folder / name for name in ("guid2mkey", "guid2vskey"))
    first = fabric.alone("fabric", "--m-key", m_keys, "--vs-key", vs_keys)
    guids = dict(re.findall(r'^(?:Switch|Ca)\s+\d+ "[SH]-(\w+)".*\n(?:\[1\]\((\w+)\))?', (first.folder / "fabric.topo").read_text(), re.M))

    def port(row, end):
        guid = row[f"{end}_guid"][2:]
        return f"0x{guids[guid] or guid}:{row[end + '_port']}"

    (tmp_path / "guid2mkey").write_text(m_keys.read_text())
    (tmp_path / "neighbors").write_text("".join(f"{port(row, 'src')} {port(row, 'dst')}\n" for row in first.rows("links.csv")))
    second = fabric.ibmatrix("--tests", "ping", "--m-key", tmp_path / "guid2mkey", "--vs-key", vs_keys)
    keys = re.findall(r" 0x0*(\w+)", m_keys.read_text() + vs_keys.read_text())
    for run in first, second:
        [finding] = run.findings(severity="warning")
        assert ends(finding) == BAD and "serial" in finding["detail"]
        saved = run.stdout + "".join(path.read_text() for path in run.folder.iterdir())
        assert keys and not any(key in saved or str(int(key, 16)) in saved for key in keys)
        assert "27.2010.6102" in saved, "the switches' firmware was not read"
