"""Agents, their policies, and secrets that they share or lose."""

import json

import pytest

from running_task import RunningTask, files_holding

KEY = "made-up-key-Vq7Tz2Lm9Xc4"
FETCH = 'curl -s -o /dev/null -w "%{http_code}" https://api.example.com/ -H "x-api-key: $KEY"'

pytestmark = pytest.mark.usefixtures("on_both_stores")


def names(vault, *flags):
    return [entry["name"] for entry in vault.json("list", *flags)]


def test_each_agent_has_its_own_secrets(vault):
    vault.run("agent", "add", "second", "--cap", "2")
    vault.set("MINE", KEY, "--agent", "second")
    assert (names(vault), names(vault, "--agent", "second")) == ([], ["MINE"])
    assert [(row["agent"], row["cap_usd"]) for row in vault.json("agent", "list")] == [
        ("default", 10),
        ("second", 2),
    ]
    assert "no secret MINE" in vault.fails("exec", "--env", "MINE", "true", status=125)


@pytest.mark.parametrize(
    "words, message",
    [
        (["add", "default"], "exists"),
        (["add", "../up"], "name"),
        (["add", "x" * 65], "64"),
        (["set", "nobody", "--cap", "1"], "no agent nobody"),
        (["set", "--unset", "cup"], "option's name"),
        (["set", "--read", "/no/such/path"], "/no/such/path"),
        (["remove", ".."], "no agent"),
        (["resume", KEY], "no agent of that name"),
    ],
)
def test_bad_input_changes_nothing(vault, words, message):
    before = vault.events()
    assert message in vault.fails("agent", *words) and vault.events() == before


def test_a_policy_goes_out_and_in_as_json(vault):
    flags = [
        "--cap",
        "0.29",
        "--ttl",
        "90m",
        "--allow-host",
        "@npm",
        "--soft-cap=false",
        "--read",
        ".",
    ]
    vault.run("agent", "set", *flags)
    policy = vault.json("agent", "show")
    assert policy == {
        "cap": 0.29,
        "ttl": "90m",
        "soft-cap": False,
        "allow-host": ["@npm"],
        "read": [str(vault.workspace)],
    }
    as_windows_saves_it = "\ufeff" + json.dumps(policy, indent=2).replace("\n", "\r\n")
    vault.run("agent", "add", "copy", "--policy", vault.write("policy.json", as_windows_saves_it))
    assert vault.json("agent", "show", "copy") == policy

    vault.run("agent", "set", "copy", "--unset", "ttl", "--cap", "1")
    assert vault.json("agent", "show", "copy").keys() == policy.keys() - {"ttl"}
    vault.run("agent", "set", "copy", "--policy", "-", input='{"env": []}')
    assert vault.json("agent", "show", "copy") == {"env": []}
    for text, cause in (
        ('{"cup": 1}', '"cup"'),
        ('{"cap": 1, "cap": 2}', "repeated"),
        ("[", "line 1"),
    ):
        assert cause in vault.fails("agent", "set", "copy", "--policy", "-", input=text)


def test_tasks_per_day_have_a_limit(vault):
    vault.run("agent", "set", "--daily-tasks", "2")
    vault.sh("vault exec true")
    assert "--daily-tasks" in vault.fails("exec", "true", status=125)


def test_rotation_and_revocation_reach_every_holder(vault, standin):
    standin.serve("api.example.com")
    vault.run("agent", "add", "second")
    vault.set("KEY", KEY, "--host", "api.example.com")
    vault.run("share", "KEY", "--with", "second")
    assert "already has KEY" in vault.fails("share", "KEY", "--with", "second")
    task = RunningTask(vault, "--agent", "second")
    vault.run("rotate", "KEY", input=KEY[::-1])
    assert (
        task.run(FETCH).strip() == "200" and standin.requests[0].headers["x-api-key"] == KEY[::-1]
    )

    vault.run("rotate", "KEY", "--rollback", "--agent", "second")
    vault.sh(FETCH)
    assert standin.requests[1].headers["x-api-key"] == KEY
    vault.run("revoke", "--secret", "KEY")
    assert "withheld" in vault.fails(
        "exec", "--agent", "second", "--env", "KEY", "true", status=125
    )


def test_a_shared_secret_outlives_the_agent_that_set_it(vault):
    vault.run("agent", "add", "second")
    vault.set("KEY", KEY, "--agent", "second")
    vault.run("share", "KEY", "--agent", "second", "--with", "default")
    vault.sh(
        "mkdir -p ~/a/b; ln -s $PWD ~/link; chmod 0 ~/a; touch kept",
        "--agent",
        "second",
        "--home",
        "agent",
    )
    vault.run("agent", "remove", "second")
    assert vault.sh("echo $KEY", "--env", "KEY", "--no-mask").stdout == KEY + "\n"
    assert not (vault.store / "homes/second").exists() and (vault.workspace / "kept").exists()


def test_an_agent_with_tasks_is_not_removed(vault):
    vault.start_sh("sleep 600")
    assert "vault revoke" in vault.fails("agent", "remove", "default")


def test_a_name_that_is_set_again_is_another_secret(vault, standin):
    standin.serve("api.example.com")
    vault.set("KEY", KEY, "--host", "api.example.com")
    task = RunningTask(vault)
    vault.run("remove", "KEY")
    assert task.run(FETCH).strip() == "403"
    vault.set("KEY", KEY[::-1], "--host", "elsewhere.example.com")
    assert task.run(FETCH).strip() == "403" and not standin.requests


def test_a_running_task_outlasts_rekey(vault, standin):
    standin.serve("api.example.com")
    vault.set("KEY", KEY, "--host", "api.example.com")
    task = RunningTask(vault)
    assert task.run(FETCH).strip() == "200"
    vault.run("rekey")
    vault.run("rotate", "KEY", input=KEY[::-1])
    assert (
        task.run(FETCH).strip() == "200" and standin.requests[1].headers["x-api-key"] == KEY[::-1]
    )
    assert not files_holding(vault.home, KEY)
    vault.run("audit", "verify")


def test_many_writers_at_once_lose_nothing(vault):
    script = f"""for i in 1 2 3; do
        echo made-up-$0-$i | {vault.program} set K_$0_$i || exit
        {vault.program} exec true || exit
    done"""
    writers = [vault.spawn(["sh", "-c", script, number]) for number in range(32)]
    for writer in writers:
        errors = writer.communicate()[1]
        assert writer.returncode == 0 and "locked" not in errors, errors
    assert len(names(vault)) == 96
    assert sum(event["kind"] == "task.end" for event in vault.events()) == 96
    vault.run("audit", "verify")


def test_tidying_the_stores_directory_saves_no_task_from_revocation(vault):
    task = vault.start_sh("sleep 600")
    for path in vault.store.iterdir():
        if path.is_file() and not path.name.startswith("vault.db"):
            path.unlink()
    vault.run("revoke", "--agent", "default")
    assert task.wait(timeout=60) == 137
