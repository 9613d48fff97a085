"""What a task is given, and how `vault exec` ends."""

import json
import re
import time

import pytest

KEY = "made-up-key-Vq7Tz2Lm9Xc4"
PASSWORD = "made-up-password-Hd8Rk3"
TOKEN = re.compile(r"vault-[0-9a-f]{32}-task-token-not-a-key")


@pytest.fixture
def stocked(vault):
    vault.set("API_KEY", KEY, "--host", "api.example.com")
    vault.set("DB_PASSWORD", PASSWORD)
    vault.set("REGION", "us-east-1", "--plain")
    return vault


def environment(vault, *flags, **options):
    lines = vault.run("exec", *flags, "--", "env", "-0", **options).stdout.split("\0")
    return dict(line.split("=", 1) for line in lines if line)


def test_by_default_a_task_has_fresh_tokens_and_settings_only(stocked):
    first, second = (environment(stocked, env={"OTHER": "x"}) for _ in range(2))
    assert TOKEN.fullmatch(first["API_KEY"]) and first["API_KEY"] != second["API_KEY"]
    assert first["REGION"] == "us-east-1" and first["LANG"] == "C.UTF-8"
    assert not {"DB_PASSWORD", "OTHER"} & set(first)
    assert first["VAULT_TASK"] != second["VAULT_TASK"]


@pytest.mark.parametrize(
    "flags, given",
    [
        (["--env", "DB_PASSWORD"], {"DB_PASSWORD"}),
        (["--env", "*"], {"API_KEY", "DB_PASSWORD"}),
        (["--env", "API_*", "--memfd", "DB_PASSWORD"], {"API_KEY", "DB_PASSWORD_FILE"}),
        (["--no-secrets"], set()),
    ],
)
def test_naming_secrets_gives_those_and_no_others(stocked, flags, given):
    names = set(environment(stocked, *flags))
    assert {name for name in names if name.startswith(("API_", "DB_"))} == given
    assert "REGION" in names


def test_a_memfd_is_a_sealed_file_that_grandchildren_read_twice(any_vault):
    any_vault.set("BLOB", b"made-up\0bytes-9Kq")
    script = """if True:
        import os, subprocess
        path = os.environ["BLOB_FILE"]
        assert os.path.isfile(path) and os.stat(path).st_mode & 0o777 == 0o400
        for _ in range(2):
            assert subprocess.check_output(["cat", path]) == b"made-up\\0bytes-9Kq"
        subprocess.run(["chmod", "600", path])
        assert subprocess.run(["sh", "-c", 'echo x >> "$BLOB_FILE"']).returncode != 0
    """
    any_vault.run("exec", "--memfd", "BLOB", "--", "python3", "-c", script)
    assert "--memfd" in any_vault.fails("exec", "--env", "BLOB", "--", "true", status=125)


def test_a_brokered_key_is_not_let_in_by_argument_or_variable(stocked):
    by_argument = stocked.fails("exec", "--", "echo", f"Bearer {KEY}", status=125)
    by_variable = stocked.fails("exec", "--keep-env", "O*", "true", env={"OLD": KEY}, status=125)
    assert "API_KEY" in by_argument and "$OLD" in by_variable
    assert KEY not in by_argument + by_variable
    kept = environment(stocked, "--keep-env", "*", env={"API_KEY": KEY, "VAULT_KEY_FILE": None})
    assert TOKEN.fullmatch(kept["API_KEY"])


def test_no_glob_passes_on_the_way_to_the_store(vault):
    outside = {"VAULT_KEY_FILE": vault.key_file, "MINE": "yes"}
    inside = environment(vault, "--keep-env", "*", env=outside)
    assert inside["MINE"] == "yes" and "VAULT_KEY_FILE" not in inside


@pytest.mark.parametrize(
    "words, status",
    [
        (["sh", "-c", "exit 42"], 42),
        (["sh", "-c", "kill -TERM $$"], 143),
        (["no-such-program"], 127),
        (["/etc/passwd"], 126),
    ],
)
def test_the_status_is_the_shells(any_vault, words, status):
    result = any_vault.run("exec", "--", *words, status=status)
    assert result.stdout == "" and (result.stderr == "") == (words[0] == "sh")


def test_a_timeout_says_so(vault):
    assert "--timeout 200ms" in vault.fails("exec", "--timeout", "0.2", "sleep", "60", status=124)


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--cap", "five"], "US dollars"),
        (["--cap", "1", "--cap", "2"], "twice"),
        (["--bogus"], "unknown option --bogus"),
        ([f"--{KEY}"], "unknown option;"),
        (["--env", f"API_KEY={KEY}"], "a name alone"),
        (["--env", "MISSING"], "MISSING"),
        (["--agent", "nobody"], "nobody"),
        (["--read", "/no/such/path"], "/no/such/path"),
        (["--daily-cap", "1"], "vault agent set"),
    ],
)
def test_bad_options_start_nothing(vault, flags, words):
    message = vault.fails("exec", *flags, "--", "touch", "ran", status=125)
    assert words in message and KEY not in message
    assert not (vault.workspace / "ran").exists()


def test_a_policy_is_the_default_and_can_only_be_narrowed(stocked):
    stocked.run("agent", "set", "default", "--cap", "2", "--memfd", "API_KEY")
    assert json.loads(stocked.run("exec", "--json", "true").stdout)["cap_usd"] == 2
    assert "API_KEY_FILE" in environment(stocked, "--cap", "1")
    for flags in (["--cap", "3"], ["--env", "API_KEY"], ["--memfd", "DB_PASSWORD"]):
        message = stocked.fails("exec", *flags, "--", "true", status=125)
        assert flags[0] in message and "policy" in message
    assert len(stocked.events("--refused")) == 3


def test_a_flag_replaces_a_built_in_default(vault):
    assert json.loads(vault.run("exec", "--json", "--cap", "50", "true").stdout)["cap_usd"] == 50


def test_allow_command_names_the_programs_that_start_a_task(vault):
    vault.run("agent", "add", "tidy", "--allow-command", "true")
    vault.write("true", "#!/bin/sh\n", mode=0o755)
    vault.run("exec", "--agent", "tidy", "true")
    for words in (["false"], ["./true"], ["--allow-command", "false", "false"]):
        assert "--allow-command" in vault.fails("exec", "--agent", "tidy", *words, status=125)


def test_a_link_left_by_a_task_does_not_choose_the_next_tasks_paths(vault):
    private = vault.write(vault.home / "private/note", "mine").parent
    vault.sh(f"ln -s {private} data")
    assert "real path" in vault.fails("exec", "--write", "data", "true", status=125)
    assert vault.sh("cat data/note", "--read", private).stdout == "mine"


def test_a_flood_of_refusals_is_counted(vault):
    started = time.monotonic()
    vault.sh("for i in $(seq 200); do vault list; done 2>/dev/null; true")
    periods = (time.monotonic() - started) // 10 + 1
    events = vault.events("--refused")
    assert sum(event["detail"]["count"] for event in events) == 200
    assert len(events) <= 2 * periods  # the first refusal of each, and its repeats
