"""MAD pings, against the stock tools and against a kernel's habits."""
import collections
import itertools
import re

import harness
from harness import wait_for

HOSTS = [f"node{i:05}" for i in range(8)]


def lid(fabric, host):
    return re.search(r"Base lid: (\d+)", fabric.run("ibstat", host=host).stdout)[1]


def test_failed_pings_are_the_pairs_that_ibtracert_sends_over_the_cut(routed_fabric, tmp_path):
    run = routed_fabric("4 2 2", HOSTS, "--tests", "ping", options=["-f", 'Unlink "leaf1"[3]'])
    ports = {row["guid"]: row for row in run.rows("ports.csv")}
    pairs = list(itertools.permutations(ports, 2))
    script = "".join(f"ibtracert {ports[a]['lid']} {ports[b]['lid']}; echo ==\n" for a, b in pairs)
    rig = [harness.RIGS / "routed-fabric", harness.net_file(tmp_path, "4 2 2"), "--"]
    traces = harness.Run([*rig, "ibsim-run", "sh", "-c", script], tmp_path).stdout.split("==")
    cut = re.compile(r'"leaf1"\n\[3\] ->|\[3\] lid \S+ "leaf1"')
    crossing = {pair for pair, trace in zip(pairs, traces) if cut.search(trace)}
    affected = crossing | {(b, a) for a, b in crossing}

    failed = {(row["src_guid"], row["dst_guid"]) for row in run.rows(status="failed")}
    assert failed == affected and failed
    assert run.status == 1
    by_switch = collections.Counter((ports[a]["switch"], ports[b]["switch"]) for a, b in failed)
    listed = {(r["src_switch"], r["dst_switch"]): int(r["failed"]) for r in run.rows("switch-pairs.csv")}
    assert {pair: count for pair, count in listed.items() if count} == by_switch


def test_a_lost_request_is_told_from_a_lost_reply(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "dead leaf0>spine0")
    rows = {row["src"][:9]: row for row in reversed(fabric.ibmatrix("--tests", "ping").rows())}
    counts = {src: (row["sent"], row["arrived"], row["answered"]) for src, row in rows.items()}
    assert counts == {"node00000": ("3", "0", "0"), "node00001": ("3", "3", "0")}


def test_an_answer_from_another_port_is_no_answer(verbs_fabric):
    fabric = verbs_fabric("1 1 3")
    fabric.do("stop-sm", f"lid node00002 {lid(fabric, 'node00001')}")
    run = fabric.ibmatrix("--tests", "ping")
    assert run.verdict == "fail"
    assert not {dst for _, dst in run.pairs(status="ok")} & {"node00002:mlx5_0:1"}
    assert any("wrong-port" in row["error"] for row in run.rows(status="failed"))


def test_stock_ibping_gets_pongs(verbs_fabric):
    fabric = verbs_fabric("1 1 3")
    target = lid(fabric, "node00001")
    job = fabric.start_ibmatrix("--tests", "load", "--duration", "60", hosts=HOSTS[:2])
    wait_for((job.folder / "pairs.csv").exists)
    pings = fabric.run("ibping", "-f", "-c", "3", target, host="node00002")
    assert "3 received, 0% packet loss" in pings.stdout
    assert "--- node00001" in pings.stdout


def test_a_stock_server_on_a_port_does_no_harm(verbs_fabric):
    fabric = verbs_fabric("1 1 3")
    fabric.start("ibping", "-S", host="node00001")
    ask = ["ibping", "-f", "-c", "1", lid(fabric, "node00001")]
    wait_for(lambda: "1 received" in fabric.run(*ask).stdout)
    run = fabric.ibmatrix("--tests", "ping")
    assert run.verdict == "pass"
    assert {row["answered"] for row in run.rows()} == {"3"}
    assert {row["arrived"] for row in run.rows(dst="node00001:mlx5_0:1")} == {""}


def test_many_pings_do_not_overrun_a_slow_kernel(verbs_fabric):
    run = verbs_fabric("4 4 4", "mad-delay all 100").ibmatrix("--tests", "ping", "--pings", "100")
    assert {row["answered"] for row in run.rows()} == {"100"}
