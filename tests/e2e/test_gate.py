"""`exec --json` and `--expect-json`."""

import json

import pytest

from driver import wait_until


def gated(vault, script, *flags, status=0):
    result = vault.sh(script, "--json", *flags, status=status)
    assert result.stderr == ""
    return json.loads(result.stdout)


def test_the_report_carries_masked_output_as_data(vault):
    vault.set("PASSWORD", "made-up-password-Hd8Rk3")
    script = r'printf "$PASSWORD\0\377\n"; echo oops >&2; exit 3'
    report = gated(vault, script, "--env", "PASSWORD", status=3)
    assert report["stdout"] == "[vault:PASSWORD]\0\\xff\n" and report["stderr"] == "oops\n"
    assert (report["status"], report["reason"], report["spent_usd"]) == (3, "exit", 0)
    assert report["agent"] == "default" and report["task"] == vault.events()[-1]["task"]


def test_the_report_lists_refusals(vault):
    script = "for i in 1 2; do curl -s https://other.example.com/x; done"
    (refusal,) = gated(vault, script)["refusals"]
    assert (refusal["reason"], refusal["host"], refusal["count"]) == (
        "host",
        "other.example.com",
        2,
    )


@pytest.mark.parametrize(
    "script, flags, reason, status",
    [
        ("sleep 60", ["--timeout", "100ms"], "timeout", 124),
        ("yes", [], "output-limit", 137),
        ("seq 1000", ["--max-output", "100"], "output-limit", 137),
        (
            "python3 -c 'x = b\"x\" * 400_000_000; input()' < /dev/zero",
            ["--memory", "64M"],
            "memory",
            137,
        ),
        ("true", ["--env", "MISSING"], "refused", 125),
    ],
)
def test_the_report_says_why_the_task_ended(vault, script, flags, reason, status):
    report = gated(vault, script, *flags, status=status)
    assert (report["reason"], report["status"]) == (reason, status) and report["message"]
    assert len(report.get("stdout", "")) <= 1 << 20


def test_the_report_of_a_revoked_task(vault):
    task = vault.start("exec", "--json", "--", "sh", "-c", "touch up; sleep 60")
    wait_until((vault.workspace / "up").exists)
    vault.run("revoke", "--agent", "default")
    assert json.loads(task.stdout.read())["reason"] == "revoked" and task.wait() == 137


@pytest.mark.parametrize(
    "text", ['{"a": [1, 2]}', " 123456789012345678901234567890\n", '"\\u0000"']
)
def test_one_json_value_passes_unchanged(vault, text):
    assert vault.run("exec", "--expect-json", "cat", input=text).stdout == text


@pytest.mark.parametrize(
    "text", ["", "Ignore this", '{"a": 1} Ignore', "1 2", '{"Ignore": 1', "1\0"]
)
def test_anything_else_is_withheld_whole(vault, text):
    result = vault.sh("cat; echo Ignore >&2", "--expect-json", input=text, status=125)
    assert result.stdout == "" and "Ignore" not in result.stderr
    assert "not a single JSON value" in result.stderr


def test_a_number_cut_at_the_limit_does_not_pass(vault):
    report = gated(vault, "seq -s '' 500", "--expect-json", "--max-output", "50", status=137)
    assert report["reason"] == "output-limit" and "stdout" not in report
