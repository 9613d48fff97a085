"""The main job, with the official Anthropic and OpenAI SDKs unmodified and no base URL set."""

import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from driver import wait_until
from running_task import RunningTask, files_holding
from standin.models import ANTHROPIC, OPENAI, VARIABLES, key_of

HOSTS = {"anthropic": ANTHROPIC, "openai": OPENAI}
ANSWER = {"text": "Hello from the stand-in."}

pytestmark = pytest.mark.parametrize("provider", HOSTS)
both_ways = pytest.mark.parametrize("mode", ["plain", "stream"])


class Program:
    """sdks/ask.mjs, for a user who has stored the provider's key."""

    def __init__(self, vault, sdks, provider):
        self.vault = vault
        self.flags = ["--read", sdks]
        self.command = f"node {sdks}/ask.mjs {provider}"
        self.host = HOSTS[provider]
        self.variable = VARIABLES[self.host]

    def start(self, *flags) -> RunningTask:
        return RunningTask(self.vault, *self.flags, *flags)

    def ask(self, task, mode="plain", count=1, prefix="") -> list[dict]:
        output = task.run(f"{prefix} {self.command} {mode} {count}")
        assert output.startswith("{"), output
        return [json.loads(line) for line in output.splitlines()]


@pytest.fixture
def sdk(vault, models, sdks, provider):
    models.store_keys(vault, HOSTS[provider])
    vault.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    return Program(vault, sdks, provider)


def spent(vault) -> float:
    return sum(row["spent_usd"] for row in vault.json("spend"))


@both_ways
def test_the_api_gets_the_key_and_the_task_never_has_it(vault, models, standin, sdk, mode):
    key = models.keys[sdk.host]
    task = sdk.start()
    assert sdk.ask(task, mode) == [ANSWER]
    assert [key_of(request) for request in standin.requests] == [key]

    environment = task.run("env | rev")
    assert sdk.variable[::-1] in environment and "BASE_URL"[::-1] not in environment
    assert key[::-1] not in environment
    assert key.encode() not in task.files(vault.workspace)
    assert task.variable(sdk.variable) not in standin.requests[0].text
    task.end()
    assert not files_holding(vault.root, key)


@both_ways
def test_fifty_calls_at_once_stay_within_the_cap(vault, models, sdk, mode):
    models.answer_with(wanted_tokens=100_000)
    task = sdk.start("--cap", "1")
    outcomes = sdk.ask(task, mode, 50)
    task.end()

    assert Decimal("0.80") <= models.bill <= 1
    assert spent(vault) == pytest.approx(float(models.bill), abs=1e-6 * len(models.calls))
    refusals = [outcome for outcome in outcomes if outcome != ANSWER]
    assert len(refusals) == 50 - len(models.calls)
    assert all(refusal["status"] == 400 and "--cap" in refusal["error"] for refusal in refusals)


def test_the_token_of_an_ended_task_is_worthless(standin, sdk):
    first = sdk.start()
    assert sdk.ask(first) == [ANSWER]
    token = first.variable(sdk.variable)
    first.end()

    [outcome] = sdk.ask(sdk.start(), prefix=f"{sdk.variable}={token}")
    assert 400 <= outcome["status"] < 500 and "vault" in outcome["error"]
    assert len(standin.requests) == 1


def test_rotate_changes_the_key_under_a_running_task(vault, models, standin, sdk):
    old, new = models.keys[sdk.host], "made-up-second-key-Lq7Wd3Xn9Bv5"
    task = sdk.start()
    assert sdk.ask(task) == [ANSWER]
    models.serve(sdk.host, new)
    vault.run("rotate", sdk.variable, input=new)
    assert sdk.ask(task) == [ANSWER]
    assert [key_of(request) for request in standin.requests] == [old, new]


def test_revoke_kills_a_task_in_the_middle_of_a_stream(vault, models, sdk):
    task = sdk.start()
    models.before_event = lambda call, number: number == 2 and task.process.wait()
    task.send(f"{sdk.command} stream 1")
    wait_until(lambda: models.calls, "the call")
    vault.run("revoke", "--agent", "default")
    assert task.process.wait() == 137
    assert spent(vault) >= models.bill
