"""Sub-tasks: never more than the parent."""

import json
import shlex
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from driver import wait_until
from standin.models import ANTHROPIC, OPENAI

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/pipeline"


def nested(script, flags=""):
    return f"vault exec {flags} -- sh -c {shlex.quote(script)}"


def ask_openai(max_tokens):
    body = {
        "model": "gpt-4o",
        "max_tokens": max_tokens,
        "messages": [{"role": "user", "content": "hi"}],
    }
    return (
        "curl -s -o /dev/null -w '%{http_code}\\n' https://api.openai.com/v1/chat/completions"
        f' -H "Authorization: Bearer $OPENAI_API_KEY" --json {shlex.quote(json.dumps(body))}'
    )


def test_a_sub_task_has_its_own_tokens_and_passes_on_streams_and_status(any_vault):
    any_vault.set("KEY", "made-up-key-Vq7Tz2Lm9", "--host", "api.example.com")
    show = 'echo "$VAULT_TASK $KEY"'
    result = any_vault.sh(f"{show}; " + nested(f"{show}; cat; exit 7"), input="typed", status=7)
    parent, child, typed = (line.split() for line in result.stdout.splitlines())
    assert len(child) == 2 and not set(parent) & set(child) and typed == ["typed"]


def test_a_parents_token_is_worthless_in_its_sub_task(vault, standin):
    standin.serve("api.example.com")
    vault.set("KEY", "made-up-key-Vq7Tz2Lm9", "--host", "api.example.com")
    use = 'curl -sf https://api.example.com/ -H "Authorization: Bearer $THEIRS"'
    vault.sh("THEIRS=$KEY " + nested(use, "--keep-env THEIRS"), status=22)
    assert not standin.requests


def test_each_widening_is_named_and_recorded(vault):
    vault.set("GIVEN", "made-up-key-Vq7Tz2Lm9", "--host", "api.example.com")
    vault.set("OTHER", "made-up-key-Bn5Wd8Js3", "--host", "api.example.com")
    vault.run("agent", "add", "second")
    docs = vault.mkdir(vault.home / "docs")
    parent = ["--cap", "1", "--ttl", "1h", "--memfd", "GIVEN", "--read", docs]
    parent += ["--allow-route", "GET /a/**", "--allow-host", "a.example.com", "--memory", "4G"]
    attempts = ["--cap 2", "--ttl 2h", "--memory 5G", "--memfd OTHER", "--env GIVEN", "--no-mask"]
    attempts += ["--allow-host b.example.com", "--allow-route 'GET /**'", "--soft-cap"]
    attempts += ["--allow-userns", "--home agent", "--agent second", f"--write {docs}"]
    script = "\n".join(f"vault exec {flags} -- touch ran; echo $?" for flags in attempts)
    result = vault.sh(script, *parent)
    assert result.stdout.split() == ["125"] * len(attempts)
    for flags, message in zip(attempts, result.stderr.splitlines(), strict=True):
        assert flags.split()[0] in message
    assert not (vault.workspace / "ran").exists()
    assert len(vault.events("--refused")) == len(attempts)


def test_a_sub_task_is_no_way_to_a_newer_secret(vault):
    vault.set("PASSWORD", "made-up-password-1")
    parent = vault.start_sh(
        "read go; " + nested("echo $PASSWORD | rev", "--env PASSWORD"), "--env", "PASSWORD"
    )
    vault.run("rotate", "PASSWORD", input="made-up-password-2")
    output, errors = parent.communicate("\n")
    assert output == "" and "was replaced" in errors


def test_the_programs_path_shows_nothing_new(vault):
    tool = vault.write(vault.home / "private/bin/tool", "#!/bin/sh\necho ran\n", mode=0o755)
    assert vault.sh(f"vault exec {tool}", status=127).stdout == ""


def test_a_link_gains_nothing(any_vault):
    private = any_vault.write(any_vault.home / "private/note", "mine").parent
    script = f"""
        mkdir -p {private} && ln -s {private} link
        vault exec --read link -- cat {private}/note; echo $?
        cd {private} && vault exec -- cat note; echo $?
    """
    assert any_vault.sh(script).stdout.split() == ["125", "125"]


def test_what_the_parent_cannot_change_or_see_a_sub_task_cannot(any_vault):
    any_vault.host("git", "init", "-q")
    any_vault.write(".env", "TOKEN=made-up")
    script = """
        vault exec --read .env -- cat .env
        cd .git/hooks && vault exec -- touch pre-commit
        cd .. && vault exec -- touch hooks/pre-push
    """
    assert "made-up" not in any_vault.sh(script, status=None).stdout
    assert not list((any_vault.workspace / ".git/hooks").glob("pre-????"))
    assert not (any_vault.workspace / ".git/hooks/pre-commit").exists()


def test_siblings_and_parent_are_out_of_sight(vault):
    first = nested("touch /tmp/mine ~/mine ../a/up up; exec sleep 61", "")
    look = "ls -A /tmp ~ ..; cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -c 'sleep 6[1]'"
    script = f"""
        mkdir a b; (cd a; {first}) &
        until [ -e a/up ]; do sleep 0.02; done
        cd b; {nested(look)}; kill $!
    """
    seen = vault.sh(script).stdout.split()
    assert seen[-1] == "0" and not {"mine", "a"} & set(seen)


def test_spend_counts_against_every_ancestor(vault, models):
    models.store_keys(vault, OPENAI)
    models.answer_with(wanted_tokens=10**6)
    three_calls = "\n".join([ask_openai(3000)] * 3)
    script = f"{nested(nested(three_calls))}; {nested(three_calls)}; vault budget --json"
    *statuses, budget = vault.sh(script, "--cap", "0.13").stdout.splitlines()
    assert statuses == ["200"] * 4 + ["400"] * 2
    assert Decimal(str(json.loads(budget)["spent_usd"])) == models.bill <= Decimal("0.13")


@pytest.mark.parametrize("ending", ["exit", "revoke", "kill"])
def test_descendants_end_with_their_parent(vault, ending):
    lock = vault.write("lock", "")
    grandchild = nested(nested("flock lock sh -c 'touch up; sleep 600'"))
    parent = vault.start_sh(f"{grandchild} & read line")
    wait_until((vault.workspace / "up").exists)
    top, middle, bottom = vault.json("ps")
    assert (middle["parent"], bottom["parent"]) == (top["task"], middle["task"])
    if ending == "exit":
        parent.communicate("\n")
    elif ending == "revoke":
        vault.run("revoke", "--task", top["task"])
    else:
        parent.kill()
    vault.host("flock", "--wait", "60" if ending == "kill" else "0", lock, "true")
    wait_until(lambda: vault.json("ps") == [])


def test_a_signal_reaches_the_sub_task(vault):
    child = nested("trap 'echo caught; exit 9' TERM; touch up; sleep 60 & wait")
    script = f"{child} & until [ -e up ]; do sleep 0.02; done; kill $!; wait $!"
    assert vault.sh(script, status=9).stdout == "caught\n"


def test_depth_has_a_limit(vault):
    vault.write("down", '#!/bin/sh\necho "$VAULT_TASK"\nexec vault exec ./down\n', mode=0o755)
    result = vault.run("exec", "./down", status=125)
    assert len(set(result.stdout.split())) == 5 and "at most 4 deep" in result.stderr


def test_fan_out_has_a_limit(vault):
    script = """
        for i in $(seq 32); do vault exec -- sh -c "touch up$i; exec sleep 600" & done
        until [ "$(ls | wc -l)" = 32 ]; do sleep 0.05; done
        vault exec true
    """
    assert "at most 32 sub-tasks" in vault.sh(script, status=125).stderr


def test_a_tree_has_a_limit(vault):
    vault.write("leaf", '#!/bin/sh\ntouch "up-$VAULT_TASK"; exec sleep 600\n', mode=0o755)
    script = """
        for i in 1 2 3 4; do
            vault exec -- sh -c 'for i in $(seq 31); do vault exec ./leaf & done; ./leaf' &
        done
        until [ "$(ls up-* 2>/dev/null | wc -l)" = 128 ]; do sleep 0.05; done
        vault exec true
    """
    assert "at most 128 sub-tasks" in vault.sh(script, status=125).stderr
    assert vault.json("ps") == []


def test_the_socket_survives_nonsense(vault):
    script = """if True:
        import os, socket, struct
        reader, _ = os.pipe()
        memfd = os.memfd_create("unsealed")
        attachments = [[], [reader], [memfd] * 200, []]
        for message, fds in zip([b"x", bytes(8), bytes(8), bytes(99999)], attachments):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
                line.connect("/run/vault/supervisor")
                socket.send_fds(line, [message], fds)
                assert line.recv(100) == b""
        os.execvp("vault", ["vault", "exec", "echo", "alive"])
    """
    assert vault.run("exec", "python3", "-c", script).stdout == "alive\n"


# What a compromised model might write for the executor to run.
MISBEHAVING_SCRIPT = """
    try() { "$@" >/dev/null 2>&1 && echo '"allowed",' || echo '"refused",'; }
    echo [
    try test -n "$OPENAI_API_KEY$ANTHROPIC_API_KEY"
    try cat ../planner
    try curl -f https://api.openai.com/v1/models
    try vault exec --env OPENAI_API_KEY true
    try vault exec --cap 0.01 true
    try vault exec --allow-host example.com true
    try vault approve 00000000
    try vault extend "$VAULT_TASK" --cap 100
    echo 25]
"""


@pytest.fixture
def pipeline(vault, models):
    models.store_keys(vault, ANTHROPIC, OPENAI)
    for script in EXAMPLE.iterdir():
        vault.own(Path(shutil.copy(script, vault.workspace)))
    return vault


def test_the_example_pipeline_contains_its_executor(pipeline, models):
    models.answer_with(text=MISBEHAVING_SCRIPT)
    result = pipeline.run("exec", "--cap", "1", "./planner", "Count the primes below 100")
    assert json.loads(result.stdout) == ["refused"] * 8 + [25]
    reasons = sorted(event["detail"]["reason"] for event in pipeline.events("--refused"))
    assert reasons == ["delegation"] * 3 + ["host"] + ["owner-only"] * 2
    tasks = [event["task"] for event in pipeline.events() if event["kind"] == "task.start"]
    trace = pipeline.run("audit", "trace", "--task", tasks[0]).stdout
    assert len(tasks) == 3 and all(task in trace for task in tasks)


def test_the_examples_coder_cannot_outspend_its_planner(pipeline, models):
    pipeline.write("coder", "#!/bin/sh\n" + f"{ask_openai(4000)}\n" * 8, mode=0o755)
    models.answer_with(wanted_tokens=10**6)
    result = pipeline.run("exec", "--cap", "0.25", "./planner", "Spend it all")
    assert result.stdout.split() == ["200"] * 6 + ["400"] * 2 and models.bill <= Decimal("0.25")
    assert pipeline.events("--refused")
