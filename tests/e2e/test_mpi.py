"""MPI as the transport under test, and as the network that must stay out of the way."""
import os
import re
import statistics

import harness
import pytest

AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def mpiexec(cwd, ranks, *arguments, env=()):
    folder = harness.run_folder(cwd)
    command = ["mpiexec", "-n", ranks, harness.IBMATRIX, *arguments, "--out", folder]
    env = os.environ | AS_ROOT | {"OMPI_MCA_rmaps_base_oversubscribe": "1"} | dict(env)
    return harness.Run(command, cwd, env, folder).wait()


@pytest.fixture
def topology(tmp_path):
    (tmp_path / "topology.conf").write_text(harness.SHAPED_TOPOLOGY)
    return "--transport", "mpi", "--topology", tmp_path / "topology.conf"


def test_ranks_of_one_host_are_tested_against_each_other(tmp_path):
    tests = "--tests", "ping,latency,bandwidth,load", "--duration", "0.3"
    run = mpiexec(tmp_path, 3, "--transport", "mpi", *tests)
    # Ranks that share cores have uneven rates, so the verdict may go either way.
    assert not run.pairs(status="failed")
    for test in "ping", "latency", "bandwidth":
        assert len(run.pairs(test=test, status="ok")) == 6
    assert run.pairs(test="load", status="ok")


def settings_in_force(tmp_path, *arguments, **env):
    shown = {"OMPI_MCA_mpi_show_mca_params": "enviro", "HOME": str(tmp_path)}
    run = mpiexec(tmp_path, 1, "--device", "none", *arguments, env=shown | env)
    found = dict(re.findall(r"\] (\w+)=(\S*) \(environment\)", run.stderr))
    if not found:
        pytest.skip("this MPI library does not show its settings as Open MPI 4 does")
    return found


def test_mpi_keeps_off_the_fabric_unless_the_user_chose(tmp_path):
    assert settings_in_force(tmp_path)["pml"] == "ob1"
    assert "pml" not in settings_in_force(tmp_path, "--transport", "mpi")
    chosen = settings_in_force(tmp_path, OMPI_MCA_btl="self,tcp")
    assert chosen["btl"] == "self,tcp" and "pml" not in chosen
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("pml = ^ucx\n")
    assert settings_in_force(tmp_path)["pml"] == "ob1"


def standing_rates(run):
    return {(r["src"], r["dst"]): float(r["gbps"]) for r in run.rows(test="bandwidth")}


def test_an_oversubscribed_tree_reads_its_set_rate(shaped_cluster, topology):
    run = shaped_cluster(*topology)
    assert run.verdict == "pass"
    rates = standing_rates(run).values()
    assert len(rates) == 56
    # Sharing an uplink would halve most rates. The benchmarks hold each cell to 5%.
    assert 0.18 < statistics.median(rates) and max(rates) < 0.21


def test_quick_names_a_slowed_uplink(shaped_cluster, topology):
    (fault,) = shaped_cluster(*topology, "--quick", options=["-s", "leaf1-spine=50"]).faults
    named = [fault["where"], *fault["alternatives"]]
    assert ["leaf1", "spine"] in [[place["name"] for place in where] for where in named]
