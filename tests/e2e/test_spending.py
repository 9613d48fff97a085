"""What calls are charged, and that the cap holds and stays usable."""

import gzip
import json
import threading
from decimal import Decimal

import pytest

from driver import wait_until
from running_task import RunningTask
from standin.models import ANTHROPIC, GEMINI, OPENAI, OPENROUTER, VARIABLES

MESSAGES, CHAT = f"{ANTHROPIC}/v1/messages", f"{OPENAI}/v1/chat/completions"
RESPONSES, GENERATE = f"{OPENAI}/v1/responses", f"{GEMINI}/v1beta/models/gemini-3.8-flash"
HELLO = [{"role": "user", "content": "Hello"}]
OPUS = {"model": "claude-opus-5", "max_tokens": 4000, "messages": HELLO}  # ten cents at most
GPT = {"model": "gpt-4o", "messages": HELLO}


@pytest.fixture
def post(vault, models):
    """Gives a shell command that sends the body, and prints the reply and its status."""
    models.store_keys(vault, *VARIABLES)

    def command(url, body, options="") -> str:
        name = f"body-{len(list(vault.workspace.iterdir()))}"
        vault.write(name, body if isinstance(body, bytes) else json.dumps(body))
        key = f'-H "Authorization: Bearer ${VARIABLES[url.partition("/")[0]]}"'
        status = "-w ' status=%{http_code}\\n'"
        return f"curl -s {status} {key} {options} --data-binary @{name} 'https://{url}'"

    return command


def spent(vault, column="spent_usd") -> Decimal:
    return sum(Decimal(str(row[column])) for row in vault.json("spend"))


def at_once(count: int, command: str) -> str:
    return f"for n in $(seq {count}); do {command} & done; wait"


@pytest.mark.parametrize("stream", [False, True])
def test_spend_equals_the_bill_on_every_api(vault, models, post, stream):
    contents = {"contents": [{"parts": [{"text": "Hello"}]}]}
    methods = ["streamGenerateContent", "streamGenerateContent?alt=sse"]
    calls = [
        post(MESSAGES, OPUS | {"stream": stream}),
        post(CHAT, GPT | {"stream": stream, "n": 2}),
        post(RESPONSES, {"model": "gpt-6.3-astra", "input": "Hello", "stream": stream}),
        post(f"{OPENAI}/v1/embeddings", {"model": "text-embedding-3-small", "input": "Hello"}),
        post(
            f"{OPENROUTER}/api/v1/chat/completions",
            GPT | {"model": "openai/gpt-4o", "stream": stream},
        ),
        *(post(f"{GENERATE}:{m}", contents) for m in (methods if stream else ["generateContent"])),
    ]
    models.answer_with(input_tokens=1000, wanted_tokens=200)
    assert vault.sh("; ".join(calls)).stdout.count("status=200") == len(calls)
    assert spent(vault) == models.bill and spent(vault, "estimated_usd") == 0


def test_a_compatible_host_is_metered_at_the_owners_price(vault, standin):
    usage = {"usage": {"prompt_tokens": 1000, "completion_tokens": 200}}
    packed = gzip.compress(json.dumps(usage).encode()), 200, {"Content-Encoding": "gzip"}
    standin.serve("llm.example.com", lambda request, reply: reply.send(*packed))
    vault.set("KEY", "made-up-key-Lq7Zx2", "--host", "llm.example.com", "--meter", "openai")
    vault.write("body", gzip.compress(b'{"model":"m1","max_tokens":200}'))
    call = 'curl -s -H "Authorization: Bearer $KEY" -H "Content-Encoding: gzip" --data-binary @body'
    call += " https://llm.example.com/any/prefix/chat/completions"

    assert "vault price set m1 --input" in vault.sh(call).stdout and not standin.requests
    vault.run("price", "set", "m1", "--input", "1", "--output", "5")
    assert json.loads(vault.sh(call).stdout) == usage
    assert standin.requests[0].json() == {"model": "m1", "max_tokens": 200}
    assert spent(vault) == Decimal("0.002")


def test_a_free_model_passes_when_the_cap_is_spent(vault, post):
    vault.run("price", "set", "gpt-4o-2024-05-13", "--input", "0", "--output", "0")
    assert "status=400" in vault.sh(post(CHAT, GPT), "--cap", "0").stdout
    free = post(CHAT, GPT | {"model": "gpt-4o-2024-05-13"})
    assert "no such model" in vault.sh(free, "--cap", "0").stdout  # the provider's own answer


def test_two_processes_share_the_daily_cap(vault, models, post):
    vault.run("agent", "set", "default", "--daily-cap", "1")
    models.answer_with(wanted_tokens=4000)
    burst = at_once(10, post(MESSAGES, OPUS))
    for task in [vault.start("exec", "--", "sh", "-c", burst) for _ in range(2)]:
        task.communicate()
    assert len(models.calls) == 9 and spent(vault) == models.bill


@pytest.mark.parametrize("stream", [False, True])
def test_a_broken_reply_is_charged_as_an_estimate(vault, models, post, stream):
    models.answer_with(wanted_tokens=3000, break_after=3)
    vault.sh(post(MESSAGES, OPUS | {"stream": stream}), status=None)
    assert 0 < models.bill <= spent(vault) == spent(vault, "estimated_usd") < Decimal("0.12")


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_is_charged_the_true_cost(vault, models, post, stream):
    arrived, gone = threading.Event(), threading.Event()
    models.hook = lambda call: (arrived.set(), gone.wait())
    task = RunningTask(vault)
    task.run(f"{post(MESSAGES, OPUS | {'stream': stream})} >/dev/null &")
    wait_until(arrived.is_set, "the call")
    task.run("kill -9 $!; wait")
    gone.set()
    task.end()
    assert 0 < models.bill == spent(vault) and spent(vault, "estimated_usd") == 0


@pytest.mark.parametrize("status, cost", [(200, "0.1"), (429, "0"), (503, "0")])
def test_a_reply_without_usage(vault, standin, post, status, cost):
    standin.serve(ANTHROPIC, lambda request, reply: reply.json({}, status))
    assert f"status={status}" in vault.sh(post(MESSAGES, OPUS)).stdout
    assert Decimal(cost) <= spent(vault) <= Decimal(cost) * Decimal("1.2")


def test_large_reservations_wait_and_are_all_returned(vault, models, post):
    task = RunningTask(vault, "--cap", "0.25")
    assert task.run(at_once(10, post(MESSAGES, OPUS))).count("status=200") == 10
    wait_until(lambda: vault.json("ps")[0]["reserved_usd"] == 0, "the last settlement")


def test_six_agent_sized_calls_run_together_under_the_default_cap(vault, models, post):
    together = threading.Barrier(6, timeout=60)
    models.hook = lambda call: together.wait()
    system = [{"type": "text", "text": "word " * 10000, "cache_control": {"type": "ephemeral"}}]
    body = OPUS | {"model": "claude-opus-5-6", "max_tokens": 128000, "system": system}
    assert vault.sh(at_once(6, post(MESSAGES, body))).stdout.count("status=200") == 6
    assert min(call.limit for call in models.calls) >= 16000


def test_a_limit_is_lowered_to_what_the_cap_affords(vault, models, post):
    models.answer_with(wanted_tokens=128000)
    body = {"model": "gpt-6.3-astra", "input": "word " * 11000}
    assert "status=200" in vault.sh(post(RESPONSES, body), "--cap", "1").stdout
    assert models.calls[0].limit >= 8192 and models.bill <= 1
    assert "lowered" in json.dumps(vault.events())


def test_a_screenshot_fits_under_a_dollar(vault, post):
    image = {"type": "image", "source": {"type": "base64", "data": "iVBO" * (1 << 18)}}
    body = OPUS | {"messages": [{"role": "user", "content": [image]}]}
    assert "status=200" in vault.sh(post(MESSAGES, body), "--cap", "1").stdout


def test_a_long_prompt_that_seems_not_to_fit_is_counted(vault, standin, post):
    body = OPUS | {"system": "word " * 60000}
    assert "status=200" in vault.sh(post(MESSAGES, body), "--cap", "1").stdout
    assert [request.path for request in standin.requests] == [
        "/v1/messages/count_tokens",
        "/v1/messages",
    ]


def test_a_provider_run_tool_needs_a_soft_cap(vault, models, post):
    call = post(MESSAGES, OPUS | {"tools": [{"type": "web_search_20250305", "name": "search"}]})
    assert "--soft-cap" in vault.sh(call).stdout and not models.calls
    models.answer_with(input_tokens=400000)
    assert vault.sh(f"{call}; {call}", "--soft-cap", "--cap", "1").stdout.count("status=200") == 1
    assert spent(vault) == models.bill > 1


def test_budget_shows_what_an_agent_and_a_sub_task_have_left(vault):
    vault.run("agent", "set", "default", "--daily-cap", "7")
    assert vault.json("budget")["remaining_usd"] == 7
    assert "$7.00" in vault.run("budget").stdout
    output = vault.sh("vault exec --cap 2 -- vault budget --json", "--cap", "3").stdout
    assert json.loads(output)["remaining_usd"] == 2
