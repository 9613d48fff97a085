"""set, list, reveal, and the rotations that need no provider."""

import pytest

from driver import wait_until
from prompts import Conversation, reveal

pytestmark = pytest.mark.usefixtures("on_both_stores")

AWS = "AWS_SECRET_ACCESS_KEY"
AWS_ID, AWS_SECRET = "AKIAMADEUPMADEUP0001", "made/up+secret/made/up+secret/made/up+00"


def entry(vault, name, *flags):
    return next(row for row in vault.json("list", *flags) if row["name"] == name)


@pytest.mark.parametrize(
    "name, value, flags, kind, host, meter",
    [
        ("ANTHROPIC_API_KEY", "made-up", [], "brokered", "api.anthropic.com", "anthropic"),
        ("MINE", "sk-proj-made-up", [], "brokered", "api.openai.com", "openai"),
        ("OPENAI_API_KEY", "sk-or-v1-made-up", [], "brokered", "openrouter.ai", "openrouter"),
        ("GH_TOKEN", "made-up", [], "brokered", "api.github.com", None),
        ("MINE", "made-up", ["--host", "API.openai.com"], "brokered", "API.openai.com", "openai"),
        ("HF_TOKEN", "hf_made-up", ["--host", "hub.example"], "brokered", "hub.example", None),
        ("OPENAI_API_KEY", "sk-proj-made-up", ["--raw"], "raw", None, None),
        ("MINE", "sk-made-up", [], "raw", None, None),
        ("MINE", "sk_live_made-up", [], "raw", None, None),
        ("MINE", "AIza-made-up", [], "raw", None, None),
        ("GH_ENTERPRISE_TOKEN", "ghp_made-up", [], "raw", None, None),
        ("OPENAI_ADMIN_KEY", "made-up", [], "admin", None, None),
        ("ANTHROPIC_API_KEY", "sk-ant-admin01-made-up", [], "admin", None, None),
        ("PORT", "3000", ["--plain"], "plain", None, None),
    ],
)
def test_set_binds_only_what_it_is_sure_of(vault, name, value, flags, kind, host, meter):
    result = vault.set(name, value, *flags)
    row = entry(vault, name)
    assert (row["kind"], row["hosts"][:1]) == (kind, [host] if host else [])
    assert row["options"].get("meter") == meter
    assert (host or kind) in result.stderr
    assert value not in result.stdout + result.stderr + vault.run("list").stdout


@pytest.mark.parametrize(
    "value, flags, words",
    [
        ("", [], "empty"),
        ("x" * 65537, [], "64 KiB"),
        ("one\r\nX-Other: two", ["--host", "a.example"], "header"),
        ("\ufeffmade-up", ["--host", "a.example"], "header"),
        ("made-up ", ["--host", "a.example"], "space"),
        ("made-up", ["--allow", "GET /"], "needs --host"),
        ("made-up", ["--plain", "--host", "a.example"], "does not go with"),
        ("made-up", ["--raw", "--host", "a.example"], "does not go with"),
        ("made-up", ["--host", "a.example", "--auth", "header:Host"], "HTTP itself"),
        ("ssh-ed25519 AAAA", ["--host", "a.example", "--auth", "ssh"], "private key"),
        ("x" * 8193, ["--host", "a.example"], "8 KiB"),
        ("made\0up", ["--plain"], "NUL"),
        ("made-up", ["--host", "a.example", "--auth", "digest"], "expected bearer"),
        ("made-up", ["--host", "a.example", "--meter", "other"], "expected anthropic"),
        ("made-up", ["--mint", "other"], "expected github"),
        ("made-up", ["--param", "region"], "KEY=VALUE"),
        ("made-up", ["--host", "a.example", "--auth", "ssh", "--allow", "GET /"], "is for HTTP"),
    ],
    ids=range(17),
)
def test_set_refuses(vault, value, flags, words):
    assert words in vault.fails("set", "KEY", *flags, input=value)
    assert vault.json("list") == []


def test_set_never_replaces(vault):
    vault.set("KEY", "the first")
    assert "vault rotate KEY" in vault.fails("set", "KEY", input="the second")
    assert reveal(vault, "KEY") == "the first"


def test_set_warns_of_a_value_too_short_to_mask(vault):
    assert "too short to mask" in vault.set("KEY", "1").stderr
    assert "too short" not in vault.set("PORT", "1", "--plain").stderr


@pytest.mark.parametrize(
    "given, stored",
    [("line-1\n", "line-1"), ("line-1\r\n", "line-1"), ("ab\ncdef\n", "ab\ncdef\n")],
)
def test_only_a_single_line_loses_its_ending(vault, given, stored):
    vault.set("KEY", given)
    assert vault.sh('printf %s "$KEY"', "--env", "KEY", "--no-mask").stdout == stored


def test_the_prompt_hides_the_value_and_refuses_a_paste_of_several_lines(vault):
    assert "made-up" not in Conversation(vault, "set", "A").answer("Value", "made-up\n").finish()
    assert reveal(vault, "A") == "made-up"
    for paste in ("first line\nsecond line", "x" * 4500 + "\n"):
        shown = Conversation(vault, "set", "B").answer("Value", paste).finish(1)
        assert "pipe in" in shown and "second" not in shown


@pytest.mark.parametrize(
    "given",
    [
        f"{AWS_ID}:{AWS_SECRET}\n",
        f"[default]\naws_access_key_id = {AWS_ID}\naws_secret_access_key = {AWS_SECRET}\n",
        f'export AWS_ACCESS_KEY_ID="{AWS_ID}"\nexport {AWS}={AWS_SECRET}\n',
        f"\ufeffAccess key ID,Secret access key\r\n{AWS_ID},{AWS_SECRET}\r\n",
    ],
    ids=["pair", "profile", "exports", "csv"],
)
def test_an_aws_pair_is_taken_as_people_have_it(vault, given):
    vault.set(AWS, given)
    assert reveal(vault, AWS) == f"{AWS_ID}:{AWS_SECRET}"
    assert entry(vault, AWS)["options"]["auth"] == "aws"


def test_an_aws_secret_alone_takes_only_its_own_id(vault):
    exported = {"AWS_ACCESS_KEY_ID": AWS_ID, AWS: AWS_SECRET, "AWS_SESSION_TOKEN": "session"}
    assert "pair" in vault.fails("set", AWS, input="another-secret", env=exported)
    vault.run("set", AWS, input=AWS_SECRET, env=exported)
    assert reveal(vault, AWS) == f"{AWS_ID}:{AWS_SECRET}:session"
    rotate = Conversation(vault, "rotate", AWS).answer("Value", "another-secret\n")
    rotate.answer("key ID", "AKIAMADEUPMADEUP0002\n").finish()
    assert reveal(vault, AWS) == "AKIAMADEUPMADEUP0002:another-secret"


def test_no_task_is_given_an_administrative_key(vault):
    vault.set("OPENAI_ADMIN_KEY", "sk-admin-made-up")
    vault.set("OTHER", "made-up")
    for flags in ([], ["--env", "*"]):
        assert "OPENAI_ADMIN_KEY" not in vault.sh("env", *flags).stdout
    for flag in ("--env", "--memfd"):
        vault.fails("exec", flag, "OPENAI_ADMIN_KEY", "--", "true", status=125)


def test_reveal_needs_a_terminal_is_recorded_and_escapes(vault):
    vault.set("KEY", "one\x1b[2J\ntwo")
    assert "terminal" in vault.fails("reveal", "KEY")
    assert reveal(vault, "KEY") == "one\\x1b[2J\ntwo"
    assert [event["kind"] for event in vault.events()].count("secret.reveal") == 1


def test_list_shows_use_and_exposure(vault):
    vault.set("KEY", "made-up")
    assert (entry(vault, "KEY")["last_used"], entry(vault, "KEY")["exposure"]) == (None, "none")
    vault.sh("true", "--env", "KEY")
    assert entry(vault, "KEY")["last_used"] and entry(vault, "KEY")["exposure"] == "given raw"


def test_rotate_and_roll_back(vault):
    vault.set("KEY", "the first")
    assert "never rotated" in vault.fails("rotate", "KEY", "--rollback")
    assert "that value already" in vault.fails("rotate", "KEY", input="the first")
    vault.run("rotate", "KEY", input="the second\n")
    assert reveal(vault, "KEY") == "the second"
    vault.run("rotate", "KEY", "--rollback")
    assert (reveal(vault, "KEY"), entry(vault, "KEY")["version"]) == ("the first", 3)


@pytest.mark.parametrize("value", ["sk-admin-made-up", "sk-ant-made-up", "two\nlines"])
def test_rotate_refuses_a_value_that_does_not_suit_the_binding(vault, value):
    vault.set("OPENAI_API_KEY", "sk-proj-made-up")
    assert value not in vault.fails("rotate", "OPENAI_API_KEY", input=value)
    assert entry(vault, "OPENAI_API_KEY")["version"] == 1


def test_rotate_names_the_tasks_that_hold_the_old_value_raw(vault):
    vault.set("KEY", "the first")
    vault.start_sh("cat", "--env", "KEY")
    holder = vault.json("ps")[0]["task"]
    vault.start_sh("cat")
    warnings = vault.run("rotate", "KEY", input="the second").stderr.splitlines()[1:]
    assert len(warnings) == 1 and holder in warnings[0]


def test_keep_ends_a_withholding(vault):
    vault.set("KEY", "made-up")
    vault.run("revoke", "--secret", "KEY")
    assert entry(vault, "KEY", "--due")["exposure"] == "withheld"
    vault.run("rotate", "KEY", "--keep")
    vault.sh('test "$KEY" = made-up', "--env", "KEY")


def test_generate(vault):
    vault.set("KEY", "the first")
    vault.run("rotate", "KEY", "--generate")
    assert len(bytes.fromhex(reveal(vault, "KEY"))) == 32
    vault.set("GH_TOKEN", "made-up")
    assert "only GitHub" in vault.fails("rotate", "GH_TOKEN", "--generate")


def test_a_rotator_is_offered_the_old_value_by_memfd(vault):
    vault.set("KEY", "the first")
    rotator = 'readlink $VAULT_OLD_VALUE_FILE >&2; env >&2; echo "$(cat $VAULT_OLD_VALUE_FILE)+"'
    said = vault.run("rotate", "KEY", "--with", rotator).stderr
    assert "memfd" in said and "the first" not in said
    for broken in ("echo partial; exit 3", "true", "yes"):
        assert "unchanged" in vault.fails("rotate", "KEY", "--with", broken)
    assert reveal(vault, "KEY") == "the first+"


def test_due_rotates_what_it_can_once_and_fails_for_the_rest(vault):
    vault.run("agent", "add", "other")
    vault.set("BY_HAND", "made-up", "--rotate-every", "1ms")
    vault.set("SHARED", "made-up", "--rotate-every", "1ms", "--rotate-with", "random")
    vault.set("LATER", "made-up", "--rotate-every", "90d", "--rotate-with", "random")
    vault.run("share", "SHARED", "--with", "other")
    wait_until(
        lambda: [row["name"] for row in vault.json("list", "--due")] == ["BY_HAND", "SHARED"]
    )
    assert "BY_HAND is due" in vault.run("rotate", "--due", status=1).stderr
    assert [row["version"] for row in vault.json("list")] == [1, 1, 2]

    vault.run("rotate", "BY_HAND", "--with", "echo value-$$", "--every", "1ms")
    vault.run("rotate", "--due")
    assert entry(vault, "BY_HAND")["version"] == 3
