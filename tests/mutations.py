"""
Checks the checks: takes each promise's mechanism out of a copy of the source, and expects the
promise's test to fail. `scripts/test --mutations` runs it.
"""

import os
import subprocess
import sys
from pathlib import Path

# The test; the file; the mechanism's text there; what takes its place.
MUTATIONS = [
    (
        "at_rest",
        "keystore/sealed/node.c",
        "memcmp(sealed.bytes, link->nonce,",
        "0 && memcmp(sealed.bytes, link->nonce,",
    ),
    ("never_inside", "injector/broker/gateway/link.c", "if (credential->token)", "if (0)"),
    ("only_two_ways_in", "base/io.c", "F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE", "0"),
    (
        "not_in_the_transcript_or_prompt",
        "injector/task/supervisor.c",
        "options.no_mask.value ?",
        "options.no_mask.set ?",
    ),
    ("not_in_the_transcript_or_prompt", "injector/broker/gateway/held.c", "\tmask(client);", ""),
    ("scoped", "injector/broker/rules/routes.c", "key->binding.allow.count &&", "0 &&"),
    ("scoped", "injector/task/plan.c", "policy_check_within(options, limit, err) < 0", "0"),
    ("capped", "keystore/terms/budget.c", " - budget->reserved)", ")"),
    ("revoked_means_now", "vault/support/kill.c", "pidfd, SIGKILL", "pidfd, 0"),
    (
        "revoked_means_now",
        "injector/broker/batch.c",
        "item->key >= 0)\n\t\tsend_new_key",
        "0)\n\t\tsend_new_key",
    ),
    (
        "recorded",
        "injector/broker/batch.c",
        "if (committed) {",
        "if (true) {\n((struct item *)item)->decision.verdict = VERDICT_ADMITTED;",
    ),
    ("fails_closed", "injector/sandbox/helper/confine.c", "[variant]) < 0)", "[variant]) < -1)"),
]
COPY = Path("build-mutations").resolve()


def run(*command: object) -> int:
    words = [str(word) for word in command]
    environment = os.environ | {"VAULT_BUILD": "build"}
    return subprocess.run(words, cwd=COPY, env=environment, stdout=subprocess.DEVNULL).returncode


def test_status(promise: str) -> int:
    assert (
        run(
            "ninja",
            "-C",
            "build",
            "vault/vault",
            "vault/vault-broker",
            "vault/vault-sandbox",
            "vault/vault-subtask",
        )
        == 0
    )
    return run(sys.executable, "-m", "pytest", f"tests/e2e/test_promises.py::test_{promise}")


def is_caught(promise: str, path: str, mechanism: str, replacement: str) -> bool:
    file = COPY / path
    source = file.read_text()
    assert source.count(mechanism) == 1, f"{path} has changed; update this file"
    file.write_text(source.replace(mechanism, replacement))
    try:
        caught = test_status(promise) == 1
    finally:
        file.write_text(source)
    print(f"test_{promise} {'fails' if caught else 'STILL PASSES'} without {path}", flush=True)
    return caught


def main() -> None:
    COPY.mkdir(exist_ok=True)
    subprocess.run(
        f"git ls-files -z | xargs -0 cp --parents -t {COPY.name}", shell=True, check=True
    )
    assert run("meson", "setup", "build") == 0 or (COPY / "build").exists()
    for promise in dict.fromkeys(promise for promise, *_ in MUTATIONS):
        assert test_status(promise) == 0, f"test_{promise} fails as it is"
    caught = sum(is_caught(*mutation) for mutation in MUTATIONS)
    print(f"{caught} passed, {len(MUTATIONS) - caught} failed")
    sys.exit(caught < len(MUTATIONS))


main()
