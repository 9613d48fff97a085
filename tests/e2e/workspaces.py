"""Set-up for the tests of what is guarded in a workspace."""

IDENTITY = "[user]\n\tname = Ada Example\n\temail = ada@example.test\n"


def make_repository(vault):
    vault.write(vault.home / ".gitconfig", IDENTITY)
    vault.host("sh", "-c", "git init -qb main && git commit -qm first --allow-empty")
    return vault


def waiting_task(vault, before, after="true"):
    task = vault.start("exec", "--", "sh", "-c", f"{before}; echo ready; read line; {after}")
    assert task.stdout.readline() == "ready\n"
    return task
