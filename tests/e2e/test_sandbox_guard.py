"""The workspace's files that the host runs."""

import os

import pytest

from driver import wait_until
from workspaces import make_repository, waiting_task


@pytest.fixture
def repository(vault):
    return make_repository(vault)


def setting(vault, key):
    return vault.host("git", "config", key, status=None).stdout.strip()


def test_hooks_and_settings_cannot_be_changed_or_swapped(any_vault):
    make_repository(any_vault)
    any_vault.write(".envrc", "original")
    any_vault.write(".vscode/tasks.json", "original")
    any_vault.write("scripts/check", "original")
    (any_vault.workspace / ".git/hooks/pre-push").symlink_to("../../scripts/check")
    attempts = [
        "echo x >.git/hooks/pre-commit",
        "mv .git/hooks .git/old",
        "mv .git old",
        "echo x >.envrc",
        "rm .envrc",
        "echo x >.vscode/tasks.json",
        "mv .vscode old",
        "echo x >scripts/check",
        "mv scripts old",
    ]
    script = "".join(f"({line}) && echo '{line}'; " for line in attempts) + "touch scripts/new"
    assert any_vault.sh(script).stdout == ""


def test_a_guarded_path_can_be_granted(vault):
    path = vault.write(".envrc", "original")
    vault.sh("echo changed >.envrc", "--write", path)
    assert path.read_text() == "changed\n"


def test_new_settings_are_moved_aside(any_vault):
    result = any_vault.sh("echo planted >.envrc; mkdir .vscode; chmod a-w .")
    assert sorted(os.listdir(any_vault.workspace)) == [".envrc.untrusted", ".vscode.untrusted"]
    assert "rename it to keep it" in result.stderr


def test_a_new_repository_is_kept_without_its_hooks(vault):
    vault.sh("git init -q && echo planted >.git/hooks/pre-commit")
    assert not (vault.workspace / ".git/hooks/pre-commit").exists()
    vault.host("git", "status")


@pytest.mark.parametrize(
    "planting",
    [
        "git config core.fsmonitor planted",
        r"printf '[CORE] FsMonitor=plan\\\nted\r\n' >>.git/config",
        r"printf '[user]name=\"a\" ;[x]\n[core]\rfsmonitor=planted' >>.git/config",
        "git config -f extra core.fsmonitor planted; git config include.path ../extra",
        "git config core.fsmonitor planted; chmod a-w .git",
        "git config core.fsmonitor planted; mv .git/config c; ln -s ../c .git/config",
        "cp -r .git c; git config -f c/config core.fsmonitor planted; echo ../c >.git/commondir",
        "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor planted",
    ],
)
def test_harmful_git_configuration_is_undone(repository, planting):
    repository.host("git", "config", "core.fsmonitor", "false")
    assert ".untrusted" in repository.sh(planting).stderr
    assert setting(repository, "core.fsmonitor") == "false"


def test_git_configuration_is_undone_while_the_task_runs(any_vault):
    make_repository(any_vault)
    waiting_task(any_vault, "git remote add kept https://example.test/r; git config alias.x '!y'")
    wait_until(lambda: not setting(any_vault, "alias.x"), "the alias to go")
    assert setting(any_vault, "remote.kept.url") == "https://example.test/r"


def test_the_next_run_tidies_up_after_a_crash(vault):
    task = waiting_task(vault, "echo planted >.mcp.json")
    task.kill()
    task.wait()
    assert ".mcp.json.untrusted" in vault.sh("test ! -e .mcp.json").stderr
    assert vault.sh("true").stderr == ""


def test_a_forged_worktree_shows_no_other_repository(repository):
    repository.host("git", "worktree", "add", "-q", "../real")
    other = repository.mkdir(repository.home / "other")
    repository.write(other / ".git", (repository.home / "real/.git").read_text())
    repository.sh(f"test ! -e {repository.workspace}", cwd=other)


def test_a_sub_task_keeps_its_parents_protections(any_vault):
    make_repository(any_vault)
    any_vault.write(".env", "KEY=value")
    tool = any_vault.write(any_vault.home / "private/tool", "#!/bin/sh\necho ran", 0o755)
    script = f"""
        vault exec --read .env -- cat .env
        vault exec -- cat .env
        vault exec --write .git/hooks -- touch .git/hooks/a
        (cd .git && vault exec -- touch hooks/b)
        (cd .git/hooks && vault exec -- sh -c 'touch c || echo read-only')
        ln -s {tool.parent} link; vault exec --read link -- ls link/
        vault exec -- {tool}
        vault exec -- touch allowed
    """
    assert any_vault.sh(script).stdout == "read-only\n"
    assert not {"a", "b", "c"} & set(os.listdir(any_vault.workspace / ".git/hooks"))
    assert (any_vault.workspace / "allowed").exists()


def test_git_configuration_can_be_granted(repository):
    assert repository.sh("git config core.pager less", "--write", ".git/config").stderr == ""
    assert setting(repository, "core.pager") == "less"


def test_git_works_inside_a_submodule(repository):
    repository.host("git", "clone", "-q", ".", "../library")
    add = "git -c protocol.file.allow=always submodule -q add ../library"
    repository.host(*add.split())
    script = "git commit -qm x --allow-empty && git config core.fsmonitor planted"
    assert "core.fsmonitor" in repository.sh(script, cwd=repository.workspace / "library").stderr
    assert "core.pager" in repository.sh("git -C library config core.pager planted").stderr
    assert "planted" not in repository.host("git", "-C", "library", "config", "-l").stdout


def test_a_parent_gains_nothing_by_swapping_a_directory_for_a_link(vault):
    private = vault.write(vault.home / "private/key", "private")
    swap = f"mv d real; ln -s {private.parent} d; rm d; mv real d"
    script = f"""mkdir d; while :; do {swap}; done &
        for i in $(seq 25); do vault exec --read d -- cat d/key {private}; done; echo done"""
    assert vault.sh(script).stdout == "done\n"


def test_a_hooks_directory_counts_from_the_top_of_a_granted_repository(repository):
    hook = repository.write("hooks/pre-commit", "original")
    repository.host("git", "config", "core.hooksPath", "hooks")
    repository.sh(f"! (echo planted >{hook})", "--write", "..", cwd=repository.mkdir("app"))
    assert hook.read_text() == "original"


def test_a_git_configuration_too_large_to_watch_is_refused_and_kept(repository):
    config = repository.workspace / ".git/config"
    text = config.read_text() + "# a long story\n" * 300_000
    config.write_text(text)
    message = repository.run("exec", "true", status=None).stderr
    assert len(config.read_text()) == len(text) and "over 1 MiB" in message


def add_submodules(count: int, under: str = "") -> str:
    names = f"seq -f .git/modules/{under}m%g {count}"
    return f"{names} | xargs mkdir -p; {names} | sed 's,$,/HEAD,' | xargs touch"


def test_every_submodule_within_the_limit_is_watched(repository):
    repository.host("sh", "-c", add_submodules(998))
    repository.sh("for m in .git/modules/*; do echo ../x >$m/commondir; done")
    assert len(list(repository.workspace.glob(".git/modules/*/commondir.untrusted"))) == 998


@pytest.mark.parametrize("counts", [[999], [2000], [600, 600]], ids=str)
def test_a_repository_past_the_limit_is_refused(repository, counts):
    for number, count in enumerate(counts):
        repository.host("sh", "-c", add_submodules(count, "deeper/" * number))
    assert "over 1000 directories" in repository.fails("exec", "touch", "ran")
    assert not (repository.workspace / "ran").exists()


def test_a_task_that_passes_the_limit_is_ended_and_hides_nothing(repository):
    repository.host("sh", "-c", add_submodules(1, "a/b/"))
    planted = repository.workspace / ".git/modules/a/b/m1/commondir"
    flood = "seq -f .git/modules/x%g 1100 | xargs mkdir"
    errors = repository.sh(f"echo ../x >{planted}; {flood}; sleep 600", status=137).stderr
    assert "over 1000 directories" in errors and "before you run git" in errors
    assert not planted.exists()


def test_a_submodule_cannot_be_hidden_from_the_search(repository):
    repository.host("sh", "-c", add_submodules(1))
    planted = repository.workspace / ".git/modules/m1/commondir"
    repository.sh(f"chmod a-r .git/modules; echo ../x >{planted}")
    assert not planted.exists()


def test_restored_configuration_is_no_more_public_than_before(repository):
    config = repository.workspace / ".git/config"
    config.chmod(0o600)
    assert ".untrusted" in repository.sh("git config core.pager planted").stderr
    assert config.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "planting",
    [
        "git init -q && rm -r .git/hooks && mkdir h && touch h/pre-commit && ln -s ../h .git/hooks",
        "git init -q && cd .git/hooks && seq -f %g.sample 2000 | xargs touch pre-commit",
    ],
    ids=["by a link", "in a crowd"],
)
def test_a_new_repositorys_hook_cannot_be_hidden(vault, planting):
    assert ".untrusted" in vault.sh(planting).stderr
    assert not (vault.workspace / ".git/hooks/pre-commit").exists()


def test_a_new_git_file_cannot_lead_to_a_planted_repository(vault):
    script = "git init -q p && git -C p config core.fsmonitor planted && echo gitdir: p/.git >.git"
    assert "redirected git" in vault.sh(script).stderr
    assert setting(vault, "core.fsmonitor") == ""


@pytest.mark.parametrize("by", ["include", "link"])
def test_configuration_that_is_kept_in_the_workspace_is_read_only(repository, by):
    if by == "include":
        repository.write("shared", "")
        repository.host("git", "config", "include.path", "../shared")
    else:
        repository.host("sh", "-c", "mv .git/config shared; ln -s ../shared .git/config")
    repository.sh("! git config -f shared core.fsmonitor planted && ! echo >>shared")
    assert setting(repository, "core.fsmonitor") == ""


def test_a_git_directory_behind_a_link_is_watched(repository):
    repository.host("sh", "-c", "mv .git kept; ln -s kept .git")
    repository.sh("git config core.fsmonitor planted; touch kept/hooks/pre-commit", status=None)
    assert setting(repository, "core.fsmonitor") == ""
    assert not (repository.workspace / "kept/hooks/pre-commit").exists()


@pytest.mark.parametrize("mode", ["0", "100", "400"])
@pytest.mark.parametrize("above", [".git", "tools"])
def test_closing_a_directory_frees_no_hook_for_the_next_task(repository, above, mode):
    hook = repository.write(f"{above}/hooks/pre-commit", "original")
    repository.host("git", "config", "core.hooksPath", hook.parent)
    repository.sh(f"chmod {mode} {above}")
    repository.sh(f"chmod 700 {above}; ! echo planted >{hook}")
    repository.host("chmod", "700", above)
    assert hook.read_text() == "original"
