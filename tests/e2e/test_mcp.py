"""`vault mcp`, and other people's MCP servers under `vault exec`, with the official client."""

import json

import pytest

from driver import wait_until

KEY = "made-up-key-Vq7Tz2Lm9Xc4"
PASSWORD = "made-up-password-Hd8Rk3"


@pytest.fixture
def stocked(vault, standin):
    standin.serve("tickets.example.com")
    vault.set("TICKETS_TOKEN", KEY, "--host", "tickets.example.com", "--allow", "GET /open")
    vault.set("PASSWORD", PASSWORD)
    return vault


def converse(vault, sdks, calls, *server):
    client = ["node", sdks / "mcp-client.mjs", json.dumps(calls), vault.program]
    output = vault.host(*client, *(server or ["mcp"])).stdout
    assert KEY not in output and PASSWORD not in output
    return json.loads(output)


def run(script, **options):
    return ["run", {"command": ["sh", "-c", script], **options}]


def test_the_three_tools(stocked, standin, sdks):
    fetch = (
        'cat; curl -sfo /dev/null https://tickets.example.com/open -H "x-api-key: $TICKETS_TOKEN"'
    )
    calls = [["list_secrets", {}], ["budget", {}], run(fetch, stdin="typed", cap=0.5)]
    answer = converse(stocked, sdks, calls)
    assert [tool["name"] for tool in answer["tools"]] == ["list_secrets", "run", "budget"]
    secrets, budget, report = (result["structuredContent"] for result in answer["results"])
    (secret,) = secrets["secrets"]
    assert (secret["name"], secret["allow"]) == ("TICKETS_TOKEN", ["GET /open"])
    assert (budget["remaining_usd"], budget["task_cap_usd"]) == (100, 10)
    assert (report["status"], report["stdout"], report["cap_usd"]) == (0, "typed", 0.5)
    assert standin.requests[0].headers["x-api-key"] == KEY


def test_arguments_cannot_replace_even_a_built_in_default(stocked, sdks):
    wider = {"cap": 11, "env": ["PASSWORD"], "allow-host": ["example.com"], "no-mask": True}
    wider |= {"read": [str(stocked.home)], "keep-env": ["*"], "home": "agent", "agent": "other"}
    calls = [run("touch ran", **{name: value}) for name, value in wider.items()]
    for name, result in zip(wider, converse(stocked, sdks, calls)["results"]):
        assert result["isError"] and name in result["content"][0]["text"]
    assert not (stocked.workspace / "ran").exists()


def test_a_raw_secret_that_the_policy_gives_is_masked(stocked, sdks):
    stocked.run("agent", "set", "default", "--env", "PASSWORD")
    (result,) = converse(stocked, sdks, [run("echo $PASSWORD")])["results"]
    assert result["structuredContent"]["stdout"] == "[vault:PASSWORD]\n"


def test_a_wrapped_server_holds_only_a_token(stocked, standin, sdks):
    server = [
        "exec",
        "--env",
        "TICKETS_TOKEN",
        "--read",
        sdks,
        "--",
        "node",
        sdks / "mcp-server.mjs",
    ]
    (result,) = converse(stocked, sdks, [["tickets", {}]], *server)["results"]
    assert result["content"][0]["text"].startswith("200 with vault-")
    assert standin.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def message(method, identifier=None, **params):
    fields = {"jsonrpc": "2.0", "method": method, "params": params}
    return json.dumps(fields | ({"id": identifier} if identifier else {})) + "\n"


def test_bad_messages_get_errors_and_the_server_goes_on(vault):
    lines = ["{nonsense\n", "[]\n", "x" * 9_000_000 + "\n", message("bogus", 1)]
    lines += [message("tools/call", 2, name="reveal"), "\r\n", message("ping", 3).strip()]
    replies = map(json.loads, vault.run("mcp", input="".join(lines)).stdout.splitlines())
    codes = [reply.get("error", {}).get("code") for reply in replies]
    assert codes == [-32700, -32600, -32600, -32601, -32602, None]


def test_cancelling_a_call_ends_its_task(vault):
    server = vault.start("mcp")
    server.stdin.write(
        message("tools/call", 1, name="run", arguments={"command": ["sleep", "600"]})
    )
    server.stdin.flush()
    wait_until(lambda: vault.json("ps"))
    output, _ = server.communicate(message("notifications/cancelled", requestId=1))
    assert output == "" and vault.json("ps") == []
