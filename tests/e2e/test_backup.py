"""`backup` and `restore`."""

import pytest

KEY = "made-up-key-Vq7Tz2Lm9Xc4"
PASSPHRASE = "made-up passphrase, long enough"


def value_of(vault, name, **options):
    return vault.sh(f'printf %s "${name}"', "--env", name, "--no-mask", **options).stdout


@pytest.fixture
def backed_up(vault):
    vault.set("PASSWORD", KEY)
    vault.run("backup", "copy")
    return vault


def test_a_backup_made_under_a_running_task_opens_elsewhere(vault, new_vault):
    vault.run("slot", "add", "--passphrase", input=PASSPHRASE)
    recovery = vault.run("slot", "add", "--recovery").stdout.strip()
    vault.run("agent", "add", "visible-name", "--cap", "3")
    vault.set("PASSWORD", KEY)
    vault.start_sh("sleep 600")
    vault.run("backup", "copy")
    content = (vault.workspace / "copy").read_bytes()
    assert not any(
        word in content for word in (KEY.encode(), b"PASSWORD", b"visible-name", b"project")
    )
    vault.key_file.unlink()

    for typed in (PASSPHRASE, recovery):
        other = new_vault()
        other.write("copy", content)
        assert "wrong" in other.fails("restore", "copy", input="not the passphrase")
        other.run("restore", "copy", input=typed)
        other.run("unlock", input=typed)
        assert value_of(other, "PASSWORD") == KEY and other.json("ps") == []
        assert other.json("agent", "show", "visible-name") == {"cap": 3}
        other.run("audit", "verify")
        other.run("lock")


def test_nothing_is_overwritten_unasked(backed_up):
    backed_up.set("NEWER", KEY)
    assert "exists" in backed_up.fails("backup", "copy")
    assert "--replace" in backed_up.fails("restore", "copy")
    assert [path.name for path in backed_up.workspace.iterdir()] == ["copy"]

    backed_up.run("restore", "copy", "--replace")
    assert [entry["name"] for entry in backed_up.json("list")] == ["PASSWORD"]
    (replaced,) = backed_up.workspace.glob("replaced-*.backup")
    backed_up.run("restore", replaced, "--replace")
    assert value_of(backed_up, "NEWER") == KEY
    backed_up.run("audit", "verify")


def test_going_back_keeps_a_revoked_agent_revoked(backed_up):
    backed_up.run("revoke", "--agent", "default")
    backed_up.run("agent", "remove", "default")
    backed_up.run("restore", "copy", "--replace")
    assert "revoked" in backed_up.fails("exec", "true", status=125)


def test_going_back_withholds_a_value_that_was_revoked_and_replaced(backed_up):
    backed_up.run("revoke", "--secret", "PASSWORD")
    backed_up.run("rotate", "PASSWORD", input=KEY[::-1])
    backed_up.run("restore", "copy", "--replace")
    assert "withheld" in backed_up.fails("exec", "--env", "PASSWORD", "true", status=125)


def test_going_back_does_not_bring_back_a_slot(backed_up):
    (old,) = backed_up.json("slot", "list")
    old_key = backed_up.key_file.read_bytes()
    backed_up.run("slot", "add", "--key-file", backed_up.home / "new.key")
    backed_up.run("slot", "remove", old["id"])
    backed_up.run("restore", "copy", "--replace")
    assert value_of(backed_up, "PASSWORD") == KEY
    backed_up.fails("list", env={"VAULT_KEY_FILE": backed_up.write("old.key", old_key, mode=0o600)})


def test_another_stores_backup_does_not_replace_this_one(backed_up, new_vault):
    other = new_vault().init()
    other.write("copy", (backed_up.workspace / "copy").read_bytes())
    assert "another store" in other.fails("restore", "copy", "--replace")
    assert other.json("list") == [] and not list(other.workspace.glob("replaced-*"))


def test_a_damaged_backup_makes_no_store(backed_up):
    whole = (backed_up.workspace / "copy").read_bytes()
    elsewhere = {"VAULT_DIR": backed_up.home / "elsewhere"}
    places = [*range(0, len(whole), len(whole) // 23), len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in flipped + [whole[:at] for at in places[::4]]:
        backed_up.fails("restore", backed_up.write("damaged", content), env=elsewhere)
    assert "no store" in backed_up.fails("list", env=elsewhere)
    backed_up.run("restore", "copy", env=elsewhere)


def test_keeping_a_later_value_does_not_clear_an_earlier_one(backed_up):
    backed_up.run("revoke", "--secret", "PASSWORD")
    backed_up.run("rotate", "PASSWORD", input=KEY[::-1])
    backed_up.run("revoke", "--secret", "PASSWORD")
    backed_up.run("rotate", "PASSWORD", "--keep")
    backed_up.run("restore", "copy", "--replace")
    assert "withheld" in backed_up.fails("exec", "--env", "PASSWORD", "true", status=125)


def test_going_forward_again_still_withholds(backed_up):
    backed_up.run("rotate", "PASSWORD", input=KEY[::-1])
    backed_up.run("backup", "later")
    backed_up.run("revoke", "--secret", "PASSWORD")
    backed_up.run("restore", "copy", "--replace")
    backed_up.run("rotate", "PASSWORD", "--keep")
    backed_up.run("restore", "later", "--replace")
    assert "withheld" in backed_up.fails("exec", "--env", "PASSWORD", "true", status=125)


def test_a_refused_restore_leaves_no_copy_of_the_store(backed_up):
    backed_up.start_sh("sleep 600")
    assert "running" in backed_up.fails("restore", "copy", "--replace")
    assert not list(backed_up.workspace.glob("replaced-*"))


def test_a_revoked_value_is_not_made_fresh_by_pasting_it_again(backed_up):
    backed_up.run("revoke", "--secret", "PASSWORD")
    backed_up.run("rotate", "PASSWORD", input=KEY[::-1])
    pasted = backed_up.run("rotate", "PASSWORD", input=KEY)
    assert "withheld" in backed_up.fails("exec", "--env", "PASSWORD", "true", status=125)
    assert "withheld" in pasted.stderr
    backed_up.run("rotate", "PASSWORD", "--keep")
    assert value_of(backed_up, "PASSWORD") == KEY


@pytest.mark.parametrize(
    "replace, go_back",
    [
        ("rotate PASSWORD --generate", "rotate PASSWORD --rollback"),
        ("rotate PASSWORD --generate", "restore copy --replace"),
        ("remove PASSWORD", "restore copy --replace"),
    ],
)
def test_a_value_replaced_before_its_task_was_revoked_returns_withheld(backed_up, replace, go_back):
    value_of(backed_up, "PASSWORD")
    backed_up.run(*replace.split())
    backed_up.run("revoke", "--agent", "default")
    backed_up.run("agent", "resume")
    backed_up.run(*go_back.split())
    assert "withheld" in backed_up.fails("exec", "--env", "PASSWORD", "true", status=125)


def test_a_value_that_was_kept_comes_back_usable(backed_up):
    value_of(backed_up, "PASSWORD")
    backed_up.run("revoke", "--agent", "default")
    backed_up.run("agent", "resume")
    backed_up.run("rotate", "PASSWORD", "--keep")
    backed_up.run("restore", "copy", "--replace")
    assert value_of(backed_up, "PASSWORD") == KEY


def test_keeping_the_newer_of_two_exposed_values_does_not_clear_the_older(backed_up):
    value_of(backed_up, "PASSWORD")
    backed_up.run("rotate", "PASSWORD", "--generate")
    value_of(backed_up, "PASSWORD")
    backed_up.run("revoke", "--agent", "default")
    backed_up.run("rotate", "PASSWORD", "--keep")
    assert "withheld" in backed_up.run("rotate", "PASSWORD", "--rollback").stderr
