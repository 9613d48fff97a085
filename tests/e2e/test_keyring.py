"""The Secret Service slot, against gnome-keyring on a private bus."""

import shutil
import signal
import socket

import pytest

from desktop import PASSWORD, Desktop
from prompts import Conversation

pytestmark = pytest.mark.skipif(
    not shutil.which("gnome-keyring-daemon"), reason="needs gnome-keyring"
)


@pytest.fixture
def user(new_vault):
    return new_vault()


@pytest.fixture
def desktop(user):
    return Desktop(user, "first").start_keyring()


def test_init_picks_the_keyring_and_every_run_uses_it(user, desktop):
    user.run("init")
    assert [slot["kind"] for slot in user.json("slot", "list")] == ["keyring"]
    assert [run.wait() for run in [user.start("list") for _ in range(10)]] == [0] * 10
    user.run("list", env={"DBUS_SESSION_BUS_ADDRESS": None, "XDG_RUNTIME_DIR": desktop.directory})


def test_a_locked_keyring_is_called_locked(user, desktop):
    user.run("init")
    desktop.lock()
    assert "keyring is locked" in user.fails("list")
    assert "keyring is locked" in user.fails("init", env={"VAULT_DIR": user.home / "second"})


def test_unlock_shows_the_keyrings_own_dialog(user, desktop):
    user.run("init")
    desktop.lock()
    desktop.start_prompter()
    unlocking = user.start("unlock")
    desktop.answer_dialog(PASSWORD)
    assert unlocking.wait(60) == 0, unlocking.stderr.read()
    user.run("lock")
    user.run("list")


def test_another_keyring_lacks_the_key_and_the_recovery_key_works(user, desktop):
    user.run("init", "--keyring")
    recovery = user.run("slot", "add", "--recovery").stdout
    Desktop(user, "second").start_keyring()
    assert "not in this keyring" in user.fails("list")
    Conversation(user, "slot", "add", "--keyring").answer("Recovery key", recovery).finish()
    user.run("list")


def test_a_removed_slot_leaves_the_keyring(user, desktop):
    def items():
        return desktop.call_keyring("SearchItems", "dict:string:string:xdg:schema,vault.Slot")

    user.run("init")
    user.run("slot", "add", "--key-file", user.key_file)
    assert "collection/login/" in items()
    user.run("slot", "remove", user.json("slot", "list")[0]["id"])
    assert "collection/login/" not in items()


def test_a_bus_without_a_keyring_gets_one_plain_line(user):
    Desktop(user, "bare")
    assert "no Secret Service keyring" in user.fails("init", "--keyring")


def test_a_keyring_that_never_answers_is_left_behind(user, desktop):
    user.run("init")
    desktop.keyring.send_signal(signal.SIGSTOP)
    message = user.fails("list")
    assert "did not answer within 5s" in message and "key file" in message


def test_no_bus_is_ever_launched(user):
    launcher = user.write("bin/dbus-launch", f"#!/bin/sh\ntouch {user.home}/launched\n", 0o755)
    user.env |= {"PATH": f"{launcher.parent}:/usr/bin", "DISPLAY": ":77"}
    for address in (None, "autolaunch:"):
        user.fails("init", "--keyring", env={"DBUS_SESSION_BUS_ADDRESS": address})
    assert not (user.home / "launched").exists()


def test_a_key_file_run_never_touches_the_bus(vault):
    with socket.socket(socket.AF_UNIX) as bus:
        bus.bind(str(vault.home / "bus"))
        vault.own(vault.home / "bus")
        bus.listen()
        bus.setblocking(False)
        vault.run("list", env={"DBUS_SESSION_BUS_ADDRESS": f"unix:path={vault.home}/bus"})
        with pytest.raises(BlockingIOError):
            bus.accept()
