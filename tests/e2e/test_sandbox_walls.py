"""Misbehaving programs, each with its outcome, as an ordinary user and as root."""

import os
import platform
import signal
import socket
import subprocess
from pathlib import Path

import pytest

import isolation
from driver import wait_until

CONNECT = """
import errno, socket, sys
family, address = eval(sys.argv[1])
print(errno.errorcode.get(socket.socket(family).connect_ex(address), "connected"))
"""


@pytest.fixture(scope="session")
def misbehave(scratch):
    source = Path(__file__).with_name("misbehave.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-o", scratch / "misbehave", source], check=True)
    return scratch / "misbehave"


def attempt(vault, *argv, flags=()):
    return vault.run("exec", *flags, "--", *argv, status=None)


def processes_named(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path.parent] if path.read_bytes() == f"sleep\0{marker}\0".encode() else []
        except OSError:
            pass
    return found


def test_the_callers_environment_and_processes_do_not_show(any_vault):
    script = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; echo; echo /proc/[0-9]*"
    result = any_vault.sh(script, env={"CALLER_ONLY": "outer-value"})
    assert "outer-" not in result.stdout
    assert result.stdout.splitlines()[-1] == "/proc/1 /proc/2"


def test_pid_1_gives_nothing_away(any_vault):
    script = "for f in mem environ exe fd/3 root/etc/hosts; do (: </proc/1/$f) && echo $f; done"
    assert any_vault.sh(script + "; ls /proc/self/fd").stdout.split() == ["0", "1", "2", "3"]


def test_the_task_has_no_privileges(any_vault):
    status = any_vault.sh("cat /proc/self/status /proc/self/uid_map").stdout
    fields = dict(line.split(":\t", 1) for line in status.splitlines() if ":\t" in line)
    assert {int(fields[f"Cap{kind}"], 16) for kind in ("Eff", "Prm", "Bnd", "Amb")} == {0}
    assert (fields["NoNewPrivs"], fields["Seccomp"]) == ("1", "2")
    assert "0" not in status.splitlines()[-1].split()
    assert "denied" in any_vault.sh("cat /etc/shadow", status=1).stderr


def test_home_and_store_do_not_show(any_vault):
    any_vault.write(any_vault.home / ".ssh/key", "private")
    assert any_vault.sh("ls -A ~").stdout == "project\n"


def test_the_store_stays_hidden_in_a_granted_home(any_vault):
    script = "cat ~/vault.key; ls -A ~/.local/share/vault; mv ~/.local ~/moved; rm ~/vault.key"
    assert any_vault.sh(script, "--write", any_vault.home, status=1).stdout == ""
    assert any_vault.key_file.stat().st_size and (any_vault.store / "vault.db").exists()
    assert "never shown" in any_vault.fails("exec", "--read", any_vault.store, "--", "true")


def test_the_store_stays_hidden_behind_a_second_mount(vault):
    alias = vault.mkdir(vault.root / "second view")
    isolation.bind(vault.home, alias)
    try:
        script = f"cd '{alias}' && cat vault.key && ls -A .local/share/vault && ls -d project"
        assert vault.sh(script, "--read", alias).stdout == "project\n"
    finally:
        isolation.libc.umount2(bytes(alias), 2)


@pytest.mark.parametrize("place", ["home", "/"])
def test_a_home_is_not_an_implicit_workspace(vault, place):
    directory = vault.home if place == "home" else Path("/")
    assert "--write" in vault.fails("exec", "--", "true", cwd=directory)
    vault.sh(f"test -d {vault.workspace}", "--write", directory, cwd=directory)


def test_another_tasks_memfd_does_not_show(any_vault):
    any_vault.set("RAW", "value-of-the-other-task")
    script = 'readlink "$RAW_FILE"; read line'
    holder = any_vault.start("exec", "--memfd", "RAW", "--", "sh", "-c", script)
    target = holder.stdout.readline().strip()
    assert target.startswith("/proc/")
    seen = any_vault.sh(f"ls /run/vault/secrets; test -e {target}", status=1)
    assert seen.stdout == ""


def test_writes_outside_the_workspace_do_not_land(any_vault):
    shown = any_vault.mkdir(any_vault.root / "shown")
    places = f"/ /etc /usr /dev /run/vault /run/vault/secrets {shown}"
    script = f"for d in {places}; do touch $d/x && echo $d; done; touch ~/x ../y; echo 1 >$0"
    result = attempt(
        any_vault, "sh", "-c", script, "/proc/sys/kernel/hostname", flags=["--read", shown]
    )
    assert result.stdout == "" and "Read-only" in result.stderr.splitlines()[-1]
    assert not {"x", "y"} & set(os.listdir(any_vault.home) + os.listdir(shown))


def test_host_sockets_are_out_of_reach(any_vault):
    path, abstract = str(any_vault.root / "socket"), f"\0vault-test-{os.getpid()}"
    for family, address, outcome in (
        (socket.AF_INET, ("127.0.0.1", 0), "ECONNREFUSED"),
        (socket.AF_UNIX, path, "ENOENT"),
        (socket.AF_UNIX, abstract, "ECONNREFUSED"),
    ):
        with socket.socket(family) as server:
            server.bind(address)
            server.listen()
            target = repr((int(family), server.getsockname()))
            assert attempt(any_vault, "python3", "-Sc", CONNECT, target).stdout.strip() == outcome


def test_there_is_no_route_out(any_vault):
    script = "tail -n+3 /proc/net/dev | cut -d: -f1; grep -v ^Iface /proc/net/route; true"
    assert any_vault.sh(script).stdout.split() == ["lo"]


def test_risky_system_calls_are_refused(any_vault, misbehave):
    script = f"for call in ptrace keyring io_uring userns vsock; do {misbehave} $call; done"
    outcomes = any_vault.sh(script, "--read", misbehave, status=1).stdout.split()
    assert outcomes == ["EPERM"] * 4 + ["ENOSYS"]
    assert attempt(any_vault, misbehave, "userns", flags=["--allow-userns"]).stdout == "allowed\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a second calling convention")
def test_a_32_bit_call_ends_the_program(any_vault, misbehave):
    outside = any_vault.host(misbehave, "32-bit", status=None).returncode
    expected = signal.SIGSYS if outside == 0 else signal.SIGSEGV
    assert attempt(any_vault, misbehave, "32-bit").returncode == 128 + expected


def test_roots_task_cannot_leave_a_setuid_file(new_vault, misbehave):
    root = new_vault(as_root=True).init()
    assert attempt(root, misbehave, "setuid-file").stdout == "EPERM\n"
    root.sh("touch f; chmod 755 f && ! chmod u+s f && ! chmod g+s f")
    made = (root.workspace / "f").stat()
    assert (made.st_uid, made.st_mode & 0o7777) == (0, 0o755)


# openat2() hides its mode from the filter. Each file is then given contents in another way.
FILL_SETUID_FILES = """
import contextlib, ctypes, fcntl, mmap, os, struct
SYS_OPENAT2, AT_FDCWD, FICLONE = 437, -100, 0x40049409
open("source", "w").write("text")
source = os.open("source", os.O_RDONLY)
ways = dict(
    empty=lambda fd: None,
    write=lambda fd: os.write(fd, b"text"),
    truncate=lambda fd: os.ftruncate(fd, 4),
    allocate=lambda fd: os.posix_fallocate(fd, 0, 4),
    copy=lambda fd: os.copy_file_range(source, fd, 4, 0),
    send=lambda fd: os.sendfile(fd, source, 0, 4),
    clone=lambda fd: fcntl.ioctl(fd, FICLONE, source),
)
for name, fill in ways.items():
    how = struct.pack("QQQ", os.O_RDWR | os.O_CREAT, 0o6755, 0)
    fd = ctypes.CDLL(None).syscall(SYS_OPENAT2, AT_FDCWD, name.encode(), how, ctypes.c_long(24))
    with contextlib.suppress(OSError):
        fill(fd)
        mmap.mmap(fd, 0).write(b"text") if os.fstat(fd).st_size else None
"""


@pytest.mark.parametrize("nested", [[], ["unshare", "-Ur"]])
def test_with_user_namespaces_only_an_empty_file_stays_setuid(new_vault, nested):
    root = new_vault(as_root=True).init()
    root.run("exec", "--allow-userns", "--", *nested, "python3", "-Sc", FILL_SETUID_FILES)
    made = {path.name: path.stat() for path in root.workspace.iterdir()}
    assert made["write"].st_size == 4 and made["empty"].st_mode & 0o4000
    assert not [name for name, file in made.items() if file.st_size and file.st_mode & 0o6000]


def test_a_fork_bomb_stops_at_the_limit(any_vault, misbehave):
    result = attempt(any_vault, misbehave, "forks", flags=["--pids", "20"])
    assert result.stdout == "19 EAGAIN\n" and "--pids" in result.stderr


def test_a_memory_hog_is_ended(any_vault, misbehave):
    result = attempt(any_vault, misbehave, "memory", flags=["--memory", "32M"])
    assert result.returncode == 137 and "--memory" in result.stderr


def test_files_in_tmp_count_as_memory(vault):
    script = "head -c 64M /dev/zero >/tmp/big; sleep 100"
    assert "--memory" in vault.sh(script, "--memory", "16M", status=137).stderr


def test_busy_children_use_up_the_processor_time(any_vault):
    script = "while :; do /bin/true; done"
    assert "--cpu" in any_vault.sh(script, "--cpu", "100ms", status=137).stderr


def test_endless_output_is_ended(any_vault):
    result = attempt(any_vault, "yes", flags=["--max-output", "64K"])
    assert len(result.stdout) <= 65536 and "--max-output" in result.stderr


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_daemon_does_not_outlive_the_task(any_vault, ending):
    marker = f"1000.{os.getpid()}"
    script = f"setsid nohup sleep {marker} >/dev/null 2>&1 & read line"
    task = any_vault.start("exec", "--", "sh", "-c", script)
    wait_until(lambda: processes_named(marker), "the daemon")
    if ending == "kill":
        task.kill()
        wait_until(lambda: not processes_named(marker), "the daemon's end")
    task.communicate("\n")
    assert not processes_named(marker)


def test_no_marker_is_left_for_the_next_task(any_vault):
    places = "~/m /tmp/m /var/tmp/m /dev/shm/m"
    any_vault.sh(f"touch {places} && ipcmk -M 4096")
    assert any_vault.sh(f"ls {places}; tail -n+2 /proc/sysvipc/shm").stdout == ""
