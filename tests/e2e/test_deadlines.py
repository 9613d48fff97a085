"""Whatever vault waits for is given up at the time that docs/limits.md states."""

import os
import signal
import threading

import pytest

from accounts.model_apis import OpenRouter
from caller import KEY, Caller
from desktop import Desktop
from driver import wait_until
from prompts import reveal
from running_task import descendants, is_alive

PRELOAD_NO_FURTHER = """#include <stdlib.h>
__attribute__((constructor)) static void forget(void) { unsetenv("LD_PRELOAD"); }
"""


def hurry(vault):
    """From here on the command's clock, and not that of its helpers, runs 100 times as fast."""
    if vault.is_sanitized():
        pytest.skip("libfaketime and the sanitizer both have to be loaded first")
    library = vault.home / "no_further.so"
    vault.host("cc", "-shared", "-o", library, "-xc", "-", input=PRELOAD_NO_FURTHER)
    script = f'LD_PRELOAD="$LD_PRELOAD:{library}" exec "$0" "$@"'
    vault.wrapper = ["faketime", "-f", "+0 x100", "sh", "-c", script]


@pytest.fixture
def silent_account(vault, standin):
    account = OpenRouter(standin)
    vault.set(account.variable, account.add_key().value)
    vault.set(account.admin_variable, account.admin, "--admin")
    ended = threading.Event()
    account.fault = lambda *_: ended.wait() and {}
    yield account
    ended.set()


@pytest.mark.slow
def test_a_call_to_a_provider(vault, silent_account):
    message = vault.fails("rotate", silent_account.variable, "--at-provider")
    assert "no answer from openrouter.ai" in message


def test_a_step_of_rotating(vault, silent_account):
    before = reveal(vault, silent_account.variable)
    hurry(vault)
    assert "within 5m" in vault.fails("rotate", silent_account.variable, "--at-provider")
    assert reveal(vault, silent_account.variable) == before


def test_a_step_of_minting(vault, silent_account):
    vault.run("set", "MINTED", "--mint", "openrouter")
    hurry(vault)
    errors = vault.run("exec", "--env", "MINTED", "touch", "ran", status=125).stderr
    assert "within 1m" in errors and "a later run will try" in errors
    assert not (vault.workspace / "ran").exists()


def test_a_command_that_gives_a_value(vault):
    vault.run("set", "SLOW", "--from-command", "sleep 600")
    hurry(vault)
    assert "within 1m" in vault.fails("exec", "--env", "SLOW", "touch", "ran")
    assert not (vault.workspace / "ran").exists()


def test_a_rotator(vault):
    vault.set("KEY", KEY)
    hurry(vault)
    assert "within 5m" in vault.fails("rotate", "KEY", "--with", "sleep 600")
    assert reveal(vault, "KEY") == KEY


def test_the_keyrings_dialog(new_vault):
    user = new_vault()
    desktop = Desktop(user, "desktop").start_keyring()
    user.run("init", "--keyring")
    desktop.lock()
    desktop.start_prompter()
    hurry(user)
    assert "within 2m" in user.fails("unlock")


def test_another_writer(vault):
    writer = vault.spawn(["sqlite3", vault.store / "vault.db"])
    print("BEGIN IMMEDIATE; SELECT 'locked';", file=writer.stdin, flush=True)
    assert writer.stdout.readline() == "locked\n"
    hurry(vault)
    assert "busy for 1m" in vault.fails("agent", "add", "other")


@pytest.mark.slow
def test_a_sub_task_that_does_not_record_its_end(vault):
    task = vault.start(
        "exec", "sh", "-c", "vault exec sh -c 'echo $VAULT_TASK; sleep 600' & read x"
    )
    child = task.stdout.readline().strip()
    family = descendants(task.pid)
    (row,) = [row for row in vault.json("ps") if row["task"] == child]
    os.kill(row["pid"], signal.SIGSTOP)
    task.communicate(timeout=60)
    wait_until(lambda: not any(map(is_alive, family)), "the sub-task's end")
    assert vault.json("ps") == []
    vault.sh("true")
    assert vault.events("--task", child)[-1]["detail"]["reason"] == "lost"


@pytest.mark.slow
def test_repeated_refusals_reach_the_log_while_the_task_runs(vault):
    caller = Caller(vault)
    caller.run("curl -s 'https://closed.example.com/same#[1-5]'")

    def recorded():
        events = vault.events("--kind", "request.refused")
        return sum(event["detail"].get("count", 1) for event in events)

    wait_until(lambda: recorded() == 5, "the count")
