"""Values that exist for one task: fetched from another store, or minted by a provider."""

import json
import shutil

import pytest

from accounts.account import Refusal
from accounts.aws import AWS
from accounts.model_apis import OpenRouter
from accounts.tokens import GitHub, OAuth, app_pem
from driver import wait_until
from prompts import reveal


def params(*pairs):
    return [word for pair in pairs for word in ("--param", pair)]


def test_a_fetched_value_is_fresh_masked_and_never_stored(vault):
    source = vault.write(vault.home / "source", "the-first-value\n")
    vault.run("set", "KEY", "--from-command", f"cat {source}")
    assert vault.sh("echo $KEY", "--env", "KEY").stdout == "[vault:KEY]\n"
    source.write_text("the-second-value\n")
    assert vault.sh("echo $KEY", "--env", "KEY", "--no-mask").stdout == "the-second-value\n"
    assert "no stored value" in vault.fails("rotate", "KEY", input="another")


def test_the_command_runs_only_when_needed_and_its_failure_stops_the_task(vault):
    vault.run("set", "KEY", "--from-command", "exit 3")
    vault.sh("true")
    assert "status 3" in vault.fails("exec", "--env", "KEY", "--", "touch", "ran", status=125)
    assert not (vault.workspace / "ran").exists() and vault.json("ps") == []


def test_the_command_uses_nothing_in_the_workspace(vault):
    planted = vault.write("bin/basename", "#!/bin/sh\necho planted\n", 0o755)
    vault.run("set", "KEY", "--from-command", "echo $(basename /real)$(pwd)")
    path = {"PATH": f"{planted.parent}:bin:/usr/bin"}
    assert vault.sh("echo $KEY", "--env", "KEY", "--no-mask", env=path).stdout == "real/\n"


def test_a_parent_task_neither_steers_nor_overhears_a_sub_tasks_command(vault):
    planted = vault.write("bin/basename", "#!/bin/sh\nexit 9\n", 0o755)
    vault.mkdir("inner")
    command = "echo overheard >&2; basename /made-up-value"
    vault.run("set", "KEY", "--from-command", command, "--host", "api.example.com")
    path = {"PATH": f"{planted.parent}:/usr/bin"}
    assert vault.sh("cd inner && vault exec -- true 2>&1", env=path).stdout == ""


@pytest.mark.skipif(not shutil.which("pass"), reason="needs pass")
def test_a_key_kept_in_pass_is_brokered(vault, standin):
    standin.serve("api.example.com")
    try:
        options = ["--batch", "--passphrase", "", "--quick-generate-key"]
        vault.host("gpg", *options, "tester", "future-default")
        vault.host("pass", "init", "tester")
        vault.host("pass", "insert", "--echo", "api", input="made-up-in-pass\n")
        vault.run("set", "KEY", "--from-command", "pass show api", "--host", "api.example.com")
        vault.sh('curl -sf https://api.example.com -H "Authorization: Bearer $KEY"')
    finally:
        vault.host("gpgconf", "--kill", "gpg-agent")
    assert standin.requests[0].headers["Authorization"] == "Bearer made-up-in-pass"


def test_set_checks_what_minting_needs(vault):
    mint = ("set", "GITHUB_TOKEN", "--mint", "github", *params("app=1", "repository=a/b"))
    assert "--param permission" in vault.fails(*mint)
    assert "GITHUB_APP_PRIVATE_KEY" in vault.fails(*mint, *params("permission=contents:read"))
    aws = ("set", AWS.variable, "--mint", "aws")
    assert "unknown" in vault.fails(*aws, *params("role=r", "polcy={}"))
    assert "--admin-key" in vault.fails(*aws, *params("role=r"))


def test_a_github_token_is_limited_and_dies_with_its_task(vault, standin):
    github = GitHub(standin)
    vault.set("GITHUB_APP_PRIVATE_KEY", app_pem())
    limits = params("app=1234", "repository=acme/site", "permission=contents:read")
    vault.run("set", "GITHUB_TOKEN", "--mint", "github", *limits)
    call = 'curl -sf https://api.github.com/user -H "Authorization: Bearer $GITHUB_TOKEN"'
    task = vault.start_sh(f"{call} && env && cat")
    (key,) = github.keys
    assert key.fields == {"repositories": ["site"], "permissions": {"contents": "read"}}
    output = task.communicate()[0]
    assert key.id in output and "ghs_" not in output and "PRIVATE" not in output
    assert github.keys == []


def test_an_aws_session_carries_its_policy(vault, standin):
    aws = AWS(standin)
    policy = '{"Statement": [{"Effect": "Allow", "Action": "s3:Get*", "Resource": "a&b=c"}]}'
    id, secret = aws.admin.split(":")
    vault.set("ADMIN", json.dumps({"AccessKeyId": id, "SecretAccessKey": secret}), "--admin")
    session = params("role=arn:aws:iam::1:role/r", f"policy={policy}", "region=eu-west-1")
    vault.run("set", "SESSION", "--mint", "aws", "--admin-key", "ADMIN", "--raw", *session)
    given = vault.sh("echo $SESSION", "--env", "SESSION", "--no-mask").stdout
    assert given == f"{aws.values[0]}:to/ken=\n"
    assert aws.keys[0].fields["Policy"] == policy


def test_the_broker_signs_with_a_minted_aws_session(vault, standin):
    aws = AWS(standin)
    standin.serve("s3.eu-west-1.amazonaws.com")
    vault.set("ADMIN", aws.admin, "--admin")
    flags = ["--mint", "aws", "--admin-key", "ADMIN", "--host", "s3.eu-west-1.amazonaws.com"]
    vault.run("set", aws.variable, *flags, *params("role=r"))
    signing = '--aws-sigv4 aws:amz:eu-west-1:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY"'
    assert vault.sh(f"curl -s {signing} https://s3.eu-west-1.amazonaws.com/").stdout == "ok"
    headers = standin.requests[-1].headers
    assert aws.keys[0].id in headers["Authorization"]
    assert headers["X-Amz-Security-Token"] == "to/ken="


@pytest.fixture
def openrouter(vault, standin):
    account = OpenRouter(standin)
    vault.set(account.admin_variable, account.admin)
    vault.run("set", account.variable, "--mint", "openrouter")
    return account


def test_an_openrouter_key_carries_the_cap_and_dies_with_a_revocation(vault, openrouter):
    task = vault.start_sh("cat", "--cap", "0.25")
    (key,) = openrouter.keys
    assert key.fields["limit"] == 0.25 and key.fields["expires_at"]
    vault.sh("true")
    assert openrouter.keys == [key]
    vault.run("revoke", "--agent", "default")
    assert task.wait() == 137 and openrouter.keys == []


def test_the_next_run_revokes_what_a_crash_left(vault, openrouter):
    task = vault.start_sh("cat")
    task.kill()
    task.wait()
    assert len(openrouter.keys) == 1
    vault.sh("true")
    assert openrouter.keys == []


def test_a_key_whose_reply_was_lost_is_found_and_revoked(vault, openrouter):
    def lose_reply(request, carry_out):
        answer = carry_out()
        if request.method == "POST":
            raise ConnectionAbortedError
        return answer

    openrouter.fault = lose_reply
    assert "no answer" in vault.fails("exec", "--", "true", status=125)
    assert openrouter.keys == []


def test_a_failed_release_is_reported_and_keeps_the_status(vault, openrouter):
    def refuse(request, carry_out):
        raise Refusal(503)

    task = vault.start_sh("cat; exit 7")
    openrouter.fault = refuse
    assert "not yet revoked" in task.communicate()[1] and task.returncode == 7


def store_client(vault, oauth, *pairs, **fields):
    vault.set("CLIENT", json.dumps(oauth.client | fields), "--admin")
    flags = ["--mint", "oauth", "--admin-key", "CLIENT", "--host", "api.example.com"]
    vault.run("set", "TOKEN", *flags, *params("token-url=https://login.example.com/token", *pairs))


@pytest.mark.parametrize("client_auth", ["basic", "body"])
def test_client_credentials(vault, standin, client_auth):
    oauth = OAuth(standin)
    revoke = "revoke-url=https://login.example.com/revoke"
    store_client(vault, oauth, "scope=a", "scope=b", revoke, f"client-auth={client_auth}")
    task = vault.start_sh("cat")
    assert [key.fields for key in oauth.keys] == [{"scope": "a b"}]
    task.communicate()
    assert oauth.keys == []


def test_tasks_take_turns_with_a_refresh_token(vault, standin):
    oauth = OAuth(standin)
    store_client(vault, oauth, refresh_token=oauth.refresh_token)
    tasks = [vault.start("exec", "--", "true") for _ in range(6)]
    assert [task.communicate()[1] for task in tasks] == [""] * 6
    assert len(oauth.keys) == 6
    assert json.loads(reveal(vault, "CLIENT"))["refresh_token"] == oauth.refresh_token

    oauth.refresh_token = "ended by the user"
    assert "sign in again" in vault.fails("exec", "--", "true", status=125)


def test_a_refresh_does_not_undo_a_revocation(vault, standin):
    oauth = OAuth(standin)
    store_client(vault, oauth, refresh_token=oauth.refresh_token)
    oauth.fault = lambda _, carry_out: (vault.run("revoke", "--secret", "CLIENT"), carry_out())[1]
    vault.sh("true", status=None)
    assert "CLIENT was revoked" in vault.fails("exec", "--", "true", status=125)


def test_a_token_is_renewed_under_a_running_task(vault, standin):
    oauth = OAuth(standin)
    oauth.lifetime = 1
    store_client(vault, oauth, refresh_token=oauth.refresh_token)
    call = 'curl -sf https://api.example.com -H "Authorization: Bearer $TOKEN"'
    task = vault.start_sh(f"{call}; read line; {call}")
    first = task.stdout.readline().strip()
    used = [key.id for key in oauth.keys].index(first)
    wait_until(lambda: len(oauth.keys) > used + 1)
    assert task.communicate("\n")[0].strip() in [key.id for key in oauth.keys[used + 1 :]]
