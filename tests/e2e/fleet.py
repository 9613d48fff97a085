"""A PostgreSQL server of the test's own, and machines that reach it over links that can be cut."""

import itertools
import os
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import isolation
from driver import Vault, wait_until

CLONE_NEWUTS = 0x04000000
PR_CAP_AMBIENT_RAISE = 2
CAP_NET_ADMIN = 12
PASSWORD = "made-up-password"
numbers = itertools.count(1)


class Postgres:
    def __init__(self, scratch: Path):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not versions:
            pytest.skip("needs the postgresql package")
        self.bin = versions[-1].parent
        uid = os.geteuid() or isolation.ORDINARY_UID
        self.owner = Vault(None, Path(tempfile.mkdtemp(dir=scratch)), uid)
        self.data = self.owner.home / "data"
        self.owner.host(self.bin / "initdb", "--no-sync", "-Utester", "-Atrust", self.data)
        (self.data / "pg_hba.conf").write_text(
            "local all all trust\nhost all all all scram-sha-256"
        )
        self.start()
        self.sql("public", f"CREATE ROLE vault LOGIN PASSWORD '{PASSWORD}'")

    def start(self) -> None:
        command = [self.bin / "postgres", "-FD", self.data, "-k", self.data, "-h", "0.0.0.0"]
        self.process = self.owner.spawn(command, stderr=subprocess.DEVNULL)
        ready = (self.bin / "pg_isready", "-h", self.data, "-dpostgres")
        wait_until(lambda: self.owner.host(*ready, status=None).returncode == 0, "PostgreSQL")

    def crash(self) -> None:
        """What it had not yet written is lost."""
        self.owner.host(self.bin / "pg_ctl", "stop", "-D", self.data, "-m", "immediate")
        self.process.wait()

    def session(self, database: str) -> subprocess.Popen:
        command = [self.bin / "psql", "-h", self.data, "-Utester", "-At", "postgres"]
        return self.owner.spawn(command, env={"PGOPTIONS": f"-csearch_path={database}"})

    def sql(self, database: str, statement: str) -> str:
        rows, errors = self.session(database).communicate(statement)
        assert not errors
        return rows.strip()

    def new_database(self) -> str:
        """A schema serves as one, and is far quicker to make."""
        name = f"vault{next(numbers)}"
        self.sql("public", f"CREATE SCHEMA {name} AUTHORIZATION vault")
        return name


def url_of(database: str, address="127.0.0.1") -> str:
    return f"postgresql://vault:{PASSWORD}@{address}/postgres?options=-csearch_path%3D{database}"


def ip(*commands: str, **options) -> None:
    def lend_capability():
        isolation.libc.prctl(isolation.PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_ADMIN, 0, 0)

    options.update(env={"PATH": "/usr/sbin:/bin"}, preexec_fn=lend_capability, text=True)
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), check=True, **options)


class Machine(Vault):
    """A user whose processes have their own host name and network, linked only to the test's."""

    def __init__(self, user: Vault, name: str, database: str):
        super().__init__(user.program, user.root, user.uid)
        number = next(numbers)
        self.name, self.link = name, f"link{number}"
        self.env["VAULT_URL"] = url_of(database, f"10.0.{number}.1")
        self.thread = ThreadPoolExecutor(1)
        with open("/proc/thread-self/ns/net") as hub:
            self.inside(self.build, number, hub.fileno())
        ip(f"address add 10.0.{number}.1/24 dev {self.link}")
        self.mend()

    def build(self, number: int, hub: int) -> None:
        isolation.check(isolation.libc.unshare(isolation.CLONE_NEWNET | CLONE_NEWUTS), "unshare")
        socket.sethostname(self.name)
        Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
        ip(
            f"link add wire type veth peer name {self.link} netns /proc/self/fd/{hub}",
            f"address add 10.0.{number}.2/24 dev wire",
            "link set wire up",
            "link set lo up",
            pass_fds=[hub],
        )

    def inside(self, function, *arguments, **options):
        """Namespaces belong to a thread, and to the processes and sockets that it makes."""
        return self.thread.submit(function, *arguments, **options).result()

    def spawn(self, argv, **options):
        return self.inside(super().spawn, argv, **options)

    def cut(self) -> None:
        """Packets vanish; neither end is told."""
        ip(f"link set {self.link} down")

    def mend(self) -> None:
        ip(f"link set {self.link} up")

    def enrol(self, member: Vault) -> None:
        own_slot = ("slot", "add", "--key-file", self.key_file)
        request = self.run(*own_slot, "--request").stdout.strip()
        invitation = member.run("slot", "add", "--invite", request).stdout.strip()
        self.run(*own_slot, "--accept", invitation)

    def close(self) -> None:
        super().close()
        self.thread.shutdown()


@pytest.fixture(scope="session")
def postgres(scratch):
    server = Postgres(scratch)
    yield server
    server.crash()
    server.owner.close()


@pytest.fixture
def database(postgres) -> str:
    return postgres.new_database()


@pytest.fixture
def fleet(new_vault, database):
    """Three machines, each with its own key file, that share a store."""
    machines = [Machine(new_vault(), name, database) for name in ("ash", "birch", "cedar")]
    machines[0].init()
    for machine in machines[1:]:
        machine.enrol(machines[0])
    for machine in machines:
        # They share a file system, so each could otherwise use the others' keys.
        machine.env["VAULT_KEY_FILE"] = machine.key_file
    yield machines
    for machine in machines:
        machine.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def on_both_stores(request, monkeypatch):
    """With `@pytest.mark.usefixtures`, runs a test again with `init` making shared stores."""
    if request.param == "postgresql":
        server, init = request.getfixturevalue("postgres"), Vault.init

        def init_shared(user):
            user.env["VAULT_URL"] = url_of(server.new_database())
            return init(user)

        monkeypatch.setattr(Vault, "init", init_shared)
