"""Lines that give hosts GPUs, and take parts of GPUDirect away."""
import os
import shutil
import struct
from pathlib import Path

from . import hosts
from .line_group import Lines
from .topology import RigError
from .world import BUILD, MAX_PORTS

DRIVER = BUILD / "rigs/libcuda-stand-in.so"


def configuration_space(folder: Path, last_bus: int) -> bytes:
    """The header that says what a function is, and for a bridge which buses lie behind it."""
    vendor, device, kind = (int((folder / f).read_text(), 0) for f in ("vendor", "device", "class"))
    is_bridge, bus = kind >> 8 == 0x0604, int(folder.name[5:7], 16)
    header = struct.pack("<HH4xI2xB9x", vendor, device, kind << 8, is_bridge)
    return (header + bytes([bus, bus + 1, last_bus] * is_bridge)).ljust(256, b"\0")


def list_on_bus(root: Path, folder: Path, last_bus: int) -> None:
    (folder / "config").write_bytes(configuration_space(folder, last_bus))
    hosts.write(folder, revision="0x00", subsystem_vendor="0x0000", subsystem_device="0x0000")
    entry = root / "sys/bus/pci/devices" / folder.name
    entry.parent.mkdir(parents=True, exist_ok=True)
    if not entry.exists():
        entry.symlink_to(os.path.relpath(folder, entry.parent))


class GpuLines(Lines):
    def _roots(self, host: str) -> set[Path]:
        return {adapter.root for adapter in self.fabric.adapters_of(host)}

    def gpus(self, adapters: str) -> None:
        """each adapter gets a GPU under its PCIe switch, with a driver, dma-buf and peermem"""
        if not DRIVER.exists():
            raise RigError(f"build the target 'rigs' in {BUILD}")
        for adapter in self.fabric.adapters_of(adapters):
            bus = int(adapter.pci[1].name[5:7], 16)
            gpu = adapter.pci[2] / f"0000:{bus:02x}:01.0"
            hosts.write(gpu, vendor="0x10de", device="0x2330", **{"class": "0x030200", ".gpu": ""})
            for name in "numa_node", "local_cpulist":
                shutil.copy(adapter.pci[0] / name, gpu)
            adapter.set_pcie_maximum(gpu, 4, 16)
            adapter.set_pcie_link(gpu, 4, 16)
            list_on_bus(adapter.root, gpu, 0)
            # The way between the two is two more links, in rows from the table's end.
            row = MAX_PORTS - 2 * adapter.node.index
            self.world.set(adapter.node, gpu_bus=bus, gpu_out=row, gpu_in=row + 1)
            self._set_gpu_rate(adapter, hosts.pcie_bytes_per_ns(16, 16))
        roots = self._roots(adapters)
        for adapter in self.fabric.adapters.values():
            for folder in adapter.pci if adapter.root in roots else []:
                list_on_bus(adapter.root, folder, int(adapter.pci[0].name[5:7], 16))
        for root in roots:
            hosts.write(root / "sys/module/nvidia", version="550.90.07", **{".dma-buf": ""})
            hosts.write(root / "sys/module/nvidia_peermem", version="550.90.07")
            (root / "usr/lib").mkdir(parents=True, exist_ok=True)
            (root / "usr/lib/libcuda.so.1").unlink(missing_ok=True)
            (root / "usr/lib/libcuda.so.1").symlink_to(DRIVER)

    def _set_gpu_rate(self, adapter: hosts.Adapter, bytes_per_ns: float) -> None:
        for direction in "gpu_out", "gpu_in":
            row = self.world.get(adapter.node, direction)
            if not row:
                raise RigError(f"{adapter.node.name} has no GPU; give `gpus` first")
            self.world.set(("port", row), bytes_per_ns=bytes_per_ns)

    def slow_gpu(self, adapters: str, percent: float) -> None:
        """to and from its GPU's memory, it moves only this share of its port's rate"""
        for adapter in self.fabric.adapters_of(adapters):
            rate = self.world.get(adapter.ports[0], "bytes_per_ns")
            self._set_gpu_rate(adapter, rate * percent / 100)

    def no_dma_buf(self, host: str, where: str = "driver") -> None:
        """the GPU's driver cannot export a dma-buf, or with `verbs` the adapter cannot take one"""
        for root in self._roots(host):
            if where == "verbs":
                hosts.write(root, no_dma_buf=1)
            else:
                (root / "sys/module/nvidia/.dma-buf").unlink()

    def no_peermem(self, host: str) -> None:
        """nvidia_peermem is not loaded"""
        for root in self._roots(host):
            shutil.rmtree(root / "sys/module/nvidia_peermem")

    def no_gpu_driver(self, host: str) -> None:
        """the GPUs are on the bus, but there is no libcuda.so.1"""
        for root in self._roots(host):
            (root / "usr/lib/libcuda.so.1").unlink()
            shutil.rmtree(root / "sys/module")
