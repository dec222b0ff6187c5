"""The launcher's view of the shared file that common/world.h defines."""
import mmap
import os
import struct
from pathlib import Path
from typing import Any

from .topology import Node, Port

CHECKOUT = Path(__file__).resolve().parents[4]
BUILD = Path(os.environ.get("IBMATRIX_BUILD", CHECKOUT / "build")).resolve()
UNICAST_LIDS, MAX_PORTS = 0xC000, 1 << 18


class World:
    def __init__(self, folder: Path) -> None:
        self._fields: dict[tuple[str, str], tuple[int, int, str]] = {}
        for line in (folder / "layout").read_text().splitlines():
            table, name, offset, size, code = line.split()
            self._fields[table, name] = int(offset), int(size), code
        with open(folder / "world", "a+b") as file:
            file.truncate(self._fields["rows", "world"][1])
            self._memory = mmap.mmap(file.fileno(), 0)

    def _row(self, table: str, index: int) -> int:
        start, size, _ = self._fields["rows", table]
        return start + index * size

    def _view(self, row: Node | Port | tuple[str, int] | None, name: str) -> memoryview:
        if isinstance(row, (Node, Port)):
            row = ("node" if isinstance(row, Node) else "port", row.index)
        table, index = row or ("world", 0)
        offset, size, code = self._fields[table, name]
        start = self._row(table, index) + offset
        return memoryview(self._memory)[start : start + size].cast(code.replace("s", "B"))

    def get(self, row: Node | Port | tuple[str, int] | None, name: str) -> Any:
        """A number, or a list for an array. Row None is the world's own fields."""
        values = self._view(row, name).tolist()
        return values[0] if len(values) == 1 else values

    def set(self, row: Node | Port | tuple[str, int] | None, **values: Any) -> None:
        """An array takes a list, which is padded with zeros."""
        for name, value in values.items():
            view = self._view(row, name)
            items = value if isinstance(value, list) else [value]
            packed = struct.pack(f"{len(items)}{view.format}", *items)
            view.cast("B")[:] = packed.ljust(view.nbytes, b"\0")

    def table(self, switch: Node) -> memoryview:
        start = self._row("table", self.get(switch, "table"))
        return memoryview(self._memory)[start : start + UNICAST_LIDS]
