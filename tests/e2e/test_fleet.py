"""One store in PostgreSQL, shared by several machines."""

import os
import subprocess
import threading
from decimal import Decimal

import pytest

from conftest import PROJECT
from driver import wait_until
from fleet import PASSWORD, url_of
from running_task import RunningTask, is_alive, message_call
from standin.models import ANTHROPIC, Models


@pytest.fixture
def providers(fleet, new_server, authority):
    """A provider on each machine's loopback, so that a cut link takes only the database away."""
    providers = [Models(machine.inside(new_server, authority)) for machine in fleet]
    for machine, provider in zip(fleet, providers):
        machine.env["SSL_CERT_FILE"] = str(authority.file)
        provider.answer_with(wanted_tokens=4000)
    providers[0].store_keys(fleet[0], ANTHROPIC)
    return providers


def spent(machine) -> float:
    return sum(row["spent_usd"] for row in machine.json("spend"))


def test_the_sql_wrapper_keeps_its_contract(database):
    program = PROJECT / os.environ.get("VAULT_BUILD", "build") / "tests/test_sql"
    subprocess.run([program], env={"VAULT_TEST_URL": url_of(database)}, check=True)


def test_a_daily_cap_holds_through_a_burst_a_crash_and_a_cut_link(fleet, providers, postgres):
    ash, _, cedar = fleet
    ash.run("agent", "set", "default", "--daily-cap", "1")
    tasks = [RunningTask(machine) for machine in fleet]
    call = message_call()

    def answered(task):
        return wait_until(lambda: task.run(call) == "200\n", "an answer")

    for task in tasks:
        assert task.run(call) == "200\n"

    postgres.crash()
    assert "cannot reach" in ash.fails("exec", "--", "true")
    assert tasks[0].run(call) == "503\n"
    assert sum(len(provider.calls) for provider in providers) == 3
    postgres.start()
    answered(tasks[0])

    cedar.cut()
    assert tasks[2].run(call) == "503\n"
    answered(tasks[1])
    assert len(providers[2].calls) == 1
    cedar.mend()
    answered(tasks[2])

    for task in tasks:
        task.send(f"for i in $(seq 10); do {call} >/dev/null & done; wait")
    for task in tasks:
        assert task.run(call) == "400\n"
        task.end()
    bill = sum(provider.bill for provider in providers)
    assert Decimal("0.8") <= bill <= 1
    assert spent(cedar) == pytest.approx(float(bill))
    for machine in fleet:
        machine.run("audit", "verify")


def test_a_cost_that_arrives_during_an_outage_is_settled_after_it(fleet, providers, postgres):
    task = RunningTask(fleet[0])
    providers[0].hook = lambda call: postgres.crash()
    assert task.run(f"{message_call()}; {message_call()}") == "200\n503\n"
    postgres.start()
    assert wait_until(lambda: spent(fleet[1]), "the settlement") == float(providers[0].bill)
    assert fleet[1].json("ps")[0]["reserved_usd"] == 0


def test_rotation_and_revocation_reach_every_machine(fleet, providers):
    ash, birch, cedar = fleet
    tasks = [RunningTask(machine) for machine in fleet]
    assert [row["machine"] for row in ash.json("ps")] == ["ash", "birch", "cedar"]
    assert tasks[1].run(message_call()) == "200\n"
    providers[1].serve(ANTHROPIC, "sk-ant-api03-made-up-successor")
    ash.run("rotate", "ANTHROPIC_API_KEY", input="sk-ant-api03-made-up-successor")
    assert tasks[1].run(message_call()) == "200\n"

    inside = tasks[1].processes_inside()
    cedar.cut()
    report = ash.json("revoke", "--agent", "default", status=1)
    assert (report["machines"]["ash"], report["machines"]["cedar"]) == (True, False)
    assert tasks[1].process.wait() == 137 and not any(map(is_alive, inside))
    cedar.mend()
    assert tasks[2].process.wait() == 137
    assert "revoked" in birch.fails("exec", "--", "true")


def test_a_machine_that_vanishes_ends_its_tasks_and_is_charged_in_full(fleet, providers):
    ash, birch, _ = fleet
    arrived, finish = threading.Event(), threading.Event()
    providers[1].hook = lambda call: (arrived.set(), finish.wait())
    birch.env["VAULT_OFFLINE_LIMIT"] = "2s"
    task = RunningTask(birch)
    task.send(message_call())
    assert arrived.wait(60)
    [reserved] = [row["reserved_usd"] for row in ash.json("ps")]

    birch.cut()
    assert task.process.wait() == 125
    assert "out of reach" in task.process.stderr.read()
    finish.set()
    [row] = wait_until(lambda: ash.json("spend"), "the lease to run out")
    assert row["spent_usd"] == row["estimated_usd"] == reserved > 0
    assert ash.json("ps") == []


def test_a_removed_machine_is_locked_out_by_a_rekey(fleet):
    ash, birch, cedar = fleet
    task = RunningTask(birch)
    [slot] = [slot for slot in ash.json("slot", "list") if "cedar" in slot.values()]
    ash.run("slot", "remove", slot["id"])
    ash.run("rekey")
    cedar.fails("list")
    ash.run("revoke", "--task", task.id, status=None)
    assert task.process.wait() == 137


def test_the_server_can_neither_read_a_secret_nor_undo_a_revocation(fleet, postgres, database):
    ash, birch, _ = fleet
    ash.set("KEY", "made-up-key", "--host", "api.example.com")
    tables = ("store", "nodes", "public_records", "events")
    rows = "".join(postgres.sql(database, f"TABLE {table}") for table in tables)
    assert "made-up-key" not in rows and b"made-up-key".hex() not in rows
    for table in tables:
        postgres.sql(database, f"CREATE TABLE old_{table} AS TABLE {table}")
    ash.run("revoke", "--agent", "default")

    def put_back(table):
        postgres.sql(database, f"DELETE FROM {table}; INSERT INTO {table} TABLE old_{table}")

    put_back("nodes")
    assert "damaged" in birch.fails("exec", "--", "true")
    for table in tables:
        put_back(table)
    assert "a revocation may have been undone" in ash.fails("exec", "--", "true")


def test_a_store_moves_to_postgresql_and_back(vault, database):
    vault.set("KEY", "made-up-key")
    vault.sh("true", "--env", "KEY")
    vault.run("audit", "prune", "--before", "2999-01-01")
    head, history = vault.run("audit", "head").stdout, vault.events()
    shared = {"VAULT_URL": url_of(database), "VAULT_DIR": vault.home / "shared"}
    local = {"VAULT_DIR": vault.home / "local"}

    for number, (source, target) in enumerate([({}, shared), (shared, local)]):
        backup = vault.home / f"{number}.backup"
        vault.run("backup", backup, env=source)
        vault.run("restore", backup, env=target)
        vault.run("audit", "verify", "--head", head, env=target)
        vault.sh('test "$KEY" = made-up-key', "--env", "KEY", env=target)
    assert not (vault.home / "shared/vault.db").exists()
    vault.env |= local
    assert vault.events()[: len(history)] == history
    assert len(vault.events("--kind", "task.start")) == 2


def test_a_machine_that_is_cut_off_loses_the_write_lock(fleet, postgres, database):
    ash, birch, _ = fleet
    holder = postgres.session(database)
    print("BEGIN; LOCK TABLE write_lock;", file=holder.stdin, flush=True)

    def locks():
        return postgres.sql(
            database, "SELECT granted FROM pg_locks WHERE relation = 'write_lock'::regclass"
        )

    wait_until(lambda: locks() == "t", "the lock to be taken")
    writer = birch.start("agent", "add", "first")
    wait_until(lambda: "f" in locks(), "the writer to queue")
    birch.cut()
    holder.communicate("COMMIT;")
    ash.run("agent", "add", "second")
    assert "cannot reach" in writer.communicate()[1]
    assert [event["agent"] for event in ash.events("--kind", "agent.add")] == ["default", "second"]


@pytest.mark.parametrize(
    "url, finding",
    [
        (f"postgresql://vault:{PASSWORD}x@127.0.0.1/postgres", "password authentication failed"),
        (f"postgresql://vault:{PASSWORD}@127.0.0.1:1/postgres", "Connection refused"),
        (f"postgresql://vault:{PASSWORD}@127.0.0.1/postgres", "run `vault init`"),
        (f"postgresql://vault:a@{PASSWORD}@127.0.0.1/postgres", "percent-encode"),
        (f"postgresql://vault:{PASSWORD}/a@127.0.0.1/postgres", "percent-encode"),
        (f"postgresql://vault:{PASSWORD}%zz@127.0.0.1/postgres", "percent-encode"),
        (f"mysql://vault:{PASSWORD}@127.0.0.1/postgres", "not of the form"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(new_vault, postgres, url, finding):
    message = new_vault().fails("list", env={"VAULT_URL": url})
    assert finding in message and PASSWORD not in message
