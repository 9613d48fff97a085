"""AWS, as far as signatures go: it verifies each one, and keeps S3's objects."""

import hashlib
import hmac
import posixpath
import re
from urllib.parse import parse_qsl, quote, unquote

from standin.exchange import Reply, Request

KEY_ID = "AKIAMADEUP7Q2ZX4LW9D"
SECRET = "madeUp/Xk3+Tn8Rb2Vq6Hs9Lw4Jc7Fd5Gz1Ym0Pa"
AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
)
IDENTITY = (
    "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>123456789012</Account>"
    "</GetCallerIdentityResult></GetCallerIdentityResponse>"
)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical_form(request: Request, service: str, names: list[str]) -> str:
    path, _, query = request.target.partition("?")
    path = quote(unquote(path) if service == "s3" else posixpath.normpath(path))
    pairs = parse_qsl(query, keep_blank_values=True)
    pairs = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs)
    values = [",".join(" ".join(v.split()) for v in request.headers.get_all(n)) for n in names]
    lines = [request.method, path, "&".join(map("=".join, pairs))]
    lines += [*map(":".join, zip(names, values)), "", ";".join(names)]
    return "\n".join([*lines, request.headers["x-amz-content-sha256"] or digest(request.body)])


def without_chunks(body: bytes) -> bytes:
    data = b""
    while True:
        size, _, body = body.partition(b"\r\n")
        if not (size := int(size, 16)):
            return data
        data, body = data + body[:size], body[size:].removeprefix(b"\r\n")


class Aws:
    def __init__(self, server, *hosts: str):
        self.secret, self.session_token = SECRET, None
        self.objects: dict[str, bytes] = {}
        self.parts: dict[int, bytes] = {}
        for host in hosts:
            server.serve(host, self.answer)

    def is_signed(self, request: Request) -> bool:
        claim = AUTHORIZATION.fullmatch(request.headers["Authorization"] or "")
        if not claim or claim[1] != KEY_ID:
            return False
        scope, names = claim[2], claim[3].split(";")
        required = {"host"} | {n.lower() for n in request.headers if n.lower().startswith("x-amz-")}
        form = canonical_form(request, scope.split("/")[2], names)
        text = f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n"
        code = f"AWS4{self.secret}".encode()
        for step in [*scope.split("/"), text + digest(form.encode())]:
            code = hmac.digest(code, step.encode(), "sha256")
        payload = request.headers["x-amz-content-sha256"] or "UNSIGNED"
        return (
            code.hex() == claim[4]
            and required <= set(names)
            and request.headers["X-Amz-Security-Token"] == self.session_token
            and ("UNSIGNED" in payload or payload == digest(request.body))
        )

    def answer(self, request: Request, reply: Reply) -> None:
        if not self.is_signed(request):
            reply.send("<Error><Code>SignatureDoesNotMatch</Code></Error>", 403)
        elif "s3" in request.host.split("."):
            self.answer_as_s3(request, unquote(request.path), reply)
        else:
            reply.send(IDENTITY if request.host.startswith("sts.") else "{}")

    def answer_as_s3(self, request: Request, key: str, reply: Reply) -> None:
        chunked = "aws-chunked" in (request.headers["Content-Encoding"] or "")
        data = without_chunks(request.body) if chunked else request.body
        if request.method == "PUT" and "partNumber" in request.query:
            self.parts[int(request.query["partNumber"])] = data
        elif request.method == "PUT":
            self.objects[key] = data
        elif request.method == "POST":
            self.objects[key] = b"".join(part for _, part in sorted(self.parts.items()))
            return reply.send("<Result><UploadId>a+b/c=</UploadId></Result>")
        headers = {"ETag": '"1"', "Last-Modified": "Sat, 02 Jan 2027 00:00:00 GMT"}
        reply.send(b"" if request.method == "PUT" else self.objects.get(key, b""), 200, headers)
