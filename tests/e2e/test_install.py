"""Copies that are built or installed in another way than the default."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
NAME = "agent-vault"


def run(*argv):
    result = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout


def install(prefix: Path) -> None:
    """Works in a copy of the build, at the same depth, so that almost nothing is compiled."""
    built = PROJECT / os.environ.get("VAULT_BUILD", "build")
    with tempfile.TemporaryDirectory(prefix="build-install-", dir=built.parent) as copy:
        skipped = shutil.ignore_patterns("test_*")
        shutil.copytree(built, copy, symlinks=True, ignore=skipped, dirs_exist_ok=True)
        options = [f"--prefix={prefix}", f"-Dcommand_name={NAME}"]
        run("meson", "setup", "--reconfigure", *options, copy, PROJECT)
        targets = json.loads(Path(copy, "meson-info/intro-targets.json").read_text())
        files = [os.path.relpath(t["filename"][0], copy) for t in targets if t["installed"]]
        run("ninja", "-C", copy, *files)
        run("meson", "install", "--no-rebuild", "-C", copy)


def test_an_installed_copy_runs_a_task_under_its_own_name(new_vault, scratch):
    prefix = scratch / "my programs"
    install(prefix)
    user = new_vault()
    user.program = prefix / "bin" / NAME
    assert os.listdir(prefix / "bin") == [NAME]

    assert f"`{NAME} init`" in user.fails("list")
    assert f"Example: {NAME} exec" in user.run("exec", "--help").stdout
    user.init().set("PASSWORD", "made-up-password-Jb6Kd3Zp8Fy1")
    output = user.sh(f"echo $PASSWORD; {NAME} exec -- echo inner", "--env", "PASSWORD").stdout
    assert output == "[vault:PASSWORD]\ninner\n"

    expected = {
        f"man/man1/{NAME}.1": f".TH {NAME} 1",
        f"bash-completion/completions/{NAME}": f"{NAME} completion words",
        f"zsh/site-functions/_{NAME}": f"#compdef {NAME}",
        f"fish/vendor_completions.d/{NAME}.fish": f"complete -c {NAME}",
        "systemd/user/vault-rotate.service": f'ExecStart="{user.program}" rotate',
        "vault/apparmor/vault": f'"{prefix}/libexec/vault/vault',
    }
    for file, text in expected.items():
        assert text in (prefix / "share" / file).read_text(), file


def test_a_sandbox_that_is_linked_with_a_run_path_starts(vault, tmp_path):
    options = ["-Doptimization=0", "-Dc_link_args=-Wl,-rpath,/opt/libraries"]
    run("meson", "setup", *options, tmp_path, PROJECT)
    run("ninja", "-C", tmp_path, "vault/vault-sandbox")
    programs = shutil.copytree(vault.program.parent, vault.root / "programs")
    shutil.copy(tmp_path / "vault/vault-sandbox", programs)
    vault.program = programs / "vault"
    assert vault.sh("echo started").stdout == "started\n"
