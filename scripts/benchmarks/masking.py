"""Masking piped output, beside ripgrep, which replaces only the literal values."""

import random

from benchmarks.rig import Rig, hyperfine, show, store_many

MEGABYTES = 200
WORDS = "GET POST /api/v2/orders worker retry cache miss user session committed timeout ok".split()


def log_lines(generator: random.Random, secrets: list[str]) -> str:
    """A megabyte or so, in which one line in a thousand holds a secret."""
    lines = []
    for number in range(10_000):
        words = " ".join(generator.choices(WORDS, k=6))
        leak = f" key={generator.choice(secrets)}" if number % 1000 == 0 else ""
        trace = generator.randbytes(12).hex()
        lines.append(f"2027-01-02T10:{number % 60:02}:00Z INFO {trace} {words}{leak}\n")
    return "".join(lines)


def log_text(rig: Rig) -> None:
    for count in (10, 1000):
        vault = rig.user()
        secrets = store_many(vault, count)
        generator = random.Random(count)
        sample = "".join(log_lines(generator, secrets) for _ in range(10))
        log = vault.write("log", sample * (MEGABYTES * 10**6 // len(sample)))
        vault.write("patterns", "\n".join(secrets))
        ours, ripgrep, cat = (
            log.stat().st_size / 1000 / figure
            for figure in hyperfine(
                vault,
                [vault.program, "exec", "--env", "SECRET_*", "--", "cat", "log"],
                ["sh", "-c", "cat log | rg --passthru -F -f patterns -r '[masked]'"],
                ["sh", "-c", "cat log | cat"],
                runs=6,
            )
        )
        show(f"log text, {count:,} secrets", ours, "MB/s", rg=ripgrep, cat=cat)
