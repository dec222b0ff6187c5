"""Fixtures that every end-to-end test shares. harness.py documents their arguments."""
import contextlib
import functools

import harness
import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: needs every processor, so no test may run beside it")


@pytest.fixture(autouse=True)
def prompt_mpiexec(monkeypatch):
    """After a failing status, mpiexec would otherwise wait 2 s for ranks that have already ended."""
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")


@pytest.fixture(scope="session")
def ibmatrix():
    """The path of the program under test."""
    return harness.IBMATRIX


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout whose fabrics/ holds dumps of real fabrics."""
    folder = harness.ROOT.parent / "shared"
    if not (folder / "fabrics").is_dir():
        pytest.skip("../shared/fabrics is absent")
    return folder


@pytest.fixture
def verbs_fabric(tmp_path):
    """verbs_fabric("3 2 2", "slow leaf1>spine0 25").ibmatrix("--quick").faults"""
    with contextlib.ExitStack() as stack:
        yield functools.partial(harness.VerbsFabric, stack, tmp_path)


@pytest.fixture
def routed_fabric(tmp_path):
    """routed_fabric("4 2 2", hosts, "--tests", "ping", options=["-f", 'Unlink "leaf1"[3]'])"""
    return functools.partial(harness.on_routed_fabric, tmp_path)


@pytest.fixture
def shaped_cluster(tmp_path):
    """shaped_cluster("--transport", "mpi", options=["-s", "leaf1-spine=50"])"""
    return functools.partial(harness.on_shaped_cluster, tmp_path)


@pytest.fixture
def soft_roce(tmp_path):
    """soft_roce('shape eth0 20; mpiexec -n 8 "$IBMATRIX" --out run')"""
    return functools.partial(harness.in_soft_roce, tmp_path)


@pytest.fixture
def diagnosed(verbs_fabric, tmp_path):
    """Runs ibmatrix, and checks that `analyze` of its folder finds the same."""

    def run_and_analyze(*lines, net="3 2 2", arguments=(), **options):
        run = verbs_fabric(net, *lines).ibmatrix(*arguments, **options)
        folder = harness.run_folder(tmp_path)
        command = [harness.IBMATRIX, "analyze", run.folder, "--out", folder]
        again = harness.Run(command, tmp_path, folder=folder)
        for key in "verdict", "routing", "findings", "coverage":
            assert again.report[key] == run.report[key]
        return run

    return run_and_analyze
