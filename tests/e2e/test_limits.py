"""Input past the limits in docs/limits.md is refused by name, on little memory and processor time.

Where it can be, the input is endless, so that reading all of it first would meet those caps.
"""

import json
import shlex
import socket
import zlib

import pytest

from accounts.model_apis import OpenRouter
from caller import BEARER, HOST, KEY, Caller, keyed_caller
from driver import wait_until
from running_task import is_alive
from standin.models import ANTHROPIC

MIB = 1 << 20
MESSAGES = f"https://{ANTHROPIC}/v1/messages"
TOKEN = '-H "x-api-key: $ANTHROPIC_API_KEY"'


@pytest.fixture(autouse=True)
def capped(vault):
    """The caps hold for each of vault's processes. A sanitizer maps terabytes, so it has one."""
    memory = [] if vault.is_sanitized() else [f"--data={384 * MIB}"]
    vault.wrapper = ["prlimit", "--cpu=20", *memory]


def repeated(flag: str, pattern: str, count: int) -> str:
    return " ".join(f"{flag} {pattern.format(number)}" for number in range(1, count + 1))


COMMANDS = {
    "value": ("yes | vault set NEW", "64 KiB"),
    "rotated value": ("yes | vault rotate KEY", "64 KiB"),
    "value for a header": (f"printf %08193d 0 | vault set NEW --host {HOST}", "8 KiB"),
    "secret's name": (f"echo made-up-value | vault set {'A' * 129}", "128"),
    "agent's name": (f"vault agent add {'a' * 65}", "64"),
    "import": ("yes A=b | vault import /dev/stdin", "16 MiB"),
    "import's nesting": ("printf '{\"a\":%0999999d' 0 | tr 0 [ | vault import /dev/stdin", "2,048"),
    "prices": ("vault price import /dev/zero", "16 MiB"),
    "policy": ("vault agent set default --policy /dev/zero", "256 KiB"),
    "piped policy": ("yes | vault agent set default --policy -", "256 KiB"),
    "backup": ("VAULT_DIR=~/other vault restore /dev/zero", "backup"),
    "short key file": ("echo short > ~/k; VAULT_KEY_FILE=~/k vault list", "32"),
    "long key file": ("truncate -s 9G ~/k; VAULT_KEY_FILE=~/k vault list", "64 KiB"),
    "unlock": ("vault unlock --for 31d", "30"),
    "grace": ("vault rotate KEY --at-provider --grace 11m", "10"),
    "money": ("vault agent set default --cap 1000000001", "1,000,000,000"),
    "request's price": (
        f"echo key | vault set NEW --host {HOST} --cost-per-request 1000001",
        "1,000,000",
    ),
    "ports": (f"vault exec {repeated('--allow-host', 'h{}.example.com:22', 80)} true", "about 66"),
    "memfds": (
        "seq -f 'M%g=made-up-value-Xk29' 260 | vault import /dev/stdin >/dev/null 2>&1;"
        "vault exec --memfd 'M*' true",
        "240",
    ),
    "collected output": ("vault exec --expect-json --max-output 65M true", "64"),
    "roots": ("SSL_CERT_FILE=/dev/zero vault exec --allow-host example.com true", "8 MiB"),
    "value from a command": (
        "vault set NEW --from-command yes 2>/dev/null; vault exec --env NEW true",
        "64 KiB",
    ),
    "value from a rotator": ("vault rotate KEY --with yes", "64 KiB"),
}


def stored(vault, name):
    """Its row in the listing, without the age, which moves with the clock."""
    (row,) = [row for row in vault.json("list") if row["name"] == name]
    del row["age_seconds"]
    return row


@pytest.mark.parametrize("script, limit", COMMANDS.values(), ids=COMMANDS)
def test_a_command_names_the_limit_and_loses_nothing(vault, script, limit):
    vault.set("KEY", KEY, "--host", HOST)
    before = stored(vault, "KEY")
    vault.env["PATH"] += f":{vault.program.parent}"
    result = vault.host(*vault.wrapper, "sh", "-c", f"umask 77; {script}", status=None)
    assert result.returncode in (1, 2, 125) and result.stderr.count("\n") == 1, result
    assert result.stderr.startswith("vault: ") and limit in result.stderr, result.stderr
    assert stored(vault, "KEY") == before


def test_paths_past_the_limit_are_refused_for_a_root_caller(new_vault):
    root = new_vault(as_root=True).init()
    flags = [f"--write={root.mkdir(root.home / f'granted/{number}')}" for number in range(260)]
    root.run("exec", *flags[:235], "touch", root.home / "granted/234/ran")
    assert "240" in root.fails("exec", *flags, "true")


def test_input_just_within_a_limit_is_taken(vault):
    vault.run("agent", "add", "a" * 64, "--cap", "1000000000")
    vault.set("A" * 128, "x" * 65536)
    vault.set("KEY", "y" * 8192, "--host", HOST)
    vault.run("import", vault.write("many", "".join(f"M{n}={KEY}\n" for n in range(240))))
    flags = shlex.split(repeated("--allow-host", "h{}.example.com:22", 65))
    script = f"printf %s ${'A' * 128} | wc -c; cat $M239_FILE | wc -c"
    output = vault.sh(script, "--env", "A*", "--memfd", "M*", *flags).stdout
    assert output.split() == ["65536", str(len(KEY))]


def test_endless_output_is_collected_up_to_a_mebibyte(vault):
    report = json.loads(vault.run("exec", "--json", "yes", status=None).stdout)
    assert report["reason"] == "output-limit" and MIB - 8 <= len(report["stdout"]) <= MIB


def test_a_task_opens_at_most_256_terminals(vault):
    program = "import os\nfor n in range(1, 300): os.close(os.openpty()[1]); print(n)"
    assert vault.run("exec", "python3", "-Sc", program, status=1).stdout.split()[-1] == "256"


def test_a_sub_task_takes_the_longest_command_line_that_linux_does(vault):
    vault.wrapper.append(f"--stack={64 * MIB}")
    script = "vault exec true $(yes %s | head -n $0)" % ("x" * 999)
    vault.run("exec", "sh", "-c", script, "6000")


def test_connections_to_the_supervisor_past_the_limit_are_closed(vault):
    program = """if True:
        import os, socket
        lines = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(65)]
        for line in lines:
            line.connect("/run/vault/supervisor")
        print(lines[-1].recv(1))
    """
    script = f"python3 -Sc '{program}'; until vault exec echo alive; do :; done"
    assert vault.sh(script).stdout == "b''\nalive\n"


def test_published_connections_past_the_limit_are_closed(vault):
    server = """import socket
server = socket.create_server(("127.0.0.1", 8124), backlog=999); print(flush=True); held = []
while True: held.append(server.accept()[0]); held[-1].send(b"x")"""
    task = vault.start("exec", "--publish", "8124", "--", "python3", "-Sc", server)
    task.stdout.readline()
    clients = []
    for _ in range(257):
        clients.append(socket.create_connection(("127.0.0.1", 8124), timeout=10))
        assert clients[-1].recv(1) == (b"x" if len(clients) <= 256 else b"")


def test_refusals_past_the_limit_are_counted(vault):
    script = "for i in $(seq 70); do curl -s https://h$i.example.com >/dev/null; done"
    report = json.loads(vault.sh(script, "--json").stdout)
    assert len(report["refusals"]) == 65
    assert sum(refusal["count"] for refusal in report["refusals"]) == 70


def test_mcp_calls_past_the_limit_get_an_error(vault):
    call = {"name": "run", "arguments": {"command": ["sleep", "600"]}}
    server = vault.start("mcp")
    for number in range(1, 34):
        request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}
        print(json.dumps(request), file=server.stdin, flush=True)
    reply = json.loads(server.stdout.readline())
    assert reply["id"] == 33 and "32" in json.dumps(reply)

    # Some have only just been forked. Each holds the server's standard error.
    server.kill()
    server.communicate(timeout=60)
    assert vault.json("ps") == []


def test_a_command_that_is_given_up_leaves_no_process(vault):
    vault.set("KEY", KEY)
    script = "sh -c 'sleep 600 & echo $! >pid; wait' & until [ -s pid ]; do :; done; yes"
    assert "64 KiB" in vault.fails("rotate", "KEY", "--with", script, timeout=60)
    wait_until(lambda: not is_alive(int((vault.workspace / "pid").read_text())), "its end")


def test_an_mcp_message_past_the_limit_is_not_kept(vault):
    script = f"head -c {500 * MIB} /dev/zero | {vault.program} mcp"
    assert "8 MiB" in vault.host(*vault.wrapper, "sh", "-c", script).stdout


def gzipped_zeros(size: int) -> bytes:
    packer = zlib.compressobj(wbits=31)
    piece = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    more = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    return piece + more * (size // MIB - 1)


def prompt(**fields) -> bytes:
    body = {"model": "claude-opus-5", "max_tokens": 9, "messages": []} | fields
    return json.dumps(body).encode()


# A zstd frame that asks for a window of 128 MiB, and holds one byte.
WIDE_ZSTD = bytes.fromhex("28b52ffd008809000041")
BODIES = {
    "declared": (lambda: b"{}", "-H 'Content-Length: 9000000000'", "64 MiB"),
    "gzip": (lambda: gzipped_zeros(2048 * MIB), "-H 'Content-Encoding: gzip'", "64 MiB"),
    "zstd window": (lambda: WIDE_ZSTD, "-H 'Content-Encoding: zstd'", "8 MiB"),
    "values": (lambda: prompt(messages=[0] * 500_001), "", "500000"),
    "nesting": (lambda: b'{"messages":' + b"[" * 400_000, "", "2,048"),
    "model's name": (lambda: prompt(model="m" * 129), "", "128"),
}


@pytest.mark.parametrize("body, options, limit", BODIES.values(), ids=BODIES)
def test_a_model_call_names_the_limit_and_the_task_goes_on(vault, models, body, options, limit):
    models.store_keys(vault, ANTHROPIC)
    caller = Caller(vault)
    answer = caller.post(MESSAGES, body(), f"{TOKEN} {options}")
    assert answer.status in (400, 413, 415) and limit in answer.text, answer.text
    assert caller.curl(f"https://{ANTHROPIC}/v1/models", TOKEN).status == 200
    assert not any(row["spent_usd"] for row in vault.json("spend"))


def test_an_endless_prompt_is_refused(vault, models):
    models.store_keys(vault, ANTHROPIC)
    assert "64 MiB" in vault.sh(f"yes | curl -s -X POST -T - {MESSAGES} {TOKEN}").stdout


def test_an_endless_request_head_is_refused(vault, standin):
    standin.serve(HOST)
    caller = keyed_caller(vault)
    assert "64 KiB" in caller.send_bytes(f"GET /{'a' * 9 * MIB}")


@pytest.mark.parametrize("line", ["a" * 999, "\r\nA: a"], ids=["long", "many"])
def test_an_endless_reply_head_is_refused(vault, standin, line):
    def endless(_, reply):
        reply.raw("HTTP/1.1 200 OK\r\nA: a")
        while True:
            reply.raw(line * 99)

    standin.serve(HOST, endless)
    answer = keyed_caller(vault).curl("/")
    assert answer.status == 502 and "64 KiB" in answer.text, answer.text


def test_a_request_holds_at_most_four_tokens(vault, standin):
    standin.serve(HOST)
    for number in range(5):
        vault.set(f"K{number}", f"{KEY}{number}", "--host", HOST, "--auth", f"header:k{number}")
    caller, headers = Caller(vault), [f'-H "k{number}: $K{number}"' for number in range(5)]
    assert caller.curl("/", " ".join(headers[:4])).status == 200
    answer = caller.curl("/", " ".join(headers))
    assert answer.status == 403 and "4" in answer.text and len(standin.requests) == 1, answer.text


def test_a_long_path_is_sent_whole_and_recorded_cut(vault, standin):
    standin.serve(HOST)
    path = "/" + "a" * 9000
    assert keyed_caller(vault).curl(path).status == 200 and standin.requests[0].path == path
    (event,) = vault.events("--kind", "request.admitted")
    assert 4000 < len(event["detail"]["path"]) <= 4096


def test_requests_past_the_limit_do_not_wait_for_the_owner(vault, standin):
    standin.serve(HOST)
    caller = keyed_caller(vault, "--ask", "GET /**")
    urls = f"'https://{HOST}/[1-64]'"
    caller.run("ulimit -s 256")  # curl has a thread for each lookup, and stacks count as data
    caller.send(f"curl -sZ --parallel-immediate --parallel-max 64 {urls} {BEARER} >/dev/null &")
    wait_until(lambda: len(vault.json("approve")) == 64, "64 held requests")
    answer = caller.curl("/65")
    assert answer.status == 403 and "64" in answer.text, answer.text


def test_a_providers_endless_reply_is_refused(vault, standin):
    def endless(_, reply):
        reply.start("application/json")
        while True:
            reply.write(" " * MIB)

    account = OpenRouter(standin)
    vault.set(account.variable, account.add_key().value)
    vault.set(account.admin_variable, account.admin, "--admin")
    standin.serve(account.hosts[0], endless)
    assert "8 MiB" in vault.fails("rotate", account.variable, "--at-provider")
