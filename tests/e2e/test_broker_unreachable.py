"""Servers that cannot or may not be reached: the client hears why, and nothing is sent."""

import contextlib
import socket
import subprocess
from pathlib import Path

import pytest

import isolation
from caller import HOST, Caller, keyed_caller
from driver import wait_until

OPEN = "open.example.com"
NOBODY = "127.0.0.9"


def put_first(address: str) -> None:
    """Gives HOST one more address, which is tried before the others."""
    hosts = Path("/etc/hosts")
    hosts.write_text(f"{address} {HOST}\n{hosts.read_text()}")


@contextlib.contextmanager
def black_hole():
    """An address that drops every attempt to connect, as a listener does whose queue is full."""
    with socket.create_server((NOBODY, 443), backlog=0), socket.create_connection((NOBODY, 443)):
        yield NOBODY


def assert_refused(answer, status: int, words: str) -> None:
    assert answer.status == status and words in answer.text, answer


def test_a_closed_port_is_named_and_costs_nothing(vault):
    isolation.map_hosts(NOBODY, HOST)
    caller = keyed_caller(vault, "--cost-per-request", "1")
    assert_refused(caller.curl("/"), 502, f"cannot connect to {HOST}: Connection refused")
    caller.end()
    assert not any(row["spent_usd"] for row in vault.json("spend"))


def test_the_next_address_is_tried(vault, standin):
    standin.serve(HOST)
    put_first(NOBODY)
    assert keyed_caller(vault).curl("/").status == 200


def test_a_server_without_tls_gets_no_key(vault):
    isolation.map_hosts(NOBODY, HOST)
    caller = keyed_caller(vault)
    with socket.create_server((NOBODY, 443)) as server:
        caller.send(f'curl -s https://{HOST}/ -H "x-api-key: $KEY"')
        with server.accept()[0] as peer:
            assert peer.recv(9999).startswith(b"\x16\3")
            peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert "does not speak TLS" in caller.process.stdout.readline()


@pytest.mark.parametrize("host", [OPEN, isolation.LINK_LOCAL_ADDRESS])
def test_no_flag_opens_a_link_local_address(vault, new_server, host):
    server = new_server(None, isolation.LINK_LOCAL_ADDRESS, 80)
    server.serve(OPEN)
    result = vault.sh(f"curl -s http://{host}/", "--allow-host", host, status=None)
    assert "link-local" in result.stdout + result.stderr and not server.connections, result


def test_roots_can_come_from_a_directory(vault, standin, authority):
    standin.serve(HOST)
    standin.serve(OPEN)
    roots = vault.write(vault.home / "roots/own.pem", authority.file.read_text()).parent
    vault.host("openssl", "rehash", roots)
    vault.env |= {"SSL_CERT_FILE": None, "SSL_CERT_DIR": roots}
    caller = keyed_caller(vault, flags=["--allow-host", OPEN])
    assert [caller.curl("/").status, caller.curl(f"https://{OPEN}/", "").status] == [200, 200]


def test_a_host_that_the_owner_denies_stays_closed(vault, standin):
    standin.serve(OPEN)
    task = vault.start_sh(f"curl -s https://{OPEN}/", "--ask-hosts")
    (request,) = wait_until(lambda: vault.json("approve"), "the question")
    vault.run("deny", request["id"])
    assert "the owner has denied" in task.communicate()[0] and not standin.connections


def test_a_relay_needs_its_admission_too(vault, standin):
    standin.serve(OPEN)
    caller = Caller(vault, "--allow-host", OPEN)
    vault.host("sqlite3", vault.store / "vault.db", "DROP TABLE events")
    caller.send(f"curl -s https://{OPEN}/")
    assert caller.process.wait() == 125 and not standin.connections


@pytest.mark.slow
def test_a_silent_address_is_passed_over(vault, standin):
    standin.serve(HOST)
    with black_hole() as address:
        put_first(address)
        assert keyed_caller(vault).curl("/").status == 200


@pytest.mark.slow
def test_a_server_that_never_accepts_is_given_up(vault):
    with black_hole() as address:
        isolation.map_hosts(address, HOST)
        assert_refused(keyed_caller(vault).curl("/"), 502, "timed out")


@pytest.mark.slow
def test_a_server_that_never_shakes_hands_is_given_up(vault):
    isolation.map_hosts(NOBODY, HOST)
    with socket.create_server((NOBODY, 443)):
        assert_refused(keyed_caller(vault).curl("/"), 502, "timed out")


@pytest.mark.slow
def test_a_name_server_that_never_answers_is_given_up(vault, scratch):
    isolation.replace_system_file(scratch, "resolv.conf", f"nameserver {NOBODY}\n")
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind((NOBODY, 53))
        answer = Caller(vault, "--allow-host", "unknown.example.org").curl(
            "https://unknown.example.org/", ""
        )
    assert_refused(answer, 502, "unknown.example.org")


@pytest.mark.slow
def test_an_idle_connection_is_closed(vault, standin):
    standin.serve(HOST)
    caller = keyed_caller(vault)
    caller.curl("/")
    listing = ["ss", "-Htn", "state", "established", "dst", f"{standin.address}:443"]
    assert subprocess.check_output(listing)
    wait_until(lambda: not subprocess.check_output(listing), "the connection's end")
    assert caller.curl("/").status == 200
