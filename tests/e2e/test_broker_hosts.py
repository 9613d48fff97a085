"""Which hosts a task reaches, by which road, and how its clients come to trust the broker."""

import base64
import contextlib
import shutil
import socket
import socketserver
import threading
from pathlib import Path

import pytest

import isolation
from isolation import PUBLIC_ADDRESS
from caller import HOST, KEY, Caller, keyed_caller
from driver import wait_until
from standin.authority import Authority
from standin.exchange import ok
from standin.server import Site

OPEN = "open.example.com"
PROXY_PASSWORD = "made-up:p@ss-Xk29"


@pytest.fixture
def tcp_server():
    """Starts servers on loopback that run handler(socket) for each connection."""
    with contextlib.ExitStack() as servers:

        def start(handler, address="127.0.0.2") -> int:
            server = socketserver.ThreadingTCPServer((address, 0), lambda peer, *_: handler(peer))
            server.daemon_threads = True
            servers.enter_context(server)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            servers.callback(server.shutdown)
            return server.server_address[1]

        yield start


@pytest.fixture
def name_server(scratch, standin):
    """Starts a DNS server that gives the stand-in's address, and makes it the system's only one."""

    def answer(request, asker, server):
        query = request[0]
        server.names.append(query[13 : 13 + query[12]].decode())
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(standin.address)
        count = int(query.endswith(b"\0\1\0\1"))
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, count, 0, 0, 0, 0])
        server.socket.sendto(header + query[12:] + record * count, asker)

    def start(address: str) -> list[str]:
        server = servers.enter_context(socketserver.UDPServer((address, 53), answer))
        server.names = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        (scratch / "resolv.conf").write_text(f"nameserver {address}\n")
        return server.names

    isolation.replace_system_file(scratch, "resolv.conf", "")
    with contextlib.ExitStack() as servers:
        yield start


def copy_stream(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def greet_and_count(peer):
    peer.sendall(b"hello ")
    peer.sendall(b"%d" % len(peer.makefile("rb").read()))


def talk(caller, host: str, port: int) -> str:
    program = f"""
import socket
peer = socket.create_connection(("{host}", {port}))
greeting = peer.recv(6)
peer.sendall(bytes(1000000))
peer.shutdown(socket.SHUT_WR)
print((greeting + peer.makefile("rb").read()).decode())
"""
    return caller.python(program).strip()


def test_clients_trust_the_broker_and_relayed_hosts_alike(any_vault, standin):
    standin.serve(HOST)
    standin.serve(OPEN)
    caller = keyed_caller(any_vault, flags=["--allow-host", OPEN])
    strict_python = """
import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT if sys.argv[1].count("api") else 0
print(urllib.request.urlopen(sys.argv[1], context=context).read().decode(), end="")
"""
    for url in [f"https://{HOST}/", f"https://{OPEN}/"]:
        assert caller.curl(url, "").text == "ok"
        assert caller.python(strict_python, url) == "ok"
        caller.run(f"git ls-remote {url}")
        assert standin.requests[-1].headers["User-Agent"].startswith("git/")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_node_needs_no_proxy_setting_and_any_name_resolves(vault, standin):
    standin.serve(HOST)
    script = f"""
console.log(await (await fetch("https://{HOST}/")).text());
console.log(...await (await import("dns")).promises.resolve4("anything.example.net"));
"""
    vault.write("get.mjs", script)
    assert keyed_caller(vault).run("node get.mjs").split() == ["ok", "127.77.0.1"]


def test_the_sandboxs_own_name_is_its_loopback(vault):
    assert vault.sh('getent ahostsv4 "$(uname -n)"').stdout.startswith("127.0.")


def test_only_allowed_names_are_looked_up_and_a_new_name_server_is_used(
    vault, standin, name_server
):
    hosts = ["first.example.org", "second.example.org"]
    standin.sites |= dict.fromkeys(hosts, Site(ok))
    at_home = name_server("127.0.0.5")
    caller = Caller(vault, *[f"--allow-host={host}" for host in hosts])
    assert caller.curl("https://a-leak.example.org/", "").status == 403
    assert caller.curl(f"https://{hosts[0]}/", "").text == "ok"
    at_work = name_server("127.0.0.6")
    assert caller.curl(f"https://{hosts[1]}/", "").text == "ok"
    assert (set(at_home), set(at_work)) == ({"first"}, {"second"})


def test_localhost_is_never_looked_up(vault, new_server, name_server):
    local = new_server(None, "127.0.0.1", 0)
    local.serve("localhost")
    asked = name_server("127.0.0.5")
    caller = keyed_caller(vault, "--host", f"localhost:{local.port}")
    hosts = Path("/etc/hosts")
    usual = hosts.read_text()
    hosts.write_text("")
    answer = caller.curl(f"http://localhost:{local.port}/")
    hosts.write_text(usual)
    assert answer.text == "ok" and not asked


def test_an_allowed_host_is_relayed_untouched(vault, new_server, tmp_path):
    own = Authority(tmp_path / "ca", "Its own CA")
    server = new_server(own)
    server.serve(OPEN)
    vault.write("own.pem", own.file.read_text())
    caller = Caller(vault, "--allow-host", OPEN)
    assert caller.curl(f"https://{OPEN}/a/../b", "--cacert own.pem -u me:mine").text == "ok"
    assert server.requests[0].target == "/a/../b"


def test_plain_http_reaches_an_allowed_host(vault, new_server):
    new_server(None, "127.0.0.2", 80).serve(OPEN)
    assert Caller(vault, "--allow-host", OPEN).curl(f"http://{OPEN}/", "-u me:mine").text == "ok"


def test_another_host_is_refused_in_words_that_each_client_shows(vault, standin):
    standin.serve(OPEN)
    caller = Caller(vault)
    advice = f"--allow-host {OPEN}"
    for scheme in ["https", "http"]:
        answer = caller.curl(f"{scheme}://{OPEN}/", "")
        assert answer.status == 403 and advice in answer.text
    assert advice in caller.run(f"git ls-remote https://{OPEN}/repository")
    fetch = f"import urllib.request; urllib.request.urlopen('https://{OPEN}/')"
    assert advice in caller.python(fetch)
    assert not standin.connections
    assert set(caller.refusals()) == {"host"}


@pytest.mark.parametrize(
    "client, arguments",
    [("wget", "-O-"), ("pip", "download --disable-pip-version-check anything --index-url")],
)
def test_a_client_that_shows_no_body_shows_the_refusal(vault, client, arguments):
    if not shutil.which(client, path=vault.env["PATH"]):
        pytest.skip(f"needs {client}")
    result = vault.sh(f"{client} {arguments} https://{OPEN}/ 2>&1", status=None)
    assert result.returncode and f"add --allow-host {OPEN}" in result.stdout


def test_a_refusal_is_recorded_for_a_client_with_roots_of_its_own(vault, authority):
    vault.write("own.pem", authority.file.read_text())
    caller = Caller(vault)
    assert caller.curl(f"https://{OPEN}/", "--cacert own.pem").status == 0
    wait_until(lambda: any(event["kind"] == "request.refused" for event in vault.events()))
    assert caller.refusals() == ["host"]


def test_a_relay_carries_only_its_own_tls_name(vault, new_server, authority):
    server = new_server(authority, "127.0.0.2", 8443)
    server.serve(OPEN)
    server.serve("neighbour.example.com")
    caller = Caller(vault, "--allow-host", f"{OPEN}:8443")
    assert caller.curl(f"https://{OPEN}:8443/", "").text == "ok"
    detour = f"--connect-to ::{OPEN}:8443"
    assert caller.curl("https://neighbour.example.com:8443/", detour).status == 0
    assert len(server.requests) == 1 and caller.refusals() == ["name"]


def test_a_wildcard_reaches_no_private_address(vault, standin, new_server, authority):
    new_server(authority, PUBLIC_ADDRESS).serve("a.example.org")
    standin.serve("inner.example.org")
    caller = Caller(vault, "--allow-host", "*.example.org")
    assert caller.curl("https://a.example.org/", "").text == "ok"
    assert "--allow-host inner.example.org" in caller.curl("https://inner.example.org/", "").text
    assert caller.curl("https://example.org/", "").status == 403
    assert not standin.connections


def test_plain_tcp_passes_when_the_server_speaks_first(vault, standin, tcp_server):
    standin.serve("db.example.com")
    places = [
        ("db.example.com", tcp_server(greet_and_count)),
        ("localhost", tcp_server(greet_and_count, "127.0.0.1")),
        (PUBLIC_ADDRESS, tcp_server(greet_and_count, PUBLIC_ADDRESS)),
    ]
    caller = Caller(vault, *[f"--allow-host={host}:{port}" for host, port in places])
    for host, port in places:
        assert talk(caller, host, port) == "hello 1000000"
    assert "refused" in talk(caller, "localhost", tcp_server(greet_and_count, "127.0.0.1"))


def test_the_callers_proxy_is_used_and_stays_hidden(vault, standin, tcp_server):
    tunnels = []

    def proxy(peer):
        tunnels.append(peer.recv(4096).decode())
        with socket.create_connection((standin.address, standin.port)) as server:
            peer.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            threading.Thread(target=copy_stream, args=(peer, server), daemon=True).start()
            copy_stream(server, peer)

    for host in [HOST, OPEN, "direct.example.net", "db.example.com"]:
        standin.serve(host)
    login = "me:" + PROXY_PASSWORD.replace("@", "%40")
    vault.env["HTTPS_PROXY"] = f"http://{login}@127.0.0.2:{tcp_server(proxy)}/"
    vault.env["NO_PROXY"] = "intranet, .example.net"
    database = tcp_server(greet_and_count)
    hosts = [OPEN, "direct.example.net", f"db.example.com:{database}"]
    caller = keyed_caller(vault, flags=[f"--allow-host={host}" for host in hosts])

    assert caller.curl("/").text == "ok"
    assert caller.curl(f"https://{OPEN}/", "").text == "ok"
    assert caller.curl("https://direct.example.net/", "").text == "ok"
    assert [tunnel.split()[1] for tunnel in tunnels] == [f"{HOST}:443", f"{OPEN}:443"]
    assert base64.b64encode(f"me:{PROXY_PASSWORD}".encode()).decode() in tunnels[0]
    assert KEY not in tunnels[0] and "Xk29" not in caller.run("env")
    # As without vault, what is neither TLS nor HTTP knows nothing of the proxy.
    assert (
        caller.run(f"timeout 5 bash -c 'head -c5 </dev/tcp/db.example.com/{database}'") == "hello"
    )


def test_a_proxy_that_refuses_is_named(vault, standin, tcp_server):
    def proxy(peer):
        peer.recv(4096)
        peer.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")

    standin.serve(HOST)
    vault.env["https_proxy"] = f"127.0.0.2:{tcp_server(proxy)}"
    answer = keyed_caller(vault).curl("/")
    assert "407" in answer.text and "HTTPS_PROXY" in answer.text and not standin.connections
