"""Runs the built command as a user would, in a home, workspace and store of the test's own."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time
from pathlib import Path

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error: ")


def check_for_reports(errors):
    """A report from any of vault's processes fails the test, whatever the exit status."""
    text = errors.decode(errors="replace") if isinstance(errors, bytes) else errors or ""
    assert not SANITIZER_REPORT.search(text), text


def wait_until(condition, what="the condition", timeout=60):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def wait_for_server(address: str, port: int, name: str) -> None:
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex((address, port)) == 0

    wait_until(is_listening, name)


class Vault:
    def __init__(self, program: Path, root: Path, uid: int):
        self.program = program
        self.uid = uid
        self.root = self.own(root)
        self.home = self.mkdir(root / "home")
        self.workspace = self.mkdir(self.home / "project")
        self.store = self.home / ".local/share/vault"
        self.key_file = self.home / "vault.key"
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.home)}
        self.env["LANG"] = "C.UTF-8"
        self.wrapper: list[str] = []  # a command that vault runs under
        self.started = []

    def is_sanitized(self) -> bool:
        return b"__asan_init" in self.program.read_bytes()

    def own(self, path: Path) -> Path:
        if self.uid != os.geteuid():
            os.chown(path, self.uid, self.uid, follow_symlinks=False)
        return path

    def mkdir(self, path: Path) -> Path:
        """Makes a directory, and its parents, owned by the user. Relative to the workspace."""
        path = path if Path(path).is_absolute() else self.workspace / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, path, content, mode=0o644) -> Path:
        """Makes a file owned by the user. Relative to the workspace."""
        path = self.workspace / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return self.own(path)

    def spawn(self, argv, env=None, **options) -> subprocess.Popen:
        """Starts any program as the user, with pipes and no terminal. It ends with the test."""
        defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        defaults.update(cwd=self.workspace, text=True, start_new_session=True)
        if self.uid != os.geteuid():
            defaults.update(user=self.uid, group=self.uid, extra_groups=[])
        merged = {k: str(v) for k, v in (self.env | (env or {})).items() if v is not None}
        process = subprocess.Popen([str(word) for word in argv], env=merged, **defaults | options)
        self.started.append(process)
        return process

    def host(self, *argv, input=None, status=0, timeout=120, **options):
        """Runs any program to its end and checks its status, unless that is None."""
        process = self.spawn(argv, **options)
        out, errors = process.communicate(input, timeout=timeout)
        check_for_reports(errors)
        assert status in (None, process.returncode), f"exit {process.returncode}: {errors} {out}"
        return subprocess.CompletedProcess(argv, process.returncode, out, errors)

    def start(self, *words, **options) -> subprocess.Popen:
        return self.spawn([*self.wrapper, self.program, *words], **options)

    def run(self, *words, **options):
        return self.host(*self.wrapper, self.program, *words, **options)

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def fails(self, *words, status=None, **options) -> str:
        """Expects a failure with one line on stderr, and returns that line."""
        result = self.run(*words, status=status, **options)
        assert result.returncode in (1, 2, 125, status), result
        assert result.stderr.startswith("vault: ") and result.stderr.count("\n") == 1, result
        return result.stderr

    def init(self):
        self.run("init", "--key-file", self.key_file)
        return self

    def set(self, name, value, *flags):
        return self.run("set", name, *flags, input=value, text=isinstance(value, str))

    def sh(self, script, *flags, **options):
        """Runs a shell script as a task."""
        return self.run("exec", *flags, "--", "sh", "-c", script, **options)

    def start_sh(self, script, *flags, **options) -> subprocess.Popen:
        """Starts a shell script as a task, and waits until it runs."""
        task = self.start("exec", *flags, "--", "sh", "-c", f"echo ready; {script}", **options)
        assert task.stdout.readline() == "ready\n", task.communicate()
        return task

    def events(self, *filters):
        lines = self.run("audit", "log", "--json", *filters).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        for process in self.started:
            if process.stderr and not process.stderr.closed:
                os.set_blocking(process.stderr.fileno(), False)
                with contextlib.suppress(BlockingIOError):
                    check_for_reports(os.read(process.stderr.fileno(), 65536))
            for stream in (process.stdout, process.stderr):
                if stream:
                    stream.close()
