"""Answers the command's prompts on a terminal of its own."""

import contextlib
import fcntl
import os
import select
import termios
import time


class Conversation:
    def __init__(self, vault, *words, **options):
        self.master, self.terminal = os.openpty()
        self.shown = ""
        self.seen = 0
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.terminal)
        self.process = vault.start(
            *words, preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0), **streams | options
        )

    def read(self, timeout: float) -> bool:
        if ready := select.select([self.master], [], [], timeout)[0]:
            self.shown += os.read(self.master, 65536).decode().replace("\r", "")
        return bool(ready)

    def answer(self, question: str, text: str):
        while question not in self.shown[self.seen :]:
            assert self.read(60), f"never asked {question!r}: {self.shown!r}"
        self.seen = len(self.shown)
        os.write(self.master, text.encode())
        return self

    def finish(self, status=0) -> str:
        """Checks that the terminal echoes again and holds no input. Returns all that it showed."""
        with contextlib.ExitStack() as closing:
            closing.callback(os.close, self.master)
            closing.callback(os.close, self.terminal)
            deadline = time.monotonic() + 120
            while self.process.poll() is None:
                assert time.monotonic() < deadline, f"never ended: {self.shown!r}"
                self.read(0.01)
            while self.read(0):
                pass
            assert self.process.returncode == status, self.shown
            assert termios.tcgetattr(self.terminal)[3] & termios.ECHO
            assert not select.select([self.terminal], [], [], 0)[0]
        return self.shown


def reveal(vault, name, *flags) -> str:
    return Conversation(vault, "reveal", name, *flags).finish().removesuffix("\n")
