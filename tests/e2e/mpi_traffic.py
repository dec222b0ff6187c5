"""Counts a job's own MPI messages, by Open MPI's monitoring."""
import collections

import harness


def counted_run(fabric, *arguments, **options):
    """The run, and counts of "bytes" and "messages" for "all", "rank 0" and "collectives"."""
    prefix = harness.run_folder(fabric.cwd)
    settings = {"pml": "ob1,monitoring", "pml_monitoring_enable": 2,
                "pml_monitoring_enable_output": 3, "pml_monitoring_filename": prefix}
    words = [word for name, value in settings.items() for word in ("--mca", name, value)]
    run = fabric.ibmatrix(*arguments, mpiexec=words, **options)
    counts = collections.Counter()
    for path in fabric.cwd.glob(f"{prefix.name}.*"):
        for kind, *cells in (line.split("\t") for line in path.read_text().splitlines() if line):
            if kind not in ("E", "I"):
                continue
            sender, receiver, size, number = (int(cell.split()[0]) for cell in cells[:4])
            groups = ["all" if kind == "E" else "collectives"]
            if 0 in (sender, receiver):
                groups.append("rank 0")
            for group in groups:
                counts[group, "bytes"] += size
                counts[group, "messages"] += number
    return run, counts
