"""Runs the named benchmarks, or all of them, as an ordinary user with only a loopback network."""

import sys
from pathlib import Path
from typing import Callable

from benchmarks import commands, masking, network, soak, start
from benchmarks.rig import Rig

BENCHMARKS: dict[str, Callable[[Rig], None]] = {
    "exec": start.bare,
    "keyring": start.keyring,
    "revoke": start.revoke,
    "requests": network.requests,
    "latency": network.latency,
    "first": network.first_request,
    "bulk": network.bulk,
    "memory": network.memory,
    "masking": masking.log_text,
    "large": start.large_store,
    "store": commands.store,
    "tasks": commands.tasks,
    "terminal": commands.terminal,
    "prompts": network.prompts,
    "streams": network.streams,
    "soak": soak.half_an_hour,
}
ON_REQUEST = {"soak"}


def main(build: str, *names: str) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark is called {unknown.pop()}; choose from: {' '.join(BENCHMARKS)}")
    with Rig(Path(build)) as rig:
        for name in names or [name for name in BENCHMARKS if name not in ON_REQUEST]:
            print(f"\n{name}", flush=True)
            BENCHMARKS[name](rig)
            rig.tidy()


main(*sys.argv[1:])
