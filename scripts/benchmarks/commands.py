"""Every other command and interface, on a usual input and on one ten times its size."""

import json
import os
import pty
import subprocess
import time

from benchmarks.rig import Rig, hyperfine, milliseconds, show, store_many
from driver import Vault


def store(rig: Rig) -> None:
    for count in (1000, 10_000):
        vault = rig.user()
        show(f"import, {count:,} secrets", milliseconds(lambda: store_many(vault, count)), "ms")
        for words in (
            ["list"],
            ["rekey"],
            ["backup", "copy"],
            ["rotate", "SECRET_0", "--generate"],
        ):
            show(f"{words[0]}, {count:,} secrets", milliseconds(lambda: vault.run(*words)), "ms")


def call_mcp(server: subprocess.Popen) -> None:
    params = {"name": "run", "arguments": {"command": ["true"]}}
    assert server.stdin and server.stdout
    print(
        json.dumps({"id": 1, "method": "tools/call", "params": params}),
        file=server.stdin,
        flush=True,
    )
    assert not json.loads(server.stdout.readline())["result"]["isError"]


def many_at_once(vault: Vault, count: int) -> None:
    started = [vault.start("exec", "true") for _ in range(count)]
    assert not any(task.wait() for task in started)


def tasks(rig: Rig) -> None:
    vault = rig.user()
    script = "for i in $(seq 100); do vault exec true; done"
    show("a sub-task", milliseconds(lambda: vault.sh(script)) / 100, "ms")
    server = vault.start("mcp")
    show("an MCP run call", milliseconds(lambda: call_mcp(server), runs=50), "ms")
    for count in (20, 200):
        show(f"{count} tasks at once", milliseconds(lambda: many_at_once(vault, count), 3), "ms")
    show("spend, 800 tasks", milliseconds(lambda: vault.run("spend"), 5), "ms")

    vault.host("git", "init", "-q")
    for count in (20_000, 200_000):
        for number in range(count):
            directory = vault.workspace / f"d{number // 2000}/e{number // 20}"
            if number % 20 == 0:
                vault.mkdir(directory)
            (directory / f"f{number}").touch()
        time.sleep(4)  # a directory that has just changed is read at every start
        first = milliseconds(lambda: vault.run("exec", "true"))
        show(f"the first exec, a workspace of {count:,} files", first, "ms")
        (figure,) = hyperfine(vault, [vault.program, "exec", "true"], runs=60)
        show(f"exec, a workspace of {count:,} files", figure, "ms")


def on_terminal(vault: Vault, *command: object) -> int:
    """Starts the command with a terminal of its own, and returns the other end of that."""
    ours, theirs = pty.openpty()
    vault.spawn(
        ["setsid", "--ctty", "--wait", *command], stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    os.read(ours, 100)
    return ours


def terminal(rig: Rig) -> None:
    vault = rig.user()
    store_many(vault, 10)
    size = 50 * 10**6
    echo, throughput = {}, {}
    script = "stty raw -echo; echo; dd bs=1 count=1000 status=none; read go"
    script += f"; yes 'a line of text' | head -c {size}"
    wrappers: dict[str, list] = {"bare": [], "ours": [vault.program, "exec", "--env", "*", "--"]}
    for name, wrapper in wrappers.items():
        fd = on_terminal(vault, *wrapper, "sh", "-c", script)
        echo[name] = milliseconds(lambda: os.write(fd, b" ") and os.read(fd, 1), runs=1000)

        def drain() -> None:
            left = size * os.write(fd, b"\n")
            while left > 0:
                left -= len(os.read(fd, 65536))

        throughput[name] = size / 1000 / milliseconds(drain)
        os.close(fd)
    show("a keystroke's echo", echo["ours"], "ms", bare=echo["bare"])
    show("output to a terminal", throughput["ours"], "MB/s", bare=throughput["bare"])
