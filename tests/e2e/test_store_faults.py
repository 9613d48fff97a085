"""A crash or a full disk at each write leaves the old state or the new one."""

import itertools

import pytest

VALUE, NEW_VALUE = "made-up-value-Vq7Tz2Lm9", "made-up-value-Hd8Rk3Wp5"
CHANGES = {
    "set": (["set", "NEW"], NEW_VALUE),
    "import": (["import", "two.env"], ""),
    "rotate": (["rotate", "OLD"], NEW_VALUE),
    "rekey": (["rekey"], ""),
    "revoke": (["revoke", "--agent", "default"], ""),
}
FAULTS = {"crash": "signal=KILL:when={}", "full disk": "error=ENOSPC:when={}+"}


def state(vault):
    """The changes on record, and what a task is given."""
    vault.run("audit", "verify")
    kinds = {(event["kind"], event["secret"]) for event in vault.events()}
    given = vault.sh("echo $OLD $NEW $NEWER", "--env", "*", "--no-mask", status=None)
    return kinds, given.returncode, given.stdout


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_fault_at_every_write(vault, change, fault):
    vault.set("OLD", VALUE)
    vault.sh("true", "--env", "OLD")
    vault.write("two.env", f"NEW={NEW_VALUE}\nNEWER={VALUE}\n")
    vault.host("cp", "-a", vault.store, "before")
    words, typed = CHANGES[change]

    def attempt(*wrapper):
        vault.host("sh", "-c", 'rm -r "$0" && cp -a before "$0"', vault.store)
        command = [*wrapper, vault.program, *words]
        return vault.host(
            *command, input=typed, status=None, env={"ASAN_OPTIONS": "detect_leaks=0"}
        )

    old = state(vault)
    assert attempt().returncode == 0
    new = state(vault)
    assert old != new
    seen = []
    for call in ("pwrite64", "ftruncate", "fdatasync"):
        for number in itertools.count(1):
            injection = f"{call}:{FAULTS[fault].format(number)}"
            result = attempt("strace", "-o", "trace", f"--trace={call}", f"--inject={injection}")
            seen.append(state(vault))
            assert seen[-1] in ((new,) if result.returncode == 0 else (old, new)), injection
            assert result.returncode != 1 or result.stderr.splitlines()[-1].startswith("vault: ")
            if not any(
                mark in (vault.workspace / "trace").read_text() for mark in ("INJECTED", "killed")
            ):
                break
    assert old in seen and new in seen


@pytest.mark.parametrize("script, syncs", [("true", 0), ("curl -s https://example.com", 1)])
def test_a_task_ends_with_one_sync_if_it_made_requests(vault, script, syncs):
    vault.sh("true")
    vault.wrapper = ["strace", "-o", "trace", "--trace=fdatasync,pwrite64"]
    vault.sh(script, env={"ASAN_OPTIONS": "detect_leaks=0"})
    after_last_write = (vault.workspace / "trace").read_text().rpartition("pwrite64")[2]
    assert after_last_write.count("fdatasync") == syncs
    assert (vault.store / "vault.db-wal").stat().st_size > 0
