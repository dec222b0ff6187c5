"""The lines that change a fabric or ask about it. A method's docstring is its help.

LINKS is A>B (the cables from A to B, one way), A=B (both ways), SWITCH[N] (what leaves that port),
or one name for both ways of all its cables. A name, also for PORTS, is all, SWITCH, HOST,
HOST:DEVICE or HOST:DEVICE:PORT, and may hold * and ?.
"""
import inspect
import json
import os
import shlex
import shutil
import signal
import time

from . import hosts
from .fabric import Fabric
from .topology import RigError

HEALTHY = dict.fromkeys(["dead", "max_payload", "delay_ns", "overload_flows"], 0)
HEALTHY |= dict.fromkeys(["slowdown", "loss", "overload_loss", "noise", "corruption"], 0)


class Lines:
    def __init__(self, fabric: Fabric) -> None:
        self.fabric, self.world, self.topology = fabric, fabric.world, fabric.topology

    def _set_links(self, links: str, **values: float) -> None:
        for port in self.topology.links(links):
            self.world.set(port, **values)

    def _set_ports(self, name: str, **values: object) -> None:
        ports = self.topology.ports(name)
        for port in ports:
            self.world.set(port, **values)
        self.fabric.publish(ports)


class LinkLines(Lines):
    def slow(self, links: str, percent: float) -> None:
        """carries only this share of its rate"""
        self._set_links(links, slowdown=1 - percent / 100)

    def lossy(self, links: str, percent: float) -> None:
        """damages this share of packets, which are counted and sent again"""
        self._set_links(links, loss=percent / 100)

    def lossy_under_load(self, links: str, percent: float, other_flows: int = 1) -> None:
        """discards this share of a flow's packets while it carries so many flows already"""
        self._set_links(links, overload_loss=percent / 100, overload_flows=other_flows)

    def noisy(self, links: str, percent: float) -> None:
        """counts a symbol error for this share of packets, and loses none"""
        self._set_links(links, noise=percent / 100)

    def corrupt(self, links: str, percent: float = 100) -> None:
        """flips a bit in this share of messages"""
        self._set_links(links, corruption=percent / 100)

    def delay(self, links: str, microseconds: float) -> None:
        """adds latency"""
        self._set_links(links, delay_ns=int(microseconds * 1000))

    def max_packet(self, links: str, payload_bytes: int) -> None:
        """drops larger packets"""
        self._set_links(links, max_payload=payload_bytes)

    def dead(self, links: str) -> None:
        """stays Active and passes SMPs, but nothing else"""
        self._set_links(links, dead=1)

    def cut(self, links: str) -> None:
        """stays Active and passes nothing, so discovery stops there too"""
        self._set_links(links, dead=2)

    def busy(self, links: str, percent: float) -> None:
        """other jobs take this share, as the counters show"""
        now_ns = time.monotonic_ns()
        for port in self.topology.links(links):
            get = self.world.get
            sent = int(get(port, "busy") * get(port, "bytes_per_ns") * (now_ns - get(port, "busy_since_ns")))
            self.world.set(port, xmit_bytes=get(port, "xmit_bytes") + sent)
            self.world.set(port.peer, rcv_bytes=get(port.peer, "rcv_bytes") + sent)
            self.world.set(port, busy_since_ns=now_ns, busy=min(percent / 100, 0.999))

    def heal(self, links: str) -> None:
        """undoes all of the above"""
        self.busy(links, 0)
        self._set_links(links, **HEALTHY)

    def down(self, links: str) -> None:
        """pulls the cable; OpenSM notices at the next sweep"""
        for port in self.topology.links(links):
            if self.world.get(port, "state") != 1:
                self.fabric.console("Unlink", port)
                for end in port, port.peer:
                    self.world.set(end, link_downed=self.world.get(end, "link_downed") + 1)

    def up(self, links: str) -> None:
        """plugs it in again; it is in Init until the next sweep"""
        for port in self.topology.links(links):
            if self.world.get(port, "state") == 1:
                self.fabric.console("ReLink", port)

    def counter(self, ports: str, name: str, value: int) -> None:
        """sets symbol_errors, rcv_errors, link_downed, xmit_discards, xmit_bytes or the like"""
        self._set_ports(ports, **{name: value})

    def supports(self, ports: str, rate: str) -> None:
        """claims to support a rate, such as 4xEDR, beyond what the net file enables"""
        lanes, speed = rate.split("x")
        widths = {count: code for code, count in hosts.LANES.items()}[int(lanes)] | 1
        speeds = (2 << ["SDR", "DDR", "QDR", "FDR", "EDR", "HDR"].index(speed)) - 1
        self._set_ports(
            ports,
            supported_widths=widths,
            supported_speeds=speeds & 7,
            supported_ext_speeds=speeds >> 3,
        )


class SubnetLines(Lines):
    def sweep(self) -> None:
        """has OpenSM sweep and reroute, and waits for it"""
        self.fabric.sweep()

    def stop_sm(self) -> None:
        """ends OpenSM"""
        for log, pid in self.fabric.managers().items():
            os.kill(pid, signal.SIGKILL)
            log.with_name("opensm.pid").unlink()

    def route(self, switch: str, ports: str, exit_port: int) -> None:
        """changes the switch's table entries for these ports' LIDs"""
        for node in self.topology.nodes_of(switch):
            for port in self.topology.adapter_ports(ports):
                lid, count = self.world.get(port, "lid"), 1 << self.world.get(port, "lmc")
                self.world.table(node)[lid : lid + count] = bytes([exit_port]) * count

    def hole(self, switch: str, ports: str) -> None:
        """removes them"""
        self.route(switch, ports, 255)

    def spray(self, on: int = 1) -> None:
        """adaptive routing: data spreads evenly over all shortest paths"""
        self.world.set(None, spray=on)

    def lid(self, port: str, lid: int) -> None:
        """changes a LID; the tables follow at the next sweep"""
        self.fabric.console("Baselid", self.topology.adapter_ports(port)[0], str(lid))

    def init(self, ports: str) -> None:
        """leaves the link up but unconfigured, with LID 0"""
        for port in self.topology.adapter_ports(ports):
            self.fabric.console("Clear", port)
            self.fabric.console("ReLink", port)

    def m_key(self, nodes: str, key: int) -> None:
        """these nodes ignore SMPs without the key"""
        for node in self.topology.nodes_of(nodes):
            self.world.set(node, m_key=key)

    def after(self, megabytes: float, *line: str) -> None:
        """waits until the hosts have sent so much in all, then does the line; ; separates several"""
        while self.world.get(None, "bytes_sent") <= megabytes * 1e6:
            time.sleep(0.001)
        for part in shlex.join(line).replace("';'", "\n").splitlines():
            run_line(self.fabric, part)

    def crossing(self, links: str) -> str:
        """prints the pairs whose data the tables send over it"""
        return "\n".join(f"{a} {b}" for a, b in sorted(self.fabric.crossing(links)))

    def path(self, source: str, target: str) -> str:
        """prints the sending end of each link on the way"""
        ends = [self.topology.adapter_ports(name)[0] for name in (source, target)]
        return " ".join(map(str, self.fabric.path(*ends)))

    def stats(self) -> str:
        """prints each process's queue pairs, commands, bytes and MADs, as JSON"""
        return json.dumps(self.fabric.statistics())


class HostLines(Lines):
    def unreachable(self, host: str) -> None:
        """ssh and mpiexec cannot reach it"""
        for adapter in self.fabric.adapters_of(host):
            (adapter.root / "unreachable").touch()

    def no_device(self, adapters: str) -> None:
        """the host does not see it"""
        self.no_device_node(adapters)
        for adapter in self.fabric.adapters_of(adapters):
            shutil.rmtree(adapter.folder)
            shutil.rmtree(adapter.root / f"sys/class/infiniband_verbs/uverbs{adapter.slot}")

    def no_device_node(self, adapters: str) -> None:
        """it is in /sys but not in /dev"""
        for adapter in self.fabric.adapters_of(adapters):
            for path in adapter.device_nodes():
                path.unlink()

    def root_only(self, adapters: str, nodes: str = "umad") -> None:
        """opening its umad or uverbs nodes is refused, also to root"""
        for adapter in self.fabric.adapters_of(adapters):
            for path in adapter.device_nodes():
                if path.name.startswith(nodes):
                    path.chmod(0o600)

    def virtual(self, ports: str) -> None:
        """a virtual function: no SMPs, and queue pairs need a GRH"""
        self._set_ports(ports, is_virtual=1)

    def mtu(self, ports: str, payload_bytes: int) -> None:
        """4096 unless set"""
        self._set_ports(ports, mtu_cap=payload_bytes)

    def pkeys(self, ports: str, *keys: int) -> None:
        """the P_Key table, 0xffff unless set"""
        self._set_ports(ports, pkeys=list(keys))

    def ethernet(self, ports: str, gid_index: int = 3) -> None:
        """RoCE, with the IPv4 RoCE v2 GID at this index (from 3), v1's before it"""
        for adapter in self.fabric.adapters_of(ports):
            for port in set(adapter.ports) & set(self.topology.ports(ports)):
                shutil.rmtree(adapter.interface(port))
                self.world.set(port, is_ethernet=1)
                adapter.add_interface(port)
                v1, v2 = hosts.GID_ROCE_V1, hosts.GID_ROCE_V2
                entries = {0: ("local", v1), 1: ("local", v2), gid_index - 1: ("ipv4", v1)}
                hosts.set_gids(self.world, port, entries | {gid_index: ("ipv4", v2)})
                adapter.publish(port)

    def no_gid(self, ports: str) -> None:
        """empties the GID table"""
        self._set_ports(ports, gids=[])

    def memlock(self, host: str, limit_bytes: int) -> None:
        """for each process; unlimited unless set"""
        for adapter in self.fabric.adapters_of(host):
            hosts.write(adapter.root, memlock=limit_bytes)

    def limit(self, adapters: str, name: str, value: int) -> None:
        """sets max_qp, max_qp_wr, max_cqe, max_inline or min_ack_timeout"""
        for node in self.topology.nodes_of(adapters):
            self.world.set(node, **{name: value})

    def qp_delay(self, adapters: str, microseconds: float) -> None:
        """each queue-pair command takes this long"""
        self.limit(adapters, "qp_command_ns", int(microseconds * 1000))

    def mad_delay(self, ports: str, microseconds: float) -> None:
        """the kernel frees one of its 512 receive slots this often; 1 unless set"""
        self._set_ports(ports, mad_service_ns=int(microseconds * 1000))

    def pcie(self, adapters: str, hop: int, generation: int, lanes: int) -> None:
        """trains the adapter's own link (hop 0) or the one above (1) to this, from Gen4 x16"""
        for adapter in self.fabric.adapters_of(adapters):
            for end in adapter.pci[2 * hop : 2 * hop + 2]:
                adapter.set_pcie_link(end, generation, lanes)
            for direction in "pcie_out", "pcie_in":
                row = ("port", self.world.get(adapter.node, direction))
                self.world.set(row, bytes_per_ns=adapter.pcie_bytes_per_ns())

    def pcie_max(self, adapters: str, level: int, generation: int, lanes: int) -> None:
        """what the adapter (level 0), its slot (1) or the bridges above (2, 3) can do"""
        for adapter in self.fabric.adapters_of(adapters):
            adapter.set_pcie_maximum(adapter.pci[level], generation, lanes)

    def sysfs(self, adapters: str, file: str, text: str) -> None:
        """writes a file such as fw_ver, device/numa_node or device/net/ib0/{operstate,ipv4}"""
        for adapter in self.fabric.adapters_of(adapters):
            path = adapter.folder / file
            hosts.write(path.parent, **{path.name: text})


LINES = {
    name.replace("_", "-"): (group, method)
    for group in (LinkLines, SubnetLines, HostLines)
    for name, method in vars(group).items()
    if not name.startswith("_")
}


def usage(name: str) -> str:
    words = [name]
    for parameter in list(inspect.signature(LINES[name][1]).parameters.values())[1:]:
        word = parameter.name.upper() + "..." * (parameter.kind is parameter.VAR_POSITIONAL)
        words.append(word if parameter.default is parameter.empty else f"[{word}]")
    return " ".join(words)


def help_text() -> str:
    rows = [f"  {usage(name):<34} {method.__doc__}" for name, (_, method) in LINES.items()]
    return "\n".join(["Lines:", *rows, __doc__.partition("\n")[2]])


def run_line(fabric: Fabric, line: str) -> str:
    name, *words = shlex.split(line) or [""]
    if name not in LINES:
        raise RigError(f"no line starts with '{name}'; see verbs-fabric --help")
    group, method = LINES[name]
    kinds = [p.annotation for p in inspect.signature(method).parameters.values()][1:] or [str]
    kinds += kinds[-1:] * len(words)
    try:
        values = [int(word, 0) if kind is int else kind(word) for kind, word in zip(kinds, words)]
        inspect.signature(method).bind(None, *values)
    except (TypeError, ValueError):
        raise RigError(f"'{line}' should be: {usage(name)}") from None
    return method(group(fabric), *values) or ""
