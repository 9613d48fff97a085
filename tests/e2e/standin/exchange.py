"""What a handler gets: `handler(request, reply)`."""

import json
import socket
import struct
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from typing import BinaryIO, Iterator
from urllib.parse import parse_qsl

PIECE = 256 * 1024


@dataclass
class Request:
    method: str
    target: str  # as it was sent, with the query
    headers: Message  # ignores case, gives None for a missing one, and has get_all()
    connection: int  # counts the server's connections from 1
    source: BinaryIO
    body: bytes = b""

    @property
    def host(self) -> str:
        return (self.headers["Host"] or "").split(":")[0]

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def text(self) -> str:
        """The whole request, for looking for something that must or must not be in it."""
        fields = "".join(f"{name}: {value}\n" for name, value in self.headers.items())
        return f"{self.method} {self.target}\n{fields}\n{self.body.decode(errors='replace')}"

    def json(self):
        return json.loads(self.body)

    def pieces(self) -> Iterator[bytes]:
        """Reads the body as it arrives. Only for a handler served with keep_body=False."""
        if self.headers["Transfer-Encoding"] != "chunked":
            yield from self.read(int(self.headers["Content-Length"] or 0))
            return
        while size := int(self.line().split(b";")[0], 16):
            yield from self.read(size)
            self.line()
        while self.line().strip():
            pass

    def line(self) -> bytes:
        if not (line := self.source.readline()):
            raise ConnectionError("the body ended early")
        return line

    def read(self, size: int) -> Iterator[bytes]:
        while size:
            if not (piece := self.source.read(min(size, PIECE))):
                raise ConnectionError("the body ended early")
            size -= len(piece)
            yield piece


class Reply:
    """Either send() or json(); or start(), then write() or event(); or raw()."""

    def __init__(self, connection: socket.socket, has_body: bool):
        self.connection = connection
        self.has_body = has_body
        self.chunked = False

    def raw(self, data: bytes | str) -> None:
        self.connection.sendall(data.encode() if isinstance(data, str) else data)

    def head(self, status: int, headers: dict) -> None:
        fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.raw(f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{fields}\r\n")

    def send(self, body: bytes | str = b"", status: int = 200, headers: dict | None = None) -> None:
        data = body.encode() if isinstance(body, str) else body
        self.head(status, {"Content-Length": len(data)} | (headers or {}))
        if self.has_body:
            self.raw(data)

    def json(self, value, status: int = 200, headers: dict | None = None) -> None:
        self.send(json.dumps(value), status, {"Content-Type": "application/json"} | (headers or {}))

    def start(self, content_type="text/event-stream", status=200, headers=None) -> None:
        """Begins a chunked body, which ends when the handler returns."""
        self.chunked = True
        fields = {"Content-Type": content_type, "Transfer-Encoding": "chunked"}
        self.head(status, fields | (headers or {}))

    def write(self, data: bytes | str) -> None:
        data = data.encode() if isinstance(data, str) else data
        self.raw(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, value, name: str | None = None) -> None:
        text = value if isinstance(value, str) else json.dumps(value)
        self.write((f"event: {name}\n" if name else "") + f"data: {text}\n\n")

    def finish(self) -> None:
        if self.chunked:
            self.write(b"")

    def hang_up(self, reset: bool = False):
        """Leaves the handler and closes the connection, with the reply as far as it got."""
        if reset:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        raise ConnectionAbortedError


def ok(request: Request, reply: Reply) -> None:
    reply.send("ok")


def echo(request: Request, reply: Reply) -> None:
    """Sends the request back, as a careless API might."""
    reply.send(request.text)
