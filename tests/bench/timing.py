"""What the benchmarks of live runs share. They use the end-to-end tests' harness."""
import atexit
import contextlib
import io
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness
import mpi_traffic

SCRATCH = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)


def timed(function, *arguments, **options):
    """The seconds that a call takes, and its result. The harness's logs are dropped."""
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.monotonic()
        result = function(*arguments, **options)
        return time.monotonic() - start, result


def saved(run):
    return json.loads((run.folder / "run.json").read_text())


def within_5_percent(rates, wanted):
    rates = list(rates)
    return f"{sum(abs(rate / wanted - 1) <= 0.05 for rate in rates)} of {len(rates)} within 5%"


def standing_gbps(run):
    return {(row["src"], row["dst"]): float(row["gbps"] or 0) for row in run.rows(test="bandwidth")}


def show(*cells):
    print(*(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells), sep="\t", flush=True)
