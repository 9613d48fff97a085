"""What the stand-ins share: keys that begin to work late, rate limits, and planted faults."""

import itertools
import secrets
import threading
from dataclasses import dataclass, field


class Refusal(Exception):
    def __init__(self, status: int, code: str = "refused"):
        self.status, self.code = status, code


def require(condition, status=400, code="invalid_request"):
    if not condition:
        raise Refusal(status, code)


@dataclass
class Key:
    value: str
    name: str
    fields: dict
    early_uses: int  # it is rejected this many times before it works
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class Account:
    """`fault(request, carry_out)` may stand in for a request's handling; see carry_out()."""

    hosts: tuple[str, ...] = ()
    prefix = ""

    def __init__(self, server):
        self.keys: list[Key] = []
        self.serials = itertools.count()
        self.early_uses = 0
        self.rate_limited = 0
        self.fault = None
        self.lock = threading.Lock()
        for host in self.hosts:
            server.serve(host, self.handle)

    def add_key(self, name="by hand", **fields) -> Key:
        """Its last four characters, which a provider shows as its hint, are no other key's."""
        value = f"{self.prefix}{secrets.token_hex(18)}{next(self.serials):04x}"
        self.keys.append(Key(value, name, fields, self.early_uses))
        return self.keys[-1]

    @property
    def values(self) -> list[str]:
        return [key.value for key in self.keys]

    def authenticate(self, value, status=401) -> Key:
        key = next((key for key in self.keys if key.value == value), None)
        require(key, status, "invalid_api_key")
        key.early_uses -= 1
        require(key.early_uses < 0, status, "invalid_api_key")
        return key

    def key_with(self, id) -> Key:
        key = next((key for key in self.keys if key.id == id), None)
        require(key, 404, "not_found")
        return key

    def carry_out(self, request):
        with self.lock:
            self.rate_limited -= 1
            require(self.rate_limited < 0, 429, "rate_limit_exceeded")
            return self.answer(request)

    def handle(self, request, reply):
        try:
            if self.fault:
                answer = self.fault(request, lambda: self.carry_out(request))
            else:
                answer = self.carry_out(request)
        except Refusal as refusal:
            self.refuse(request, reply, refusal)
        else:
            reply.send(answer) if isinstance(answer, str) else reply.json(answer)

    def refuse(self, request, reply, refusal):
        """It quotes the credential, as real providers do in part."""
        message = f"refused {request.headers['Authorization']}"
        reply.json({"error": {"code": refusal.code, "message": message}}, refusal.status)

    def answer(self, request):
        raise NotImplementedError


def bearer(request) -> str:
    return (request.headers["Authorization"] or "").removeprefix("Bearer ")


def json_body(request, allowed: str) -> dict:
    require(request.headers["Content-Type"] == "application/json", 415)
    require(request.json().keys() <= set(allowed.split()))
    return request.json()


def page_of(items: list[dict], after: str | None) -> dict:
    """Pages are short, so that every test turns some."""
    start = [item["id"] for item in items].index(after) + 1 if after else 0
    return {"data": items[start : start + 2], "has_more": len(items) > start + 2}
