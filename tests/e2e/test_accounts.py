"""`ps`, `spend` and `extend`."""

import pytest

from driver import wait_until
from running_task import RunningTask, message_call
from standin.models import ANTHROPIC

pytestmark = pytest.mark.usefixtures("on_both_stores")


def test_ps_shows_sub_tasks_under_their_parent(vault):
    assert vault.run("ps").stdout == "No tasks are running.\n"
    first, second = RunningTask(vault, "--cap", "2"), RunningTask(vault)
    first.run("vault exec -- sleep 1000 & :")
    wait_until(lambda: len(vault.json("ps")) == 3, "the sub-task")

    parent, child, other = vault.json("ps")
    assert (parent["task"], parent["agent"], parent["cap_usd"]) == (first.id, "default", 2)
    assert (child["parent"], child["program"], other["task"]) == (first.id, "sleep", second.id)
    assert f"\n`- {child['task']}" in vault.run("ps").stdout


def test_ps_forgets_a_task_whose_supervisor_was_killed(vault):
    task = RunningTask(vault)
    task.process.kill()
    task.process.wait()
    assert vault.json("ps") == []
    assert vault.events("--kind", "task.end")[0]["detail"]["reason"] == "lost"


def test_the_budget_bar_fills(vault, models):
    models.store_keys(vault, ANTHROPIC)
    models.answer_with(wanted_tokens=4000)
    task = RunningTask(vault, "--cap", "0.4")
    watcher = vault.start("ps", "--watch")
    assert any(f"[{'.' * 20}]" in line for line in watcher.stdout)
    task.run(message_call())
    assert any(f"[{'#' * 5}{'.' * 15}]" in line for line in watcher.stdout)


def test_every_view_of_spend_adds_up_to_the_bill(vault, models):
    models.store_keys(vault, ANTHROPIC)
    vault.run("agent", "add", "other")
    vault.run("share", "ANTHROPIC_API_KEY", "--with", "other")
    vault.write("call", message_call())
    vault.sh("sh call; sh call; vault exec -- sh call")
    vault.sh(message_call(model="claude-haiku-4-5"), "--agent", "other")

    for by, count in {"task": 3, "agent": 2, "model": 2, "day": 1}.items():
        rows = vault.json("spend", "--by", by)
        assert len({row[by] for row in rows}) == len(rows) == count
        assert sum(row["spent_usd"] for row in rows) == pytest.approx(float(models.bill))
        assert sum(row["requests"] for row in rows) == 4
    assert [row["agent"] for row in vault.json("spend", "--agent", "other")] == ["other"]
    assert vault.json("spend", "--since", "2999-01-01") == []
    assert "--by takes" in vault.fails("spend", "--by", "colour")


def test_extend_lets_a_task_go_on(vault, models):
    models.store_keys(vault, ANTHROPIC)
    task = RunningTask(vault, "--cap", "0")
    assert task.run(message_call()) == "400\n"
    vault.run("extend", task.id, "--cap", "1")
    assert task.run(message_call()) == "200\n"


def test_extend_stays_within_the_policy_and_the_parent(vault):
    vault.run("agent", "set", "default", "--cap", "5")
    task = RunningTask(vault, "--cap", "2")
    task.run("vault exec --cap 1 -- sleep 1000 & :")
    child = wait_until(lambda: vault.json("ps")[1:], "the sub-task")[0]["task"]

    assert "at most $5.00" in vault.fails("extend", task.id, "--cap", "6")
    assert "already has a cap of $2.00" in vault.fails("extend", task.id, "--cap", "1")
    assert f"vault extend {task.id}" in vault.fails("extend", child, "--cap", "3")
    vault.run("extend", child, "--cap", "2")
    assert [row["cap_usd"] for row in vault.json("ps")] == [2, 2]
    task.end()
    assert "has ended" in vault.fails("extend", task.id, "--cap", "3")
