"""Key slots: key files, passphrases, recovery keys, invitations and the kernel's keyring."""

import re
import signal

import pytest

from driver import wait_until
from prompts import Conversation

PASSPHRASE = "seven quiet herons"


def kinds(vault):
    return sorted(slot["kind"] for slot in vault.json("slot", "list"))


def test_init_makes_a_private_key_file_and_remembers_it(any_vault):
    assert any_vault.key_file.stat().st_mode & 0o777 == 0o600
    assert any_vault.json("list", cwd="/") == []
    assert any_vault.json("slot", "list")[0]["file"] == str(any_vault.key_file)


def test_a_second_init_changes_nothing(vault):
    assert "exists already" in vault.fails("init", "--key-file", "other.key")
    assert not (vault.workspace / "other.key").exists()


def test_init_without_keyring_or_terminal_names_the_key_file(new_vault):
    vault = new_vault()
    assert "--key-file" in vault.fails("init")
    assert "vault init" in vault.fails("list")


def test_store_commands_say_that_they_are_inside_a_task(vault):
    for words in (["list"], ["init"], ["reveal", "A"], ["lock"], ["slot", "list"]):
        assert "inside a task" in vault.fails(*words, env={"VAULT_TASK": "0123456789ab"})


@pytest.mark.parametrize("mode", [0o640, 0o604, 0o620])
def test_a_key_file_that_others_can_reach_is_refused(vault, mode):
    vault.key_file.chmod(mode)
    assert "chmod 600" in vault.fails("list")


def test_a_short_key_file_is_refused(new_vault):
    vault = new_vault()
    assert "under 32 bytes" in vault.fails("init", "--key-file", vault.write("k", "abc", 0o600))


def test_a_moved_key_file_works_with_any_line_ending(vault):
    key = vault.key_file.read_text().strip()
    vault.key_file.unlink()
    assert "VAULT_KEY_FILE" in vault.fails("list")
    for ending in ("", "\r\n"):
        vault.run("list", env={"VAULT_KEY_FILE": vault.write("moved", key + ending, 0o600)})


def test_a_wrong_key_file_is_named(vault):
    other = vault.write("other", "x" * 64, 0o600)
    assert f"{other} is not a key" in vault.fails("list", env={"VAULT_KEY_FILE": other})


def test_a_systemd_credential_opens_the_store(vault):
    credential = vault.write("credentials/vault-key", vault.key_file.read_bytes(), 0o440)
    vault.key_file.unlink()
    vault.run("list", env={"CREDENTIALS_DIRECTORY": credential.parent})


def test_a_passphrase_and_the_recovery_key_open_the_store(new_vault):
    vault = new_vault()
    init = Conversation(vault, "init").answer("New passphrase", PASSPHRASE + "\n")
    shown = init.answer("again", PASSPHRASE + "\n").finish()
    recovery = re.search(r"(\w{5}-){7}\w{5}", shown)[0]
    assert PASSPHRASE not in shown
    assert kinds(vault) == ["passphrase", "recovery"]
    assert "vault unlock" in vault.fails("list")
    for typed in (PASSPHRASE, recovery.upper().replace("-", " ")):
        Conversation(vault, "list").answer("Passphrase", typed + "\n").finish()
    wrong = Conversation(vault, "list").answer("Passphrase", "not this one\n")
    assert "wrong passphrase" in wrong.finish(1)


def test_passphrases_that_differ_or_are_short_make_no_store(new_vault):
    vault = new_vault()
    init = Conversation(vault, "init", "--passphrase").answer("New", PASSPHRASE + "\n")
    assert "differ" in init.answer("again", "something else\n").finish(1)
    assert "at least 8" in vault.fails("init", "--passphrase", input="short\n")
    assert "vault init" in vault.fails("list")


def test_an_interrupted_prompt_gives_the_terminal_back(vault):
    Conversation(vault, "set", "A").answer("Value", "half\x03").finish(-signal.SIGINT)
    assert vault.json("list") == []


@pytest.fixture
def recovery(vault):
    """The store's only key at hand."""
    text = vault.run("slot", "add", "--recovery").stdout
    vault.key_file.unlink()
    yield text
    vault.run("lock")


def test_unlock_lasts_until_lock(vault, recovery):
    assert "wrong recovery key" in vault.fails("unlock", input="0" * 40)
    vault.run("unlock", input=recovery)
    vault.run("list")
    vault.run("lock")
    vault.fails("list")


def test_unlock_runs_out(vault, recovery):
    vault.run("unlock", "--for", "1s", input=recovery)
    wait_until(lambda: vault.run("list", status=None).returncode == 1)


def test_slots_come_and_go_but_never_the_last(vault):
    first = vault.json("slot", "list")[0]["id"]
    assert "last" in vault.fails("slot", "remove", first)
    assert "already" in vault.fails("slot", "add", "--key-file", vault.key_file)
    vault.run("slot", "add", "--key-file", vault.home / "second.key")
    vault.run("slot", "remove", first)
    vault.run("list")
    assert "not a key" in vault.fails("list", env={"VAULT_KEY_FILE": vault.key_file})


def test_a_machine_joins_by_invitation(vault):
    there = {"VAULT_KEY_FILE": vault.home / "new.key"}
    add = ("slot", "add", "--key-file", there["VAULT_KEY_FILE"])
    request = vault.run(*add, "--request", env=there).stdout.strip()
    assert "not a request" in vault.fails("slot", "add", "--invite", request[:-2])
    invitation = vault.run("slot", "add", "--invite", request).stdout.strip()
    vault.fails("list", env=there)
    assert "not an invitation" in vault.fails(*add[:3], "third.key", "--accept", invitation)

    vault.run(*add, "--accept", invitation, env=there)
    vault.run("list", env=there)
    assert kinds(vault) == ["key-file", "key-file"]
    assert "used up" in vault.fails(*add, "--accept", invitation, env=there)
