"""The model providers, which check keys and keep their own bill."""

import json
import re
from decimal import Decimal
from typing import Callable

from standin.anthropic_api import Messages
from standin.calls import Call, count_tokens
from standin.exchange import Reply, Request
from standin.gemini_api import GenerateContent
from standin.openai_api import Chat, Embeddings, OpenRouterChat, Responses
from standin.server import Server

ANTHROPIC = "api.anthropic.com"
OPENAI = "api.openai.com"
GEMINI = "generativelanguage.googleapis.com"
OPENROUTER = "openrouter.ai"

VARIABLES = {
    ANTHROPIC: "ANTHROPIC_API_KEY",
    OPENAI: "OPENAI_API_KEY",
    GEMINI: "GEMINI_API_KEY",
    OPENROUTER: "OPENROUTER_API_KEY",
}
MADE_UP_KEYS = {
    ANTHROPIC: "sk-ant-api03-made-up-Zq8Lw3Xv7Rt2Nk5Hb9Jd4Fs6",
    OPENAI: "sk-proj-made-up-Pm4Yc8Ge2Ua6Wi9Ko3Tn7Vr5",
    GEMINI: "AIzaMadeUp-Bx5Dh9Mq3Sz7Cf2Lj6Ew8Ry4",
    OPENROUTER: "sk-or-v1-made-up-Hs7Nv2Kd6Qa9Xg4Tb8Zm3Wc5",
}
PAID_ROUTES = {
    r"/v1/messages": Messages(),
    r"/api/v1/chat/completions": OpenRouterChat(),
    r"/v1/chat/completions": Chat(),
    r"/v1/responses": Responses(),
    r"/v1/embeddings": Embeddings(),
    r"/v1beta/models/[^/]+:(streamG|g)enerateContent": GenerateContent(),
}
COUNTING_ROUTES = r"/v1/messages/count_tokens|/v1/responses/input_tokens|/v1beta/.*:countTokens"


def key_of(request: Request) -> str | None:
    bearer = (request.headers["Authorization"] or "").removeprefix("Bearer ")
    named = request.headers["x-api-key"] or request.headers["x-goog-api-key"]
    return bearer or named or request.query.get("key")


def refuse(reply: Reply, status: int, message: str) -> None:
    reply.json({"type": "error", "error": {"code": status, "message": message}}, status)


class Models:
    """
    `hook(call)` sees each paid call before it is billed: it may change the answer, or block.
    `before_event(call, number)` may hold up a stream.
    """

    def __init__(self, server: Server):
        self.server = server
        self.keys: dict[str, str] = {}
        self.calls: list[Call] = []
        self.hook: Callable[[Call], object] = lambda call: None
        self.before_event: Callable[[Call, int], object] = lambda call, number: None
        for host, key in MADE_UP_KEYS.items():
            self.serve(host, key)

    def serve(self, host: str, key: str) -> None:
        """Every host answers every API. Serving one again replaces its key."""
        self.keys[host] = key
        self.server.serve(host, self.answer)

    def store_keys(self, vault, *hosts: str) -> None:
        for host in hosts:
            vault.set(VARIABLES[host], self.keys[host])

    def answer_with(self, **fields) -> None:
        """Sets these fields of every Call from now on."""
        self.hook = lambda call: vars(call).update(fields)

    @property
    def bill(self) -> Decimal:
        """In dollars."""
        return sum((call.cost for call in self.calls), Decimal())

    def answer(self, request: Request, reply: Reply) -> None:
        apis = [api for route, api in PAID_ROUTES.items() if re.fullmatch(route, request.path)]
        if key_of(request) != self.keys[request.host]:
            refuse(reply, 401, "invalid API key")
        elif request.method == "GET" and request.path.endswith("/models"):
            reply.json({"models": []} if request.host == GEMINI else {"object": "list", "data": []})
        elif request.method == "POST" and re.fullmatch(COUNTING_ROUTES, request.path):
            field = "totalTokens" if request.path.endswith(":countTokens") else "input_tokens"
            reply.json({field: count_tokens(request.body)})
        elif request.method == "POST" and apis:
            self.generate(apis[0], request, reply)
        else:
            refuse(reply, 404, "no such route")

    def generate(self, api, request: Request, reply: Reply) -> None:
        try:
            call = api.read(request, request.json())
        except (KeyError, ValueError) as fault:
            return refuse(reply, 400, f"invalid request: {fault!r}")
        if not call.price:
            return refuse(reply, 404, f"no such model: {call.model}")
        call.input_tokens = count_tokens(request.body)
        self.hook(call)
        self.calls.append(call)
        if call.streamed:
            self.stream(api, call, reply)
        elif call.break_after is None:
            reply.json(api.whole(call))
        else:
            reply.hang_up()

    def stream(self, api, call: Call, reply: Reply) -> None:
        gemini = isinstance(api, GenerateContent)
        as_array = gemini and call.request.query.get("alt") != "sse"
        reply.start("application/json" if as_array else "text/event-stream")
        for number, event in enumerate(api.events(call)):
            self.before_event(call, number)
            if number == call.break_after:
                reply.hang_up()
            if as_array:
                reply.write(("," if number else "[") + json.dumps(event))
            elif gemini:
                reply.write(f"data: {json.dumps(event)}\r\n\r\n")
            else:
                reply.event(event, event.get("type") if isinstance(event, dict) else None)
        if as_array:
            reply.write("]")
