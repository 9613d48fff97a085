"""The store's files: tampering shows, removed bytes go, and every released format opens."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

KEY = "made-up-key-Vq7Tz2Lm9Xc4"
TABLES = ("store", "nodes", "public_records", "events")
FORMATS = Path(__file__).parent / "formats"


@contextlib.contextmanager
def database(vault):
    with contextlib.closing(sqlite3.connect(vault.store / "vault.db")) as connection, connection:
        yield connection
    for file in vault.store.iterdir():
        vault.own(file)


def dump(vault):
    with database(vault) as connection:
        return {table: connection.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES}


def load(vault, tables):
    with database(vault) as connection:
        for table, rows in tables.items():
            connection.execute(f"DELETE FROM {table}")
            for row in rows:
                connection.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)


def altered(value):
    if isinstance(value, bytes):
        return value[:-1] + bytes([value[-1] ^ 1])
    return value + 1000 if isinstance(value, int) else (value or "") + "0"


def forgeries(rows, older_rows):
    """Each way to change one row, drop it, swap it with the next, or put an older one back."""
    for at, row in enumerate(rows):
        before, after = rows[:at], rows[at + 1 :]
        yield before + after
        for column in range(len(row)):
            yield before + [row[:column] + (altered(row[column]),) + row[column + 1 :]] + after
        if after:
            yield before + [row[:1] + after[0][1:], after[0][:1] + row[1:]] + after[1:]
    for old in set(older_rows) - set(rows):
        yield [row for row in rows if row[0] != old[0]] + [old]


@pytest.mark.parametrize("table", TABLES)
def test_every_forged_row_is_detected(vault, table):
    vault.set("KEY", KEY, "--host", "api.example.com")
    task = vault.start_sh("read line")
    older = dump(vault)
    task.communicate("\n")
    vault.run("rotate", "KEY", input=KEY[::-1])
    vault.run("revoke", "--agent", "default")
    genuine = dump(vault)
    count = 0
    for count, rows in enumerate(forgeries(genuine[table], older[table]), 1):
        load(vault, {table: rows})
        vault.fails("audit", "verify")
        vault.fails("exec", "true", status=125)
    load(vault, {table: genuine[table]})
    vault.run("audit", "verify")
    assert count > len(genuine[table])


def test_a_running_task_notices_the_whole_store_going_back(vault, standin):
    standin.serve("api.example.com")
    vault.set("KEY", KEY, "--host", "api.example.com")
    fetch = 'curl -s https://api.example.com/ -H "x-api-key: $KEY" >/dev/null; echo'
    task = vault.start_sh(f"read go; {fetch}; read go; {fetch}; sleep 600")
    older = dump(vault)
    print(file=task.stdin, flush=True)
    task.stdout.readline()
    load(vault, older)
    assert "older copy" in task.communicate("\n")[1] and len(standin.requests) == 1


@pytest.mark.parametrize("removal", [["remove", "KEY"], ["agent", "remove", "default"], ["rekey"]])
def test_the_sealed_bytes_leave_the_files(vault, removal):
    empty = dump(vault)["nodes"]
    vault.set("KEY", KEY * 2000)
    vault.start("ps", "--watch").stdout.readline()
    sealed = max((row[1] for row in dump(vault)["nodes"] if row not in empty), key=len)
    pieces = [sealed[at : at + 16] for at in range(0, len(sealed) - 16, 500)]

    def found():
        files = b"".join(file.read_bytes() for file in vault.store.glob("vault.db*"))
        return sum(piece in files for piece in pieces)

    assert found() > 80
    vault.run(*removal)
    assert found() == 0


@pytest.mark.parametrize(
    "damage", [lambda whole: b"not a database" * 99, lambda whole: whole[:3000]]
)
def test_a_damaged_file_gets_one_line_and_is_left_alone(vault, damage):
    file = vault.store / "vault.db"
    file.write_bytes(content := damage(file.read_bytes()))
    for words in (["list"], ["set", "KEY"], ["exec", "true"], ["init", "--key-file", "new.key"]):
        assert "damaged" in vault.fails(*words, input=KEY)
    assert file.read_bytes() == content


def test_a_newer_format_is_refused(vault):
    with database(vault) as connection:
        connection.execute("UPDATE store SET format = 99")
    assert "upgrade vault" in vault.fails("list")


@pytest.mark.parametrize("source", ["vault.db", "vault.backup"])
def test_format_1_opens_whole(new_vault, source):
    vault = new_vault()
    vault.env["VAULT_KEY_FILE"] = vault.write(
        "key", (FORMATS / "1/made-up.key").read_bytes(), mode=0o600
    )
    if source == "vault.db":
        vault.own(Path(shutil.copy(FORMATS / "1/vault.db", vault.mkdir(vault.store))))
    else:
        vault.run("restore", vault.write("copy", (FORMATS / "1" / source).read_bytes()))
    vault.run("audit", "verify")

    entries = {entry["name"]: entry for entry in vault.json("list")}
    assert (
        entries["API_KEY"]["hosts"] == ["api.example.com"] and entries["PASSWORD"]["version"] == 2
    )
    show = ("echo $PASSWORD $REGION", "--env", "PASSWORD", "--no-mask")
    assert vault.sh(*show).stdout == "made-up-password-2 us-east-1\n"
    vault.run("rotate", "PASSWORD", "--rollback")
    assert vault.sh(*show).stdout == "made-up-password-1 us-east-1\n"
    assert vault.json("agent", "show", "retired") == {"cap": 2, "allow-host": ["@npm"]}
    assert "revoked" in vault.fails("exec", "--agent", "retired", "true", status=125)
    assert [row["spent_usd"] for row in vault.json("spend")] == [0.25]
    assert [slot["kind"] for slot in vault.json("slot", "list")] == ["key-file", "passphrase"]
