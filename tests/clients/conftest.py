"""Fixtures for running the real clients, which `scripts/test --clients` installs."""

import contextlib
import shutil
from pathlib import Path

import pytest

from e2e.conftest import *  # noqa: F401, F403
from installations import shown_at

HERE = Path(__file__).resolve().parent
SOURCES = {"node_modules": HERE / "node_modules", "conda": HERE.parents[1] / "build-conda"}


@pytest.fixture(scope="session")
def installed(scratch):
    """Holds node_modules/, conda/ and programs/, where an ordinary user can reach them."""
    directory = scratch / "clients"
    shutil.copytree(HERE / "programs", directory / "programs")
    with contextlib.ExitStack() as mounts:
        for name, source in SOURCES.items():
            mounts.enter_context(shown_at(source, directory / name))
        yield directory


@pytest.fixture
def user(vault, installed):
    """`vault`, with the clients on PATH as a user's own installations would be."""
    node = Path(shutil.which("node")).parent
    vault.env["PATH"] = f"{installed}/node_modules/.bin:{vault.env['PATH']}:{node}"
    return vault
