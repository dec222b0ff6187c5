"""The demo, the Open MPI launcher, the example machinefiles and what gets installed."""
import json
import os
import subprocess

import harness
import pytest

LAUNCH = harness.ROOT / "mpi_launch"
PROGRAM = {"IBMATRIX": str(harness.IBMATRIX)}


def demo(folder, *arguments):
    harness.need("ibsim", "opensm", "mpiexec")
    env = os.environ | {"IBMATRIX_BUILD": str(harness.BUILD)}
    run = harness.Run([LAUNCH / "demo", *arguments], folder, env, timeout_s=900).wait()
    (run.folder,) = [path for path in folder.iterdir() if not path.name.startswith("command")]
    return run


def launch(fabric, machinefile, launcher=LAUNCH / "openmpi", env=PROGRAM):
    path, folder = fabric.cwd / "hosts", harness.run_folder(fabric.cwd)
    path.write_bytes(machinefile)
    return fabric.run(launcher, path, "--tests", "ping", "--out", folder, folder=folder, env=env)


def test_the_demo_names_its_cable_and_says_that_it_is_simulated(tmp_path):
    run = demo(tmp_path)
    (fault,) = run.faults
    assert (fault["kind"], harness.ends(fault)) == ("slow-link", ["leaf1[3]", "spine0[2]"])
    assert run.status == 1 and "SIMULATED" in run.stderr
    assert run.report["fabric"]["switches"] == 5


def test_the_healthy_demo_passes(tmp_path):
    run = demo(tmp_path, "--healthy")
    assert (run.status, run.verdict) == (0, "pass")


def test_unreachable_hosts_are_left_out_and_reported(verbs_fabric):
    fabric = verbs_fabric("2 2 2", "unreachable node00002")
    # Rank 0 is then not on the launcher's host.
    run = launch(fabric, b"node00001\nnode00002 slots=4\nnode00003\nnode00003\n")
    assert "leaving out node00002" in run.stderr
    (fault,) = run.faults
    assert "node00002" in fault["message"] and run.status == 1
    assert len(run.pairs(status="ok")) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_machinefile_may_come_from_another_system(verbs_fabric, encoding):
    text = "# rack é\r\n\r\n node00000:4\r\nnode00001\tslots = 2 max_slots=2 # spare"
    run = launch(verbs_fabric("2 1 1"), text.encode(encoding))
    assert (run.status, len(run.pairs(status="ok"))) == (0, 2)


@pytest.mark.parametrize(
    "text, message",
    [
        (b"# nobody\n", "names no host"),
        (b"node[00000-00001]\n", "is not a host name"),
        (b"-v\n", "is not a host name"),
        (b"absent\n", "no host of"),
    ],
)
def test_a_useless_machinefile_is_refused(verbs_fabric, text, message):
    run = launch(verbs_fabric("2 1 1"), text)
    assert run.status == 2 and message in run.stderr


def test_the_launcher_finds_the_management_network(tmp_path):
    harness.need_namespaces()
    script = (
        'unset OMPI_MCA_oob_tcp_if_include; unset OMPI_MCA_btl_tcp_if_include; "$0" "$HOSTS" "$@"'
    )
    job = ["sh", "-c", script, LAUNCH / "openmpi", "--out", "run"]
    command = [harness.RIGS / "shaped-cluster", "-n", 1, "--", *job]
    run = harness.Run(command, tmp_path, os.environ | PROGRAM, tmp_path / "run")
    assert "the management network is 198.18.0.0/24\n" in run.stderr
    # Both ranks met there, and found that they have no adapter.
    assert run.status == 2 and "demo" in run.stdout + run.stderr


@pytest.mark.parametrize(
    "example", sorted((harness.ROOT / "hostfiles").iterdir()), ids=lambda p: p.name
)
def test_the_example_machinefiles_name_four_hosts(verbs_fabric, tmp_path, example):
    net = harness.net_file(tmp_path, "1 1 5").read_text().replace("node0000", "node0")
    run = launch(verbs_fabric(net, engine="minhop"), example.read_bytes())
    assert (run.status, len(run.pairs(status="ok"))) == (0, 4 * 3)


def test_help_and_option_errors_are_printed_once(verbs_fabric):
    fabric = verbs_fabric("2 1 2")
    for mistake, words in [("--qiuck", "unrecognized option"), ("--device=a,^b", "give devices")]:
        run = fabric.ibmatrix(mistake)
        assert (run.status, run.stderr.count(words)) == (2, 1)
    run = fabric.ibmatrix("-h")
    assert (run.status, run.stdout.count("Usage:")) == (0, 1)


def test_the_traffic_class_is_the_sites_unless_given(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "ethernet all")
    site = {"UCX_IB_TRAFFIC_CLASS": "auto", "NCCL_IB_TC": "106"}
    for options, wanted in [((), 106), (("--tclass", "0"), 0)]:
        run = fabric.ibmatrix("--tests", "ping", *options, env=site)
        saved = json.loads((run.folder / "run.json").read_text())
        assert saved["settings"]["traffic_class"] == wanted
        assert run.stderr.count("traffic class 106, from NCCL_IB_TC") == bool(wanted)


def test_an_installed_copy_runs(verbs_fabric, tmp_path):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", harness.BUILD, "--prefix", prefix], check=True)
    assert (prefix / "share/doc/ibmatrix/install.md").exists()
    run = launch(
        verbs_fabric("2 1 1"), b"node00000\nnode00001\n", prefix / "bin/ibmatrix-openmpi", {}
    )
    assert (run.status, run.verdict) == (0, "pass")
