"""A running task that makes requests for a test. Replies come by file, so they are not masked."""

import json
import shlex
from typing import NamedTuple

from running_task import RunningTask

HOST = "api.example.com"
KEY = "made-up-key-Jw4Qz8Nc2Vx6Lr9T"
BEARER = '-H "Authorization: Bearer $KEY"'

SEND_BYTES = """
import os, socket, ssl, sys
host, name = sys.argv[1:]
plain = socket.create_connection((host, 443))
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13
connection = context.wrap_socket(plain, server_hostname=name)
connection.sendall(open("request", "rb").read().replace(b"$KEY", os.environb.get(b"KEY", b"")))
open("reply", "wb").write(connection.makefile("rb").read())
"""


class Answer(NamedTuple):
    status: int  # 0 if there was no reply
    head: str
    body: bytes
    complete: bool

    @property
    def text(self) -> str:
        return self.body.decode()


class Caller(RunningTask):
    def __init__(self, vault, *flags):
        super().__init__(vault, *flags)
        self.vault = vault

    def curl(self, url: str, options: str = BEARER) -> Answer:
        """A url that starts with a slash is a path on HOST. The shell expands both arguments."""
        url = f"https://{HOST}{url}" if url.startswith("/") else url
        head, body = self.vault.write("head", ""), self.vault.write("body", "")
        report = "-w '%{http_code} %{exitcode}'"
        printed = self.run(f'curl -sg --path-as-is -D head -o body {report} "{url}" {options}')
        status, exit_code = map(int, printed.split())
        return Answer(status, head.read_text(), body.read_bytes(), exit_code == 0)

    def post(self, url: str, body, options: str = BEARER) -> Answer:
        self.vault.write("request", body if isinstance(body, bytes) else json.dumps(body))
        return self.curl(url, f"{options} --data-binary @request")

    def python(self, program: str, *arguments: str) -> str:
        return self.run(shlex.join(["python3", "-ISc", program, *arguments]))

    def send_bytes(self, request: str, host: str = HOST, name: str = HOST) -> str:
        """Sends this inside TLS, with the token for $KEY, and gives all that comes back."""
        self.vault.write("request", request)
        assert self.python(SEND_BYTES, host, name) == ""
        return (self.vault.workspace / "reply").read_bytes().decode()

    def refusals(self) -> list[str]:
        """Ends the task, and gives the reasons on record."""
        self.end()
        events = [event for event in self.vault.events() if event["kind"] == "request.refused"]
        return [event["detail"]["reason"] for event in events]


def keyed_caller(vault, *terms: str, flags=()) -> Caller:
    """A task whose $KEY is for HOST."""
    vault.set("KEY", KEY, "--host", HOST, *terms)
    return Caller(vault, *flags)
