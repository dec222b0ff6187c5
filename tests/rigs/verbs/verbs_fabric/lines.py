"""The lines that change a fabric or ask about it.

LINKS is A>B (the cables from A to B, one way), A=B (both ways), SWITCH[N] (what leaves that port),
or one name for both ways of all its cables. A name, also for PORTS, is all, SWITCH, HOST,
HOST:DEVICE or HOST:DEVICE:PORT, and may hold * and ?.
"""
import inspect
import json
import os
import shlex
import signal
import threading
import time
import zlib

from .device_lines import DeviceLines
from .extra_ports import ExtraPortLines
from .fabric import Fabric
from .gpu_lines import GpuLines
from .host_lines import HostLines
from .line_group import Lines
from .link_lines import LinkLines
from .topology import RigError

SPRAY_MODES = {"0": 0, "1": 1, "sl": 2, "all": 3, "hidden": 4}
CAN_BE_FLAKY = "slow lossy lossy-under-load noisy corrupt delay max-packet dead cut".split()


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

    def spray(self, mode: str = "1", sl: int = 0) -> None:
        """adaptive routing of plain writes; or 0, all, `sl N` (only N pins), hidden (see docs)"""
        if mode not in SPRAY_MODES:
            raise RigError(f"spray takes one of {', '.join(SPRAY_MODES)}")
        self.world.set(None, pinned_sl=sl, spray=SPRAY_MODES[mode])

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
        """does the lines (parted by ;) once the hosts have sent so much in all"""
        while self.world.get(None, "bytes_sent") <= megabytes * 1e6:
            if not self.fabric.folder.exists():
                return
            time.sleep(0.001)
        self._run_all(line)

    def at(self, seconds: float, *line: str) -> None:
        """does the lines (parted by ;) this long from now"""
        time.sleep(seconds)
        if self.fabric.folder.exists():
            self._run_all(line)

    def _run_all(self, words: tuple[str, ...]) -> None:
        for part in shlex.join(words).replace("';'", "\n").splitlines():
            run_line(self.fabric, part)

    def flaky(self, percent: float, fault: str, links: str, *values: str) -> None:
        """these links' faults, with this new one, apply in a random share of the time slices"""
        if fault not in CAN_BE_FLAKY or not 0 < percent <= 100:
            raise RigError(f"flaky takes a share above 0 and one of {', '.join(CAN_BE_FLAKY)}")
        self._set_links(links, flaky_share=percent / 100, flaky_seed=zlib.crc32(links.encode()))
        run_line(self.fabric, shlex.join([fault, links, *values]))

    def flaky_slice(self, milliseconds: float) -> None:
        """the length of those slices; 50 unless set"""
        self.world.set(None, flaky_slice_ns=max(int(milliseconds * 1e6), 1))

    def crossing(self, links: str) -> str:
        """prints the pairs whose data the tables send over it"""
        return "\n".join(f"{a} {b}" for a, b in sorted(self.fabric.crossing(links)))

    def path(self, source: str, target: str, lid_offset: int = 0) -> str:
        """prints the sending end of each link on the way"""
        ends = [self.topology.adapter_ports(name)[0] for name in (source, target)]
        return " ".join(map(str, self.fabric.path(ends[0], ends[1], lid_offset)))

    def stats(self) -> str:
        """prints each process's queue pairs, commands, bytes and MADs, as JSON"""
        return json.dumps(self.fabric.statistics())


LINES = {
    name.replace("_", "-"): (group, method)
    for group in (LinkLines, SubnetLines, DeviceLines, HostLines, ExtraPortLines, GpuLines)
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
    rows = [f"  {usage(name):<30}  {method.__doc__}" for name, (_, method) in LINES.items()]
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


def start_line(fabric: Fabric, line: str) -> str:
    """Like run_line, but a line that waits does so in the background."""
    if not line.startswith(("after ", "at ")):
        return run_line(fabric, line)
    threading.Thread(target=run_line, args=(fabric, line), daemon=True).start()
    return ""
