"""Routed RoCE: the kernel's RC transport through the kernel's routers, with their ICMP limit on."""
import harness
import pytest
import routed_roce as routed

pytestmark = pytest.mark.alone
NAMES = '10.1.0.1 "leaf0"\n10.2.5.2 "spine1"\n'


@pytest.fixture(scope="module")
def slow_uplink(tmp_path_factory):
    cwd = tmp_path_factory.mktemp("routed")
    (cwd / "names").write_text(NAMES)
    job = "cp names /run; job slow --tests bandwidth --node-name-map /run/names"
    routed.boot(cwd, routed.with_fault("slow", "leaf0-spine1", job), spines=4).wait()
    return routed.result(cwd, "slow")


def test_a_slow_link_is_named_by_its_addresses(slow_uplink):
    assert routed.names_exactly(slow_uplink.folder.parent, slow_uplink, "slow", "leaf0-spine1")
    assert slow_uplink.faults[0]["message"].startswith("leaf0[10.2.1.1] -> spine1[10.2.1.2] carries")
    assert len(slow_uplink.rows("links.csv", coverage="rate-tested")) == 2 * (8 + 16)


def test_retests_keep_to_paths_that_were_traced(slow_uplink):
    def port(address):
        return f"guest:rxe{address.split('.')[2]}:1"

    crossing = {
        (port(row["src"]), port(row["dst"]), row["flow_label"])
        for row in slow_uplink.rows("traces.csv")
        if "10.2.1.2" in row["arrivals"].split()
    }
    rates = [
        float(row["gbps"])
        for row in slow_uplink.rows(retest="1", status="ok")
        if (row["src"], row["dst"], row["flow_label"]) in crossing
    ]
    assert rates and max(rates) < routed.MBIT / 2 / 1000


def test_the_folder_gives_the_same_report_again(slow_uplink, tmp_path):
    command = [harness.IBMATRIX, "analyze", slow_uplink.folder, "--out", tmp_path / "again"]
    again = harness.Run(command, tmp_path, folder=tmp_path / "again").wait()
    assert again.findings() == slow_uplink.findings()
    for name in "links.csv", "switch-pairs.csv", "traces.csv", "fabric.topo":
        assert (again.folder / name).read_text() == (slow_uplink.folder / name).read_text()
    compared = harness.Run([harness.IBMATRIX, "diff", slow_uplink.folder, again.folder], tmp_path)
    assert "no differences. 1 fault is still there" in compared.stdout


def test_one_of_two_parallel_cables_is_named_on_three_levels(tmp_path):
    script = routed.with_fault("slow", "spine0-core0.1", "job slow --tests bandwidth")
    routed.boot(tmp_path, script, spines=1, per_pod=2, parallel=2).wait()
    assert routed.names_exactly(tmp_path, routed.result(tmp_path, "slow"), "slow", "spine0-core0.1")
