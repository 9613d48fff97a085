"""What it costs to start a task, and to end a hundred."""

import re
import shutil
import statistics

from benchmarks import network
from benchmarks.rig import API, BWRAP, Rig, hyperfine, milliseconds, show, store_many
from desktop import Desktop
from driver import Vault

BWRAP_TRUE = [*BWRAP, "/bin/true"]


def exec_true(vault: Vault) -> list:
    return [vault.program, "exec", "--", "/bin/true"]


def sops_command(vault: Vault) -> list | None:
    sops, keygen = shutil.which("sops"), shutil.which("age-keygen")
    if not sops or not keygen:
        return None
    key = vault.host(keygen).stdout
    vault.env["SOPS_AGE_KEY_FILE"] = str(vault.write("age.key", key))
    recipient = re.findall(r"age1\w+", key)[0]
    vault.host(sops, "encrypt", "--age", recipient, "-i", vault.write("sops.json", '{"KEY": "x"}'))
    return [sops, "exec-env", "sops.json", "/bin/true"]


def bare(rig: Rig) -> None:
    vault = rig.user()
    vault.set("API_KEY", "made-up-key-Vq7Tz2Lm9Xc4", "--host", API)
    ours, bwrap = hyperfine(vault, exec_true(vault), BWRAP_TRUE, runs=600, rounds=6)
    peer = sops_command(vault)
    sops = hyperfine(vault, peer, runs=30)[0] if peer else None
    show("exec /bin/true", ours, "ms", bwrap=bwrap, sops=sops)


def keyring(rig: Rig) -> None:
    vault = rig.user()
    Desktop(vault, "desktop").start_keyring()
    stores = [f"VAULT_DIR={store}" for store in (vault.home / "by-keyring", vault.store)]
    for words, work in ("init --keyring", "by the keyring"), ("unlock", "after `vault unlock`"):
        vault.host("env", stores[0], vault.program, *words.split())
        ours, key_file = hyperfine(vault, *(["env", store, *exec_true(vault)] for store in stores))
        show(f"exec, {work}", ours, "ms", key_file=key_file)
    vault.host("env", stores[0], vault.program, "lock")


def revoke(rig: Rig) -> None:
    vault = rig.user()
    times = []
    for _ in range(3):
        tasks = [vault.start_sh("exec sleep 600") for _ in range(100)]
        times.append(milliseconds(lambda: vault.run("revoke", "--agent", "default")))
        assert all(task.wait() == 137 for task in tasks)
        vault.run("agent", "resume", "default")
    (bwrap,) = hyperfine(vault, BWRAP_TRUE)
    show("revoke 100 running tasks", statistics.median(times), "ms", bwrap=bwrap)


def large_store(rig: Rig) -> None:
    small, large = rig.user(), rig.networked_user()
    for name in ("API_KEY", "ANTHROPIC_API_KEY"):
        small.set(name, "made-up-key-Vq7Tz2Lm9Xc4", "--host", API)
    store_many(large, 10_000)
    for wanted in (100_000, 1_000_000):
        network.record_requests(large, wanted)
        for words in ("log --json", "verify", "export", "trace --agent default"):
            script = f"{large.program} audit {words} >/dev/null"
            figure = milliseconds(lambda: large.host("sh", "-c", script, timeout=900))
            show(f"audit {words.split()[0]}, {wanted:,} events", figure, "ms")
    on = [["env", f"VAULT_DIR={vault.store}", *exec_true(vault)] for vault in (large, small)]
    full, empty = hyperfine(large, *on, runs=600, rounds=6)
    show("exec, 10,000 secrets and 1,000,000 events", full, "ms", empty=empty)
