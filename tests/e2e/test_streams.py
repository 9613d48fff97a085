"""Without a terminal: masking, signals, and input and output as the bare command has them."""

import random
import signal
import socket
import subprocess

import pytest

SECRET = "sk-test-Zk3x9Qw7Lm2Vb8Tr/+?"


@pytest.fixture
def keyed(vault):
    vault.set("KEY", SECRET)
    return vault


def shell(vault, script, **options):
    """Runs a script outside, with the command as $0."""
    return vault.host("bash", "-c", script, vault.program, **options)


def test_encodings_by_real_tools_are_masked_and_reported(keyed):
    script = """
        printf %s $KEY | base64 -w 20
        printf %s $KEY | od -An -tx1 | tr -d ' '
        echo $KEY | grep --color=always Zk3x
        echo $KEY >&2
    """
    result = keyed.sh(script, "--env", "KEY")
    assert result.stdout == "[vault:KEY]\n" * 3
    masked, notice = result.stderr.splitlines()
    assert masked == "[vault:KEY]" and notice.startswith("vault: masked 4 secrets")


def test_a_secret_written_slowly_is_masked(keyed):
    script = "printf %.1s $KEY; sleep 0.2; echo ${KEY#?} | dd bs=1 status=none"
    assert keyed.sh(script, "--env", "KEY").stdout == "[vault:KEY]\n"


@pytest.mark.parametrize("prompt", ["Continue? ", "0123456789abcdef01234567\n"])
def test_a_prompt_shows_while_the_command_waits(keyed, prompt):
    task = keyed.start("exec", "--env", "KEY", "--", "sh", "-c", f"printf '{prompt}'; cat")
    assert task.stdout.read(len(prompt)) == prompt


def test_binary_data_passes_both_ways_unchanged(keyed):
    data = random.Random(1).randbytes(10 << 20)
    result = keyed.run("exec", "--env", "KEY", "--", "cat", input=data, text=False)
    assert result.stdout == data and result.stderr == b""


@pytest.mark.parametrize("name", ["TERM", "HUP", "INT", "USR1", "USR2"])
def test_a_signal_reaches_the_command(vault, name):
    script = f"trap 'exit 7' {name}; echo started; while :; do sleep 0.05; done"
    task = vault.start("exec", "--", "sh", "-c", script)
    task.stdout.readline()
    task.send_signal(signal.Signals["SIG" + name])
    assert task.wait(60) == 7


def test_a_reader_that_leaves_ends_the_writer_quietly(vault):
    result = shell(vault, "$0 exec -- yes | head -1; echo ${PIPESTATUS[0]}")
    assert (result.stdout, result.stderr) == ("y\n141\n", "")


def test_a_stalled_reader_does_not_hold_up_signals(vault):
    task = vault.start("exec", "--", "sh", "-c", "trap 'echo ended >&2' TERM; yes & wait")
    task.stdout.readline()
    task.terminate()
    assert task.stderr.readline() == "ended\n"


def test_streams_that_share_a_file_keep_their_order(vault):
    script = "for n in $(seq 200); do echo $n; echo $n >&2; done"
    shown = vault.sh(script, stderr=subprocess.STDOUT).stdout
    assert shown.split() == [str(n // 2 + 1) for n in range(400)]


@pytest.mark.parametrize("source", ["cat lines |", "exec <lines;"])
def test_unread_input_is_left_for_the_next_reader(vault, source):
    vault.write("lines", "one\ntwo\nthree\n")
    script = "$0 exec -- sleep 0.1; $0 exec -- sh -c 'read x; echo \"<$x>\"'; cat"
    assert shell(vault, f"{source} {{ {script}; }}").stdout == "<one>\ntwo\nthree\n"


def test_unread_input_is_left_in_a_socket(vault):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"one\ntwo\n")
        assert vault.sh("read x; echo $x", stdin=theirs).stdout == "one\n"
        assert theirs.recv(100, socket.MSG_DONTWAIT) == b"two\n"


def test_no_input_does_not_look_like_a_pipe(any_vault):
    any_vault.sh("test -c /dev/stdin && cat", stdin=subprocess.DEVNULL)


def test_the_task_holds_no_descriptor_of_the_callers(any_vault):
    with any_vault.write("../outside", "kept\n").open() as file:
        any_vault.sh("test -p /dev/stdin && echo lost >/dev/stdin", stdin=file)
        file.seek(0)
        assert file.read() == "kept\n"


def test_output_is_cut_at_the_limit_without_the_start_of_a_secret(keyed):
    result = keyed.sh("echo 123 $KEY; yes", "--env", "KEY", "--max-output", "24", status=137)
    assert result.stdout == "123 " and "--max-output" in result.stderr


def test_output_that_cannot_be_written_is_a_failure(vault):
    result = shell(vault, "$0 exec -- echo text >/dev/full", status=125)
    assert "No space left" in result.stderr
