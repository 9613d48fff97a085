"""HTTP through the broker: framing, streaming, limits and broken servers."""

import gzip
import hashlib
import os
import re
import subprocess
import threading
from pathlib import Path

import pytest

from caller import BEARER, HOST, KEY, keyed_caller
from driver import wait_until
from running_task import descendants_named

MIB = 1 << 20
HEAD = f"HTTP/1.1\r\nHost: {HOST}\r\nx-api-key: $KEY\r\n"


@pytest.fixture
def caller(vault, standin):
    standin.serve(HOST, lambda request, reply: reply.send(request.body or request.path))
    return keyed_caller(vault)


def broker_status(caller) -> dict[str, str]:
    (pid,) = descendants_named(caller.process.pid, "vault-broker")
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines if ":\t" in line)


def statuses(replies: str) -> list[int]:
    return [int(status) for status in re.findall(r"HTTP/1\.1 (\d{3})", replies)]


def test_each_event_arrives_before_the_next_is_sent(caller, standin):
    heard = threading.Semaphore(0)

    def events(_, reply):
        reply.start()
        for number in range(3):
            reply.event(f"{number} {KEY[0]}")
            assert heard.acquire(timeout=60)

    standin.serve(HOST, events)
    caller.send(f"curl -sN https://{HOST}/ {BEARER} | sed -u 's/$/|/'")
    for number in range(3):
        assert caller.process.stdout.readline() == f"data: {number} {KEY[0]}|\n"
        assert caller.process.stdout.readline() == "|\n"
        heard.release()


def test_large_bodies_pass_both_ways_in_flat_memory(caller, standin):
    piece, count = os.urandom(MIB), 1024 if "VAULT_SLOW_TESTS" in os.environ else 64
    whole = hashlib.sha256()
    for _ in range(count):
        whole.update(piece)
    digest = whole.hexdigest()

    def download(_, reply):
        reply.head(200, {"Content-Length": count * MIB})
        for _ in range(count):
            reply.raw(piece)

    def upload(request, reply):
        received = hashlib.sha256()
        for part in request.pieces():
            received.update(part)
        reply.send(received.hexdigest())

    caller.curl("/")
    before = int(broker_status(caller)["VmHWM"].split()[0])
    standin.serve(HOST, download)
    assert digest in caller.run(f"curl -s https://{HOST}/ {BEARER} | tee large | sha256sum")
    standin.serve(HOST, upload, keep_body=False)
    assert caller.curl("/", f"{BEARER} -T - <large").text == digest
    assert int(broker_status(caller)["VmHWM"].split()[0]) - before < 32 * 1024


def test_a_compressed_reply_of_any_size_comes_to_its_end(caller, standin):
    for size in [100_000, 140_000, 300_000, 4 * MIB]:
        text = os.urandom(size).hex()
        body, encoding = gzip.compress(text.encode(), 1), {"Content-Encoding": "gzip"}
        standin.serve(HOST, lambda _, reply: reply.send(body, headers=encoding))
        answer = caller.curl("/", f"{BEARER} -m 30")
        assert answer.complete and answer.text == text, size


def test_a_silent_connection_is_probed_within_a_minute(caller, standin):
    def list_connections(_, reply):
        command = ["ss", "-Htno", "state", "established", "dst", f"{standin.address}:443"]
        wait_until(lambda: b"keepalive" in subprocess.check_output(command))
        reply.send(subprocess.check_output(command))

    standin.serve(HOST, list_connections)
    assert re.search(r"keepalive,[\d.]+(sec|ms)", caller.curl("/").text)


def test_requests_follow_each_other_on_one_connection(caller, standin):
    replies = caller.send_bytes(
        f"HEAD /head {HEAD}\r\n"
        f"POST /sized {HEAD}Empty:\r\nContent-Length: 3\r\n\r\none"
        f"TRACE /refused {HEAD}Content-Length: 18\r\n\r\nGET /hidden HTTP/1"
        f"POST /chunked {HEAD}Transfer-Encoding: chunked\r\n\r\n"
        "1;note=x\r\nt\r\n2\r\nwo\r\n0\r\nX-Trailer: dropped\r\n\r\n"
        f"GET /last {HEAD}Connection: close, X-Hop\r\nX-Hop: 1\r\n\r\n"
    )
    assert statuses(replies) == [200, 200, 405, 200, 200]
    assert [request.body for request in standin.requests] == [b"", b"one", b"two", b""]
    assert {request.connection for request in standin.requests} == {1}
    assert "X-Hop" not in standin.requests[-1].headers


def test_ambiguous_framing_is_refused_and_ends_the_connection(caller, standin):
    for framing in [
        "Content-Length: 5\r\nTransfer-Encoding: chunked",
        "Content-Length: 5\r\nContent-Length: 6",
        "Transfer-Encoding: gzip, chunked",
        "Transfer_Encoding: chunked",
    ]:
        request = f"POST / {HEAD}{framing}\r\n\r\n0\r\n\r\nGET /smuggled {HEAD}\r\n"
        assert statuses(caller.send_bytes(request)) == [400]
    assert not standin.requests


def test_a_client_is_told_to_continue_only_if_its_request_may_go(caller):
    expect = "-H 'Expect: 100-continue' --expect100-timeout 100"
    answer = caller.post("/", b"body", f"{BEARER} {expect}")
    assert statuses(answer.head) == [100, 200] and answer.text == "body"
    assert statuses(caller.post("/", b"body", f"-u a:b {expect}").head) == [403]


def test_a_refusal_reaches_a_client_that_is_still_sending(caller):
    body = "x" * (8 * MIB)
    request = f"TRACE / {HEAD}Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    assert statuses(caller.send_bytes(request)) == [405]


def test_an_early_reply_reaches_a_client_that_is_still_sending(caller, standin):
    def early(_, reply):
        reply.send("too much", 413)
        reply.hang_up()

    standin.serve(HOST, early, keep_body=False)
    assert caller.post("/", bytes(8 * MIB)).status == 413


def test_every_way_of_ending_a_reply_is_understood(caller, standin):
    def raw(text):
        return lambda _, reply: (reply.raw(text), reply.hang_up())

    for text, status, body in [
        ("HTTP/1.0 200 OK\r\n\r\nto the end", 200, "to the end"),
        ("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n", 204, ""),
        ("HTTP/1.1 304 Not Modified\r\nConnection: close\r\nContent-Length: 9\r\n\r\n", 304, ""),
        ("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.0 201\r\nContent-Length: 2\r\n\r\nok", 201, "ok"),
    ]:
        standin.serve(HOST, raw(text))
        answer = caller.curl("/")
        assert (answer.status, answer.text, answer.complete) == (status, body, True)
    standin.serve(HOST, raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ncut short"))
    assert not caller.curl("/").complete
    standin.serve(HOST, raw(f"{KEY} is no reply"))
    answer = caller.curl("/")
    assert answer.status == 502 and KEY not in answer.text


def test_an_old_client_gets_no_chunks(caller, standin):
    standin.serve(HOST, lambda _, reply: (reply.start(), reply.write("a"), reply.write("b")))
    assert caller.send_bytes(f"GET / HTTP/1.0\r\nHost: {HOST}\r\n\r\n").endswith("\r\n\r\nab")


def test_a_get_is_sent_again_if_its_idle_connection_was_closing(caller, standin):
    def serve_once(request, reply):
        if request.connection == 1:
            reply.hang_up()
        reply.send("again")

    caller.curl("/opens-the-connection")
    standin.serve(HOST, serve_once)
    assert caller.curl("/").text == "again"


def test_a_post_is_never_sent_twice(caller, standin):
    caller.curl("/opens-the-connection")
    standin.serve(HOST, lambda _, reply: reply.hang_up())
    assert caller.post("/pay", {}).status == 502
    assert [request.path for request in standin.requests].count("/pay") == 1


def test_headers_have_limits(vault, caller):
    for headers, status in [
        ("A: " + "a" * 60000, 200),
        ("A: " + "a" * 66000, 431),
        ("\n".join(f"A{number}: a" for number in range(130)), 431),
    ]:
        vault.write("headers", headers)
        assert caller.curl("/", "-H @headers").status == status


def test_connections_past_the_limit_are_closed(caller):
    program = f"""
import socket
connections = [socket.create_connection(("{HOST}", 443)) for _ in range(513)]
print(connections[-1].recv(1))
"""
    assert caller.python(program) == "b''\n"
    wait_until(lambda: caller.curl("/").status == 200, "room for a connection")
    assert "connections" in caller.refusals()


def test_the_broker_is_confined_and_its_death_ends_the_task(caller):
    caller.curl("/")
    status = broker_status(caller)
    assert (status["Seccomp"], status["NoNewPrivs"], int(status["CapEff"], 16)) == ("2", "1", 0)
    assert Path(f"/proc/{status['Pid']}/mem").stat().st_uid != caller.vault.uid
    os.kill(int(status["Pid"]), 9)
    assert caller.process.wait() == 125
    assert "broker" in caller.process.stderr.read()


CARELESS_CLIENTS = """
import os, random, socket, ssl, struct, sys, threading
host, head = sys.argv[1], sys.argv[2].replace("$KEY", os.environ["KEY"])
context = ssl.create_default_context()

def run(generator):
    for _ in range(25):
        body = bytes(generator.choice([0, 1, 300000]))
        start = f"POST /{generator.randrange(4)} {head}Content-Length: {len(body)}\\r\\n\\r\\n"
        requests = (start.encode() + body) * 2
        plain = socket.create_connection((host, 443))
        linger = struct.pack("ii", generator.randrange(2), 0)
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        with context.wrap_socket(plain, server_hostname=host) as peer:
            peer.settimeout(0.02)
            try:
                peer.sendall(requests[: generator.randrange(2 * len(requests))])
                peer.recv(100)
            except OSError:
                pass

for seed in range(8):
    threading.Thread(target=run, args=(random.Random(seed),)).start()
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root sees the broker's descriptors")
def test_hang_ups_on_either_side_leave_nothing_behind(caller, standin):
    def careless(request, reply):
        if request.path != "/0":
            reply.start()
            reply.write(bytes(500000))
        reply.hang_up(reset=request.path == "/1")

    def descriptors() -> int:
        return len(os.listdir(f"/proc/{broker_status(caller)['Pid']}/fd"))

    caller.curl("/")
    before = descriptors()
    standin.serve(HOST, careless)
    assert caller.python(CARELESS_CLIENTS, HOST, HEAD) == ""
    wait_until(lambda: descriptors() <= before, "the connections to close")
    standin.serve(HOST)
    assert caller.curl("/").text == "ok"
