"""Help, mistyped commands and completion."""

import re

import pytest

from prompts import Conversation


@pytest.fixture
def user(new_vault):
    return new_vault()


def offered(user, *words):
    lines = user.run("completion", "words", "--", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines]


def test_every_commands_help_fits_a_screen_and_has_an_example(user):
    commands = [
        [first, *second]
        for first in offered(user, "")
        for second in [[word] for word in offered(user, first, "")] or [[]]
    ]
    assert ["exec"] in commands and ["audit", "verify"] in commands
    for words in [[], *commands]:
        lines = user.run(*words, "--help").stdout.splitlines()
        assert len(lines) <= 44 and max(map(len, lines)) <= 100, words
        assert not words or lines[-1].startswith("Example: ") and "vault" in lines[-1]


@pytest.mark.parametrize(
    "words, meant",
    [(["exce"], "exec"), (["audit", "verfy"], "audit verify"), (["rotat"], "rotate")],
)
def test_a_mistyped_command_gets_a_suggestion(user, words, meant):
    assert f"`vault {meant}`" in user.fails(*words, status=2)


def test_a_misplaced_secret_is_not_repeated(user):
    for words in (
        ["sk-made-up-Vq7"],
        ["set", "KEY", "sk-made-up-Vq7"],
        ["set", "--x=sk-made-up-Vq7"],
    ):
        assert "Vq7" not in user.fails(*words, status=2)


def test_flags_are_completed_until_the_command_begins(user):
    assert offered(user, "exec", "--ca") == ["--cap"]
    assert offered(user, "exec", "--", "curl", "--ca") == []


def test_bash_completes(user):
    script = """source <(vault completion bash)
        COMP_WORDS=(vault audit ve) COMP_CWORD=2; _vault; echo "${COMPREPLY[@]}" """
    path = f"{user.program.parent}:/usr/bin:/bin"
    assert user.host("bash", "-c", script, env={"PATH": path}).stdout == "verify\n"


def test_help_has_the_usual_spellings(user):
    assert user.run("help", "set").stdout == user.run("set", "--help").stdout
    assert user.run("help").stdout == user.run("--help").stdout
    family = user.run("audit", "--help").stdout
    assert "audit verify" in family and "agent add" not in family
    assert re.fullmatch(r"vault \d+\.\d+\.\d+\n", user.run("--version").stdout)


def test_long_work_shows_progress_only_on_a_terminal(vault):
    vault.run("import", vault.write("many", "".join(f"K{n}=made-up-{n}\n" for n in range(9000))))
    for words in ["audit", "verify"], ["rekey"], ["backup", "shown"]:
        assert re.search(r": \d+%.*\x1b\[K", Conversation(vault, *words).finish(), re.S), words
    for words in ["audit", "verify"], ["rekey"], ["backup", "quiet"]:
        assert "%" not in vault.run(*words).stderr


def test_output_that_cannot_be_written_is_a_failure(vault):
    with open("/dev/full", "w") as full:
        assert "cannot write the output" in vault.fails("agent", "list", stdout=full)
