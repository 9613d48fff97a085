"""psql, with a raw password, over plain TCP to a real server."""

from pathlib import Path

import pytest

import isolation
from driver import wait_until

PASSWORD = "made-up-password-Xr4Mt9Gc2"


@pytest.fixture
def postgres(user):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    data, password = user.home / "database", user.write(user.home / "password", PASSWORD)
    options = ["--no-sync", "--auth=scram-sha-256", "--username=app", f"--pwfile={password}"]
    user.host(programs / "initdb", *options, data)
    server = user.spawn([programs / "postgres", "-D", data, "-h", "127.0.0.1", "-k", ""])
    ready = [programs / "pg_isready", "-h", "127.0.0.1"]
    wait_until(lambda: user.host(*ready, status=None).returncode == 0, "PostgreSQL")
    isolation.map_hosts("127.0.0.1", "db.example.com")
    yield
    server.terminate()
    server.wait()


@pytest.mark.parametrize("host", ["db.example.com", "localhost"])
def test_a_query_with_a_raw_password(user, postgres, host):
    user.set("PGPASSWORD", PASSWORD)
    psql = ["psql", "-h", host, "-U", "app", "-At", "-c", "SELECT 6 * 7", "postgres"]
    flags = ["--env", "PGPASSWORD", "--allow-host", f"{host}:5432"]
    assert user.run("exec", *flags, "--", *psql).stdout == "42\n"
    assert "password" in user.run("exec", *flags[2:], "--", *psql, "-w", status=2).stderr
    user.run("exec", *flags[:2], "--", *psql, status=2)
