"""The audit log: reading it, checking it, exporting, pruning and tracing."""

import base64
import contextlib
import hashlib
import json
import re
import sqlite3
from pathlib import Path

import pytest

from running_task import RunningTask

DOCS = Path(__file__).resolve().parents[2] / "docs"


def change(vault, script: str) -> None:
    with contextlib.closing(sqlite3.connect(vault.store / "vault.db")) as database:
        database.executescript(script)


def task_of(vault, *flags, **options) -> str:
    return vault.sh("echo $VAULT_TASK", *flags, **options).stdout.strip()


def kinds(events) -> list[str]:
    return [event["kind"] for event in events]


@pytest.fixture
def busy(vault):
    """A store with seven events."""
    for name in "BCDE":
        vault.set(name, f"made-up-value-{name}")
    assert len(vault.events()) == 7
    return vault


@pytest.mark.usefixtures("on_both_stores")
def test_filters(busy):
    busy.run("agent", "add", "other")
    task = task_of(busy, "--env", "B")

    assert kinds(busy.events("--task", task)) == ["task.start", "secret.release", "task.end"]
    assert kinds(busy.events("--secret", "B")) == ["secret.set", "secret.release"]
    assert kinds(busy.events("--agent", "other")) == ["agent.add"]
    assert kinds(busy.events("--kind", "task")) == ["task.start", "task.end"]
    assert [e["secret"] for e in busy.events("--kind", "secret.set", "--last", "2")] == ["D", "E"]
    assert busy.events("--since", "1h") == busy.events("--before", "2999-01-01T09:00+02:00")
    for nothing in (["--before", "1h"], ["--last", "0"], ["--kind", "%"], ["--task", "' OR 1 --"]):
        assert busy.events(*nothing) == []
    assert "made-up-value" not in busy.run("audit", "log").stdout


@pytest.mark.parametrize("moment", ["yesterday", "2030-02-30", "2030", "2030-01-01 x", ""])
def test_a_bad_time_is_refused(vault, moment):
    assert "--since: not a time" in vault.fails("audit", "log", "--since", moment)


def test_refusals_only(vault):
    vault.sh("curl -s https://elsewhere.example.com/", status=None)
    refusals = vault.events("--refused")
    assert {event["detail"]["host"] for event in refusals} == {"elsewhere.example.com"}


@pytest.mark.usefixtures("on_both_stores")
def test_follow(busy):
    follower = busy.start("audit", "log", "--json", "--follow", "--last", "1", "--kind", "secret")
    assert json.loads(follower.stdout.readline())["secret"] == "E"
    busy.run("agent", "add", "unseen")
    busy.set("LATER", "made-up-value")
    assert json.loads(follower.stdout.readline())["secret"] == "LATER"


def test_a_task_cannot_write_to_the_terminal_through_the_log(vault):
    workspace = vault.mkdir("a\x1b[2J\nforged\u202e")
    task = task_of(vault, cwd=workspace)
    for words in (["log"], ["log", "--json"], ["trace", "--task", task], ["export"]):
        shown = vault.run("audit", *words).stdout
        assert re.search(r"\[2J.+forged", shown), "the name is shown, on one line"
        assert not re.search("[\x1b\u202e]|\nforged", shown)


@pytest.mark.parametrize(
    "script, finding",
    [
        ("UPDATE events SET secret = 'X' WHERE sequence = 4", "4 was altered"),
        ("UPDATE events SET time = time + 1 WHERE sequence = 1", "1 was altered"),
        ("UPDATE events SET hash = zeroblob(32) WHERE sequence = 5", "5 was altered"),
        ("UPDATE events SET agent = CAST(agent AS BLOB) WHERE sequence = 4", "4 was altered"),
        ("UPDATE events SET agent = agent || char(0) WHERE sequence = 4", "4 was altered"),
        ("UPDATE events SET kind = NULL WHERE sequence = 4", "4 was altered"),
        ("UPDATE events SET sequence = -1 WHERE sequence = 7", "-1 was altered"),
        ("DELETE FROM events WHERE sequence = 3", "3 is missing"),
        ("DELETE FROM events WHERE sequence < 3", "1 is missing"),
        ("DELETE FROM events WHERE sequence > 5", "6 is missing"),
        ("DELETE FROM events", "1 is missing"),
        (
            "INSERT INTO events SELECT 8, time, kind, agent, task, secret, detail, hash"
            " FROM events WHERE sequence = 7",
            "8 was altered or forged",
        ),
        (
            "UPDATE events SET sequence = 99 WHERE sequence = 4;"
            "UPDATE events SET sequence = 4 WHERE sequence = 5;"
            "UPDATE events SET sequence = 5 WHERE sequence = 99",
            "4 was altered",
        ),
        (
            "DELETE FROM events WHERE sequence < 3; UPDATE events SET time = NULL, kind = NULL,"
            " agent = NULL, secret = NULL, detail = NULL WHERE sequence = 3",
            "1 is missing",
        ),
    ],
)
def test_verify_names_the_first_bad_event(busy, script, finding):
    change(busy, script)
    for words in (["verify"], ["export"], ["prune", "--before", "0s"]):
        assert f"audit event {finding}" in busy.fails("audit", *words)


def test_the_log_marks_an_altered_event(busy):
    change(busy, "UPDATE events SET secret = 'X' WHERE sequence = 4")
    result = busy.run("audit", "log", status=1)
    assert re.findall(r"^ALTERED +(\d+)", result.stdout, re.M) == ["4"]
    assert "altered" in busy.fails("audit", "trace", "--agent", "default")


def test_a_kept_head_shows_a_rollback(busy):
    busy.host("cp", "-a", busy.store, "old")
    busy.run("revoke", "--agent", "default")
    head = busy.run("audit", "head").stdout
    busy.run("audit", "verify", "--head", head)

    old = {"VAULT_DIR": busy.workspace / "old"}
    busy.run("audit", "verify", env=old)
    assert "rolled back" in busy.fails("audit", "verify", "--head", head, env=old)
    busy.run("agent", "add", "cover", env=old)
    assert "rolled back" in busy.fails("audit", "verify", "--head", head, env=old)
    assert "not a head" in busy.fails("audit", "verify", "--head", head[:-3])


def test_an_export_is_checked_with_the_public_key_alone(busy, new_vault):
    key = busy.run("audit", "export", "--public-key").stdout.strip()
    export = busy.run("audit", "export", "--kind", "secret").stdout
    lines = export.splitlines(keepends=True)
    assert [json.loads(line) for line in lines[:-2]] == busy.events("--kind", "secret")

    auditor = new_vault()
    check = ("audit", "verify", "--export", "audit.jsonl", "--public-key")
    auditor.write("audit.jsonl", export)
    summary = auditor.json(*check, key)
    assert (summary["events"], summary["filter"]["kind"]) == (4, "secret")
    other_key = base64.b64encode(hashlib.sha256(b"other").digest()).decode()
    assert "another key" in auditor.fails(*check, other_key)
    for text, finding in [
        (export.replace('"secret":"C"', '"secret":"X"'), "was changed"),
        ("".join(lines[1:]), "was changed"),
        (export.replace("\n", "\r\n"), "line endings"),
        ("".join(lines[:-1]), "does not end with its signature"),
        (export + lines[0], "does not end with its signature"),
        ("", "does not end with its signature"),
    ]:
        auditor.write("audit.jsonl", text)
        assert finding in auditor.fails(*check, key)


def test_the_documented_openssl_recipe_checks_an_export(busy):
    recipe = re.search(r"```sh\n(printf -- .*?)```", (DOCS / "audit.md").read_text(), re.S)[1]
    key = {"KEY": busy.run("audit", "export", "--public-key").stdout.strip()}
    export = busy.run("audit", "export").stdout
    for text, status in [(export, 0), (export.replace('"secret":"C"', '"secret":"X"'), 1)]:
        busy.write("audit.jsonl", text)
        busy.host("sh", "-ec", recipe, env=key, status=status)


def test_pruning_keeps_the_rest_verifiable(busy):
    first_head = busy.run("audit", "head").stdout
    assert "No events" in busy.run("audit", "prune", "--before", "1d").stdout
    task = RunningTask(busy)
    assert "events 1 to 7" in busy.run("audit", "prune", "--before", "2999-01-01").stdout
    assert kinds(busy.events()) == ["task.start", "audit.prune"]
    assert busy.json("audit", "verify", "--head", first_head)["pruned"] == 7

    task.end()
    busy.run("audit", "prune", "--before", "2999-01-01")
    assert kinds(busy.events()) == ["audit.prune"]
    assert busy.json("audit", "verify")["events"] == 1
    assert "was pruned" in busy.fails("audit", "verify", "--head", first_head)
    change(busy, "DELETE FROM events WHERE kind IS NULL")
    assert "is missing" in busy.fails("audit", "verify")


def trace(vault, *subject) -> dict[str, tuple]:
    return {
        row["task"]: (row["link"], row["from"]) for row in vault.json("audit", "trace", *subject)
    }


@pytest.mark.usefixtures("on_both_stores")
def test_trace_follows_directories(vault):
    for agent in ("bad", "other"):
        vault.run("agent", "add", agent)
    for directory in ("a/deep", "ab", "b", "c"):
        vault.mkdir(directory)

    def run(agent, directory, *flags):
        return task_of(vault, "--agent", agent, *flags, cwd=vault.workspace / directory)

    run("other", "a")
    origin = run("bad", "a")
    run("other", "ab")
    inside = run("other", "a/deep")
    reader = run("other", "b", "--read", "../a")
    second_hand = run("default", "b")
    run("other", "c")

    assert trace(vault, "--agent", "bad") == {
        origin: ("origin", None),
        inside: ("directory", origin),
        reader: ("directory", origin),
        second_hand: ("directory", reader),
    }
    assert f"after {origin}" in vault.run("audit", "trace", "--task", origin).stdout


def test_trace_reaches_a_task_that_was_already_running(vault):
    earlier = RunningTask(vault)
    origin = task_of(vault, cwd=vault.mkdir("sub"))
    assert trace(vault, "--task", origin)[earlier.id] == ("directory", origin)


def test_trace_of_a_secret_follows_sharing_and_sub_tasks(vault, standin):
    standin.serve("api.example.com")
    vault.set("KEY", "made-up-key", "--host", "api.example.com")
    vault.run("agent", "add", "other")
    vault.run("share", "KEY", "--with", "other")
    vault.set("OTHER", "made-up-other", "--host", "other.example.com", "--agent", "other")
    call = 'curl -s https://api.example.com -H "x-api-key: $KEY"'
    vault.sh(f"{call}; {call}; vault exec --env OTHER -- true", "--agent", "other")

    holder, child = vault.json("audit", "trace", "--secret", "KEY", "--agent", "default")
    assert (holder["agent"], holder["secrets"]["KEY"]) == ("other", "brokered")
    assert holder["hosts"] == {"api.example.com": 2}
    assert (child["link"], child["from"]) == ("sub-task", holder["task"])
    assert "give one of" in vault.fails("audit", "trace")
