"""Signing in to a real sshd with a key that stays outside the sandbox."""

import os
import signal
from pathlib import Path

import pytest

import isolation
from driver import wait_for_server, wait_until
from running_task import descendants_named, is_alive

pytestmark = pytest.mark.skipif(not os.path.exists("/usr/sbin/sshd"), reason="needs sshd")

HOST = "git.example.com"
OTHER = "other.example.com"
LOGIN = "ssh -n -o BatchMode=yes"


def make_key(vault, name, passphrase="") -> Path:
    path = vault.mkdir(vault.home / ".ssh") / name
    vault.host("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path)
    return path


def public(key: Path) -> str:
    return key.with_suffix(".pub").read_text()


def start_server(vault, host, address, port=22):
    """It runs as the user, who knows its key and may sign in with ~/.ssh/authorized_keys."""
    host_key = make_key(vault, f"host-{address.replace('.', '-')}")
    settings = [f"ListenAddress={address}:{port}", "StrictModes=no", "PidFile=none"]
    settings.append(f"AuthorizedKeysFile={vault.home}/.ssh/authorized_keys")
    settings += ["PasswordAuthentication=no", "KexAlgorithms=curve25519-sha256"]
    options = [f"-o{setting}" for setting in settings]
    vault.spawn(["/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", host_key, *options])
    isolation.map_hosts(address, host)
    known = vault.home / ".ssh/known_hosts"
    label = host if port == 22 else f"[{host}]:{port}"
    vault.write(
        known, (known.read_text() if known.exists() else "") + f"{label} {public(host_key)}"
    )
    wait_for_server(address, port, "sshd")


def authorize(vault, key):
    vault.write(vault.home / ".ssh/authorized_keys", public(key))


@pytest.fixture
def key(vault):
    key = make_key(vault, "deploy")
    authorize(vault, key)
    start_server(vault, HOST, "127.0.0.5")
    vault.set("DEPLOY", key.read_text(), "--auth", "ssh", "--host", HOST)
    return key


def start_logins(vault, *flags):
    """Gives a task, and a function that makes it sign in once and returns ssh's status."""
    script = f"while read x; do {LOGIN} {HOST} true; echo $?; done"
    task = vault.start("exec", *flags, "--", "sh", "-c", script)

    def sign_in():
        print(file=task.stdin, flush=True)
        return int(task.stdout.readline())

    return task, sign_in


def test_git_pushes_and_the_use_is_recorded(vault, key):
    remote = vault.home / "remote.git"
    vault.host("git", "init", "-q", "--bare", remote)
    commit = "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m pushed"
    vault.sh(f"git init -q && {commit} && git push -q {HOST}:{remote} HEAD:refs/heads/main")
    assert vault.host("git", "-C", remote, "log", "--format=%s", "main").stdout == "pushed\n"
    uses = [e for e in vault.events() if e.get("secret") == "DEPLOY" and "SSH" in str(e)]
    assert len(uses) == 1 and HOST in str(uses[0])


def test_the_key_never_enters(vault, key):
    script = f"{LOGIN} {HOST} true; env; cat {key}; grep -rIh . /run/vault"
    shown = vault.sh(script + "; ssh-add -L", "--no-mask").stdout
    assert public(key).split()[1] in shown
    assert not any(line in shown for line in key.read_text().splitlines())


def test_the_key_signs_nothing_but_logins_to_its_hosts(vault, key):
    start_server(vault, OTHER, "127.0.0.6")
    vault.write("key.pub", public(key))
    script = f"{LOGIN} -o StrictHostKeyChecking=no {OTHER} true"
    assert "Permission denied" in vault.sh(script, "--allow-host", f"{OTHER}:22", status=255).stderr
    assert vault.sh("ssh-keygen -Y sign -n file -f key.pub key.pub", status=None).returncode != 0
    vault.sh(f"! ssh-add -D && {LOGIN} {HOST} true")


def test_another_port_hashed_names_and_a_key_saved_on_windows(vault):
    key = make_key(vault, "deploy")
    authorize(vault, key)
    start_server(vault, OTHER, "127.0.0.6", 2222)
    vault.host("ssh-keygen", "-H", "-f", vault.home / ".ssh/known_hosts")
    saved = key.read_bytes().replace(b"\n", b"\r\n").strip()
    vault.set("DEPLOY", saved, "--auth", "ssh", "--host", f"{OTHER}:2222")
    assert vault.sh(f"{LOGIN} -p 2222 {OTHER} echo in").stdout == "in\n"


def test_rotation_and_limits_reach_a_running_task(vault, key):
    _, sign_in = start_logins(vault, "--max-requests", "2")
    assert sign_in() == 0
    newer = make_key(vault, "newer")
    authorize(vault, newer)
    vault.run("rotate", "DEPLOY", input=newer.read_text())
    assert [sign_in(), sign_in()] == [0, 255]


@pytest.mark.parametrize("ending", ["revoke", "kill"])
def test_the_agent_dies_with_the_task(vault, key, ending):
    task, sign_in = start_logins(vault)
    assert sign_in() == 0
    (agent,) = descendants_named(task.pid, "ssh-agent")
    if ending == "revoke":
        vault.run("revoke", "--secret", "DEPLOY")
    else:
        task.kill()
    wait_until(lambda: not is_alive(agent), "the agent's end")
    assert not list((vault.store / "ssh").iterdir())


@pytest.mark.slow
def test_an_agent_that_never_answers_is_replaced(vault, key):
    task, sign_in = start_logins(vault)
    assert sign_in() == 0
    (agent,) = descendants_named(task.pid, "ssh-agent")
    os.kill(agent, signal.SIGSTOP)
    assert sign_in() == 255 and not is_alive(agent)
    assert sign_in() == 0
    assert "ssh-agent did not answer" in task.communicate()[1]


def test_connections_past_the_limit_are_closed(vault, key):
    program = """
import os, socket
lines = [socket.socket(socket.AF_UNIX) for _ in range(65)]
for line in lines:
    line.connect(os.environ["SSH_AUTH_SOCK"])
lines[63].sendall(bytes.fromhex("000000010b"))
print(b"ssh-ed25519" in lines[63].recv(999), lines[64].recv(1))
"""
    vault.write("crowd.py", program)
    assert vault.sh(f"python3 crowd.py && {LOGIN} {HOST} true").stdout == "True b''\n"


def test_an_unknown_host_and_a_passphrase_are_explained(vault):
    locked = make_key(vault, "locked", "a passphrase")
    vault.set("DEPLOY", locked.read_text(), "--auth", "ssh", "--host", HOST)
    assert "not in ~/.ssh/known_hosts" in vault.sh("true").stderr
    start_server(vault, HOST, "127.0.0.5")
    assert "without a passphrase" in vault.sh("ssh-add -l", status=1).stderr


def test_malformed_requests_are_refused_and_harm_nothing(vault, key):
    program = """
import os, socket
for request in ["ffffffff", "00000000", "000000010d", "000000050dffffffff", "000000011b"]:
    with socket.socket(socket.AF_UNIX) as agent:
        agent.connect(os.environ["SSH_AUTH_SOCK"])
        agent.sendall(bytes.fromhex(request))
        print(agent.recv(9).hex() or "closed")
"""
    vault.write("ask.py", program)
    answers = vault.sh(f"python3 ask.py && {LOGIN} {HOST} true").stdout.split()
    assert answers == ["closed"] * 2 + ["0000000105"] * 3


def test_a_descriptor_that_is_slow_to_close_holds_nothing_up(vault, key):
    program = """
import os, socket, struct
server = socket.create_server(("127.0.0.1", 0))
slow = socket.create_connection(server.getsockname())
slow.send(bytes(1 << 24), socket.MSG_DONTWAIT)
slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
list_keys = bytes.fromhex("000000010b")
with socket.socket(socket.AF_UNIX) as agent:
    agent.connect(os.environ["SSH_AUTH_SOCK"])
    agent.sendall(list_keys)  # starts ssh-agent, which leaves the time to let go of it
    socket.send_fds(agent, [list_keys], [slow.fileno()])
    slow.close()
    agent.shutdown(socket.SHUT_WR)
    print(agent.makefile("rb").read().count(b"ssh-ed25519"))
"""
    vault.write("slow.py", program)
    assert vault.sh("python3 slow.py").stdout == "2\n"
