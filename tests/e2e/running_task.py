"""A task that stays alive and runs what a test sends it, and ways to look into one from outside."""

import contextlib
import json
import os
from pathlib import Path

DONE = "-- done --"
LARGEST_MAPPING = 64 << 20  # larger ones are a sanitizer's shadow memory


def message_call(prompt="Hello", **fields) -> str:
    """A shell command that asks Claude, and prints the status. 4,000 tokens cost ten cents."""
    body = {"model": "claude-opus-5", "max_tokens": 4000} | fields
    body["messages"] = [{"role": "user", "content": prompt}]
    quoted = json.dumps(body).replace('"', '\\"')
    return (
        "curl -s -o /dev/null -w '%{http_code}\\n' https://api.anthropic.com/v1/messages "
        f'-H "x-api-key: $ANTHROPIC_API_KEY" -H "content-type: application/json" -d "{quoted}"'
    )


def files_holding(directory: Path, text: str) -> list[Path]:
    files = [path for path in directory.rglob("*") if path.is_file() and not path.is_symlink()]
    assert files, f"{directory} is empty"
    return [path for path in files if text.encode() in path.read_bytes()]


def descendants(pid: int) -> list[int]:
    children = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it may be ending
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += [int(child) for child in listing.read_text().split()]
    return children + [pid for child in children for pid in descendants(child)]


def descendants_named(pid: int, name: str) -> list[int]:
    return [pid for pid in descendants(pid) if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n"]


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def memory_of(pid: int) -> bytes:
    regions = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if permissions.startswith("rw") and end - start < LARGEST_MAPPING:
                with contextlib.suppress(OSError):
                    regions.append(os.pread(memory.fileno(), end - start, start))
    return b"".join(regions)


class RunningTask:
    def __init__(self, vault, *flags):
        self.process = vault.start("exec", *flags, "--", "sh")
        self.id = self.run("echo $VAULT_TASK").strip()

    def send(self, script: str) -> None:
        self.process.stdin.write(f"{script}\n")
        self.process.stdin.flush()

    def run(self, script: str) -> str:
        """Gives what the script printed, on either stream."""
        self.send(f"{{ {script}\n}} </dev/null 2>&1; echo '{DONE}'")
        output = ""
        while not output.endswith(f"{DONE}\n"):
            line = self.process.stdout.readline()
            assert line, f"the task ended: {output} {self.process.stderr.read()}"
            output += line
        return output.removesuffix(f"{DONE}\n")

    def variable(self, name: str) -> str:
        """Reads it backwards, as output is masked."""
        return self.run(f'echo "${name}" | rev').strip()[::-1]

    def files(self, workspace: Path) -> bytes:
        """An archive of all that the task can read, but for the system's own directories."""
        archive = workspace / "everything.tar"
        skipped = " ".join(f"--exclude=/{name}" for name in "usr opt nix proc sys dev".split())
        self.run(f"tar cPf {archive} --anchored {skipped} /")
        content = archive.read_bytes()
        archive.unlink()
        return content

    def processes_inside(self) -> list[int]:
        outside = os.readlink("/proc/self/ns/pid")
        family = descendants(self.process.pid)
        return [pid for pid in family if os.readlink(f"/proc/{pid}/ns/pid") != outside]

    def end(self) -> None:
        _, errors = self.process.communicate("exit 0\n")
        assert self.process.returncode == 0, errors
