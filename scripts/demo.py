"""The demonstration that scripts/demo runs. Each claim is checked, so it is also a test."""

import contextlib
import os
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import isolation
from driver import Vault, wait_until
from standin.authority import Authority
from standin.models import ANTHROPIC, Models
from standin.server import Server

ASK = """#!/bin/sh
curl -sS --fail-with-body -w '\\n' "https://api.anthropic.com/v1/${1:-messages}" \\
    -H "x-api-key: $ANTHROPIC_API_KEY" -H 'content-type: application/json' \\
    -d '{"model": "claude-opus-5", "max_tokens": 4000,
         "messages": [{"role": "user", "content": "Hello"}]}'
"""
RUNAWAY = """#!/bin/sh
while reply=$(./ask 2>/dev/null); do echo "call $((count += 1)) answered"; done
echo "$reply"
"""
STYLED = sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if STYLED else f"\n{text}")


def show(text: str) -> None:
    for line in text.splitlines():
        print(f"  {line}", flush=True)


def confirm(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"scripts/demo: this should be so, and is not: {claim}")
    show(f"-> {claim}")


class Demo:
    def __init__(self, vault: Vault, models: Models):
        self.vault = vault
        self.models = models
        self.key = models.keys[ANTHROPIC]
        self.received = models.server.requests

    def type(self, line: str, status: int = 0, stdin: str = "") -> str:
        """Runs a command line, and shows it with its output."""
        show(f"$ {line}")
        result = self.vault.host("sh", "-c", f"exec 2>&1; {line}", input=stdin, status=None)
        show(result.stdout)
        if result.returncode != status:
            sys.exit(f"scripts/demo: that command ended with status {result.returncode}")
        return result.stdout

    def store_a_key(self) -> None:
        heading("1. Store a key. It is made up, and api.anthropic.com is a local stand-in here.")
        self.type("vault init --key-file ~/vault.key")
        self.type("vault set ANTHROPIC_API_KEY --allow 'POST /v1/messages'", stdin=self.key)

    def swap_the_token(self) -> None:
        heading("2. The command sees only a token, and the API sees the key.")
        given = self.type("vault exec -- printenv ANTHROPIC_API_KEY")
        confirm(given.startswith("vault-"), "That is a token, made for that one task.")
        self.type("vault exec -- ./ask | grep -o 'Hello[^\"]*'")
        seen = self.received[-1].headers["x-api-key"]
        confirm(seen == self.key, f"The API received {seen}.")

    def leave_the_scope(self) -> None:
        heading("3. A call out of scope is refused.")
        before = len(self.received)
        self.type("vault exec -- ./ask files", status=22)
        confirm(len(self.received) == before, "The API received nothing.")

    def run_away(self) -> None:
        heading("4. The cap stops a runaway loop of ten-cent calls.")
        before = self.models.bill
        self.type("vault exec --cap 0.55 -- ./runaway")
        billed = self.models.bill - before
        confirm(0 < billed <= Decimal("0.55"), f"The API's own bill for that is ${billed:.4f}.")
        self.type("vault spend")

    def revoke(self) -> None:
        heading("5. A revocation kills a running task.")
        before = len(self.received)
        loop = "while sleep 0.2; do ./ask >/dev/null; done"
        show(f"$ vault exec -- sh -c '{loop}' &")
        task = self.vault.start("exec", "--", "sh", "-c", loop)
        wait_until(lambda: len(self.received) > before, "the task's first call")
        self.type("vault ps")
        self.type("vault revoke --agent default")
        confirm(task.wait() == 137, "The task is dead, with status 137.")

    def audit(self) -> None:
        heading("6. The audit log shows it all, and that nobody has changed it.")
        self.type("vault audit log | cut -c -160")
        self.type("vault audit verify")


def main(built: Path) -> None:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vault-demo-")))
        isolation.enter(scratch)
        program = isolation.copy_programs(built, scratch)
        authority = Authority(scratch / "authority")
        models = Models(stack.enter_context(contextlib.closing(Server(authority))))
        models.answer_with(wanted_tokens=4000)

        vault = stack.enter_context(contextlib.closing(Vault(program, scratch, os.geteuid())))
        vault.env["SSL_CERT_FILE"] = str(authority.file)
        vault.env["PATH"] = f"{program.parent}:{vault.env['PATH']}"
        vault.write("ask", ASK, mode=0o755)
        vault.write("runaway", RUNAWAY, mode=0o755)

        demo = Demo(vault, models)
        demo.store_a_key()
        demo.swap_the_token()
        demo.leave_the_scope()
        demo.run_away()
        demo.revoke()
        demo.audit()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
