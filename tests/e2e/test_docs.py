"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])
AWS_KEY = "AKIAMADEUPMADEUP0000:made-up-secret-Vq7Tz2Lm9Xc4"
OTHER_PROGRAMS = "aws claude codex curl gemini gh git make node npm op pass psql python".split()

# An example may stop for want of the reader's own ids, second machine or provider.
WANTS_SURROUNDINGS = re.compile(
    "no task with that id|no request with that id|no such key slot"
    "|a store exists already|already a store|no answer from|more than the parent"
)
FILES = {
    "planner": "#!/bin/sh\n",
    "client.json": '{"client_id": "a", "client_secret": "made-up-b", "refresh_token": "made-up-c"}',
    "model_prices_and_context_window.json": '{"own": {"litellm_provider": "openai", "mode": "chat",'
    '"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}}',
}


def commands_in(page: Path) -> list[str]:
    blocks = re.findall(r"^```(?:sh|console)?\n(.*?)^```", page.read_text(), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    typed = [
        line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?(aws .*\| )?vault ", line)
    ]
    return [line for line in typed if "[OPTIONS]" not in line]


def furnish(user):
    for name in OTHER_PROGRAMS:
        user.write(user.home / "bin" / name, f"#!/bin/sh\necho {AWS_KEY}\n", mode=0o755)
    user.write(".env", "PORT=3000\nPASSWORD=made-up-password-Hd8Rk3\n")
    for name, text in FILES.items():
        user.write(name, text, mode=0o755)
    keys = user.mkdir(user.home / ".ssh")
    for path in keys / "deploy_key", keys / "id_ed25519", user.workspace / "app.pem":
        user.host("openssl", "genpkey", "-algorithm", "ed25519", "-out", path)
    user.env["PATH"] = f"{user.home}/bin:{user.program.parent}:/usr/bin:/bin"
    return user


def type_in(user, line):
    value = AWS_KEY if "AWS" in line else "made-up-key-Vq7Tz2Lm9Xc4"
    return user.host("sh", "-c", line, input=value, status=None)


def test_the_readme_shows_real_output(new_vault):
    user = furnish(new_vault())
    (session,) = re.findall(
        r"^```console\n(.*?)^```", (PROJECT / "README.md").read_text(), re.M | re.S
    )
    for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.M):
        result = type_in(user, line)
        assert result.returncode == 0 and (result.stdout + result.stderr).startswith(shown), result


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.parent.name == "docs" and commands_in(page)],
    ids=lambda page: page.stem,
)
def test_the_examples_run(vault, page):
    furnish(vault)
    text = "\n".join(commands_in(page))
    if "agent add coder" not in text:
        vault.run("agent", "add", "coder")
    for name in "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "DATABASE_URL":
        vault.set(name, "made-up-key-Bn5Wd8Js3Qp6")
    vault.set("OPENROUTER_MANAGEMENT_KEY", "made-up-key-Gt2Hy7Uk4Lo9")
    for line in commands_in(page):
        for name in re.findall(r"vault set (\w+)", line):
            vault.run("remove", name, status=None)
        result = type_in(vault, line)
        wanted = int(*re.findall(r"exit (\d)", line))
        assert result.returncode == wanted or WANTS_SURROUNDINGS.search(result.stderr), (
            line,
            result.stderr,
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
