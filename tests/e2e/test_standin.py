"""The stand-in's bill is what other tests measure vault against, so it is checked by hand here."""

import json
import ssl
import urllib.error
import urllib.request
from decimal import Decimal

import pytest

from standin.models import ANTHROPIC, GEMINI, OPENAI, OPENROUTER

FLASH = "/v1beta/models/gemini-2.5-flash"
GEMINI_LIMIT = {"generationConfig": {"maxOutputTokens": 100}}


def post(authority, host, path, body, key):
    request = urllib.request.Request(f"https://{host}{path}", json.dumps(body).encode())
    request.add_header("Authorization", f"Bearer {key}")
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=authority.file))
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), trust).open(request).read()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "host, path, body, dollars",
    [
        (ANTHROPIC, "/v1/messages", {"model": "claude-opus-5", "max_tokens": 100}, "0.0075"),
        (OPENAI, "/v1/chat/completions", {"model": "gpt-4o", "max_tokens": 100, "n": 2}, "0.0045"),
        (OPENAI, "/v1/responses", {"model": "gpt-4o", "max_output_tokens": 100}, "0.0035"),
        (OPENAI, "/v1/embeddings", {"model": "text-embedding-3-small"}, "0.00002"),
        (OPENROUTER, "/api/v1/chat/completions", {"model": "openai/gpt-4o"}, "0.0075"),
        (GEMINI, f"{FLASH}:generateContent", GEMINI_LIMIT, "0.00055"),
        (GEMINI, f"{FLASH}:streamGenerateContent", GEMINI_LIMIT, "0.00055"),
    ],
)
def test_the_bill_follows_prices_and_limits(models, authority, host, path, body, dollars, stream):
    models.answer_with(input_tokens=1000, wanted_tokens=500)
    body = body | {"stream": stream and "embeddings" not in path}
    assert post(authority, host, path, body, models.keys[host])
    assert models.bill == Decimal(dollars)


def test_a_wrong_key_is_refused_and_not_billed(models, authority):
    with pytest.raises(urllib.error.HTTPError, match="401"):
        post(authority, OPENAI, "/v1/responses", {"model": "gpt-4o"}, "wrong")
    assert models.bill == 0
