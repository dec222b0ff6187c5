"""Lines that change what cables and devices say of themselves, and to whom."""
import os
import random
import shutil

from . import hosts
from .line_group import Lines
from .topology import RigError

REGISTER_MODES = ["on", "none", "refused", "silent", "all-silent", "old"]
FEC_COUNTER_MODES = ["on", "refused", "silent"]
MODULE_KINDS = {"active": 1, "optical": 2, "copper": 3, "unplugged": 4}
QUANTUM_2 = 0xD2F2


def mode_number(mode: str, modes: list[str]) -> int:
    if mode not in modes:
        raise RigError(f"'{mode}' should be one of {', '.join(modes)}")
    return modes.index(mode)


class DeviceLines(Lines):
    def _set_nodes(self, nodes: str, **values: int) -> None:
        for node in self.topology.nodes_of(nodes):
            self.world.set(node, **values)

    def module(self, ports: str, name: str, value: str) -> None:
        """sets the plug's vendor, part, serial, kind, metres, celsius or rx_microwatts"""
        setting: object
        if name in ("vendor", "part", "serial"):
            setting = list(os.fsencode(value)[:16])
        elif name == "kind":
            setting = mode_number(value, list(MODULE_KINDS)) + 1
        else:
            setting = int(value) if name == "metres" else float(value)
        self._set_ports(ports, **{f"module_{name}": setting})

    def transceivers(self, links: str) -> None:
        """each end is an optical module with a serial of its own"""
        for port in self.topology.links(links):
            serial = list(f"MT2412XC{port.index:06d}".encode())
            self.world.set(port, module_kind=MODULE_KINDS["optical"], module_serial=serial)

    def serial(self, ports: str) -> str:
        """prints the serial of each port's plug"""
        serials = (self.world.get(port, "module_serial") for port in self.topology.ports(ports))
        return " ".join(os.fsdecode(bytes(serial).rstrip(b"\0")) for serial in serials)

    def registers(self, nodes: str, mode: str) -> None:
        """how they take register queries: on, none, refused, silent, all-silent or old"""
        self._set_nodes(nodes, registers=mode_number(mode, REGISTER_MODES))

    def fec_counters(self, nodes: str, mode: str) -> None:
        """how they take PortExtendedSpeedsCounters: on, refused or silent"""
        self._set_nodes(nodes, fec_counters=mode_number(mode, FEC_COUNTER_MODES))

    def quantum_2(self, switches: str) -> None:
        """they have Quantum-2's device id"""
        for node in self.topology.nodes_of(switches):
            if node.is_switch:
                self.world.set(node, device_id=QUANTUM_2)

    def keys(self, nodes: str, *kinds: str) -> None:
        """each gets its own m and vs keys, or those named, listed in $VERBS_FABRIC/guid2*key"""
        for kind in kinds or ("m", "vs"):
            mode_number(kind, ["m", "vs"])
            for node in self.topology.nodes_of(nodes):
                key = random.Random(f"{kind}{node.index}").getrandbits(64)
                self.world.set(node, **{f"{kind}_key": key})
            entries = [
                f"{self.world.get(node, 'guid') + port.number:#018x} {key:#018x}\n\n"
                for node in self.topology.nodes
                if (key := self.world.get(node, f"{kind}_key"))
                for port in (node.all_ports[:1] if node.is_switch else node.ports)
            ]
            (self.fabric.folder / f"guid2{kind}key").write_text("".join(entries))

    def multi_plane(self, adapters: str) -> None:
        """its SMPs go through a twin device, smiN, which has no QP1 and no verbs"""
        for adapter in self.fabric.adapters_of(adapters):
            shutil.copytree(
                adapter.folder,
                adapter.twin,
                symlinks=True,
                ignore=shutil.ignore_patterns("*counters"),
            )
            umad = adapter.root / "sys/class/infiniband_mad" / adapter.twin_umad
            hosts.write(umad, ibdev=adapter.twin.name, port=1)
            adapter.create_device_nodes([adapter.twin_umad])
            self.world.set(adapter.ports[0], is_multi_plane=1)
            adapter.publish(adapter.ports[0])
