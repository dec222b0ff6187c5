"""Each simulated host's part of /sys and /dev, as Linux lays them out."""
import ipaddress
import shutil
import socket
from pathlib import Path

from . import counter_files
from .topology import Node, Port
from .world import World

STATES = {1: "DOWN", 2: "INIT", 3: "ARMED", 4: "ACTIVE"}
PHYSICAL_STATES = {2: "Polling", 3: "Disabled", 5: "LinkUp"}
LANES = {1: 1, 2: 4, 4: 8, 8: 12, 16: 2}
LANE_RATES = {1: ("SDR", 2.5), 2: ("DDR", 5), 4: ("QDR", 10), 8: ("FDR10", 10)}
LANE_RATES |= {16: ("FDR", 14), 32: ("EDR", 25), 64: ("HDR", 50)}
PCIE_TRANSFERS = {1: 2.5, 2: 5.0, 3: 8.0, 4: 16.0, 5: 32.0}
# A TLP of 256 bytes has 16 of header, 2 of sequence number, 4 of LCRC and 2 of framing. The link's
# acknowledgements and credits then take a fiftieth.
PCIE_PAYLOAD_SHARE = 256 / (256 + 16 + 2 + 4 + 2) * 0.98
GID_IB, GID_ROCE_V1, GID_ROCE_V2 = range(3)
CAPABILITIES, NO_SMI = 0x0050C048, 0x400
SMI_TWIN = 1 << 30


def pcie_bytes_per_ns(transfers: float, lanes: int) -> float:
    return transfers * (128 / 130 if transfers >= 8 else 8 / 10) * PCIE_PAYLOAD_SHARE * lanes / 8


def write(folder: Path, **files: object) -> None:
    """Replaces each file in one step, since a program may be reading it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        text, path = f"{value}\n", folder / name
        if not path.exists():
            path.write_text(text)
        elif path.read_text() != text:
            (folder / ".new").write_text(text)
            (folder / ".new").replace(path)


def colon_groups(value: int, count: int) -> str:
    return ":".join(f"{value >> 16 * i & 0xFFFF:04x}" for i in reversed(range(count)))


def ipv4_address(port: Port) -> ipaddress.IPv4Address:
    """Each net file is one /16, in a range that is set aside for such use."""
    return ipaddress.IPv4Address("100.64.0.0") + (port.node.file << 16) + port.index % 2**16


def set_default_route(root: Path, interface: str, own: ipaddress.IPv4Address) -> None:
    """/proc/net/route prints each address as the processor reads it."""
    mask = 0xFFFF0000
    network = int(own) & mask
    rows = ["Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT"]
    for route in (0, network + 1, 0), (network, 0, mask):
        to, via, bits = (f"{socket.htonl(address):08X}" for address in route)
        rows.append(f"{interface} {to} {via} {3 if route[1] else 1:04X} 0 0 100 {bits} 0 0 0")
    write(root / "proc/net", route="\n".join(rows).replace(" ", "\t"))
    (root / "proc/net/ipv6_route").touch()


class Adapter:
    """One device of one host. `slot` counts the host's devices."""

    def __init__(self, world: World, root: Path, node: Node, slot: int) -> None:
        self.world, self.root, self.node, self.slot = world, root, node, slot
        self.name = node.device or "switch0"
        self.ports = node.all_ports[:1] if node.is_switch else node.ports
        self.folder = root / "sys/class/infiniband" / self.name
        self.twin, self.twin_umad = self.folder.with_name(f"smi{slot}"), f"umad{4 * slot + 3}"
        bus = 4 * (slot - node.function)
        # The adapter, a PCIe switch's downstream and upstream ports, and the root port.
        names = [f"0000:{bus + i:02x}:{int(i == 0):02x}.0" for i in range(4)]
        names[3] = f"{names[3][:-1]}{node.function}"
        top = root / f"sys/devices/pci0000:{bus:02x}"
        self.pci = [top.joinpath(*names[: 4 - i]) for i in range(4)]

    def umad_name(self, port: Port) -> str:
        return f"umad{4 * self.slot + max(port.number - 1, 0)}"

    def interface(self, port: Port) -> Path:
        kind = "eth" if self.world.get(port, "is_ethernet") else "ib"
        return self.pci[0] / "net" / f"{kind}{self.slot * len(self.ports) + port.number - 1}"

    def add_interface(self, port: Port) -> None:
        folder = self.interface(port)
        write(folder, type=1 if self.world.get(port, "is_ethernet") else 32, operstate="up")
        write(folder, dev_port=port.number - 1, ipv4=ipv4_address(port))
        write(folder, speed=round(self.world.get(port, "bytes_per_ns") * 8000))
        (folder / "device").symlink_to(self.pci[0])
        (self.root / "sys/class/net").mkdir(exist_ok=True)
        (self.root / "sys/class/net" / folder.name).symlink_to(folder)

    def make_ethernet(self, port: Port, gid_index: int = 3) -> None:
        (self.root / "sys/class/net" / self.interface(port).name).unlink()
        shutil.rmtree(self.interface(port))
        self.world.set(port, is_ethernet=1)
        self.add_interface(port)
        write(self.pci[0], **{"class": "0x020000"})
        counter_files.add_congestion(self.folder / "ports" / str(port.number))
        entries = {0: ("local", GID_ROCE_V1), 1: ("local", GID_ROCE_V2)}
        entries |= {gid_index - 1: ("ipv4", GID_ROCE_V1), gid_index: ("ipv4", GID_ROCE_V2)}
        set_gids(self.world, port, entries)
        self.publish(port)

    def device_nodes(self) -> dict[Path, int]:
        """Each node in /dev is a file that holds the row of the world that it stands for."""
        rows = {f"uverbs{self.slot}": self.node.index}
        for port in self.ports:
            rows[self.umad_name(port)] = port.index
            rows[self.umad_name(port).replace("umad", "issm")] = port.index
        if self.twin.exists():
            rows[self.twin_umad] = self.ports[0].index + SMI_TWIN
        return {self.root / "dev/infiniband" / name: row for name, row in rows.items()}

    def create_device_nodes(self, names: list[str] | None = None) -> None:
        for path, row in self.device_nodes().items():
            if names is None or path.name in names:
                write(path.parent, **{path.name: row})
                path.chmod(0o666)

    def create(self) -> None:
        guid = colon_groups(self.world.get(self.node, "guid"), 4)
        node_type = "2: switch" if self.node.is_switch else "1: CA"
        write(self.folder, node_type=node_type, node_guid=guid, sys_image_guid=guid, hw_rev="0x0")
        write(self.folder, node_desc=self.node.name, fw_ver="16.35.3006", hca_type="MT4119")
        write(self.folder, board_id="SIMULATED")
        classes = self.root / "sys/class"
        write(classes / "infiniband_mad", abi_version=5)
        write(classes / f"infiniband_verbs/uverbs{self.slot}", ibdev=self.name)
        self.create_device_nodes()
        for hop, folder in enumerate(self.pci):
            write(folder, numa_node=-1, vendor="0x15b3", local_cpulist=self._every_cpu())
            write(folder, **{"class": "0x060400" if hop else "0x020700"})
            write(folder, device="0x1979" if hop else "0x1017")
            self.set_pcie_maximum(folder, 4, 16)
            self.set_pcie_link(folder, 4, 16)
        (self.folder / "device").symlink_to(self.pci[0])
        for port in self.ports:
            write(
                classes / "infiniband_mad" / self.umad_name(port), ibdev=self.name, port=port.number
            )
            if port.number:
                self.add_interface(port)
            self.publish(port)
            counter_files.create(self.folder / "ports" / str(port.number), port.index)

    @staticmethod
    def _every_cpu() -> str:
        return Path("/sys/devices/system/cpu/online").read_text().strip()

    @staticmethod
    def set_pcie_maximum(folder: Path, generation: int, lanes: int) -> None:
        write(
            folder, max_link_speed=f"{PCIE_TRANSFERS[generation]} GT/s PCIe", max_link_width=lanes
        )

    @staticmethod
    def set_pcie_link(folder: Path, generation: int, lanes: int) -> None:
        speed = f"{PCIE_TRANSFERS[generation]} GT/s PCIe"
        write(folder, current_link_speed=speed, current_link_width=lanes)

    def pcie_bytes_per_ns(self) -> float:
        """The slowest link on the way, emulated ones aside."""
        return min(
            pcie_bytes_per_ns(
                float((folder / "current_link_speed").read_text().split()[0]),
                int((folder / "current_link_width").read_text()),
            )
            for folder in self.pci
            if not (folder / ".emulated").exists()
        )

    def publish(self, port: Port) -> None:
        """Brings a port's files up to date with the world."""
        no_smi = NO_SMI * self.world.get(port, "is_multi_plane")
        for device, capabilities in (self.folder, CAPABILITIES | no_smi), (self.twin, CAPABILITIES):
            if device.exists():
                self._write_port(device / "ports" / str(port.number), port, capabilities)

    def _write_port(self, folder: Path, port: Port, capabilities: int) -> None:
        get = self.world.get
        is_ethernet = get(port, "is_ethernet")
        lid, sm_lid, lmc = (0 if is_ethernet else get(port, f) for f in ("lid", "sm_lid", "lmc"))
        state, physical = get(port, "state"), get(port, "phys_state")
        if get(port, "is_unassigned"):
            lid, sm_lid, state = 0xFFFF, 0, 1
        write(folder, lid=hex(lid), sm_lid=hex(sm_lid), lid_mask_count=lmc, sm_sl=0)
        write(folder, state=f"{state}: {STATES[state]}", cap_mask=f"{capabilities:#010x}")
        write(folder, phys_state=f"{physical}: {PHYSICAL_STATES[physical]}")
        lanes = LANES[get(port, "shown_width") or get(port, "width")]
        speed, lane_rate = LANE_RATES[get(port, "shown_speed") or get(port, "speed")]
        write(folder, rate=f"{lanes * lane_rate:g} Gb/sec ({lanes}X {speed})")
        write(folder, link_layer="Ethernet" if is_ethernet else "InfiniBand")
        write(folder / "pkeys", **{str(i): f"{k:#06x}" for i, k in enumerate(get(port, "pkeys"))})
        gids = bytes(get(port, "gids"))
        for i, kind in enumerate(get(port, "gid_types")):
            gid = ipaddress.IPv6Address(gids[16 * i : 16 * i + 16])
            write(folder / "gids", **{str(i): colon_groups(int(gid), 8)})
            if int(gid):
                name = "RoCE v2" if kind == GID_ROCE_V2 else "IB/RoCE v1"
                write(folder / "gid_attrs/types", **{str(i): name})
                if is_ethernet:
                    write(folder / "gid_attrs/ndevs", **{str(i): self.interface(port).name})


def set_gids(world: World, port: Port, entries: dict[int, tuple[str, int]]) -> None:
    """Each entry is an index, "local" or "ipv4", and a type."""
    guid = world.get(port.node, "guid") + port.number
    values = {"local": 0xFE80 << 112 | guid, "ipv4": 0xFFFF << 32 | int(ipv4_address(port))}
    gids, types = [0] * 256, [0] * 16
    for index, (family, kind) in entries.items():
        gids[16 * index : 16 * index + 16] = values[family].to_bytes(16, "big")
        types[index] = kind
    world.set(port, gids=gids, gid_types=types)
