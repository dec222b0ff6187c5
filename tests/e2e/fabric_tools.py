"""Runs `ibmatrix fabric` and the stock tools side by side on a fabric that OpenSM has routed."""
import os
import re
import subprocess
import time

import harness

# Where the simulator's ports are attached: any node but the first switch, which has the SM.
FIRST_ADAPTER = re.compile(r'^(?:Ca|Hca)\s*\d+ "([^"]+)"(?!.*Aggregation)', re.M)


def from_files(cwd, topology, *arguments):
    folder = harness.run_folder(cwd)
    command = [harness.IBMATRIX, "fabric", "--topology", topology, *arguments, "--out", folder]
    return harness.Run(command, cwd, folder=folder).wait()


def live(cwd, net, *options, script="", arguments=""):
    """Checks the live subnet, then runs a script in the result's `files`, where the dumps stay."""
    harness.need("ibsim", "opensm", "ibtracert")
    net = harness.net_file(cwd, net)
    files = harness.run_folder(cwd)
    shell = f"""
        cd "$1"; export SIM_HOST="$2"; IBMATRIX=$0
        ibsim-run "$IBMATRIX" fabric --sm-log "$DUMPS/opensm.log" --out run {arguments}
        status=$?
        {script}
        exit $status"""
    host = FIRST_ADAPTER.search(net.read_text())[1]
    rig = [harness.RIGS / "routed-fabric", "-d", files, *options, net, "--"]
    command = [*rig, "bash", "-c", shell, harness.IBMATRIX, files, host]
    run = harness.Run(command, cwd, folder=files / "run").wait()
    run.files = files
    return run


def discovered_in_ibsim(cwd, net):
    """The file that ibnetdiscover writes there. No SM runs, since large fabrics take long to route."""
    seen = harness.run_folder(cwd)
    env = os.environ | {"IBSIM_SOCKNAME": f"unrouted{os.getpid()}", "PATH": os.environ["PATH"] + ":/usr/sbin"}
    sizes = ["-N", "30000", "-S", "3000", "-P", "200000"]
    simulator = harness.Run(["stdbuf", "-oL", "ibsim", "-s", "-n", *sizes, net], cwd, env)
    try:
        while "simulator ready" not in simulator.so_far():
            assert simulator.process.poll() is None, simulator.so_far(1)
            time.sleep(0.02)
        harness.Run(["ibsim-run", "ibnetdiscover", seen], cwd, env).wait()
    finally:
        simulator.stop()
    return seen


def with_guid_files(run):
    return ["-a", run.folder / "root-guids.txt", "-u", run.folder / "cn-guids.txt"]


def kinds(run, *severities):
    return [f["kind"] for f in run.findings() if f["severity"] in severities]


def ibdmchk_finds_credit_loop(files):
    harness.need("ibdmchk")
    command = "stdbuf -oL ibdmchk -s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs".split()
    # It crashes after printing its results.
    text = subprocess.run(command, cwd=files, capture_output=True, text=True).stdout
    if "missing paths" in text:
        # Then it gives no verdict. Up/down routing has none between the roots' aggregation nodes.
        lines = (files / "opensm-subnet.lst").read_text().splitlines(keepends=True)
        kept = "".join(line for line in lines if "Aggregation Node" not in line)
        command[command.index("opensm-subnet.lst")] = "hosts.lst"
        (files / "hosts.lst").write_text(kept)
        text = subprocess.run(command, cwd=files, capture_output=True, text=True).stdout
    found = "-E- credit loops in routing" in text
    assert found or "no credit loops found" in text, text[-2000:]
    return found


def cables(run):
    """{(GUID, port): (far GUID, far port, lanes, speed)} from links.csv."""
    return {
        (int(row["src_guid"], 16), int(row["src_port"])): (
            int(row["dst_guid"], 16), int(row["dst_port"]), int(row["lanes"]), row["speed"],
        )
        for row in run.rows("links.csv")
    }
