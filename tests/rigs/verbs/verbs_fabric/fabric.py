"""A handle on a running fabric, which any process can make from the fabric's folder."""
import fcntl
import json
import os
import random
import signal
import socket
import struct
import time
from collections.abc import Iterable
from pathlib import Path

from . import bit_errors
from .hosts import Adapter, pcie_bytes_per_ns
from .topology import Node, Port, RigError, Topology
from .world import World

PROMPT, SWEEP_DONE = "sim> ", "SUBNET UP"
# Sound links miss their rate by up to this much, and the links of hosts by a little more.
SHORTFALL_PERCENT = 5.0
STATISTICS = ["qps_made", "qp_commands", "bytes_sent", "smps_sent", "mads_sent", "sets_sent"]
STATISTICS += ["registers_asked", "clears_sent"]


def await_count(log: Path, text: str, count: int, pid: int) -> None:
    while not log.exists() or log.read_text(errors="replace").count(text) < count:
        stat = Path(f"/proc/{pid}/stat")
        if not stat.exists() or stat.read_text().rpartition(") ")[2][0] == "Z":
            tail = log.read_text(errors="replace")[-1000:] if log.exists() else ""
            raise RigError(f"the writer of {log.name} has ended:\n{tail}")
        time.sleep(0.01)


class Fabric:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.topology = Topology(sorted((folder / "nets").iterdir()))
        self.world = World(folder)
        self.hosts: list[str] = json.loads((folder / "hosts.json").read_text())
        self.adapters: dict[Node, Adapter] = {
            node: Adapter(self.world, self.root(host), node, slot)
            for host in self.hosts
            for slot, node in enumerate(self.topology.hosts[host])
        }

    def root(self, host: str) -> Path:
        return self.folder / "hosts" / host

    def dumps(self, subnet: int = 0) -> Path:
        return self.folder / "dumps" / str(subnet or "")

    def describe(self, nodes: Iterable[Node]) -> None:
        """Fills in the nodes' rows of the world."""
        world = self.world
        tables = {n: i for i, n in enumerate((n for n in self.topology.nodes if n.is_switch), 1)}
        for node in nodes:
            first, last = node.all_ports[0].index, node.all_ports[-1].index
            world.set(node, first_port=first, port_count=last - first, table=tables.get(node, 0))
            if node.is_switch:
                world.table(node)[:] = b"\xff" * len(world.table(node))
            else:
                world.set(node, pcie_out=last + 1, pcie_in=last + 2)
                world.set(node, max_qp=16384, max_qp_wr=8192, max_cqe=1 << 20, max_inline=236)
                for row in last + 1, last + 2:
                    world.set(("port", row), bytes_per_ns=pcie_bytes_per_ns(16, 16))
            for port in node.all_ports:
                world.set(port, node=node.index, number=port.number, mtu_cap=4096, pkeys=[0xFFFF])
                world.set(port, peer=port.peer.index if port.peer else 0)
                world.set(port, mad_service_ns=1000, lifespan_ms=12)

    def plug_cables(self) -> None:
        """Gives each cable a serial, and each of its directions a sound link's bit errors."""
        draw = random.Random(0).uniform
        for port in (port for node in self.topology.nodes for port in node.ports):
            if port.peer:
                serial = f"MT2326FT{min(port.index, port.peer.index):06d}"
                self.world.set(port, module_serial=list(serial.encode()))
                raw_ber = bit_errors.MOST_SOUND_BER * 10 ** draw(-3, 0)
                bit_errors.set_rate(self.world, port, raw_ber, since_link_up=True)

    def draw_shortfalls(self, seed: int, percent: float = SHORTFALL_PERCENT) -> None:
        """Each direction of each link, PCIe's too, gets its own."""
        draw = random.Random(seed).uniform
        for node in self.topology.nodes:
            for port in node.ports:
                is_trunk = node.is_switch and port.peer and port.peer.node.is_switch
                most = percent / 100 * (0.7 if is_trunk else 1)
                self.world.set(port, shortfall=draw(most / 10, most))
            for row in () if node.is_switch else (1, 2):
                pcie = ("port", node.all_ports[-1].index + row)
                self.world.set(pcie, shortfall=draw(0, percent / 100 * 0.7))

    def adapters_of(self, name: str) -> list[Adapter]:
        found = [self.adapters[n] for n in self.topology.nodes_of(name) if n in self.adapters]
        if not found:
            raise RigError(f"{name} is not one of the simulated hosts")
        return found

    def publish(self, ports: Iterable[Port] | None = None) -> None:
        for port in ports or (port for node in self.adapters for port in node.ports):
            if port.node in self.adapters:
                self.adapters[port.node].publish(port)

    def console(self, command: str, port: Port, argument: str = "") -> None:
        """Types a line into ibsim's console, and has the daemon reread the port and its peer."""
        log = self.folder / "ibsim.log"
        with open(self.folder / "console", "w") as console:
            fcntl.flock(console, fcntl.LOCK_EX)
            prompts = log.read_text().count(PROMPT)
            print(
                f'{command} "n{port.node.index}"[{port.number}] {argument}',
                file=console,
                flush=True,
            )
            await_count(log, PROMPT, prompts + 1, int((self.folder / "ibsim.pid").read_text()))
        ends = [port, port.peer] if port.peer else [port]
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as daemon:
            daemon.connect(str(self.folder / "socket"))
            for end in ends:
                daemon.send(struct.pack("II", 0, end.index))
                daemon.recv(4)
        self.publish(ends)

    def managers(self) -> dict[Path, int]:
        """Each running OpenSM's log and process."""
        files = sorted(self.dumps().glob("**/opensm.pid"))
        return {file.with_name("opensm.log"): int(file.read_text()) for file in files}

    def sweep(self) -> None:
        for log, pid in self.managers().items():
            sweeps = log.read_text(errors="replace").count(SWEEP_DONE)
            os.kill(pid, signal.SIGHUP)
            await_count(log, SWEEP_DONE, sweeps + 1, pid)
        self.publish()

    def path(self, source: Port, target: Port, lid_offset: int = 0) -> list[Port]:
        """The sending end of each link that the tables take, up to a hole or around a loop."""
        lid, port = self.world.get(target, "lid") + lid_offset, source
        links: list[Port] = []
        while port.peer and port not in links:
            links.append(port)
            switch = port.peer.node
            if not switch.is_switch or not 0 < self.world.table(switch)[lid] <= len(switch.ports):
                break
            port = switch.all_ports[self.world.table(switch)[lid]]
        return links

    def crossing(self, links: str) -> set[tuple[str, str]]:
        """The ordered pairs of the simulated hosts' ports whose data crosses one of the links."""
        wanted = set(self.topology.links(links))
        ports = [port for node in self.adapters for port in node.ports if port.peer]
        pairs = [(a, b) for a in ports for b in ports if a is not b]
        return {
            (str(a), str(b))
            for a, b in pairs
            if (path := self.path(a, b)) and path[-1].peer is b and wanted.intersection(path)
        }

    def statistics(self) -> list[dict[str, int | str]]:
        """One row for each process that has used a device, OpenSM aside."""
        rows = []
        for index in range(1, self.world.get(None, "process_count") + 1):
            row = {f: self.world.get(("process", index), f) for f in ["pid", *STATISTICS]}
            for field in "host", "program":
                row[field] = bytes(self.world.get(("process", index), field)).rstrip(b"\0").decode()
            if row["host"] in self.hosts:
                rows.append(row)
        return rows
