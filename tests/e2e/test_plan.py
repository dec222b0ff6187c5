"""`ibmatrix plan`, checked against the paths that ibtracert finds."""
import collections
import csv
import re
import subprocess
from pathlib import Path

RIGS = Path(__file__).resolve().parents[1] / "rigs"


def rounds_of(text):
    rows = list(csv.reader(text.splitlines()))
    assert rows[0] == ["round", "src_guid", "dst_guid"]
    rounds = collections.defaultdict(list)
    for number, src, dst in rows[1:]:
        rounds[int(number)].append((src, dst))
    assert list(rounds) == list(range(1, len(rounds) + 1))
    return list(rounds.values())


def plan(ibmatrix, *arguments):
    return rounds_of(subprocess.check_output([ibmatrix, "plan", *arguments], text=True))


def test_no_two_flows_of_a_round_share_a_link(ibmatrix, tmp_path):
    net = tmp_path / "tree.net"
    net.write_bytes(subprocess.check_output([RIGS / "fat-tree", "3", "2", "3"]))
    script = """
        ibsim-run ibnetdiscover >"$1/topology"
        "$0" plan --topology "$1/topology" --routes "$DUMPS/opensm-lfts.dump" >"$1/plan.csv"
        tail -n +2 "$1/plan.csv" | while IFS=, read -r round src dst; do
            ibsim-run ibtracert -G "$src" "$dst" >"$1/$src-$dst" </dev/null
        done"""
    subprocess.run(
        [RIGS / "routed-fabric", "-kRminhop", net, "--", "sh", "-ec", script, ibmatrix, tmp_path],
        check=True,
    )
    rounds = rounds_of((tmp_path / "plan.csv").read_text())
    assert len({pair for pairs in rounds for pair in pairs}) == sum(map(len, rounds)) == 9 * 8
    load = collections.Counter()
    for pairs in rounds:
        traces = "".join((tmp_path / f"{src}-{dst}").read_text() for src, dst in pairs)
        links = re.findall(r"-> \w+ port (\{\w+\}\[\d+\])", traces)
        assert len(set(links)) == len(links) >= 2 * len(pairs)
        load.update(links)
    assert len(rounds) <= 1.06 * max(load.values()) + 4


def test_a_slurm_topology_keeps_flows_off_one_uplink(ibmatrix, tmp_path):
    conf = tmp_path / "topology.conf"
    conf.write_text(
        "SwitchName=a Nodes=a[0-3]\nSwitchName=b Nodes=b[0-3]\nSwitchName=top Switches=a,b\n"
    )
    full = plan(ibmatrix, "--topology", conf)
    quick = plan(ibmatrix, "--topology", conf, "--quick")
    assert (len(full), sum(map(len, full))) == (16, 56)
    assert len(quick) <= 4
    for pairs in full + quick:
        assert all(
            sum(src[0] == leaf != dst[0] for src, dst in pairs) <= 1 for leaf in "ab"
        )
    assert {src[0] + dst[0] for pairs in quick for src, dst in pairs} == {"aa", "ab", "ba", "bb"}

    (tmp_path / "pairs").write_text("a0 b0\na1 b1\n")
    chosen = plan(ibmatrix, "--topology", conf, "--pairs", tmp_path / "pairs", "--bidirectional")
    assert sorted(map(sorted, chosen)) == [
        [("a0", "b0"), ("b0", "a0")],
        [("a1", "b1"), ("b1", "a1")],
    ]


def test_quick_covers_a_deep_slurm_tree(ibmatrix, tmp_path):
    lines = [f"SwitchName=l{p}{i} Nodes=n{p}{i}[0-3]" for p in range(3) for i in range(3)]
    lines += [f"SwitchName=p{p} Switches=l{p}[0-2]" for p in range(3)]
    conf = tmp_path / "topology.conf"
    conf.write_text("\n".join(lines) + "\nSwitchName=top Switches=p[0-2]\n")
    rounds = plan(ibmatrix, "--topology", conf, "--quick")
    crossed = set()
    for pairs in rounds:
        links = [
            link
            for src, dst in pairs
            for depth in (2, 3, 4)
            if src[:depth] != dst[:depth]
            for link in (("up", src[:depth]), ("down", dst[:depth]))
        ]
        assert len(set(links)) == len(links)
        crossed.update(links)
    assert len(crossed) == 2 * (3 + 9 + 36)
    assert len(rounds) <= 6


def test_real_tables(ibmatrix, shared):
    avakas = shared / "fabrics/avakas"
    files = ["--topology", avakas / "ports.txt", "--routes", avakas / "routes"]
    assert sum(map(len, plan(ibmatrix, *files))) == 78680
    assert len(plan(ibmatrix, *files, "--quick")) <= 8


def test_one_host_is_an_error(ibmatrix, tmp_path):
    conf = tmp_path / "topology.conf"
    conf.write_text("SwitchName=a Nodes=a0\n")
    result = subprocess.run([ibmatrix, "plan", "--topology", conf], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "no two host ports" in result.stderr
