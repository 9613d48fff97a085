"""Requests that wait for the owner."""

import os
import pty
import shlex

import pytest

from driver import wait_until

KEY = "made-up-key-Vq7Tz2Lm9Xc4"
PASSWORD = "made-up-password-Hd8Rk3"


def send(body="hello", path="/send", flags=""):
    return (
        f"curl -s {flags} -w ' %{{http_code}}\\n' https://mail.example.com{path}"
        f' -H "Authorization: Bearer $MAIL_KEY" -d "{body}" | tail -c 4'
    )


@pytest.fixture
def mailer(vault, standin):
    standin.serve("mail.example.com")
    vault.set("MAIL_KEY", KEY, "--host", "mail.example.com", "--ask", "POST /send")
    return vault


def waiting(vault):
    (request,) = wait_until(lambda: vault.json("approve"), "a request to be held")
    return request


def test_an_approval_lets_one_request_through_once(mailer, standin):
    task = mailer.start_sh(f"{send(path='/draft')}; {send()}; {send()}")
    first = waiting(mailer)
    assert (first["method"], first["host"], first["path"]) == ("POST", "mail.example.com", "/send")
    assert [request.path for request in standin.requests] == ["/draft"]
    mailer.run("approve", first["id"])
    mailer.run("deny", waiting(mailer)["id"])
    assert task.stdout.read().split() == ["200", "200", "403"]
    assert [request.path for request in standin.requests] == ["/draft", "/send"]
    kinds = [event["kind"] for event in mailer.events() if event["kind"].startswith("approval")]
    assert len(kinds) >= 4 and len(set(kinds)) >= 3
    assert "waiting" in mailer.fails("approve", first["id"])


def test_only_the_identical_retry_uses_an_approval(mailer, standin):
    script = f"{send(flags='-m 1')}; read go; {send('other', flags='-m 1')}; {send()}"
    task = mailer.start_sh(script)
    request = waiting(mailer)
    assert task.stdout.readline() == "000\n"
    mailer.run("approve", request["id"])
    assert task.communicate("\n")[0].split() == ["000", "200"]
    assert [request.body for request in standin.requests] == [b"hello"]


def test_for_task_covers_the_route_until_the_task_ends(mailer, standin):
    task = mailer.start_sh(f"{send('one')}; {send('two')}")
    mailer.run("approve", waiting(mailer)["id"], "--for-task")
    assert task.stdout.read().split() == ["200", "200"]
    mailer.start_sh(send("one"))
    assert waiting(mailer) and len(standin.requests) == 2


def test_the_excerpt_is_masked_and_escaped(mailer):
    mailer.set("PASSWORD", PASSWORD)
    mailer.start_sh(send("$PASSWORD $(printf '\\033[2J')"), "--env", "*")
    waiting(mailer)
    listing = mailer.run("approve").stdout
    assert "[vault:PASSWORD] \\x1b[2J" in listing and "\033" not in listing
    assert "2J" not in mailer.run("audit", "log", "--json").stdout


def test_a_task_cannot_approve_from_inside(mailer, standin):
    task = mailer.start_sh(f'{send()} & read id; vault approve "$id"')
    request = waiting(mailer)
    assert "another terminal" in task.communicate(request["id"] + "\n")[1]
    assert not standin.requests
    assert "owner-only" in [event["detail"]["reason"] for event in mailer.events("--refused")]


def test_nor_can_its_terminal(mailer, standin):
    ours, theirs = pty.openpty()
    vault = mailer.program
    script = f"{vault} exec -- sh -c {shlex.quote(send())} </dev/null &"
    script += f' read id; {vault} approve "$id"; kill $!'
    shell = mailer.spawn(["setsid", "--ctty", "--wait", "sh", "-c", script], stdin=theirs)
    os.write(ours, waiting(mailer)["id"].encode() + b"\n")
    assert "task's own" in shell.communicate()[1] and not standin.requests
    os.close(ours)
    os.close(theirs)


def test_a_host_is_allowed_without_a_restart(vault, standin, authority):
    standin.serve("docs.example.com")
    trust = vault.write("ca.pem", authority.file.read_text())
    task = vault.start_sh(f"curl -sf --cacert {trust} https://docs.example.com/", "--ask-hosts")
    request = waiting(vault)
    assert request["host"] == "docs.example.com" and not standin.requests
    vault.run("approve", request["id"])
    assert task.wait() == 0 and len(standin.requests) == 1


def test_the_excerpt_shows_the_query_too(mailer):
    mailer.start_sh(send(path="/send?to=everyone"))
    assert waiting(mailer)["excerpt"] == "?to=everyone hello"
