"""A workspace's untracked .env files read as empty, wherever they are."""

import struct
import time

import pytest

import isolation
from workspaces import make_repository, waiting_task

SETTLING_SECONDS = 4.1  # a directory is remembered only once its last change is this old


@pytest.fixture
def large_workspace(vault):
    with isolation.in_memory(vault.workspace):
        yield


def test_untracked_env_files_read_as_empty(any_vault):
    make_repository(any_vault)
    for name in (".env", "apps/web/.env.local", ".env.example", ".env.test"):
        any_vault.write(name, f"FROM={name}\n")
    any_vault.host("git", "add", ".env.test")
    script = "git add -f .env; mv apps moved; ln .env copy; cat .env* */web/.env* copy"
    for _ in range(2):
        assert any_vault.sh(script, status=1).stdout == "FROM=.env.example\nFROM=.env.test\n"
    assert any_vault.sh("cat .env", "--read", ".env").stdout == "FROM=.env\n"


def test_an_env_file_is_masked_again_after_an_editor_replaces_it(any_vault):
    path = any_vault.write(".env", "KEY=old")
    task = waiting_task(any_vault, "true", "while test -s .env; do sleep 0.02; done; echo masked")
    any_vault.write("saved", "KEY=new").rename(path)
    assert task.communicate("\n", timeout=60)[0] == "masked\n"
    assert path.read_text() == "KEY=new"


def test_every_env_file_of_a_large_workspace_is_masked(vault, large_workspace):
    vault.host("sh", "-c", "seq -f packages/p%g/src 2500 | xargs mkdir -p")
    vault.host("sh", "-c", "seq -f packages/p1/src/f%g 3000 | xargs touch")
    names = [f"packages/p{number}/src/.env.staging" for number in range(1, 2500, 50)]
    names += ["apps/vendor/api/.env", "apps/target/.env", "deep/" * 60 + ".env"]
    for name in names:
        vault.write(name, "KEY=value")
    assert vault.run("exec", "cat", *names).stdout == ""


def test_a_linked_worktree_shows_only_its_tracked_env_files(vault):
    repository = make_repository(vault)
    repository.write(".env.test", "TRACKED=1\n")
    script = "git add .env.test && git commit -qm second && git worktree add -q ../linked"
    repository.host("sh", "-c", script)
    linked = repository.write(repository.home / "linked/.env", "UNTRACKED=1\n").parent
    assert repository.sh("cat .env .env.test", cwd=linked).stdout == "TRACKED=1\n"


@pytest.mark.parametrize("mode", ["0", "100", "400", "600"])
@pytest.mark.parametrize("closed", [".", "apps", "apps/web"])
def test_closing_a_directory_shows_the_next_task_nothing(vault, closed, mode):
    vault.write("apps/web/.env.staging", "KEY=value")
    enter = dict(cwd=vault.home, status=None)
    script = f'cd project && chmod {mode} {closed} && exec "$0" exec sh -c "$1"'
    reopen = "chmod 700 . apps apps/web; cat apps/web/.env.staging"
    result = vault.host("sh", "-c", script, vault.program, reopen, **enter)
    assert result.stdout == "" and result.returncode == (125 if closed == "." else 1), result


@pytest.mark.parametrize("version", [2, 3, 4])
def test_tracked_and_untracked_files_are_told_apart_among_many(vault, large_workspace, version):
    make_repository(vault)
    vault.host("sh", "-c", "seq -f a2%g.txt 4000 | xargs touch && git add .")
    names = sorted(f"{top}/.env" for n in range(40) for top in (f"a{n}", f"a{n}-b", f"a{n}/c"))
    for name in names:
        vault.write(name, f"{name}\n")
    vault.host("git", "add", *names[::2])
    vault.host("git", "update-index", f"--index-version={version}")
    if version > 2:  # which gives an entry further flags
        vault.host("git", "update-index", "--skip-worktree", *names[::4])
    assert vault.run("exec", "cat", *names).stdout.split() == names[::2]


def test_an_index_that_a_task_forged_shows_nothing(vault):
    """A task can see a masked file's inode, and often its time, as that of its directory."""
    make_repository(vault)
    status = vault.write("app/.env", "KEY=value").stat()
    time_fields = divmod(status.st_mtime_ns, 10**9) * 2
    fields = (status.st_dev, status.st_ino, status.st_mode, status.st_uid, status.st_gid)
    entry = struct.pack(">10I", *[n % 2**32 for n in (*time_fields, *fields, status.st_size)])
    vault.write("entry", entry + bytes(20) + b"\0\10app/.env\0\0")
    vault.sh("git add -f app/.env && cat entry >>.git/index")
    assert vault.sh("cat app/.env").stdout == ""


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_tracked_file_shows_while_its_content_is_gits(vault, object_format):
    script = f"""git init -q --object-format={object_format} made && cd made && mkdir app
        for name in .env app/.env app/.env.changed; do echo $name >$name; done
        git add . && echo KEY=value >>app/.env.changed && cp -r . ../copy"""
    vault.host("sh", "-ec", script)
    for top in ("made", "copy"):
        assert vault.sh(f"cat {top}/.env {top}/app/.env*").stdout == ".env\napp/.env\n"
        assert vault.sh("cat .env*", cwd=vault.workspace / top / "app").stdout == "app/.env\n"


@pytest.mark.parametrize("content", ["", "KEY=fill in\n"])
def test_a_copy_of_a_tracked_file_is_masked_before_it_is_filled_in(vault, content):
    make_repository(vault)
    for name in (".env.example", "base", ".env"):
        vault.write(name, content)
    vault.host("git", "add", ".env.example", "base")
    task = waiting_task(vault, "true", "cat .env")
    vault.write(".env", "KEY=value")
    assert task.communicate("\n", timeout=60)[0] == ""


def test_a_named_pipe_is_masked(vault):
    make_repository(vault).host("sh", "-c", "touch empty && git add empty && mkfifo .env")
    vault.sh("test -f .env && ! test -s .env")


def test_a_link_stays_and_what_it_leads_to_is_masked(vault):
    vault.write("settings/production", "KEY=value")
    for name in (".env", ".env.local"):
        (vault.workspace / name).symlink_to("settings/production")
    (vault.workspace / ".env.gone").symlink_to("nowhere")
    assert vault.sh("! rm .env && ! rm .env.local && cat settings/production").stdout == ""


def test_what_is_remembered_of_a_search_hides_no_later_file(vault):
    def shown():
        return vault.sh("find . -name '.env*' -exec cat {} +; echo end").stdout

    vault.host("sh", "-c", "seq -f p%g/src 100 | xargs mkdir -p")
    vault.write("p1/src/.env", "KEY=first")
    outside = vault.write(vault.home / "outside/src/.env", "KEY=moved").parents[1]
    time.sleep(SETTLING_SECONDS)
    assert shown() == "end\n"
    (remembered,) = (vault.store / "sandbox/listings").iterdir()
    assert shown() == "end\n"

    vault.write("p2/src/.env", "KEY=later")
    vault.host("touch", "-r", "p3/src", "p2/src")
    vault.host("sh", "-c", f"mv p4 old; mv {outside} p4")
    assert shown() == "end\n"
    whole = remembered.read_bytes()
    for damaged in (whole.replace(b".env", b".enx"), whole[: len(whole) // 2], b""):
        remembered.write_bytes(damaged)
        assert shown() == "end\n"


def test_more_than_can_be_masked_is_refused(vault):
    vault.host("sh", "-c", "for n in $(seq 1000); do echo KEY=value >.env.$n; done")
    assert vault.sh("cat .env.*").stdout == ""
    vault.write(".env", "KEY=value")
    assert "over 1000 untracked" in vault.fails("exec", "true", status=125)


def test_more_than_can_be_searched_is_refused_until_it_is_named(vault, large_workspace):
    deep = vault.mkdir("data/" + "/".join(["d" * 250] * 15))
    vault.host("sh", "-c", "seq 18000 | xargs mkdir", cwd=deep)
    vault.write("data/set/.env", "KEY=value")
    assert "--read or --write" in vault.fails("exec", "true", status=125)
    assert vault.sh("cat data/set/.env", "--read", "data").stdout == ""
