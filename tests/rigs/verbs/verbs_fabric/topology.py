"""Nodes, cables and hosts, read from net files, and the names that tests call them by."""
from __future__ import annotations

import collections
import dataclasses
import fnmatch
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

NODE_LINE = re.compile(r'(Switch|Hca|Ca)\s+(\d+)\s+"([^"]*)"(?:\s*#\s*"([^"]*)")?')
PORT_LINE = re.compile(r'\[(\d+)\][^"]*"([^"]*)"\[(\d+)\](.*)')
SETTING_LINE = re.compile(r"(\w*guids?|vendid|devid|width|speed|extspeed)\s*=")
# Without a known device, the tools do not ask a node about FDR10.
SWITCH_IDS, ADAPTER_IDS = ["vendid=0x2c9", "devid=0xcb20"], ["vendid=0x2c9", "devid=0x1017"]


class RigError(Exception):
    """The rig was asked for something that it cannot do."""


@dataclasses.dataclass(eq=False)
class Port:
    node: Node
    number: int
    index: int
    peer: Port | None = None
    rate: str = ""

    def __str__(self) -> str:
        if self.node.is_switch:
            return f"{self.node.name}[{self.number}]"
        return f"{self.node.host}:{self.node.device}:{self.number}"


@dataclasses.dataclass(eq=False)
class Node:
    index: int
    id: str
    name: str
    is_switch: bool
    settings: list[str]
    file: int = 0
    host: str = ""
    device: str = ""
    function: int = 0  # of its PCI slot
    # Port 0 first, which only a switch uses.
    all_ports: list[Port] = dataclasses.field(default_factory=list)

    @property
    def ports(self) -> list[Port]:
        return self.all_ports[1:]


class Topology:
    def __init__(self, files: Iterable[Path]) -> None:
        self.nodes: list[Node] = []
        self.port_rows = 1
        self.hosts: dict[str, list[Node]] = {}
        self.file_count = 0
        for file in files:
            self.add_file(file)

    def add_file(self, file: Path) -> list[Node]:
        known = len(self.nodes)
        self._read(file)
        for node in self.nodes[known:]:
            node.file = self.file_count
        self.file_count += 1
        self._name_hosts(self.nodes[known:])
        return self.nodes[known:]

    def _add_node(self, match: re.Match[str], settings: list[str]) -> Node:
        is_switch, count = match[1] == "Switch", int(match[2])
        node = Node(len(self.nodes) + 1, match[3], match[4] or match[3], is_switch, settings)
        node.all_ports = [Port(node, i, self.port_rows + i) for i in range(count + 1)]
        # Two more rows stand for an adapter's PCIe link.
        self.port_rows += count + 3
        self.nodes.append(node)
        return node

    def _read(self, file: Path) -> None:
        by_id: dict[str, Node] = {}
        cables: list[tuple[Port, str, int]] = []
        settings: list[str] = []
        for line in file.read_text(errors="replace").splitlines():
            if match := NODE_LINE.match(line):
                by_id[match[3]], settings = self._add_node(match, settings), []
            elif (match := PORT_LINE.match(line)) and by_id:
                port = self.nodes[-1].all_ports[int(match[1])]
                rate = re.findall(r"\b[swe]=\d+|\b\d+x[A-Z]DR(?:10)?\b", match[4].split('"')[-1])
                port.rate = " ".join(f"# lid 0 {w}" if "x" in w else w for w in rate)
                cables.append((port, match[2], int(match[3])))
            elif SETTING_LINE.match(line):
                settings.append(line)
        if not by_id:
            raise RigError(f"{file} has no nodes")
        for port, peer_id, number in cables:
            if peer_id not in by_id:
                raise RigError(f"{file} has a cable to {peer_id}, but no such node")
            port.peer = by_id[peer_id].all_ports[number]

    def _name_hosts(self, nodes: list[Node]) -> None:
        adapters = [n for n in nodes if not n.is_switch and "Aggregation Node" not in n.name]
        repeats = collections.Counter(node.name for node in adapters)
        for node in adapters:
            host, device, *_ = node.name.split() + ["", ""]
            is_factory_name = " " in node.name and repeats[node.name] > 1
            if is_factory_name or not re.fullmatch(r"[A-Za-z][\w-]*", host):
                host = f"host{node.index}"
            siblings = self.hosts.setdefault(host, [])
            node.host = host
            node.device = device if re.fullmatch(r"mlx\d_\d+", device) else f"mlx5_{len(siblings)}"
            if match := re.search(r" function (\d)$", node.name):
                node.function = int(match[1])
            siblings.append(node)

    def net_lines(self) -> Iterator[str]:
        """One net file for ibsim, in which node I is "nI". ibsim's fastest speed is HDR."""
        for node in self.nodes:
            yield from (SWITCH_IDS if node.is_switch else ADAPTER_IDS) + node.settings
            kind = "Switch" if node.is_switch else "Hca"
            yield f'{kind} {len(node.ports)} "n{node.index}" # "{node.name}"'
            for port in node.ports:
                if port.peer:
                    rate = re.sub("[NX]DR", "HDR", port.rate)
                    yield f'[{port.number}] "n{port.peer.node.index}"[{port.peer.number}] {rate}'
            yield ""

    def manager_ports(self) -> Iterator[Port]:
        """Where each subnet's manager sits: on its first switch, or else on an adapter."""
        reached: set[Node] = set()
        for first in self.nodes:
            if first.is_switch and first not in reached:
                yield first.all_ports[0]
                frontier = {first}
                while frontier:
                    reached |= frontier
                    near = {p.peer.node for node in frontier for p in node.ports if p.peer}
                    frontier = {node for node in near if node.is_switch} - reached
        for port in self.adapter_ports("all"):
            if port.peer and not port.peer.node.is_switch and port.index < port.peer.index:
                yield port

    def ports(self, name: str) -> list[Port]:
        """The ports of all, SWITCH, SWITCH[N], HOST, HOST:DEVICE or HOST:DEVICE:N, with * and ?."""
        base, number = name, 0
        if match := re.fullmatch(r"(.*)\[(\d+)\]|(.*:.*):(\d+)", name):
            base, number = match[1] or match[3], int(match[2] or match[4])
        fits = re.compile(fnmatch.translate("*" if base == "all" else base)).match
        found = [
            port
            for node in self.nodes
            if fits(node.name)
            or fits(node.id)
            or (node.host and (fits(node.host) or fits(f"{node.host}:{node.device}")))
            for port in node.ports
            if number in (0, port.number)
        ]
        if not found:
            raise RigError(f"nothing is called {name}")
        return found

    def adapter_ports(self, name: str) -> list[Port]:
        return [port for port in self.ports(name) if port.node.host]

    def nodes_of(self, name: str) -> list[Node]:
        return list(dict.fromkeys(port.node for port in self.ports(name)))

    def links(self, name: str) -> list[Port]:
        """The sending ends of A>B, of A=B (both ways), of SWITCH[N] or of all of A's cables."""
        a, sign, b = (re.split("([>=])", name, maxsplit=1) + ["", ""])[:3]
        far = set(self.ports(b or "all"))
        found = [port for port in self.ports(a) if port.peer in far]
        if sign == "=" or not (sign or a.endswith("]")):
            found += [port.peer for port in found if port.peer]
        if not found:
            raise RigError(f"there is no cable {name}")
        return list(dict.fromkeys(found))
