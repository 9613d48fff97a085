"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from accounts.model_apis import OpenAI, OpenRouter
from driver import wait_until
from fleet import url_of
from running_task import RunningTask

PROJECT = Path(__file__).resolve().parents[2]
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])
AWS_KEY = "AKIAMADEUPMADEUP0000:made-up-secret-Vq7Tz2Lm9Xc4"
OTHER_PROGRAMS = "aws claude codex curl gemini gh git make node npm op pass psql python".split()

EXAMPLE_ID = re.compile(r"\b3f9[0-9a-f]+")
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
        line.removeprefix("$ ")
        for line in lines
        if re.match(r"(\$ )?((aws|printf) .*\| )?vault ", line)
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
    user.env["ID"], user.env["SECRET"] = AWS_KEY.split(":")
    user.env["PATH"] = f"{user.home}/bin:{user.program.parent}:/usr/bin:/bin"
    return user


def type_in(user, line, value=None):
    value = value or (AWS_KEY if "AWS" in line else "made-up-key-Vq7Tz2Lm9Xc4")
    return user.host("sh", "-c", line, input=value, status=None)


def test_the_readme_shows_real_output(new_vault):
    user = furnish(new_vault())
    (session,) = re.findall(
        r"^```console\n(.*?)^```", (PROJECT / "README.md").read_text(), re.M | re.S
    )
    for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.M):
        result = type_in(user, line)
        assert result.returncode == 0 and (result.stdout + result.stderr).startswith(shown), result


def as_the_reader_types(vault, line: str) -> str:
    """Brings about what the example takes for granted, and puts in the reader's own id."""
    if re.match("vault (init|restore [^-]*#)", line):
        return f"VAULT_DIR=$(mktemp -d -p ~) {line}"
    if not EXAMPLE_ID.search(line):
        return line
    if line.startswith("vault slot remove"):
        return EXAMPLE_ID.sub(vault.json("slot", "list")[-1]["id"], line)
    task = RunningTask(vault)
    if line.startswith("vault approve"):
        task.send('/usr/bin/curl https://mail.example.com/send -d Hello -H "x-api-key: $MAIL_KEY"')
        (request,) = wait_until(lambda: vault.json("approve"), "a request to be held")
        return EXAMPLE_ID.sub(request["id"], line)
    return EXAMPLE_ID.sub(task.id, line)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.parent.name == "docs" and commands_in(page)],
    ids=lambda page: page.stem,
)
def test_the_examples_run(vault, standin, page):
    furnish(vault)
    standin.serve("mail.example.com")
    if "agent add coder" not in "\n".join(commands_in(page)):
        vault.run("agent", "add", "coder")
    values = dict.fromkeys(["ANTHROPIC_API_KEY", "DATABASE_URL"], "made-up-key-Bn5Wd8Js3Qp6")
    for account in OpenAI(standin), OpenRouter(standin):
        values |= {account.variable: account.add_key().value, account.admin_variable: account.admin}
    for name, value in values.items():
        vault.set(name, value)

    for line in commands_in(page):
        name = "".join(re.findall(r"vault set (\w+)", line))
        if name:
            vault.run("remove", name, status=None)
        result = type_in(vault, as_the_reader_types(vault, line), values.get(name))
        shows_refusal = result.returncode == 125 and f"{line}\n{result.stderr}" in page.read_text()
        wanted = int(*re.findall(r"exit (\d)", line))
        assert result.returncode == wanted or shows_refusal, (line, result.stderr)


def test_the_example_of_adding_a_machine_runs(new_vault, database):
    machines = {name: furnish(new_vault()) for name in ("old", "new")}
    for machine in machines.values():
        machine.env["VAULT_URL"] = url_of(database)
    machines["old"].init()
    page, printed = (PROJECT / "docs/keys.md").read_text(), {}
    for name, line, prints in re.findall(r"^(old|new)\$ +(.*?)(?:# prints (\w+))?$", page, re.M):
        typed = " ".join(printed.get(word, word) for word in line.split())
        printed[prints] = machines[name].host("sh", "-c", typed).stdout.strip()
    machines["new"].run("list", env={"VAULT_KEY_FILE": machines["new"].home / ".vault.key"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
