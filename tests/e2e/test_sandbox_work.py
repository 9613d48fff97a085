"""Ordinary work in the sandbox, and `vault doctor`."""

import json
import os
import re
import shutil
import socket
import subprocess
import zipfile
from pathlib import Path

import pytest

from driver import wait_until
from running_task import descendants, is_alive

IDENTITY = '[user]\n\tname = "Ada Example" # me\n\temail = ada@example.test\n'
TOOL = "#!/bin/sh\necho tool ran\n"
WHEEL_RECORDS = {
    "METADATA": "Metadata-Version: 2.1\nName: hello\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\nhello = hello:main\n",
    "RECORD": "",
}


def with_path(*directories):
    return {"PATH": ":".join(map(str, directories)) + ":/usr/bin:/bin"}


def link(vault, path, target):
    vault.mkdir(path.parent)
    path.symlink_to(target)


def test_nothing_is_left_in_the_workspace_or_home(any_vault):
    before = os.listdir(any_vault.home)
    task = any_vault.start("exec", "--", "sh", "-c", "echo ready; read line")
    task.stdout.readline()
    assert os.listdir(any_vault.workspace) == []
    task.kill()
    task.wait()
    assert os.listdir(any_vault.workspace) == [] and os.listdir(any_vault.home) == before


def test_git_commits_and_pushes(any_vault):
    any_vault.write(any_vault.home / ".gitconfig", IDENTITY + "[github]\n\ttoken = private\n")
    remote = any_vault.home / "remote.git"
    any_vault.host("sh", "-c", f"git init -qb main; git init -q --bare {remote}")
    script = f"""set -e; touch f; git add f; git commit -qm x; ! git config github.token
        git remote add origin {remote}; git push -qu origin main"""
    assert any_vault.sh(script, "--write", remote).stderr == ""
    author = any_vault.host("git", "log", "--format=%an <%ae>", "@{upstream}").stdout
    assert author == "Ada Example <ada@example.test>\n"


def test_the_git_identity_follows_a_conditional_include(vault):
    vault.write(vault.home / "work.inc", "[user]\nemail = ada@work.test\n")
    vault.write(
        vault.home / ".gitconfig", IDENTITY + '[includeIf "gitdir:~/project/"]\npath=work.inc'
    )
    assert vault.sh("git config user.email").stdout == "ada@work.test\n"


@pytest.mark.parametrize("main", [".", "../bare.git"])
def test_git_commits_in_a_linked_worktree(any_vault, main):
    any_vault.write(any_vault.home / ".gitconfig", IDENTITY)
    prepare = "git init -q; git commit -qm x --allow-empty; git clone -q --bare . ../bare.git"
    any_vault.host("sh", "-ec", f"{prepare}; git -C {main} worktree add -q ../w")
    script = """set -e; touch f; git add f; git commit -qm second
        ! touch "$(git rev-parse --git-common-dir)/hooks/x" 2>/dev/null"""
    assert any_vault.sh(script, cwd=any_vault.home / "w").stderr == ""
    assert any_vault.host("git", "-C", main, "log", "-1", "--format=%s", "w").stdout == "second\n"


def test_git_in_a_subdirectory_is_told_what_it_lacks(any_vault):
    any_vault.write(any_vault.home / ".gitconfig", IDENTITY)
    any_vault.host("git", "init", "-q")
    top, below = any_vault.workspace, any_vault.write("apps/web/f", "").parent
    assert f"--write {top} " in any_vault.sh("git status", cwd=below, status=128).stderr
    assert any_vault.sh("false", cwd=below, status=1).stderr == ""
    assert any_vault.sh("git status -suall", "--read", top, cwd=below).stdout == "?? f\n"
    assert any_vault.sh("git add f && git commit -qm x", "--write", top, cwd=below).stderr == ""


def test_make_builds_in_a_directory_with_spaces(any_vault):
    source = any_vault.write("my project/hello.c", "int main(void) { return 7; }")
    any_vault.sh("make -s hello && ./hello", cwd=source.parent, status=7)
    assert (source.parent / "hello").stat().st_uid == any_vault.uid


def test_python_makes_a_venv_and_runs_a_pool(any_vault):
    code = "import multiprocessing as m, os; os.openpty(); print(m.Pool(2).map(abs, [-1, -2]))"
    script = f"python3 -m venv --without-pip v && v/bin/python -c '{code}'"
    assert any_vault.sh(script).stdout == "[1, 2]\n"


def test_pip_installs_into_a_venv_that_the_host_can_use(any_vault):
    pytest.importorskip("ensurepip")
    wheel = any_vault.write("hello-1-py3-none-any.whl", "")
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("hello.py", "def main(): print('hello')")
        for name, text in WHEEL_RECORDS.items():
            archive.writestr(f"hello-1.dist-info/{name}", text)
    any_vault.sh(f"/usr/bin/python3 -m venv .venv && .venv/bin/pip -q install --no-index {wheel}")
    assert any_vault.host(".venv/bin/hello").stdout == "hello\n"
    assert any_vault.sh(". .venv/bin/activate; hello").stdout == "hello\n"


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_has_room_for_a_here_document(any_vault):
    hidden = {"TMPDIR": any_vault.mkdir(any_vault.home / "tmp")}
    assert (
        any_vault.run("exec", "zsh", "-fc", "cat <<END\ntext\nEND", env=hidden).stdout == "text\n"
    )


@pytest.mark.skipif(not shutil.which("npm", path="/usr/local/bin:/usr/bin"), reason="needs npm")
def test_npm_installs_a_tarball_with_a_script_and_a_program(any_vault):
    package = dict(name="local", version="1.0.0", bin="tool", scripts={"install": "touch built"})
    any_vault.write("package/package.json", json.dumps(package))
    any_vault.write("package/tool", TOOL)
    any_vault.sh("tar czf local.tgz package && npm install --offline --no-audit ./local.tgz")
    assert (any_vault.workspace / "node_modules/local/built").exists()
    assert any_vault.host("node_modules/.bin/local").stdout == "tool ran\n"


def test_temporary_files_and_standard_streams_work(any_vault):
    script = (
        "set -e; mktemp >/dev/null; touch /tmp/x; whoami >/dev/null; cat /dev/stdin >/dev/stdout"
    )
    hidden = {"TMPDIR": any_vault.mkdir(any_vault.home / "tmp")}
    assert any_vault.sh(script, env=hidden, input="text").stdout == "text"


def test_a_toolchain_under_home_runs_without_its_credentials(any_vault):
    node, cargo = any_vault.home / ".nvm/versions/node/v22", any_vault.home / ".cargo"
    any_vault.write(node / "lib/tool.sh", TOOL, 0o700)
    link(any_vault, node / "bin/tool", "../lib/tool.sh")
    any_vault.write(cargo / "bin/other", "#!/bin/sh\nexec ~/.rustup/real", 0o755)
    any_vault.write(any_vault.home / ".rustup/real", TOOL, 0o755)
    private = [any_vault.home / ".ssh/key", cargo / "credentials.toml", node / "etc/npmrc"]
    for path in private:
        any_vault.write(path, "private", 0o700)
    link(any_vault, cargo / "bin/key", private[0])
    script = f"tool; other; cat {' '.join(map(str, private))}; touch {node}/bin/x"
    result = any_vault.sh(script, env=with_path(node / "bin", cargo / "bin"), status=1)
    assert result.stdout == "tool ran\n" * 2


def test_a_link_in_local_bin_leads_to_its_program(vault):
    real = vault.write(vault.home / ".local/share/tool/versions/1", TOOL, 0o755)
    vault.write(vault.home / ".local/share/other/data", "private")
    link(vault, vault.home / ".local/bin/tool", real)
    result = vault.sh("tool; ls ~/.local/share", env=with_path(vault.home / ".local/bin"))
    assert result.stdout == "tool ran\ntool\n"


def test_a_program_runs_from_a_store_through_a_profile(vault):
    store = vault.root / "nix/store"
    loader = vault.write(store / "aaaa-shell/bin/sh", Path("/bin/sh").read_bytes(), 0o755)
    tool = vault.write(store / "bbbb-tool/bin/tool", f"#!{loader}\necho tool ran\n", 0o755)
    link(vault, store / "cccc-profile/bin/tool", tool)
    link(vault, vault.root / "profiles/current", store / "cccc-profile")
    link(vault, vault.home / ".nix-profile", vault.root / "profiles/current")
    path = with_path(vault.home / ".nix-profile/bin")
    assert vault.run("exec", "--", "tool", env=path).stdout == "tool ran\n"


def test_a_link_in_the_workspace_is_no_toolchain(vault):
    tool = vault.write(vault.home / "private/bin/tool", TOOL, 0o755)
    link(vault, vault.workspace / "bin", tool.parent)
    vault.fails("exec", "--", "tool", env=with_path(vault.workspace / "bin"), status=127)


def test_a_home_behind_a_link_works(vault):
    vault.write(vault.home / "bin/tool", TOOL, 0o755)
    alias = vault.root / "alias"
    alias.symlink_to("home")
    result = vault.sh("tool; touch ~/x", env=with_path(alias / "bin") | {"HOME": alias})
    assert result.stdout == "tool ran\n"


def test_a_kept_home_lasts_and_cannot_redirect_a_mount(any_vault):
    work = any_vault.mkdir(any_vault.home / "code/app")
    script = f"echo kept >~/note; mv ~/code ~/old; ln -s {any_vault.root} ~/code"
    any_vault.sh(script, "--home", "agent", cwd=work)
    assert any_vault.sh("cat ~/note; touch f", "--home", "agent", cwd=work).stdout == "kept\n"
    assert (work / "f").exists() and not (any_vault.root / "app").exists()
    any_vault.sh("test ! -e ~/note", cwd=work)


def test_a_published_port_carries_data_both_ways(any_vault):
    server = """import socket
server = socket.create_server(("127.0.0.1", 8123)); print(flush=True)
client = server.accept()[0]; client.sendall(client.makefile("rb").read()[::-1])"""
    task = any_vault.start("exec", "--publish", "8123", "--", "python3", "-Sc", server)
    task.stdout.readline()
    assert "8123" in any_vault.fails("exec", "--publish", "8123", "--", "true")
    data = os.urandom(3_000_000)
    with socket.create_connection(("127.0.0.1", 8123), timeout=60) as client:
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == data[::-1]


def test_a_published_reply_outlasts_its_server(vault):
    server = """import contextlib, socket
server = socket.create_server(("127.0.0.1", 8124)); print(flush=True)
client = server.accept()[0]; client.settimeout(0.2); sent = 0
with contextlib.suppress(TimeoutError):
    while True: sent += client.send(bytes(65536))
print(sent, flush=True)"""
    task = vault.start("exec", "--publish", "8124", "--", "python3", "-Sc", server)
    task.stdout.readline()
    inside = [pid for pid in descendants(task.pid) if pid != task.pid]
    with socket.create_connection(("127.0.0.1", 8124), timeout=60) as client:
        sent = int(task.stdout.readline())
        wait_until(lambda: not any(map(is_alive, inside)), "the server's end")
        assert len(client.makefile("rb").read()) == sent
    assert task.wait() == 0


def test_a_task_can_nest_a_sandbox_when_allowed(any_vault):
    script = "unshare -Urpfn --mount-proc id -u"
    assert any_vault.sh(script, "--allow-userns").stdout == "0\n"


def test_doctor_passes_where_exec_works(any_vault):
    rows = any_vault.json("doctor")
    assert {row["state"] for row in rows} == {"ok"} and len(rows) == 6
    assert "--write" in any_vault.run("doctor", cwd=any_vault.home, status=1).stdout


def test_a_masked_proc_is_refused_with_the_fix(vault):
    script = 'mount --bind /dev/null /proc/version && exec setpriv --ambient-caps=-all "$@"'
    container = ["unshare", "-cm", "--keep-caps", "sh", "-c", script, "sh", vault.program]
    assert "systempaths" in vault.host(*container, "exec", "--", "true", status=125).stderr
    failed = json.loads(vault.host(*container, "doctor", "--json", status=1).stdout)[-1]
    assert failed["state"] == "failed" and "/proc" in failed["detail"] and failed["fix"]


def test_doctor_prints_the_packaged_apparmor_profile_for_this_place(vault):
    script = "mount -t tmpfs none /proc/sys/kernel && echo 1 >/proc/sys/kernel/$0"
    script += ' && exec setpriv --ambient-caps=-all "$@"'
    setting = "apparmor_restrict_unprivileged_userns"
    restricted = ["unshare", "-cm", "--keep-caps", "sh", "-c", script, setting, vault.program]
    packaged = (Path(__file__).parents[2] / "packaging/apparmor/vault").read_text()
    profile = re.sub(r"/usr\S+/vault(\S+)", rf'"{vault.program}\1"', packaged.split("\n\n")[-1])
    assert profile in vault.host(*restricted, "doctor", status=1).stdout


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_refused_loopback_names_apparmor(vault):
    refusing = "strace -f -o /dev/null -e trace=ioctl -e inject=ioctl:error=EPERM".split()
    command = [*refusing, vault.program, "exec", "--", "touch", "ran"]
    quiet = dict(env={"ASAN_OPTIONS": "detect_leaks=0"}, stdin=subprocess.DEVNULL)
    message = vault.host(*command, status=125, **quiet).stderr
    assert "AppArmor" in message and "profile" in message
    assert os.listdir(vault.workspace) == []


def test_ipv4_counts_as_configured(vault):
    assert vault.sh("getent ahostsv4 localhost").stdout.startswith("127.0.0.1 ")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_bubblewrap_runs_inside_when_allowed(any_vault):
    any_vault.sh("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc true", "--allow-userns")
