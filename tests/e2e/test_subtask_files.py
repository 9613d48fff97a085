"""A root caller's sub-task is the same user to each file as its parent."""

import os

import pytest

from isolation import ORDINARY_UID


@pytest.fixture
def root(new_vault):
    return new_vault(as_root=True).init()


def test_a_toolchains_private_file_stays_closed(root):
    tools = root.write(root.root / "tools/bin/tool", "#!/bin/sh\n", 0o755).parent
    private = root.write(tools / "private", "root's own", 0o600)
    script = f"""cat {private}; vault exec --read {private} -- cat {private}
        cd {tools} && vault exec -- cat private tool"""
    result = root.sh(script, env={"PATH": f"{tools}:/usr/bin:/bin"}, status=1)
    assert result.stdout == "#!/bin/sh\n"


@pytest.mark.parametrize("wrapper", ["", "vault exec --"])
def test_another_users_files_in_the_workspace_stay_closed(root, wrapper):
    private = root.write("theirs/private", "private", 0o600)
    root.write("closed/inner/public", "private")
    for path in (private, private.parent, root.workspace / "closed"):
        os.chown(path, ORDINARY_UID, ORDINARY_UID)
    (root.workspace / "closed").chmod(0o700)
    script = f"""
        {wrapper} vault exec --write theirs -- sh -c 'cat theirs/private; touch theirs/new'
        ln -s closed/inner link; {wrapper} vault exec --read link -- cat link/public
        mkdir own; cd own; {wrapper} vault exec -- touch new"""
    assert root.sh(script).stdout == ""
    assert os.listdir(private.parent) == ["private"]
    assert (root.workspace / "own/new").stat().st_uid == 0


def test_no_path_is_given_from_behind_a_closed_directory(root):
    tools = root.root / "tools/bin"
    inner = root.write(tools / "closed/inner/public", "private").parent
    script = f"cd {inner}; echo in; read go; vault exec -- cat public"
    task = root.start_sh(script, env={"PATH": f"{tools}:/usr/bin:/bin"})
    assert task.stdout.readline() == "in\n"
    inner.parent.chmod(0o700)
    output, errors = task.communicate("\n")
    assert output == "" and "cannot reach" in errors
