"""Runs as a task: makes model calls of every kind at random, and hangs up on some."""

import http.client
import json
import os
import random
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

THREADS, CALLS_EACH = 4, 100
CONTEXT = ssl.create_default_context()


def random_call(chance: random.Random) -> tuple[str, str, str, dict]:
    """The key's variable, the host, the path and the body."""
    text = "word " * chance.randrange(1, 200)
    limit, count = chance.choice([50, 500, 4000, 12000]), chance.choice([1, 1, 3])
    stream = chance.random() < 0.5
    chat = {"messages": [{"role": "user", "content": text}], "max_tokens": limit, "stream": stream}
    config = {"maxOutputTokens": limit} if chance.random() < 0.7 else {}
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    anthropic = "ANTHROPIC_API_KEY", "api.anthropic.com"
    openai = "OPENAI_API_KEY", "api.openai.com"
    gemini = "GEMINI_API_KEY", "generativelanguage.googleapis.com"
    return chance.choice(
        [
            (*anthropic, "/v1/messages", chat | {"model": "claude-haiku-4-5"}),
            (*openai, "/v1/chat/completions", chat | {"model": "gpt-4o-mini", "n": count}),
            (*openai, "/v1/responses", {"model": "gpt-4o-mini", "input": text, "stream": stream}),
            (
                *gemini,
                f"/v1beta/models/gemini-2.5-flash:{method}",
                {"contents": [{"parts": [{"text": text}]}], "generationConfig": config},
            ),
        ]
    )


def make_calls(thread: int) -> None:
    chance = random.Random(f"{sys.argv[1]} {thread}")
    connections = {}
    for _ in range(CALLS_EACH):
        variable, host, path, body = random_call(chance)
        connection = connections.setdefault(
            host, http.client.HTTPSConnection(host, context=CONTEXT)
        )
        headers = {"Authorization": f"Bearer {os.environ[variable]}"}
        headers |= {"X-Task": os.environ["VAULT_TASK"], "X-Seed": str(chance.random())}
        hangs_up = chance.random() < 0.05
        try:
            connection.request("POST", path, json.dumps(body), headers)
            if hangs_up:
                connection.close()
            else:
                connection.getresponse().read()
        except (http.client.HTTPException, OSError):
            connection.close()


if __name__ == "__main__":
    print(os.environ["VAULT_TASK"], flush=True)
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(make_calls, range(THREADS)))
