"""What the command tells a person: summaries, tables, and advice when the host is at fault."""

import pytest

from prompts import Conversation
from running_task import message_call
from standin.models import ANTHROPIC


def test_a_task_on_a_terminal_ends_with_its_spending_and_refusals(vault, models):
    models.store_keys(vault, ANTHROPIC)
    models.answer_with(wanted_tokens=4000)
    script = f"{message_call()}; curl -s https://other.example/; true"
    shown = Conversation(vault, "exec", "--cap", "2", "--", "sh", "-c", script).finish()
    assert f"spent ${models.bill:.2f} of $2.00 in 1 request\n" in shown
    assert "refused other.example (host)" in shown
    vault.sh(message_call())
    assert f"Total: ${models.bill:.2f}" in vault.run("spend").stdout
    assert "--since" in vault.fails("spend", "--since", "lately")


def test_agent_show_gives_the_policy_as_a_table(vault):
    vault.run("agent", "set", "default", "--daily-cap", "7", "--allow-host", "a.example")
    shown = vault.run("agent", "show", "default").stdout
    assert "is active, and has spent $0.00 of $7.00 today" in shown and "a.example" in shown


@pytest.mark.parametrize(
    "variables, directory",
    [({"VAULT_DIR": "near"}, "near"), ({"XDG_DATA_HOME": "{}/data"}, "data/vault")],
)
def test_the_store_is_where_the_environment_says(new_vault, variables, directory):
    user = new_vault()
    env = {"VAULT_DIR": ""} | {name: text.format(user.home) for name, text in variables.items()}
    user.run("init", "--key-file", user.home / "key", env=env, cwd=user.home)
    assert (user.home / directory / "vault.db").exists()


def test_no_home_is_named_as_the_cause(vault):
    assert "set $HOME or $VAULT_DIR" in vault.fails("list", env={"HOME": "", "VAULT_DIR": ""})


def test_a_mistyped_proxy_is_named_and_not_shown(vault):
    proxy = {"HTTPS_PROXY": "socks5://me:made-up-password@proxy.example"}
    words = ["exec", "--allow-host", "a.example", "--", "sh", "-c"]
    result = vault.run(*words, "curl -s https://a.example; sleep 60", env=proxy, status=None)
    assert result.returncode != 0
    assert "HTTPS_PROXY" in result.stderr and "made-up-password" not in result.stderr


@pytest.mark.parametrize(
    "setting, value, advice",
    [
        ("apparmor_restrict_unprivileged_userns", 1, "apparmor_parser -r"),
        ("unprivileged_userns_clone", 0, "kernel.unprivileged_userns_clone=1"),
        ("unrelated", 0, "user.max_user_namespaces=16384"),
    ],
)
def test_doctor_names_the_setting_that_stops_namespaces(vault, setting, value, advice):
    script = f"""echo 0 >/proc/sys/user/max_user_namespaces && mount -t tmpfs - /proc/sys/kernel &&
        echo {value} >/proc/sys/kernel/{setting} && exec setpriv --ambient-caps=-all "$@" """
    host = ["unshare", "-cm", "--keep-caps", "sh", "-c", script, "sh", vault.program]
    assert advice in vault.host(*host, "doctor", status=1).stdout
