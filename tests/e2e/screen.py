"""An interactive bash on a terminal that the test types into and reads."""

import contextlib
import fcntl
import os
import re
import select
import signal
import struct
import termios

from driver import wait_until
from running_task import descendants

PROMPT = "ready> "


class Screen:
    def __init__(self, vault):
        self.master, self.slave = os.openpty()
        os.fchown(self.slave, vault.uid, -1)
        self.resize(24, 80)
        self.unread = ""
        self.shell = vault.spawn(
            ["setsid", "--ctty", "bash", "--norc", "--noediting", "+H", "-i"],
            env={
                "PS1": PROMPT,
                "TERM": "xterm",
                "PATH": f"{vault.program.parent}:{vault.env['PATH']}",
            },
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=False,
        )
        self.expect(PROMPT)

    def kill_jobs(self):
        """LeakSanitizer spins for ever if a hang-up meets its check at a program's exit."""
        for pid in descendants(self.shell.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def close(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
        self.master = None

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.slave)

    def wait_until_raw(self):
        wait_until(lambda: not self.modes()[3] & termios.ICANON, "raw mode")

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern) -> str:
        """Returns what the screen showed before the pattern."""
        while not (found := re.search(pattern, self.unread)):
            assert select.select([self.master], [], [], 60)[0], f"no {pattern}: {self.unread!r}"
            self.unread += os.read(self.master, 65536).decode(errors="replace")
        before, self.unread = self.unread[: found.start()], self.unread[found.end() :]
        return before

    def enter(self, line):
        self.type(line + "\n")
        self.expect(re.escape(line) + "\r\n")

    def run(self, line) -> str:
        self.enter(line)
        return self.expect(PROMPT)
