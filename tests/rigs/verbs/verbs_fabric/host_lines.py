"""Lines that change a host's set-up."""
import shutil

from . import hosts
from .line_group import Lines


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
                adapter.make_ethernet(port, gid_index)

    def verbs_rate(self, ports: str, rate: str) -> None:
        """verbs and sysfs report this rate, such as 4xEDR; the netdev's speed stays true"""
        lanes, speed = rate.split("x")
        width = {count: code for code, count in hosts.LANES.items()}[int(lanes)]
        code = {name: code for code, (name, _) in hosts.LANE_RATES.items()}[speed]
        self._set_ports(ports, shown_width=width, shown_speed=code)

    def vf_down(self, ports: str) -> None:
        """a virtual function that is Down but physically LinkUp, with LID 0xffff"""
        self._set_ports(ports, is_virtual=1, is_unassigned=1)

    def no_counters(self, ports: str, folder: str = "*counters") -> None:
        """removes counters or hw_counters from sysfs; both unless named"""
        for adapter in self.fabric.adapters_of(ports):
            for port in set(adapter.ports) & set(self.topology.ports(ports)):
                for path in list(adapter.folder.glob(f"ports/{port.number}/{folder}")):
                    shutil.rmtree(path)

    def lifespan(self, ports: str, milliseconds: int) -> None:
        """hw_counters are cached this long; 12 unless set"""
        self._set_ports(ports, lifespan_ms=milliseconds)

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

    def qp_cap(self, adapters: str, percent: float, above_bytes: int) -> None:
        """with larger messages, one queue pair gets only this share of its port"""
        for node in self.topology.nodes_of(adapters):
            self.world.set(node, qp_share=percent / 100, qp_cap_above_bytes=above_bytes)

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

    def emulated_bridge(self, adapters: str, vendor: int = 0x104C) -> None:
        """QEMU's bridges lie above it, which report 2.5 GT/s x1 and limit nothing"""
        ids = [(vendor, 0x8233), (vendor, 0x8232), (0x1B36 if vendor == 0x104C else vendor, 0xC)]
        for adapter in self.fabric.adapters_of(adapters):
            for folder, (maker, device) in zip(adapter.pci[1:], ids):
                hosts.write(folder, vendor=f"{maker:#06x}", device=f"{device:#06x}")
                (folder / ".emulated").touch()
                adapter.set_pcie_maximum(folder, 1, 1)
                adapter.set_pcie_link(folder, 1, 1)

    def shared_pcie(self, adapters: str, gbps: float) -> None:
        """those of one host share an uplink of this rate, which sysfs does not show"""
        firsts: dict[str, hosts.Adapter] = {}
        for adapter in self.fabric.adapters_of(adapters):
            first = firsts.setdefault(adapter.node.host, adapter)
            for direction in "pcie_out", "pcie_in":
                row = self.world.get(first.node, direction)
                self.world.set(adapter.node, **{direction: row})
                self.world.set(("port", row), bytes_per_ns=gbps / 8)

    def sysfs(self, adapters: str, file: str, text: str) -> None:
        """writes a file such as fw_ver, device/numa_node or device/net/ib0/{operstate,ipv4}"""
        for adapter in self.fabric.adapters_of(adapters):
            path = adapter.folder / file
            hosts.write(path.parent, **{path.name: text})
