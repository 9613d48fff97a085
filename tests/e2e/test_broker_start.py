"""When a task's broker starts, and what it holds until the first connection."""

import os
import signal
from pathlib import Path

import pytest

from driver import wait_until
from running_task import RunningTask, descendants_named, is_alive, memory_of

HOST, KEY = "api.example.com", "made-up-key-Vq7Tz2Lm9Xc4"
CALL = f'curl -sf https://{HOST}/ -H "x-api-key: $KEY"'


@pytest.fixture(autouse=True)
def keyed(vault, standin):
    standin.serve(HOST)
    vault.set("KEY", KEY, "--host", HOST)


def brokers(task) -> list[int]:
    return descendants_named(task.process.pid, "vault-broker")


def with_waiting_broker(vault) -> tuple[RunningTask, int]:
    vault.sh(CALL)
    task = RunningTask(vault)
    (pid,) = brokers(task)
    wait_until(lambda: "Seccomp:\t2" in Path(f"/proc/{pid}/status").read_text(), "confinement")
    return task, pid


def test_it_loads_early_only_if_the_program_last_used_the_network(vault):
    for expected, script in (0, CALL), (1, CALL), (1, "true"), (0, "true"):
        task = RunningTask(vault)
        assert len(brokers(task)) == expected
        task.run(script)
        task.end()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read this process")
def test_it_holds_no_key_before_the_first_connection(vault):
    task, pid = with_waiting_broker(vault)
    assert KEY.encode() not in memory_of(pid)
    task.run(CALL)
    assert brokers(task) == [pid] and KEY.encode() in memory_of(pid)


def test_a_key_that_is_rotated_while_it_waits_is_the_one_sent(vault, standin):
    task, _ = with_waiting_broker(vault)
    vault.run("rotate", "KEY", input="made-up-second-key")
    task.run(CALL)
    assert standin.requests[-1].headers["x-api-key"] == "made-up-second-key"


@pytest.mark.parametrize("ending", ["exit", "revoke", "kill"])
def test_it_ends_with_its_task(vault, ending):
    task, pid = with_waiting_broker(vault)
    if ending == "revoke":
        vault.run("revoke", "--task", task.id)
    else:
        task.end() if ending == "exit" else task.process.kill()
    wait_until(lambda: not is_alive(pid), "the broker's end")


def test_its_death_ends_the_task_at_the_first_connection(vault, standin):
    task, pid = with_waiting_broker(vault)
    os.kill(pid, signal.SIGKILL)
    assert task.run("echo alive") == "alive\n"
    task.send(CALL)
    assert task.process.wait() == 125 and "the broker has died" in task.process.stderr.read()
    assert len(standin.requests) == 1


def test_a_wrong_guess_changes_no_outcome(vault):
    broken = {"HTTPS_PROXY": "socks5://proxy.example.com"}
    vault.sh(CALL)
    vault.sh("sleep 0.1", env=broken)
    vault.sh(CALL)
    assert "HTTPS_PROXY" in vault.sh(f"sleep 0.1; {CALL}", env=broken, status=125).stderr
