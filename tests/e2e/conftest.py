"""Fixtures that every end-to-end test shares."""
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IBMATRIX_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def ibmatrix():
    """The path of the program under test."""
    return BUILD / "ibmatrix"


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout whose fabrics/ holds dumps of real fabrics."""
    folder = ROOT.parent / "shared"
    if not (folder / "fabrics").is_dir():
        pytest.skip("../shared/fabrics is absent")
    return folder
