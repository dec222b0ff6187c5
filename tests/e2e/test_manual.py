"""Runs every console example of the manual, and compares what it prints with what the page shows."""
import os
import re
import subprocess

import harness

NUMBER = r"\d[\d.,:TZe-]*(?<![.,:])"
SWAP = {'"leaf1"[3]': '"leaf1"[4]', '"leaf1"[4]': '"leaf1"[3]'}


def read_examples():
    """By heading: each command, with the lines that it is shown to print."""
    examples = {}
    for page in (harness.ROOT / "docs").glob("*.md"):
        for section in page.read_text().split("\n## ")[1:]:
            for block in re.findall(r"```console\n(.*?)```", section, re.S):
                steps = [step.splitlines() for step in re.split(r"^\$ ", block, flags=re.M)[1:]]
                examples[section.splitlines()[0]] = [(step[0], step[1:]) for step in steps]
    return examples


EXAMPLES = read_examples()


def pattern(shown):
    """A number that stands alone may differ, since it is measured. So may where lines break."""
    words = []
    for word in shown.split():
        parts = re.split(rf"^\(?{NUMBER}", word)
        words.append(rf"\(?{NUMBER}".join(map(re.escape, parts)) if word != "..." else ".*?")
    return r"\s*".join(words)


def follow(fabric, heading, steps=slice(None)):
    for command, shown in EXAMPLES[heading][steps]:
        command = command.replace("sudo ", "").replace("/var/log", str(fabric.dumps))
        (fabric.cwd / "hosts").write_text(fabric.machinefile.read_text())
        path = f"PATH={harness.IBMATRIX.parent}{os.pathsep}$PATH"
        printed = fabric.run("sh", "-c", f"{path}; {command} 2>&1").stdout
        at = 0
        for line in shown:
            found = re.compile(pattern(line), re.S).search(printed, at)
            assert found, line
            at = found.end()


def test_a_job_is_slow_and_its_cable_is_repaired(verbs_fabric):
    fabric = verbs_fabric("3 2 2", "slow leaf1>spine0 25")
    follow(fabric, "A job is slow")
    fabric.do("heal leaf1>spine0")
    follow(fabric, "After a repair")


def test_a_link_comes_and_goes(verbs_fabric):
    fabric = verbs_fabric("3 2 2", "at 5 dead leaf1=spine0", "at 8 heal leaf1=spine0")
    follow(fabric, "A link comes and goes")


def test_every_night(verbs_fabric):
    follow(verbs_fabric("3 2 2", "memlock node00004 65536"), "Every night")


def test_check_one_node(verbs_fabric):
    follow(verbs_fabric("3 2 2", "down node00000"), "Check one node")


def test_accept_a_pod(verbs_fabric, tmp_path):
    rows = [(f"node{host:05}", 1, f"leaf{host // 2}", host % 2 + 1) for host in range(6)]
    rows += [(f"leaf{leaf}", 3 + up, f"spine{up}", leaf + 1) for leaf in range(3) for up in range(2)]
    lines = [",".join(map(str, (*row, f"C{number:02}"))) for number, row in enumerate(rows, 1)]
    (tmp_path / "plan.csv").write_text("\n".join(["Device A,Port A,Device B,Port B,Label", *lines]))
    tree = [harness.RIGS / "fat-tree", "3", "2", "2", "--missing", "leaf0=spine1"]
    net = subprocess.check_output(tree, text=True)
    net = re.sub(r'"leaf1"\[[34]\]', lambda end: SWAP[end[0]], net)
    net = re.sub(r'\[([34])\](\s+"spine."\[2\])', lambda end: f"[{7 - int(end[1])}]{end[2]}", net)
    follow(verbs_fabric(net, "ber leaf2[4] 3e-5"), "Accept a pod")


def test_after_an_opensm_change(verbs_fabric):
    fabric = verbs_fabric("3 2 2")
    follow(fabric, "After an OpenSM change", slice(1))
    fabric.do("down leaf1=spine1", "sweep")
    follow(fabric, "After an OpenSM change", slice(1, None))


def test_no_example_is_left_out():
    source = (harness.ROOT / "tests/e2e/test_manual.py").read_text()
    assert {heading for heading in EXAMPLES if f'"{heading}"' not in source} == set()
