"""Revoking an agent, a task or a secret."""

import fcntl
import os
import signal

import pytest

from driver import wait_until
from running_task import RunningTask, descendants, is_alive

API = "api.example.com"


def assert_killed(task: RunningTask) -> None:
    assert task.process.wait() == 137
    assert "revoked" in task.process.stderr.read()


def test_an_agent_is_killed_whole_and_kept_out(any_vault):
    vault = any_vault
    vault.run("agent", "add", "other")
    tasks = [RunningTask(vault) for _ in range(3)]
    bystander = RunningTask(vault, "--agent", "other")
    tasks[0].run("trap '' TERM; setsid sleep 1000 & vault exec -- sleep 1000 & :")
    wait_until(lambda: len(vault.json("ps")) == 5, "the sub-task")
    inside = [pid for task in tasks for pid in task.processes_inside()]

    report = vault.json("revoke", "--agent", "default")
    assert not [pid for pid in inside if is_alive(pid)]
    assert len(report["killed"]) == 4 and report["unconfirmed"] == []
    assert [row["task"] for row in vault.json("ps")] == [bystander.id]
    for task in tasks:
        assert_killed(task)
    assert "revoked" in vault.fails("exec", "--", "true")
    vault.run("agent", "resume", "default")
    vault.sh("true")


@pytest.mark.usefixtures("on_both_stores")
def test_a_stopped_task_dies(vault):
    task = RunningTask(vault)
    inside = task.processes_inside()
    for pid in [task.process.pid, *descendants(task.process.pid)]:
        os.kill(pid, signal.SIGSTOP)
    assert vault.json("revoke", "--task", task.id)["killed"] == [task.id]
    assert not [pid for pid in inside if is_alive(pid)]
    assert vault.json("ps") == []
    task.process.send_signal(signal.SIGCONT)
    assert_killed(task)
    vault.sh("true")


@pytest.mark.usefixtures("on_both_stores")
def test_no_task_slips_through_while_it_starts(vault):
    starting = [vault.start("exec", "--", "sleep", "1000") for _ in range(12)]
    wait_until(lambda: vault.json("ps"), "the first task")
    vault.run("revoke", "--agent", "default")
    assert {process.wait(60) for process in starting} <= {125, 137}


@pytest.mark.usefixtures("on_both_stores")
def test_a_locked_store_does_not_stop_the_kill(vault):
    task = RunningTask(vault)
    inside = task.processes_inside()
    vault.key_file.rename(vault.home / "away")
    result = vault.run("revoke", "--agent", "default", status=1)
    assert not [pid for pid in inside if is_alive(pid)]
    assert "killed 1 task" in result.stderr and "not revoked" in result.stderr


def test_a_stuck_writer_does_not_stop_the_kill(vault):
    task = RunningTask(vault)
    inside = task.processes_inside()
    with open(vault.store / "vault.db-wal") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        revoking = vault.start("revoke", "--agent", "default")
        wait_until(lambda: not [pid for pid in inside if is_alive(pid)], "the kill")
    assert "killed 1 task" in revoking.communicate()[0]
    assert task.process.wait() == 137
    assert "revoked" in vault.fails("exec", "--", "true")


@pytest.mark.usefixtures("on_both_stores")
def test_the_report_tells_safe_from_exposed(vault, standin):
    standin.serve(API)
    vault.run("agent", "add", "coder")
    coder = ("--agent", "coder")
    vault.set("SAFE", "made-up-brokered", "--host", API, *coder)
    vault.set("PORT", "3000", "--plain", *coder)
    for name in ("RAW", "OLD", "UNDONE", "UNUSED"):
        vault.set(name, f"made-up-{name}", *coder)
    vault.sh("true", *coder, "--env", "RAW", "--env", "OLD", "--env", "UNDONE")
    for name in ("OLD", "UNDONE"):
        vault.run("rotate", name, *coder, input="made-up-newer")
    vault.run("rotate", "UNDONE", "--rollback", *coder)
    RunningTask(vault, *coder).run(f'curl -s https://{API} -H "x-api-key: $SAFE"')

    report = vault.json("revoke", *coder)
    assert (report["brokered"], report["superseded"]) == (["SAFE"], ["OLD"])
    assert sorted(report["exposed"]) == ["RAW", "UNDONE"]
    assert report["hosts"] == {API: 1}
    assert "  vault rotate RAW --agent coder\n" in vault.run("revoke", *coder).stdout

    vault.run("agent", "resume", "coder")
    vault.sh("true", *coder, "--env", "OLD", "--env", "UNUSED", "--env", "SAFE")
    for name in ("RAW", "UNDONE"):
        assert "withheld" in vault.fails("exec", *coder, "--env", name, "--", "true")
    vault.run("rotate", "RAW", *coder, input="made-up-replacement")
    vault.run("rotate", "UNDONE", "--keep", *coder)
    vault.sh("true", *coder, "--env", "RAW", "--env", "UNDONE")


def test_a_secret_takes_its_holders_with_it(vault):
    for agent in ("friend", "namesake"):
        vault.run("agent", "add", agent)
    vault.set("KEY", "made-up-key", "--host", API)
    vault.run("share", "KEY", "--with", "friend")
    vault.set("KEY", "made-up-other", "--host", API, "--agent", "namesake")
    holders = [RunningTask(vault), RunningTask(vault, "--agent", "friend")]
    namesake = RunningTask(vault, "--agent", "namesake")

    report = vault.json("revoke", "--secret", "KEY")
    assert sorted(report["killed"]) == sorted(task.id for task in holders)
    assert report["next"][0] == "vault rotate KEY"
    assert namesake.run("echo alive") == "alive\n"
    assert vault.sh('echo "[$KEY]"', "--agent", "friend").stdout == "[]\n"


def test_a_task_that_has_ended_can_still_be_revoked(vault):
    vault.set("RAW", "made-up-value")
    task = vault.sh("echo $VAULT_TASK", "--env", "RAW").stdout.strip()
    report = vault.json("revoke", "--task", task)
    assert (report["killed"], report["exposed"]) == ([], ["RAW"])


@pytest.mark.parametrize(
    "words",
    ["", "--agent nobody", "--task 000000000000", "--secret NONE", "--task x --agent default"],
)
def test_a_wrong_name_changes_nothing(vault, words):
    task = RunningTask(vault)
    before = vault.events()
    vault.fails("revoke", *words.split())
    assert vault.events() == before
    task.end()
