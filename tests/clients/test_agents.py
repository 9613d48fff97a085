"""Claude Code, Codex and Gemini CLI, with a stored key and no other set-up."""

import contextlib
import json
import random
import struct
import threading
import time
import zlib
from typing import NamedTuple

import pytest

from driver import wait_until
from running_task import files_holding
from standin.calls import BASE64_MEDIA
from standin.models import ANTHROPIC, GEMINI, OPENAI

ANSWER = "Hello from the stand-in."
SHELL_COMMAND = "echo $((6 * 7))-from-the-shell | tee made.txt"
SHELL_OUTPUT = "42-from-the-shell"


class Agent(NamedTuple):
    host: str
    headless: list[str]
    shell_tool: tuple[str, dict | str]
    search_tool: str
    input_prompt: str
    read_tool: str | None = None


AGENTS = {
    "claude": Agent(
        ANTHROPIC,
        ["claude", "--dangerously-skip-permissions", "-p"],
        ("Bash", {"command": SHELL_COMMAND}),
        "WebSearch",
        "❯",
        "Read",
    ),
    "codex": Agent(
        OPENAI,
        ["codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write"],
        ("exec", f"text(await tools.exec_command({json.dumps({'cmd': SHELL_COMMAND})}))"),
        '"web_search"',
        "Ask Codex",
    ),
    "gemini": Agent(
        GEMINI,
        ["gemini", "--yolo", "-p"],
        ("run_shell_command", {"command": SHELL_COMMAND}),
        '"google_web_search"',
        "Type your message",
        "read_file",
    ),
}


def answer_routers(call) -> None:
    """Gemini CLI first asks a small model how hard the prompt is."""
    if call.request.host == GEMINI and not call.streamed:
        call.text = json.dumps({"complexity_reasoning": "A greeting.", "complexity_score": 1})


@pytest.fixture(params=AGENTS)
def agent(request, user, models):
    models.store_keys(user, AGENTS[request.param].host)
    models.hook = answer_routers
    return AGENTS[request.param]


def ask(user, agent, *flags, options=(), **checks):
    return user.run("exec", *flags, "--", *agent.headless, "Hello", *options, input="", **checks)


def check_accounts(user, models) -> None:
    spent = sum(row["spent_usd"] for row in user.json("spend"))
    assert spent == pytest.approx(float(models.bill), abs=1e-6 * len(models.calls))
    assert not [call for call in models.calls if call.cut_short]


def use_once(models, tool) -> None:
    def hook(call):
        answer_routers(call)
        if call.streamed and not [earlier for earlier in models.calls if earlier.tool]:
            call.tool = tool

    models.hook = hook


def test_a_turn_that_uses_the_shell(user, models, agent):
    use_once(models, agent.shell_tool)
    assert ANSWER in ask(user, agent).stdout
    assert (user.workspace / "made.txt").read_text() == f"{SHELL_OUTPUT}\n"
    assert SHELL_OUTPUT in models.calls[-1].request.text
    check_accounts(user, models)
    assert not files_holding(user.root, models.keys[agent.host])


def test_a_first_answer_under_a_cap_of_one_dollar(user, models, agent):
    def answer_at_length(call):
        answer_routers(call)
        call.wanted_tokens = 4000

    models.hook = answer_at_length
    assert ANSWER in ask(user, agent, "--cap", "1").stdout
    check_accounts(user, models)


def test_a_spent_cap_is_shown_and_not_retried(user, models, agent):
    result = ask(user, agent, "--cap", "0", status=None)
    assert result.returncode != 0 and "--cap" in result.stdout + result.stderr
    assert not models.calls


def test_search_is_offered_only_under_a_soft_cap(user, models, agent):
    options = ["--model", "gpt-5.4"] if agent.host == OPENAI else []
    for flags in ([], ["--soft-cap"], []):
        assert ANSWER in ask(user, agent, *flags, options=options).stdout
        assert (agent.search_tool in models.calls[-1].request.text) == bool(flags)


def test_a_subcommand_works_after_the_presets_arguments(user, models, agent):
    result = user.run("exec", "--", agent.headless[0], "mcp", "list", input="")
    assert "No MCP servers" in result.stdout + result.stderr
    assert not models.calls


class Terminal:
    def __init__(self, user, *command):
        self.user = user
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", "-c", user.workspace, *command)

    def tmux(self, *words, **checks) -> str:
        return self.user.host("tmux", "-S", self.user.home / "tmux", *words, **checks).stdout

    def wait_for(self, text: str, pressing=()) -> None:
        def is_shown():
            self.tmux("send-keys", *pressing)
            time.sleep(0.2)
            return text in self.tmux("capture-pane", "-p")

        try:
            wait_until(is_shown, text)
        except AssertionError:
            pytest.fail(f"no {text!r} on the screen:\n{self.tmux('capture-pane', '-p')}")

    def close(self) -> None:
        self.tmux("kill-server", status=None)


@pytest.mark.parametrize("cap", ["10", "1"])
def test_an_interactive_start_asks_no_question(user, agent, cap):
    command = [user.program, "exec", "--cap", cap, "--", agent.headless[0]]
    with contextlib.closing(Terminal(user, *command)) as terminal:
        terminal.wait_for(agent.input_prompt)
        terminal.tmux("send-keys", "Good morning")
        terminal.wait_for("Good morning")
        # Codex takes an Enter that follows the text too closely for part of a paste.
        terminal.wait_for(ANSWER, pressing=["Enter"])


def screenshot() -> bytes:
    """A PNG of noise, about a megabyte in base64."""

    def chunk(content: bytes) -> bytes:
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    noise = random.Random(1)
    rows = b"".join(b"\0" + noise.randbytes(3 * 500) for _ in range(500))
    header = b"IHDR" + struct.pack(">IIBBBBB", 500, 500, 8, 2, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def test_a_screenshot_fits_under_the_default_cap(user, models, agent):
    file = user.write("screen.png", screenshot())
    if agent.read_tool:
        use_once(models, (agent.read_tool, {"file_path": str(file)}))
    assert ANSWER in ask(user, agent, options=[] if agent.read_tool else ["--image", file]).stdout
    assert BASE64_MEDIA.search(models.calls[-1].request.body)
    check_accounts(user, models)


def test_claude_runs_subagents_at_once_under_the_default_cap(user, models):
    models.store_keys(user, ANTHROPIC)
    together = threading.Barrier(5, timeout=60)
    job = {
        "description": "Count",
        "prompt": "Count the files, subagent.",
        "run_in_background": False,
    }

    def delegate(call):
        if not models.calls:
            call.tool, call.tool_uses = ("Agent", job), together.parties
        elif job["prompt"] in json.dumps(call.body["messages"][0]):
            together.wait()

    models.hook = delegate
    assert ANSWER in ask(user, AGENTS["claude"]).stdout
    assert len(models.calls) >= 2 + together.parties
    check_accounts(user, models)
