"""One test for each promise in docs/security.md. Each fails if the mechanism is taken out."""

import base64
import contextlib
import os
import re
import signal
import sqlite3
import threading
import time
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import pytest

from driver import wait_until
from running_task import RunningTask, descendants, files_holding, is_alive, memory_of, message_call
from standin.models import ANTHROPIC

API = "api.example.com"
KEY = "made-up/key+Vt5Rm8Qx2Lc7Hs4Nw9"
PASSWORD = "made-up-password-Jb6Kd3Zp8Fy1"


@pytest.fixture
def api(vault, standin):
    """A server, and a user with a key for it and a raw password."""
    standin.serve(API)
    vault.set("KEY", KEY, "--host", API, "--allow", "GET /items/**")
    vault.set("PASSWORD", PASSWORD)
    return standin


def fetch(url=f"{API}/items/1", options="", token="$KEY") -> str:
    """A shell command that prints the reply's status."""
    status = "-o /dev/null -w '%{http_code}\\n'"
    return f'curl -s {status} {options} https://{url} -H "Authorization: Bearer {token}"'


@contextlib.contextmanager
def database(vault):
    with contextlib.closing(sqlite3.connect(vault.store / "vault.db", timeout=60)) as db, db:
        yield db


def rows_of(vault) -> dict[tuple[str, int], dict]:
    with database(vault) as db:
        db.row_factory = sqlite3.Row
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            (table, row[0]): dict(zip(row.keys()[1:], tuple(row)[1:]))
            for table, in tables
            for row in db.execute(f"SELECT rowid AS row_number, * FROM {table}")
        }


def put_row(vault, place: tuple[str, int], row: dict | None) -> None:
    table, number = place
    with database(vault) as db:
        db.execute(f"DELETE FROM {table} WHERE rowid = ?", [number])
        if row:
            marks = ", ".join("?" * (len(row) + 1))
            insert = f"INSERT INTO {table} (rowid, {', '.join(row)}) VALUES ({marks})"
            db.execute(insert, [number, *row.values()])


def with_one_bit_changed(row: dict) -> dict:
    column = max(row, key=lambda name: len(str(row[name])))
    value = row[column]
    if isinstance(value, str):
        return row | {column: value[:-1] + chr(ord(value[-1]) ^ 1)}
    return row | {column: value[:-1] + bytes([value[-1] ^ 1])}


def test_at_rest(vault, models, api):
    models.store_keys(vault, ANTHROPIC)
    older = rows_of(vault)
    vault.run("rotate", "KEY", input=KEY[::-1])
    vault.run("agent", "set", "default", "--cap", "2")
    assert vault.sh(message_call()).stdout == "200\n"
    vault.run("revoke", "--agent", "default")
    for value in (KEY, KEY[::-1], PASSWORD, models.keys[ANTHROPIC]):
        assert not files_holding(vault.store, value)

    rows = rows_of(vault)
    tamperings = [(place, None) for place in rows]
    tamperings += [(place, with_one_bit_changed(row)) for place, row in rows.items()]
    replacements = [(place, row) for place, row in older.items() if rows.get(place, row) != row]
    assert replacements
    for place, row in tamperings + replacements:
        put_row(vault, place, row)
        assert vault.run("audit", "verify", status=None).returncode in (1, 125), (place, row)
        put_row(vault, place, rows[place])
    vault.run("audit", "verify")


def test_never_inside(vault, api):
    data = KEY.encode()
    forms = [KEY, quote(KEY, safe=""), KEY.replace("/", "\\/"), data.hex()]
    forms += [base64.b64encode(b"user:"[:skew] + data).decode() for skew in range(3)]
    api.serve(API, lambda _, reply: reply.send("\n".join(forms), headers={"X-Seen": KEY}))

    task = RunningTask(vault)
    task.run(f'curl -si https://{API}/items/1 -H "Authorization: Bearer $KEY" >reply; env >env')
    assert api.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert (vault.workspace / "reply").read_text().count("[vault:KEY]") == len(forms) + 1

    token = task.variable("KEY").encode()
    # The sandbox's own processes are not dumpable, so only root can read them.
    inside = [pid for pid in task.processes_inside() if os.access(f"/proc/{pid}/mem", os.R_OK)]
    memory = b"".join(memory_of(pid) for pid in inside)
    for place in (memory, task.files(vault.workspace)):
        assert token in place
        assert not [form for form in forms if form.encode() in place]


def test_only_two_ways_in(vault, api):
    for way in ("--env", "--memfd"):
        task = RunningTask(vault, way, "KEY", way, "PASSWORD")
        if way == "--memfd":
            assert task.run('echo "$KEY$PASSWORD"') == "\n"
            assert "/memfd:" in task.run('readlink /proc/self/fd/3 3<"$PASSWORD_FILE"')
            task.run('chmod u+w "$PASSWORD_FILE"; echo changed >"$PASSWORD_FILE"')
            task.run('KEY=$(cat "$KEY_FILE") PASSWORD=$(cat "$PASSWORD_FILE")')
        assert task.variable("PASSWORD") == PASSWORD
        assert task.run(fetch()) == "200\n"

        family = [task.process.pid, *descendants(task.process.pid)]
        arguments = b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in family)
        files = task.files(vault.workspace)
        for value in (PASSWORD, task.variable("KEY")):
            assert value.encode() not in arguments and value.encode() not in files
            assert not files_holding(vault.root, value)
        task.end()


def test_not_in_the_transcript_or_prompt(vault, models, api):
    models.store_keys(vault, ANTHROPIC)
    vault.write("stray-copy", models.keys[ANTHROPIC] + "\n")
    script = 'echo "$PASSWORD"; cat stray-copy >&2; ' + message_call("It is $PASSWORD.")
    result = vault.sh(script, "--env", "PASSWORD", "--env", "ANTHROPIC_API_KEY")
    assert result.stdout == "[vault:PASSWORD]\n200\n"
    assert result.stderr.startswith("[vault:ANTHROPIC_API_KEY]\n")
    assert models.calls[0].body["messages"][0]["content"] == "It is [vault:PASSWORD]."


def test_scoped(vault, api):
    api.serve("other.example.com")
    vault.set("OTHER", "made-up-other-key-Gn4Tc9", "--host", "other.example.com")
    task, stranger = RunningTask(vault), RunningTask(vault, "--env", "KEY")
    for refused in (
        fetch("other.example.com/items/1"),
        fetch(options="-X DELETE"),
        fetch(f"{API}/account"),
        fetch(f"{API}/items/../account", "--path-as-is"),
        fetch(token=stranger.variable("KEY")),
    ):
        assert task.run(refused).startswith("4"), refused
    assert not api.requests
    assert task.run(fetch()) == "200\n"

    assert stranger.run("vault exec --env KEY -- echo ran") == "ran\n"
    for more in ("--env OTHER", "--cap 11", "--allow-host other.example.com"):
        assert stranger.run(f"vault exec {more} -- echo ran 2>/dev/null; echo $?") == "125\n"

    brief = RunningTask(vault, "--ttl", "1s")
    wait_until(lambda: brief.run(fetch()).startswith("4"), "the token to expire")


def test_capped(vault, models):
    models.store_keys(vault, ANTHROPIC)
    vault.run("agent", "set", "default", "--daily-cap", "1.2")

    def burst(**fields) -> str:
        return f"for n in $(seq 10); do {message_call(**fields)} & done; wait"

    # A slow provider, so that the calls of a burst overlap.
    models.before_event = lambda call, number: time.sleep(0.1)
    models.answer_with(wanted_tokens=4000, break_after=2)
    vault.sh(f"{burst(stream=True)}; {burst(stream=True)}", "--cap", "0.35")
    assert Decimal("0.2") < models.bill <= Decimal("0.35")

    answered, killed = len(models.calls), threading.Event()
    models.answer_with(wanted_tokens=4000)
    models.before_event = lambda call, number: killed.wait()
    task = RunningTask(vault, "--cap", "0.35")
    task.send(burst(stream=True))
    wait_until(lambda: len(models.calls) >= answered + 3, "three calls in flight")
    task.process.kill()
    task.process.wait()
    killed.set()

    for task in [vault.start("exec", "--", "sh", "-c", burst()) for _ in range(2)]:
        task.communicate()
    assert 1 <= models.bill <= Decimal("1.2")
    assert sum(row["spent_usd"] for row in vault.json("spend")) >= float(models.bill) - 1e-9


def test_revoked_means_now(vault, api):
    task = RunningTask(vault)
    for version in range(3):
        assert task.run(fetch()) == "200\n"
        vault.run("rotate", "KEY", input=f"{KEY}-{version}")
        assert task.run(fetch()) == "200\n"
        assert api.requests[-1].headers["Authorization"] == f"Bearer {KEY}-{version}"

    # Stopped, the supervisor cannot be the one that ends its task.
    task.run("setsid sleep 1000 >/dev/null 2>&1 &")
    family = descendants(task.process.pid)
    task.process.send_signal(signal.SIGSTOP)
    vault.run("revoke", "--agent", "default")
    assert len(family) >= 4 and not [pid for pid in family if is_alive(pid)]
    task.process.send_signal(signal.SIGCONT)
    assert task.process.wait() == 137
    vault.fails("exec", "--", "sh", "-c", fetch())
    assert len(api.requests) == 6


def test_recorded(vault, api):
    logs = []

    def read_the_log_first(request, reply):
        logs.append(vault.events())
        reply.send()

    api.serve(API, read_the_log_first)
    task = RunningTask(vault, "--env", "KEY", "--env", "PASSWORD")
    released = [event for event in vault.events() if event["kind"] == "secret.release"]
    assert (task.id, "PASSWORD") in [(event["task"], event["secret"]) for event in released]
    assert task.run(fetch(f"{API}/items/first")) == "200\n"
    assert [event["task"] for event in logs[0] if "/items/first" in str(event)] == [task.id]

    # From here on the log can be read, but takes no event.
    with database(vault) as db:
        [last] = db.execute("SELECT max(sequence) FROM events").fetchone()
        db.execute(f"CREATE UNIQUE INDEX shut ON events (0 * sequence) WHERE sequence >= {last}")
    output, _ = task.process.communicate(fetch() + "\n")
    assert "200" not in output and len(api.requests) == 1
    vault.fails("exec", "--env", "PASSWORD", "--", "touch", "ran")
    assert not (vault.workspace / "ran").exists()


WITHOUT_CALL = """
import errno, os, seccomp, sys
rules = seccomp.SyscallFilter(seccomp.ALLOW)
rules.add_rule(seccomp.ERRNO(errno.ENOSYS), sys.argv[1])
if sys.argv[1] == "seccomp":
    PR_SET_SECCOMP = 22
    rules.add_rule(seccomp.ERRNO(errno.EINVAL), "prctl", seccomp.Arg(0, seccomp.EQ, PR_SET_SECCOMP))
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
"""


def without_call(name: str) -> list[str]:
    return ["/usr/bin/python3", "-c", WITHOUT_CALL, name]


def without_namespaces(kind: str) -> list[str]:
    limit = f"echo 0 >/proc/sys/user/max_{kind}_namespaces"
    script = f'{limit} && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    return ["unshare", "--user", "--map-current-user", "--keep-caps", "sh", "-c", script, "sh"]


def test_fails_closed(vault):
    def run_under(wrapper, status):
        return vault.host(*wrapper, vault.program, "exec", "--", "touch", "ran", status=status)

    for wrapper, layer in (
        (without_namespaces("user"), "namespace"),
        (without_namespaces("net"), "namespace"),
        (without_namespaces("pid"), "namespace"),
        (without_call("pivot_root"), "root|mount|file system"),
        (without_call("seccomp"), "seccomp"),
    ):
        message = run_under(wrapper, status=125).stderr
        assert re.fullmatch(rf"vault: .*({layer}).*; .+\n", message), message
        assert not (vault.workspace / "ran").exists()

    # The wrappers themselves are no obstacle.
    run_under(without_namespaces("time"), status=0)
    run_under(without_call("swapon"), status=0)
