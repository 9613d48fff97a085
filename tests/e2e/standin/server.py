"""An HTTP/1.1 server on loopback that answers for any host it is told to, and keeps a record."""

import contextlib
import http.client
import socket
import ssl
import threading
import traceback
from typing import Callable, NamedTuple

import isolation
from standin.authority import Authority
from standin.exchange import Reply, Request, ok


class Site(NamedTuple):
    handler: Callable[[Request, Reply], None]
    keep_body: bool = True
    certificate_for: str | None = None


class Server:
    """Speaks TLS if it has an authority. Each connection has a thread, so handlers may block."""

    def __init__(self, authority: Authority | None, address="127.0.0.2", port=443):
        self.authority = authority
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.sni_callback = self.choose_certificate
        self.listener = socket.create_server((address, port), backlog=1024)
        self.address, self.port = self.listener.getsockname()
        self.sites: dict[str, Site] = {}
        self.requests: list[Request] = []
        self.connections: list[socket.socket] = []
        self.faults: list[str] = []
        self.acceptor = threading.Thread(target=self.accept, daemon=True)
        self.acceptor.start()

    def serve(self, host: str, handler=ok, **options) -> None:
        """Maps the name to this server. The options are those of Site."""
        self.sites[host] = Site(handler, **options)
        if host not in ("localhost", self.address):
            isolation.map_hosts(self.address, host)

    def requests_to(self, host: str) -> list[Request]:
        return [request for request in self.requests if request.host == host]

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections.append(connection)
                arguments = (len(self.connections),)
                threading.Thread(target=self.converse, args=arguments, daemon=True).start()

    def choose_certificate(self, connection, host, _) -> None:
        if self.authority and host in self.sites:
            connection.context = self.authority.context(self.sites[host].certificate_for or host)

    def converse(self, number: int) -> None:
        connection = self.connections[number - 1]
        try:
            if self.authority:
                connection = self.tls.wrap_socket(connection, server_side=True)
                self.connections[number - 1] = connection
            with connection, connection.makefile("rb") as source:
                while line := source.readline():
                    method, target, _ = line.decode("latin-1").split(" ")
                    headers = http.client.parse_headers(source)
                    request = Request(method, target, headers, number, source)
                    self.answer(request, Reply(connection, has_body=method != "HEAD"))
        except OSError:
            pass  # Either side may hang up.
        except Exception:
            self.faults.append(traceback.format_exc())

    def answer(self, request: Request, reply: Reply) -> None:
        site = self.sites.get(request.host, Site(lambda _, reply: reply.send(status=421)))
        if request.headers["Expect"] == "100-continue":
            reply.head(100, {})
        try:
            if site.keep_body:
                request.body = b"".join(request.pieces())
        finally:
            self.requests.append(request)
        site.handler(request, reply)
        reply.finish()

    def close(self) -> None:
        """Fails the test if a handler raised, or a request was malformed."""
        self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join()
        self.listener.close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        assert not self.faults, self.faults[0]
