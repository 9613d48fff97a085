"""Thousands of calls from parallel tasks, with hang-ups, broken streams and kill -9."""

import random
from collections import Counter
from decimal import Decimal
from pathlib import Path

from driver import check_for_reports, wait_until
from standin.models import VARIABLES

SEED = 5
WAVES, TASKS_IN_A_WAVE = 3, 4
CAPS, DAILY_CAP = ["0.1", "0.3", "1"], Decimal(5)
MOST_OUTPUT = {"gpt-4o-mini": 16384, "gemini-2.5-flash": 65536}
CLIENT = Path(__file__).with_name("spender.py")


def task_of(call) -> str:
    return call.request.headers["X-Task"]


def decide_fate(call) -> None:
    fate = random.Random(call.request.headers["X-Seed"])
    call.wanted_tokens = (
        MOST_OUTPUT.get(call.model, 64000) if fate.random() < 0.02 else fate.randrange(1, 60)
    )
    call.input_tokens = fate.randrange(1, len(call.request.body))
    if fate.random() < 0.02:
        call.break_after = fate.randrange(4)


def test_the_bill_is_never_above_a_cap_or_the_ledger(vault, models):
    chance = random.Random(SEED)
    models.store_keys(vault, *VARIABLES)
    models.hook = decide_fate
    vault.run("agent", "set", "default", "--daily-cap", DAILY_CAP)
    client = vault.write("spender.py", CLIENT.read_text())
    caps = {}

    for _ in range(WAVES):
        tasks = {}
        for cap in chance.choices(CAPS, k=TASKS_IN_A_WAVE):
            task = vault.start("exec", "--cap", cap, "--", "python3", client, chance.random())
            name = task.stdout.readline().strip()
            tasks[name], caps[name] = task, Decimal(cap)
        victim, calls = chance.choice(list(tasks)), chance.randrange(5, 60)
        wait_until(
            lambda: tasks[victim].poll() is not None
            or sum(task_of(call) == victim for call in models.calls) >= calls,
            "the victim's calls",
        )
        tasks[victim].kill()
        for name, task in tasks.items():
            errors = task.communicate()[1]
            assert name == victim or task.returncode == 0, errors
            check_for_reports(errors)

    bills, ledger = Counter(), Counter()
    for call in models.calls:
        bills[task_of(call)] += call.cost
    for row in vault.json("spend"):
        ledger[row["task"]] += Decimal(str(row["spent_usd"]))
    assert len(models.calls) > 2000
    assert any(ledger[name] > cap * Decimal("0.9") for name, cap in caps.items())
    for name, cap in caps.items():
        assert bills[name] <= ledger[name] <= cap
    assert sum(ledger.values()) <= DAILY_CAP
    vault.run("audit", "verify")
