"""The supervisor keeps watch, tidies up and keeps secrets off the record, whatever a task does."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

import isolation
from driver import wait_until

PASSWORD = "made-up-password-Hd8Rk3"

# The last close() of this socket waits for a peer that never reads.
PASS_LINGERING_SOCKET = """
import contextlib, socket, struct, sys, time
server = socket.create_server(("127.0.0.1", 0))
slow = socket.create_connection(server.getsockname())
slow.setblocking(False)
with contextlib.suppress(BlockingIOError):
    while True:
        slow.send(bytes(65536))
slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
print("ready", flush=True)
while not open("go").read():
    time.sleep(0.02)
line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
line.connect("/run/vault/supervisor")
for _ in range(int(sys.argv[1])):
    line.send(b"x")
socket.send_fds(line, [b"x"], [slow.fileno()])
slow.close()
open("sent", "w")
with contextlib.suppress(ConnectionResetError):
    line.recv(1)
while True:
    print("endless")
"""


@pytest.mark.parametrize("letters_before", [0, 1])
def test_a_descriptor_that_is_slow_to_close_does_not_stall_it(vault, letters_before):
    go = vault.write("go", "")
    program = ["python3", "-Sc", PASS_LINGERING_SOCKET, letters_before]
    task = vault.start("exec", "--max-output", "1K", "--", *program)
    assert task.stdout.readline() == "ready\n"
    task.send_signal(signal.SIGSTOP)  # so that its copy of the socket is the last
    go.write_text("go")
    wait_until((vault.workspace / "sent").exists)
    task.send_signal(signal.SIGCONT)
    assert task.wait(timeout=30) == 137


@pytest.mark.parametrize("wrapper", [[], ["vault", "exec", "--"]])
def test_without_a_terminal_a_stop_is_the_commands_own(vault, wrapper):
    stopped = "grep -q '^State:.T' /proc/$$/status"
    script = f"(until {stopped}; do :; done; sleep 0.3; kill -CONT $$) & kill -STOP $$; echo on"
    assert vault.run("exec", "--", *wrapper, "sh", "-c", script, timeout=30).stdout == "on\n"


def test_when_it_stops_so_does_every_process_of_the_task(vault):
    script = "setsid sh -c 'echo apart; exec sleep 61.5' & exec sleep 60"
    task = vault.start_sh(script, start_new_session=False, process_group=0)
    assert task.stdout.readline() == "apart\n"
    apart = wait_until(lambda: vault.host("pgrep", "-xf", "sleep 61.5", status=None).stdout.strip())
    status = Path(f"/proc/{apart}/status")
    task.send_signal(signal.SIGTSTP)
    wait_until(lambda: "(stopped)" in status.read_text())
    os.waitpid(task.pid, os.WUNTRACED)
    task.send_signal(signal.SIGCONT)
    wait_until(lambda: "(stopped)" not in status.read_text())


def test_a_timeout_holds_while_it_is_stopped(vault):
    task = vault.start_sh("read line", "--timeout", "2s", start_new_session=False, process_group=0)
    task.send_signal(signal.SIGTSTP)
    assert task.wait(timeout=30) == 124


def test_a_value_in_place_of_a_name_stays_off_the_record(vault):
    vault.set("PASSWORD", PASSWORD)
    slips = ["$PASSWORD", "--keep-env $PASSWORD true", "--env $PASSWORD true"]
    script = "".join(f"vault exec {slip}; echo $?; " for slip in slips)
    assert vault.sh(script, "--env", "PASSWORD").stdout.split() == ["127", "125", "125"]
    vault.run("exec", "--env", "PASSWORD", PASSWORD, status=127)
    assert PASSWORD not in json.dumps(vault.events())


def test_a_generous_limit_from_above_does_not_forbid_collecting_output(vault):
    vault.run("agent", "set", "default", "--max-output", "1G")
    assert json.loads(vault.run("exec", "--json", "echo", "hi").stdout)["stdout"] == "hi\n"
    assert "64 MiB" in vault.run("exec", "--json", "--max-output", "65M", "true", status=125).stdout


@pytest.mark.parametrize("ending", ["cancelled", "killed"])
def test_an_abandoned_mcp_call_is_tidied_up_after(vault, ending):
    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    server = vault.start("mcp")
    command = ["sh", "-c", "trap '' TERM; echo planted >.envrc; sleep 600"]
    send(id=1, method="tools/call", params={"name": "run", "arguments": {"command": command}})
    wait_until((vault.workspace / ".envrc").exists)
    if ending == "cancelled":
        send(method="notifications/cancelled", params={"requestId": 1})
    else:
        server.kill()
    wait_until(lambda: os.listdir(vault.workspace) == [".envrc.untrusted"], timeout=20)


@pytest.fixture
def notifications(vault):
    """The file in which a stand-in for notify-send keeps its arguments."""
    shown = vault.root / "shown"
    script = f"#!/bin/sh\nprintf '%s\\n' \"$@\" >{shown}.new; mv {shown}.new {shown}\n"
    fake = vault.write(vault.root / "bin/notify-send", script, 0o755)
    real = Path("/usr/bin/notify-send")
    source, target = (fake, real) if real.exists() else (fake.parent, Path("/usr/local/bin"))
    isolation.bind(source, target)
    yield shown
    isolation.libc.umount(bytes(target))


def test_a_held_request_shows_on_the_desktop(vault, standin, notifications):
    standin.serve("mail.example.com")
    vault.set("MAIL_KEY", PASSWORD, "--host", "mail.example.com", "--ask", "POST /**")
    vault.write("notify-send", "#!/bin/sh\n", 0o755)  # as a task could have planted
    send = 'curl -s https://mail.example.com/markup -H "x-api-key: $MAIL_KEY" -d markup'
    vault.start_sh(send, env={"PATH": f"{vault.workspace}:/usr/bin:/bin"})
    wait_until(notifications.exists)
    (request,) = vault.json("approve")
    text = notifications.read_text()
    assert request["id"] in text and "mail.example.com" in text and "markup" not in text


def test_a_kernel_without_landlock_is_named(vault):
    call = "landlock_create_ruleset"
    lacking = f"strace -o /dev/null -e trace={call} -e inject={call}:error=ENOSYS".split()
    vault.set("KEY", PASSWORD, "--host", "api.example.com")
    quiet = dict(env={"ASAN_OPTIONS": "detect_leaks=0"}, stdin=subprocess.DEVNULL)
    message = vault.host(
        *lacking, vault.program, "exec", "touch", "ran", status=125, **quiet
    ).stderr
    assert "Landlock" in message and os.uname().release in message and "lsm=" in message
    assert os.listdir(vault.workspace) == []
    assert "Landlock" in vault.host(*lacking, vault.program, "doctor", status=1, **quiet).stdout
