"""Each of vault's processes holds only the keys that its job needs."""

import os
from pathlib import Path

import pytest

from running_task import RunningTask, descendants, memory_of

VALUES = {name: f"made-up-{name}-Vq7Tz2Lm9Xc4" for name in ("GIVEN", "UNNAMED", "ADMIN", "OTHERS")}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read these processes")
def test_no_process_holds_a_key_that_it_does_not_need(vault, standin):
    standin.serve("api.example.com")
    vault.run("agent", "add", "other")
    vault.set("GIVEN", VALUES["GIVEN"], "--host", "api.example.com")
    vault.set("UNNAMED", VALUES["UNNAMED"])
    vault.set("ADMIN", VALUES["ADMIN"], "--admin")
    vault.set("OTHERS", VALUES["OTHERS"], "--agent", "other", "--host", "api.example.com")
    task = RunningTask(vault)
    task.run('curl -sf https://api.example.com/ -H "x-api-key: $GIVEN"')
    sought = VALUES | {"key file": vault.key_file.read_text().strip()}

    held = {}
    for pid in [task.process.pid, *descendants(task.process.pid)]:
        memory = memory_of(pid)
        program = Path(f"/proc/{pid}/comm").read_text().strip()
        held[program] = [name for name, value in sought.items() if value.encode() in memory]
    assert held == {"vault": ["GIVEN"], "vault-broker": ["GIVEN"], "vault-sandbox": [], "sh": []}
