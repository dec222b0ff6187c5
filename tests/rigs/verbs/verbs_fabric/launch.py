"""Starts ibsim, the daemon and one OpenSM for each subnet, and ends them again."""
import contextlib
import ipaddress
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import hosts
from .fabric import PROMPT, SWEEP_DONE, Fabric, await_count
from .topology import RigError, Topology
from .world import BUILD

RIG = Path(__file__).resolve().parents[1]
DAEMON, PRELOAD = BUILD / "rigs/verbs-fabricd", BUILD / "rigs/libverbs-fabric.so"
MOST_HOSTS_BY_DEFAULT = 128
MANAGEMENT_NETWORK = ipaddress.IPv4Address("198.18.0.0")

MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm_rsh_agent": str(RIG / "bin/ssh"),
    "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
    "OMPI_MCA_orte_set_default_slots": "1",
    # The hosts share a few cores.
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Daemons on one machine would map the topology at one address, and sometimes crash over it.
    "OMPI_MCA_rtc": "^hwloc",
    "PRTE_MCA_plm_ssh_agent": str(RIG / "bin/ssh"),
    "PRTE_MCA_prte_if_include": "lo",
    "PRTE_MCA_prte_set_default_slots": "1",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    "HYDRA_LAUNCHER_EXEC": str(RIG / "bin/ssh"),
    "HYDRA_IFACE": "lo",
}


def environment(fabric: Fabric, host: str | None = None) -> dict[str, str]:
    """What a process needs in order to run on one of the hosts, by default the first."""
    ours = {
        "VERBS_FABRIC": str(fabric.folder),
        "VERBS_FABRIC_LOGIN": host or fabric.hosts[0],
        "LD_PRELOAD": str(PRELOAD),
        "HOSTS": str(fabric.folder / "machinefile"),
        "DUMPS": str(fabric.dumps()),
        "PATH": f"{RIG / 'bin'}:{os.environ['PATH']}:/usr/sbin",
        "OMPI_MCA_orte_tmpdir_base": str(fabric.folder / "mpi"),
        "OMPI_MCA_btl_vader_backing_directory": str(fabric.folder / "mpi"),
    }
    return MPI_SETTINGS | dict(os.environ) | ours


def prepare(folder: Path, nets: Sequence[Path], wanted: Sequence[str], slots: int) -> Fabric:
    for name in "nets", "mpi":
        (folder / name).mkdir()
    for number, net in enumerate(nets):
        (folder / f"nets/{number:03d}").write_bytes(net.read_bytes())
    known = Topology(sorted((folder / "nets").iterdir())).hosts
    names = list(wanted) or list(known)[:MOST_HOSTS_BY_DEFAULT]
    if not names or set(names) - set(known):
        raise RigError(f"the fabric has no host {', '.join(set(names) - set(known))}")
    (folder / "hosts.json").write_text(json.dumps(names))
    # A line for each slot is the one form that every MPI reads.
    (folder / "machinefile").write_text("".join(f"{name}\n" * slots for name in names))
    (folder / "layout").write_bytes(subprocess.check_output([DAEMON, "--layout"]))
    return Fabric(folder)


def describe_hardware(fabric: Fabric) -> None:
    fabric.world.set(None, launcher_pid=os.getpid(), node_count=len(fabric.topology.nodes))
    fabric.world.set(None, back_pressure=1, flaky_slice_ns=50_000_000)
    fabric.world.set(None, started_ns=time.monotonic_ns())
    fabric.describe(fabric.topology.nodes)
    fabric.draw_shortfalls(seed=1)


class Services(contextlib.ExitStack):
    def __init__(self, fabric: Fabric) -> None:
        super().__init__()
        self.fabric = fabric
        self.env = dict(os.environ, VERBS_FABRIC=str(fabric.folder))
        self.env["IBSIM_SOCKNAME"] = fabric.folder.name

    def spawn(self, command: Sequence[str | Path], log: Path, **options: Any) -> int:
        """The process ends with the launcher, however that ends. Ctrl-C does not reach it."""
        with open(log, "a") as output:
            options = {"env": self.env, "stdin": subprocess.DEVNULL, "stderr": output, **options}
            tied: list[str | Path] = ["setpriv", "--pdeathsig", "KILL", *command]
            process = subprocess.Popen(tied, stdout=output, start_new_session=True, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process.pid

    def start_simulator(self) -> None:
        folder, topology = self.fabric.folder, self.fabric.topology
        (folder / "all.net").write_text("\n".join(topology.net_lines()) + "\n")
        os.mkfifo(folder / "console")
        console = self.enter_context(open(folder / "console", "r+b", buffering=0))
        nodes, ports = str(len(topology.nodes)), str(topology.port_rows)
        command = ["ibsim", "-s", "-N", nodes, "-S", nodes, "-P", ports, str(folder / "all.net")]
        pid = self.spawn(command, folder / "ibsim.log", stdin=console, stderr=subprocess.DEVNULL)
        (folder / "ibsim.pid").write_text(str(pid))
        await_count(folder / "ibsim.log", PROMPT, 1, pid)
        # ibsim prompts before it listens, but reads its console only after.
        console.write(b"#\n")
        await_count(folder / "ibsim.log", PROMPT, 2, pid)
        await_count(folder / "daemon.log", "ready", 1, self.spawn([DAEMON], folder / "daemon.log"))

    def start_managers(self, arguments: Sequence[str]) -> None:
        fabric = self.fabric
        for subnet, port in enumerate(fabric.topology.manager_ports()):
            host, dumps = f".manager{subnet}", fabric.dumps(subnet)
            hosts.Adapter(fabric.world, fabric.root(host), port.node, 0).create()
            dumps.mkdir(parents=True)
            guid = fabric.world.get(port.node, "guid") + port.number
            command = ["opensm", "-F", "/dev/null", "-g", hex(guid), "--sweep", "0", "-t", "5000"]
            command += ["-d2", "-D", "0x43", "-f", str(dumps / "opensm.log")]
            command += ["--dump_files_dir", str(dumps), *arguments]
            env = environment(fabric, host) | {
                "OSM_CACHE_DIR": str(dumps),
                "OSM_TMP_DIR": str(dumps),
            }
            pid = self.spawn(command, dumps / "opensm.out", env=env)
            (dumps / "opensm.pid").write_text(str(pid))
        for log, pid in fabric.managers().items():
            await_count(log, SWEEP_DONE, 1, pid)


@contextlib.contextmanager
def start(
    nets: Sequence[Path],
    engine: str = "ftree",
    opensm: Sequence[str] = (),
    host_names: Sequence[str] = (),
    slots: int = 1,
) -> Iterator[Fabric]:
    if not DAEMON.exists() or not PRELOAD.exists():
        raise RigError(f"build the target 'rigs' in {BUILD}, or set IBMATRIX_BUILD")
    # In memory, because writing the world back to a disk would stall the flows.
    folder = Path(tempfile.mkdtemp(prefix="verbs-fabric-", dir="/dev/shm"))
    try:
        fabric = prepare(folder, nets, host_names, slots)
        describe_hardware(fabric)
        with Services(fabric) as services:
            services.start_simulator()
            fabric.plug_cables()
            for node in fabric.topology.nodes:
                for port in node.all_ports[:1] if node.is_switch else node.ports:
                    hosts.set_gids(fabric.world, port, {0: ("local", hosts.GID_IB)})
            services.start_managers(["-R", engine, *opensm])
            log = (fabric.dumps() / "opensm.log") if fabric.managers() else None
            if log and f"{engine} tables configured" not in log.read_text(errors="replace"):
                print(f"verbs-fabric: OpenSM did not route with {engine}", file=sys.stderr)
            for adapter in fabric.adapters.values():
                adapter.create()
            for host in fabric.hosts:
                hosts.set_default_route(fabric.root(host), "eno1", MANAGEMENT_NETWORK)
            yield fabric
    finally:
        shutil.rmtree(folder, ignore_errors=True)
