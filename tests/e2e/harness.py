"""Runs ibmatrix on the rigs and reads what it leaves. conftest.py offers these as fixtures."""
import contextlib
import csv
import functools
import itertools
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IBMATRIX_BUILD", ROOT / "build")).resolve()
IBMATRIX = Path(os.environ.get("IBMATRIX_PROGRAM", BUILD / "ibmatrix"))
RIGS = ROOT / "tests/rigs"
TIMEOUT_S = 180
SHAPED_TOPOLOGY = """SwitchName=leaf0 Nodes=node[00-03]
SwitchName=leaf1 Nodes=node[04-07]
SwitchName=spine Switches=leaf[0-1]
"""

sys.path.insert(0, str(RIGS / "verbs"))
from verbs_fabric import launch, lines

_serial = itertools.count()


def need(*programs):
    for program in programs:
        if not shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin"):
            pytest.skip(f"{program} is not installed")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def need_namespaces():
    if os.geteuid() != 0:
        pytest.skip("shaped-cluster needs root")
    need("ip", "tc", "mpiexec")
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("shaped-cluster needs network namespaces, which this machine refuses")


def net_file(folder, net):
    """`net` is a path, the text of a net file, or fat-tree's arguments such as "4 2 2"."""
    if isinstance(net, Path):
        return net
    if "\n" not in net:
        net = subprocess.check_output([RIGS / "fat-tree", *shlex.split(net)], text=True)
    path = folder / f"fabric{next(_serial)}.net"
    path.write_text(net)
    return path


class Run:
    """A command that has been started. Its results wait for it to end."""

    def __init__(self, command, cwd, env=None, folder=None, timeout_s=TIMEOUT_S):
        self.folder, self.timeout_s = folder, timeout_s
        self._logs = [cwd / f"command{next(_serial)}.{name}" for name in ("out", "err")]
        with open(self._logs[0], "w") as out, open(self._logs[1], "w") as err:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
            self.process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=env, **streams)

    def wait(self):
        try:
            self.process.wait(self.timeout_s)
        finally:
            self.stop()
        # pytest shows this when the test fails.
        print("$", shlex.join(self.process.args), *(self.so_far(i) for i in (0, 1)), sep="\n")
        return self

    def stop(self):
        for end in self.process.terminate, self.process.kill:
            end()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)

    def so_far(self, stream=0):
        return self._logs[stream].read_text(errors="replace")

    @property
    def status(self):
        return (self.wait() if self.process.returncode is None else self).process.returncode

    @property
    def stdout(self):
        return self.status is not None and self.so_far(0)

    @property
    def stderr(self):
        return self.status is not None and self.so_far(1)

    @functools.cached_property
    def report(self):
        assert self.status is not None
        return json.loads((self.folder / "report.json").read_text())

    @property
    def verdict(self):
        return self.report["verdict"]

    def findings(self, kind=None, severity=None):
        found = self.report["findings"]
        return [f for f in found if kind in (None, f["kind"]) and severity in (None, f["severity"])]

    @property
    def faults(self):
        return self.findings(severity="fault")

    def rows(self, name="pairs.csv", **wanted):
        """The rows of one of the run folder's CSV files that have these values."""
        assert self.status is not None
        with open(self.folder / name, newline="") as file:
            return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]

    def pairs(self, **wanted):
        """pairs(test="ping", status="failed") is a set of (src, dst)."""
        return {(row["src"], row["dst"]) for row in self.rows(**wanted)}


def ends(finding):
    """A finding's places as ["leaf1[3]", "spine0[2]"]."""
    return [f"{place['name']}[{place['port']}]" for place in finding["where"]]


def only_fault(run, kind):
    assert [fault["kind"] for fault in run.faults] == [kind]
    assert run.status == 1
    return run.faults[0]


def run_folder(cwd):
    return cwd / f"run{next(_serial)}"


class VerbsFabric:
    """A running verbs-fabric. `verbs-fabric --help` lists the lines that `do` takes."""

    def __init__(self, stack, cwd, net, *first_lines, **options):
        """`net` may be a list, one net for each rail. `options` are those of launch.start."""
        need("ibsim", "opensm", "mpiexec")
        self.stack, self.cwd = stack, cwd
        self.nets = [net_file(cwd, one) for one in (net if isinstance(net, list) else [net])]
        self.rig = stack.enter_context(launch.start(self.nets, **options))
        self.hosts, self.dumps = self.rig.hosts, self.rig.dumps()
        self.machinefile = self.rig.folder / "machinefile"
        self.crossing, self.statistics = self.rig.crossing, self.rig.statistics
        self.do(*first_lines)

    def do(self, *new_lines):
        """Returns what the lines print. A line that starts with `after` waits in the background."""
        return "".join(lines.start_line(self.rig, line) for line in new_lines)

    def start(self, *command, host=None, env=None, **options):
        run = Run(command, self.cwd, launch.environment(self.rig, host) | (env or {}), **options)
        self.stack.callback(run.stop)
        return run

    def run(self, *command, **options):
        return self.start(*command, **options).wait()

    def start_ibmatrix(self, *arguments, hosts=None, mpiexec=(), **options):
        """Under mpiexec, on the hosts named or on all of them, with --out added."""
        folder = run_folder(self.cwd)
        where = ["-host", ",".join(hosts)] if hosts else ["-machinefile", self.machinefile]
        command = ["mpiexec", *where, *mpiexec, IBMATRIX, *arguments, "--out", folder]
        return self.start(*command, folder=folder, **options)

    def ibmatrix(self, *arguments, **options):
        return self.start_ibmatrix(*arguments, **options).wait()

    def alone(self, *arguments, **options):
        """ibmatrix without mpiexec, with --out added: alone("fabric")."""
        folder = run_folder(self.cwd)
        return self.run(IBMATRIX, *arguments, "--out", folder, folder=folder, **options)

    def signal_rank(self, host, number=signal.SIGSTOP):
        """Signals the newest process that has used one of the host's devices."""
        os.kill([row["pid"] for row in self.statistics() if row["host"] == host][-1], number)


def on_routed_fabric(cwd, net, hosts, *arguments, options=()):
    """ibmatrix under mpiexec with rank i on hosts[i], or alone if `hosts` is one name."""
    need("ibsim", "opensm", "mpiexec")
    folder = run_folder(cwd)
    place = ["attach", hosts]
    if not isinstance(hosts, str):
        place = ["mpiexec", "-n", len(hosts), "attach", ",".join(hosts)]
    rig = [RIGS / "routed-fabric", *options, net_file(cwd, net).resolve(), "--"]
    (cwd / "no-manager").write_text("silent-sm 0 - pings are answered only once OpenSM has ended\n")
    arguments = *arguments, "--known", cwd / "no-manager", "--out", folder
    return Run([*rig, *place, IBMATRIX, *arguments], cwd, folder=folder).wait()


def on_shaped_cluster(cwd, *arguments, options=()):
    """ibmatrix under mpiexec on every host."""
    need_namespaces()
    folder = run_folder(cwd)
    job = ["sh", "-c", 'mpiexec -machinefile "$HOSTS" "$@"', "sh", IBMATRIX, *arguments]
    command = [RIGS / "shaped-cluster", *options, "--", *job, "--out", folder]
    return Run(command, cwd, folder=folder).wait()


def in_soft_roce(cwd, script, devices=8):
    """Runs a shell script in one guest. It finds $IBMATRIX, and what it writes in `cwd` stays.

    Set the result's `folder` to read a run folder that the script made.
    """
    need("qemu-system-x86_64", "busybox", "cpio", "depmod", "rdma")
    prelude = f"export IBMATRIX={shlex.quote(str(IBMATRIX))} OMPI_MCA_rmaps_base_oversubscribe=1"
    prelude += " OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1\n"
    guest = [RIGS / "soft-roce/run-in-guest.sh", devices, "--", "bash", "-c", prelude + script]
    return Run(guest, cwd, timeout_s=660).wait()
