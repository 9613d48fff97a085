"""The broker's part in the cap: every road to a paid host is priced, masked and settled."""

import gzip
import json
import re
import subprocess
import threading
from decimal import Decimal

import pytest

from caller import BEARER, HOST, KEY, Caller, keyed_caller
from driver import wait_until
from standin.models import ANTHROPIC, GEMINI

MESSAGES = f"https://{ANTHROPIC}/v1/messages"
TOKEN = '-H "x-api-key: $ANTHROPIC_API_KEY"'
PASSWORD = "made-up-password-Rf6Gt1"


@pytest.fixture
def claude(vault, models):
    models.store_keys(vault, ANTHROPIC)
    return lambda *flags: Caller(vault, *flags)


def message(content="Hello", **fields) -> dict:
    """Its 4,000 tokens cost ten cents."""
    body = {"model": "claude-opus-5", "max_tokens": 4000} | fields
    return body | {"messages": [{"role": "user", "content": content}]}


def spent(vault) -> Decimal:
    return sum(Decimal(str(row["spent_usd"])) for row in vault.json("spend"))


def test_a_compressed_prompt_is_masked_and_priced(vault, models, claude):
    vault.set("PASSWORD", PASSWORD)
    caller = claude("--env", "*")
    body = json.dumps(message(f"it is {PASSWORD}")).encode()
    zstd = subprocess.run(["zstd"], input=body, capture_output=True, check=True).stdout
    for name, data, status in [
        ("gzip", gzip.compress(body), 200),
        ("zstd", zstd, 200),
        ("gzip", gzip.compress(body)[:-9], 415),
        ("br", body, 415),
        ("gzip", gzip.compress(bytes(1 << 20)) * 65, 413),
    ]:
        answer = caller.post(MESSAGES, data, f"{TOKEN} -H 'Content-Encoding: {name}'")
        assert answer.status == status
    assert [call.body for call in models.calls] == [message("it is [vault:PASSWORD]")] * 2
    caller.end()
    assert spent(vault) == models.bill


def test_masking_leaves_a_prompt_valid_json(vault, models, claude):
    vault.set("PIN", "4815162342")
    caller = claude("--env", "*")
    assert caller.post(MESSAGES, message(metadata={"user_id": 4815162342}), TOKEN).status == 200
    assert caller.post(f"{MESSAGES}/count_tokens", message("4815162342"), TOKEN).status == 200
    assert not any("4815162342" in request.text for request in models.server.requests)


def test_a_compressed_reply_is_counted(vault, standin, claude):
    body = gzip.compress(b'{"usage": {"input_tokens": 1000, "output_tokens": 200}}')
    standin.serve(ANTHROPIC, lambda _, reply: reply.send(body, 200, {"Content-Encoding": "gzip"}))
    caller = claude()
    assert "usage" in caller.post(MESSAGES, message(), TOKEN).text
    caller.end()
    assert spent(vault) == Decimal("0.01")


def test_a_client_that_hangs_up_pays_the_true_usage(vault, models, claude):
    gone = threading.Event()
    models.before_event = lambda call, number: number < 2 or gone.wait(60)
    caller = claude()
    vault.write("request", json.dumps(message(stream=True)))
    caller.send(f"curl -sN {MESSAGES} {TOKEN} -d @request & read go; kill $!; wait; echo gone")
    assert "message_start" in caller.process.stdout.readline()
    caller.send("go")
    wait_until(lambda: caller.process.stdout.readline() == "gone\n")
    gone.set()
    caller.end()
    assert spent(vault) == models.bill


def test_a_broken_stream_is_charged_and_a_call_that_never_left_is_not(vault, models, claude):
    models.server.serve(ANTHROPIC, certificate_for="another.example.com")
    caller = claude()
    assert caller.post(MESSAGES, message(), TOKEN).status == 502
    models.serve(ANTHROPIC, models.keys[ANTHROPIC])
    models.answer_with(break_after=3)
    assert not caller.post(MESSAGES, message(stream=True), TOKEN).complete
    caller.end()
    assert Decimal("0.1") <= spent(vault) < Decimal("0.12")


def test_calls_wait_for_reservations_to_settle(vault, models, claude):
    vault.write("request", json.dumps(message()))
    call = f"curl -s -o /dev/null -w '%{{http_code}} ' {MESSAGES} {TOKEN} -d @request"
    caller = claude("--cap", "0.15")
    assert caller.run(f"{call} & " * 6 + "wait").split() == ["200"] * 6
    caller.end()
    assert spent(vault) == models.bill


def test_the_provider_counts_a_prompt_whose_bytes_do_not_fit(models, claude):
    assert claude("--cap", "1").post(MESSAGES, message("word " * 80_000), TOKEN).status == 200
    paths = [request.path for request in models.server.requests]
    assert paths == ["/v1/messages/count_tokens", "/v1/messages"]


def test_a_soft_cap_lets_in_no_model_outside_the_list(models, claude):
    caller = claude("--soft-cap", "--model", "claude-opus-*")
    advisor = {"type": "advisor_20260301", "name": "advisor", "model": "claude-fable-5"}
    for fields, words in [
        ({"fallbacks": [{"model": "claude-opus-5"}, {"model": "claude-fable-5"}]}, "fable"),
        ({"models": ["claude-fable-5"]}, "fable"),
        ({"tools": [advisor]}, "fable"),
        ({"fallbacks": "default"}, "provider choose"),
        ({"fallbacks": [{"model": "claude-opus-5\0"}]}, "provider choose"),
        ({"preset": "mine"}, "provider choose"),
        ({"plugins": [{"id": "fusion"}]}, "provider choose"),
        ({"tools": [{"type": "openrouter:subagent"}]}, "provider choose"),
        ({"tools": [{"type": "image_generation"}]}, "provider choose"),
    ]:
        answer = caller.post(MESSAGES, message(**fields), TOKEN)
        assert answer.status == 400 and words in answer.text, fields
    assert not models.server.requests
    allowed = message(fallbacks=[{"model": "claude-opus-5"}], plugins=[{"id": "web"}])
    assert caller.post(MESSAGES, allowed, TOKEN).status == 200


def test_each_refusal_names_the_way_to_allow_the_call(models, claude):
    search = [{"type": "web_search_20250305", "name": "web_search"}]
    caller = claude("--cap", "0", "--model", "claude-opus-*")
    for url, body, advice in [
        (MESSAGES, message(), f"vault extend {caller.id}"),
        (MESSAGES, message(model="claude-haiku-4-5"), "--model claude-haiku-4-5"),
        (MESSAGES, message(model="claude-opus-never-heard-of"), "vault price set"),
        (MESSAGES, message(tools=search), "--soft-cap"),
        (f"{MESSAGES}/batches", {}, "--cost-per-request"),
    ]:
        answer = caller.post(url, body, TOKEN)
        assert answer.status == 400 and "x-should-retry: false" in answer.head
        assert advice in json.loads(answer.body)["error"]["message"]
    assert not models.calls
    assert claude("--soft-cap").post(MESSAGES, message(tools=search), TOKEN).status == 200


def test_no_road_to_a_metered_host_is_free(vault, models, claude):
    vault.set("SECOND", "made-up-second-Lp3", "--host", ANTHROPIC, "--cost-per-request", "0")
    caller = claude("--cap", "0", "--allow-host", ANTHROPIC, "--allow-host", f"{ANTHROPIC}:8443")
    other_port = f"https://{ANTHROPIC}:8443/v1/messages"
    for url, options in [(MESSAGES, '-H "x-api-key: $SECOND"'), (MESSAGES, ""), (other_port, "")]:
        assert "cap is reached" in caller.post(url, message(), options).text
    vault.set("RAW", models.keys[ANTHROPIC] + "-raw", "--raw")
    keyless = Caller(vault, "--cap", "0", "--env", "RAW", "--allow-host", ANTHROPIC)
    assert "cap is reached" in keyless.post(MESSAGES, message(), '-H "x-api-key: $RAW"').text
    assert all(request.path.endswith("count_tokens") for request in models.server.requests)


def test_a_model_call_cannot_pass_for_a_route_with_a_flat_price(vault, models):
    vault.set("ANTHROPIC_API_KEY", models.keys[ANTHROPIC], "--cost-per-request", "0")
    caller = Caller(vault, "--cap", "0")
    for path in ["messages/", "/messages", "Messages", "messages;a", "a;/v1/messages"]:
        answer = caller.post(f"https://{ANTHROPIC}/v1/{path}", message(), TOKEN)
        assert answer.status == 400 and "as the provider documents it" in answer.text, path
    assert not models.server.requests
    caller.post(f"https://{ANTHROPIC}/v1/files", {}, TOKEN)
    assert len(models.server.requests) == 1


def test_a_model_call_cannot_pass_for_a_free_get(vault, standin):
    standin.serve(GEMINI)
    url = f"https://{GEMINI}/v1beta/models/gemini-3.8-flash:generateContent?%24httpMethod=POST"
    assert Caller(vault, "--allow-host", GEMINI).curl(url, "").status == 400
    assert not standin.requests


def test_requests_that_wait_count_for_the_memory_that_they_take(vault, models):
    vault.set("ANTHROPIC_API_KEY", models.keys[ANTHROPIC], "--ask", "POST /v1/messages")
    vault.write("request", json.dumps(message(metadata={"tiny": [{}] * 240_000})))
    caller = Caller(vault)
    replies = vault.write("replies", "")
    caller.send(f"curl -s {MESSAGES} {TOKEN} -d @request >>replies & " * 5)
    assert "requests under way hold 256 MiB" in wait_until(replies.read_text)


def test_a_prompt_that_masking_makes_too_large_is_refused(vault, models, claude):
    vault.set("A" * 128, "Zq7#xW")
    caller = claude("--env", "*")
    assert caller.post(f"{MESSAGES}/count_tokens", b"Zq7#xW " * 500_000, TOKEN).status == 413


def test_a_flat_price_counts_against_the_cap(vault, standin):
    standin.serve(HOST)
    caller = keyed_caller(vault, "--cost-per-request", "0.4", flags=["--cap", "1"])
    assert [caller.curl("/").status for _ in range(3)] == [200, 200, 400]
    assert caller.refusals() == ["cap"] and spent(vault) == Decimal("0.8")


@pytest.mark.parametrize("limit", ["--max-requests=0", "--ttl=1ms"])
def test_a_spent_token_says_which_limit_it_reached(vault, standin, limit):
    standin.serve(HOST)
    assert limit.partition("=")[0] in keyed_caller(vault, flags=[limit]).curl("/").text
    assert not standin.requests


@pytest.mark.slow
def test_a_request_that_is_kept_waiting_is_answered_before_clients_resend(vault, models, claude):
    answered = threading.Event()
    models.hook = lambda call: answered.wait(120)
    models.server.serve(HOST)
    vault.set("KEY", KEY, "--host", HOST, "--ask", "POST /send")
    caller = claude("--cap", "0.15")
    vault.write("request", json.dumps(message()))
    call = f"curl -s {MESSAGES} {TOKEN} -d @request"
    send = f"curl -s https://{HOST}/send {BEARER} -d hello"
    caller.send(f"{call} >/dev/null &")
    wait_until(lambda: models.server.requests)
    refusals = caller.run(f"{call} -i -m 59 >waited & {send} -m 59; wait $!; cat waited")
    answered.set()
    assert "HTTP/1.1 429" in refusals and "reserved, not spent" in refusals
    vault.run("approve", re.findall(r"vault approve (\w+)", refusals)[0])
    assert caller.run(f"{send} -H 'x-stainless-retry-count: 1'; echo") == "ok\n"
