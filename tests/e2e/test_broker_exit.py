"""What becomes of a task's last bytes, when it exits without waiting for an answer."""

import socket

import pytest

# Fills every buffer on the way to a server that does not read, and prints how much that took.
SEND_UNTIL_FULL = """
import socket, sys
line, sent = socket.create_connection(("localhost", int(sys.argv[1]))), 0
line.recv(1)
line.settimeout(2)
try:
    while True:
        sent += line.send(bytes(65536))
except TimeoutError:
    print(sent)
"""


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        yield listener


def port_of(server) -> int:
    return server.getsockname()[1]


def allowing(server) -> list[str]:
    return ["exec", "--allow-host", f"localhost:{port_of(server)}", "--"]


def received(peer) -> bytes:
    with peer, peer.makefile("rb") as stream:
        return stream.read()


def with_backlog(vault, server):
    """Gives a task that is about to exit, the server's end, and how many bytes are on the way."""
    task = vault.start(*allowing(server), "python3", "-c", SEND_UNTIL_FULL, port_of(server))
    peer, _ = server.accept()
    peer.send(b"?")
    return task, peer, int(task.stdout.readline())


def test_lines_sent_just_before_the_exit_arrive_and_are_recorded(any_vault, server):
    script = f"for n in 1 2 3; do echo $n >/dev/tcp/localhost/{port_of(server)}; done"
    for _ in range(2):  # the second time, the broker is started early
        assert any_vault.run(*allowing(server), "bash", "-c", script).stderr == ""
        assert sorted(received(server.accept()[0]) for _ in range(3)) == [b"1\n", b"2\n", b"3\n"]
    assert [event["detail"].get("host") for event in any_vault.events()].count("localhost") == 6


def test_a_backlog_arrives_whole(vault, server):
    task, peer, sent = with_backlog(vault, server)
    assert len(received(peer)) == sent
    assert task.communicate(timeout=60) == ("", "")


@pytest.mark.slow
def test_a_backlog_that_is_never_read_is_reported(vault, server):
    task, peer, _ = with_backlog(vault, server)
    with peer:
        assert "may not have left" in task.communicate(timeout=60)[1]


@pytest.mark.parametrize(
    "attempt", ["curl -sm 0.3 https://localhost:$0", ": >/dev/tcp/localhost/$0"]
)
def test_a_connection_with_nothing_to_deliver_is_not_waited_for(vault, attempt):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
        with socket.create_connection(full.getsockname()):
            result = vault.run(*allowing(full), "bash", "-c", f"{attempt}; true", port_of(full))
    assert result.stderr == ""
