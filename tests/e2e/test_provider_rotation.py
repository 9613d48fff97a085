"""Rotation and revocation that reach the provider."""

import itertools
import threading

import pytest

from accounts.account import Refusal
from accounts.aws import AWS
from accounts.model_apis import Anthropic, OpenAI, OpenRouter
from accounts.tokens import GitHub
from driver import wait_until
from prompts import Conversation, reveal


class AdministeredAWS(AWS):
    flags = ("--admin-key", AWS.admin_variable)


ROTATING = [OpenAI, OpenRouter, AWS, AdministeredAWS]


@pytest.fixture
def open_account(vault, standin):
    """The account has two keys of other users, and one that is stored in vault."""

    def open(kind, *flags, **fields):
        account = kind(standin)
        account.bystanders = [account.add_key("other").value for _ in range(2)]
        vault.set(account.variable, account.add_key(**fields).value, *flags)
        if account.admin_variable:
            vault.set(account.admin_variable, account.admin, "--admin")
        account.rotate = ("rotate", account.variable, "--at-provider", *getattr(kind, "flags", ()))
        return account

    return open


def assert_replaced(vault, account, old):
    stored = reveal(vault, account.variable)
    assert stored != old and account.values == [*account.bystanders, stored]


@pytest.mark.parametrize("kind", ROTATING)
def test_rotation_waits_out_rate_limits_and_a_slow_new_key(vault, open_account, kind):
    account = open_account(kind)
    old = account.values[-1]
    account.early_uses, account.rate_limited = 2, 1
    vault.run(*account.rotate)
    assert_replaced(vault, account, old)
    assert "revoked at its provider" in vault.fails("rotate", account.variable, "--rollback")
    assert_replaced(vault, account, old)
    assert account.admin not in str(vault.events())


class Fault:
    """Strikes at one request: the provider fails, its reply is lost, or vault is killed."""

    def __init__(self, position, how):
        self.requests = itertools.count()
        self.position, self.how = position, how
        self.process = None
        self.struck = False

    def __call__(self, request, carry_out):
        if next(self.requests) != self.position:
            return carry_out()
        self.struck = True
        if self.how == "error":
            raise Refusal(500)
        if self.how != "killed before":
            carry_out()
        if self.how != "lost reply":
            wait_until(lambda: self.process).kill()
            self.process.wait()
        raise ConnectionAbortedError


@pytest.mark.parametrize("how", ["error", "lost reply", "killed before", "killed after"])
@pytest.mark.parametrize("kind", ROTATING)
def test_a_fault_at_any_step_leaves_a_working_key(vault, open_account, kind, how):
    account = open_account(kind)
    for position in itertools.count():
        old = account.values[-1]
        fault = account.fault = Fault(position, how)
        fault.process = vault.start(*account.rotate)
        status = fault.process.wait()
        account.fault = None
        if not fault.struck:
            break
        assert status != 0
        assert not account.authenticate(reveal(vault, account.variable)).fields.get("inactive")
        vault.run(*account.rotate)
        assert_replaced(vault, account, old)
    assert status == 0 and position >= 4


def test_a_new_key_that_never_works_is_given_up(vault, open_account):
    account = open_account(OpenRouter)
    before = account.values
    account.early_uses = 1000
    assert "never began to work" in vault.fails(*account.rotate, "--param", "wait=0")
    assert account.values == before and reveal(vault, account.variable) == before[-1]


def fail_to_revoke(vault, account):
    def fault(request, carry_out):
        if request.method == "DELETE":
            raise Refusal(503)
        return carry_out()

    account.fault = fault
    message = vault.fails(*account.rotate)
    account.fault = None
    assert "not yet revoked" in message and account.admin not in message


def test_due_finishes_what_a_failure_left(vault, open_account):
    account = open_account(OpenAI)
    old = account.values[-1]
    fail_to_revoke(vault, account)
    vault.run("rotate", "--due")
    assert_replaced(vault, account, old)


def test_finishing_never_revokes_the_key_in_use(vault, open_account):
    account = open_account(OpenAI)
    before = account.values
    fail_to_revoke(vault, account)
    vault.run("rotate", account.variable, input=before[-1])
    vault.run(*account.rotate)
    assert account.values == before


def test_one_rotation_at_a_time(vault, open_account):
    account = open_account(OpenRouter)
    reached, go_on = threading.Event(), threading.Event()
    account.fault = lambda _, carry_out: (reached.set(), go_on.wait(60), carry_out())[-1]
    first = vault.start(*account.rotate)
    assert reached.wait(60)
    assert "another vault" in vault.fails(*account.rotate)
    go_on.set()
    assert first.wait() == 0


def test_an_openai_key_gains_no_rights(vault, open_account):
    limit = {"currency": "USD", "interval": "month", "threshold_amount": 500}
    account = open_account(OpenAI, spend_limit=limit, created_at=1000, expires_at=4600)
    assert "--param scope" in vault.fails(*account.rotate[:3])
    assert "unknown" in vault.fails(*account.rotate, "--param", "scopes=a")
    assert not any("param" in row["options"] for row in vault.json("list"))
    vault.run(*account.rotate[:3], "--param", "scope=api.model.request")
    expected = {"scopes": ["api.model.request"], "expires_in_seconds": 3600, "spend_limit": limit}
    assert account.keys[-1].fields == expected


def test_an_openrouter_budget_is_not_refilled(vault, open_account):
    account = open_account(OpenRouter, limit=10, limit_remaining=2.5)
    vault.run(*account.rotate)
    assert account.keys[-1].fields["limit"] == 2.5


def test_a_second_aws_key_is_never_taken_for_a_leftover(vault, open_account):
    account = open_account(AWS)
    account.add_key()
    for _ in range(2):
        assert "second access key" in vault.fails(*account.rotate)
    assert len(account.keys) == 4


def test_keys_that_look_alike_are_left_alone(vault, open_account):
    account = open_account(OpenAI)
    account.keys[0].value += account.values[-1][-4:]
    assert "look like" in vault.fails(*account.rotate)
    assert len(account.keys) == 3


def test_an_administrative_key_must_be_out_of_every_tasks_reach(vault, standin):
    account = OpenRouter(standin)
    vault.set(account.variable, account.add_key().value)
    rotate = ("rotate", account.variable, "--at-provider")
    assert f"vault set {account.admin_variable}" in vault.fails(*rotate)
    vault.set(account.admin_variable, account.admin, "--raw")
    assert "--admin" in vault.fails(*rotate)
    assert standin.requests == []


def test_an_untrusted_server_gets_no_key(vault, standin, open_account):
    account = open_account(OpenRouter)
    assert "certificate" in vault.fails(*account.rotate, env={"SSL_CERT_FILE": None})
    assert standin.requests == []


def test_rotation_under_load_fails_no_request(vault, standin, open_account):
    account = open_account(OpenAI)
    call = f'curl -sf -o /dev/null {account.free_url} -H "Authorization: Bearer $OPENAI_API_KEY"'
    loop = f"(until [ -e stop ]; do {call} || echo failed; done) &"
    task = vault.start_sh(f"{loop} {loop} {loop} wait")

    def wait_for_uses():
        wait_until(lambda: account.keys[-1].early_uses < -5, "requests with the newest key")

    wait_for_uses()
    old = account.values[-1]
    vault.run(*account.rotate, "--grace", "2s")
    wait_for_uses()
    vault.write("stop", "")
    assert task.communicate()[0] == ""
    assert_replaced(vault, account, old)


@pytest.mark.parametrize("kind", [OpenAI, OpenRouter, AWS, Anthropic, GitHub])
def test_revoke_at_provider(vault, open_account, kind):
    account = open_account(kind)
    vault.run("revoke", "--secret", account.variable, "--at-provider", "--yes")
    assert account.values == account.bystanders
    assert "revoked at its provider" in vault.fails("rotate", account.variable, "--keep")


def test_a_key_revoked_at_its_provider_can_still_be_succeeded(vault, open_account):
    account = open_account(OpenAI)
    old = account.values[-1]
    vault.run("revoke", "--secret", account.variable, "--at-provider", "--yes")
    vault.run(*account.rotate)
    assert_replaced(vault, account, old)
    assert vault.json("list", "--due") == []


def test_no_key_revoked_at_its_provider_comes_back(vault, open_account):
    account = open_account(OpenAI)
    vault.run(*account.rotate)
    vault.run("revoke", "--secret", account.variable, "--at-provider", "--yes")
    assert "revoked at its provider" in vault.fails("rotate", account.variable, "--rollback")


def test_revoke_asks_first_and_kills_only_exposed_keys(vault, open_account):
    github, openai = open_account(GitHub, "--raw"), open_account(OpenAI)
    task = vault.start_sh("cat", "--env", github.variable, "--env", openai.variable)
    revoke = ("revoke", "--agent", "default", "--at-provider")
    asking = Conversation(vault, *revoke).answer("Go on?", "")
    assert task.wait() == 137 and "GitHub: GITHUB_TOKEN" in asking.shown
    asking.answer("", "n\n").finish(1)
    assert "--yes" in vault.run(*revoke, status=1).stderr
    assert len(github.keys) == 3
    Conversation(vault, *revoke).answer("Go on?", "y\n").finish()
    assert (len(github.keys), len(openai.keys)) == (2, 3)


def test_what_cannot_be_revoked_is_reported_with_its_console(vault, standin):
    GitHub(standin)
    vault.set("HF_TOKEN", "hf_made-up")
    vault.set("GH_TOKEN", "ghp_made-up", "--host", "git.example.com")
    for name, where in ("HF_TOKEN", "https://huggingface.co/"), ("GH_TOKEN", "was issued"):
        result = vault.run("revoke", "--secret", name, "--at-provider", "--yes", status=1)
        assert where in result.stderr
    assert standin.requests == []
