"""Lines that give hosts ports which are not the fabric's. No subnet manager knows of these."""
import struct

from . import hosts
from .line_group import Lines
from .topology import RigError

NVLINK_FUNCTIONS = 4


def vital_product_data(text: bytes) -> bytes:
    """A name, one read-only vendor field, and the end tag."""
    name, field = b"ConnectX-7 mezzanine", b"VA" + bytes([len(text)]) + text
    tags = [(0x82, name), (0x90, field)]
    return b"".join(struct.pack("<BH", tag, len(data)) + data for tag, data in tags) + b"\x78"


class ExtraPortLines(Lines):
    def _host_names(self, name: str) -> list[str]:
        return list(dict.fromkeys(adapter.node.host for adapter in self.fabric.adapters_of(name)))

    def _add_switch(self, switch: str, names: list[str]) -> list[hosts.Adapter]:
        """Adds a switch with an Active 4x SDR adapter on each port, whose LID is that number."""
        if len(names) > 254:
            raise RigError("one switch takes at most 254 adapters")
        text = [f'Switch {len(names)} "{switch}"']
        text += [f'[{i}] "{name}"[1]' for i, name in enumerate(names, 1)]
        for i, name in enumerate(names, 1):
            text += [f'Hca 1 "{name}"', f'[1] "{switch}"[{i}]']
        file = self.fabric.folder / f"nets/{self.topology.file_count:03d}"
        file.write_text("\n".join(text) + "\n")
        nodes = self.topology.add_file(file)
        self.fabric.describe(nodes)
        for node in nodes:
            self.world.set(node, guid=0xB8CEF60300000000 + 16 * node.index)
            for port in node.ports:
                self.world.set(port, state=4, phys_state=5, width=2, speed=1, bytes_per_ns=1.0)
        adapters = []
        for lid, node in enumerate(nodes[1:], 1):
            self.world.table(nodes[0])[lid] = lid
            self.world.set(node.ports[0], lid=lid, sm_lid=1)
            hosts.set_gids(self.world, node.ports[0], {0: ("local", hosts.GID_IB)})
            slot = self.topology.hosts[node.host].index(node)
            adapters.append(hosts.Adapter(self.world, self.fabric.root(node.host), node, slot))
            self.fabric.adapters[node] = adapters[-1]
            adapters[-1].create()
        return adapters

    def front_end(self, host: str, rdma: str = "") -> None:
        """adds an Ethernet adapter with the default route; RDMA works there only with `rdma`"""
        names = [f"{name} front-end" for name in self._host_names(host)]
        for adapter in self._add_switch("front-end", names):
            (port,) = adapter.ports
            adapter.make_ethernet(port)
            self.world.set(port, dead=0 if rdma else 1)
            self.default_route(str(port))

    def default_route(self, ports: str) -> None:
        """/proc/net/route has the default route on this port's interface"""
        for port in self.topology.adapter_ports(ports):
            adapter = self.fabric.adapters[port.node]
            interface = adapter.interface(port).name
            hosts.set_default_route(adapter.root, interface, hosts.ipv4_address(port))

    def nvlink_ports(self, host: str, root: str = "") -> None:
        """adds an HGX B200's four NVLink management ports; their vpd opens only with `root`"""
        for name in self._host_names(host):
            functions = [f"{name} function {i}" for i in range(NVLINK_FUNCTIONS)]
            for adapter in self._add_switch(f"nvswitch-{name}", functions):
                # Only some of the slot's functions carry the mark.
                mark = b":SMDL=SW_MNG" if adapter.node.function >= 2 else b""
                vpd = adapter.pci[0] / "vpd"
                vpd.write_bytes(vital_product_data(b"MLX:MN=MLNX:CSKU=V2" + mark))
                vpd.chmod(0o644 if root else 0o600)
