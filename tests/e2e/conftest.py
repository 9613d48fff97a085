"""Fixtures for tests that drive the built command. $VAULT_BUILD names the build directory."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import isolation
from driver import Vault

pytest_plugins = ["fleet", "standin.fixtures"]

PROJECT = Path(__file__).resolve().parents[2]


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: waits out one of vault's real deadlines")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and "VAULT_SLOW_TESTS" not in os.environ:
        pytest.skip("waits out a deadline; set VAULT_SLOW_TESTS")


@pytest.fixture(scope="session", autouse=True)
def scratch():
    """A directory that every user can reach. From here on the only network is loopback."""
    path = Path(tempfile.mkdtemp(prefix="vault-test-", dir="/var/tmp"))
    path.chmod(0o755)
    isolation.enter(path)
    # A shell's background job or nohup ignores these, and would pass that on to the command.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield path
    subprocess.run(["chmod", "-R", "u+rwX", path], check=False)
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session")
def program(scratch):
    build = PROJECT / os.environ.get("VAULT_BUILD", "build")
    return isolation.copy_programs(build / "vault", scratch)


@pytest.fixture
def new_vault(scratch, program):
    """Makes users who have no store yet."""
    made = []

    def make(as_root=False):
        if as_root and os.geteuid() != 0:
            pytest.skip("needs root")
        uid = 0 if as_root else os.geteuid() or isolation.ORDINARY_UID
        made.append(Vault(program, Path(tempfile.mkdtemp(dir=scratch)), uid))
        return made[-1]

    yield make
    for user in made:
        user.close()


@pytest.fixture
def vault(new_vault):
    """An ordinary user with a store."""
    return new_vault().init()


@pytest.fixture(params=["user", "root"])
def any_vault(new_vault, request):
    """Runs the test as an ordinary user and as root."""
    return new_vault(as_root=request.param == "root").init()
