"""verbs-fabric's command line."""
import argparse
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from . import launch, lines
from .fabric import Fabric
from .topology import RigError


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        usage=argparse.SUPPRESS,
        description=description,
        epilog=lines.help_text(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("nets", nargs="+", type=Path, help=argparse.SUPPRESS)
    add("-f", action="append", default=[], metavar="LINE", help="a line, after routing")
    add("-R", default="ftree", metavar="ENGINE", help="OpenSM's routing engine (ftree)")
    add("-o", action="append", default=[], metavar="WORD", help="for OpenSM: -o=--lmc -o=1")
    add("-H", default="", metavar="HOST,...", help="the hosts to simulate (the first 128)")
    add("-s", type=int, default=1, metavar="SLOTS", help="of each host in the machinefile (1)")
    add("-d", type=Path, metavar="DIR", help="copy the dumps and stats.json there at the end")
    return parser


def run(options: argparse.Namespace, command: list[str]) -> int:
    host_names = options.H.split(",") if options.H else []
    with launch.start(options.nets, options.R, options.o, host_names, options.s) as fabric:
        for line in options.f:
            if answer := lines.start_line(fabric, line):
                print(answer, flush=True)
        env = launch.environment(fabric)
        child = subprocess.Popen([w.replace("{hosts}", env["HOSTS"]) for w in command], env=env)
        # Ctrl-C reaches the command by itself, and the fabric must outlast it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        status = child.wait()
        if options.d:
            shutil.copytree(fabric.folder / "dumps", options.d, dirs_exist_ok=True)
            (options.d / "stats.json").write_text(lines.run_line(fabric, "stats"))
    return status if status >= 0 else 128 - status


def main(description: str) -> int:
    words = sys.argv[1:]
    try:
        if words[:1] == ["--line"]:
            if answer := lines.run_line(Fabric(Path(os.environ["VERBS_FABRIC"])), words[1]):
                print(answer)
            return 0
        parser = make_parser(description)
        split = words.index("--") if "--" in words else len(words)
        options = parser.parse_intermixed_args(words[:split])
        if not words[split + 1 :]:
            parser.error("give a command after --")
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
        return run(options, words[split + 1 :])
    except (RigError, OSError) as error:
        print(f"verbs-fabric: {error}", file=sys.stderr)
        return 2
