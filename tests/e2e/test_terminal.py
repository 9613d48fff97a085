"""On a terminal, the wrapper is invisible and the task cannot reach past the screen."""

import os
import pytest

from driver import wait_until
from screen import PROMPT, Screen

SECRET = "sk-test-Zk3x9Qw7Lm2Vb8Tr"
# LeakSanitizer needs ptrace, which the sandbox forbids.
SUB_TASK = "env ASAN_OPTIONS=detect_leaks=0 vault exec"
# A task that leaves its terminal alone, and one for which the caller's goes raw.
both_modes = pytest.mark.parametrize("setup", ["true", "stty -echoctl"])


@pytest.fixture
def screen(vault):
    vault.set("KEY", SECRET)
    screen = Screen(vault)
    yield screen
    screen.kill_jobs()
    screen.close()


def task(script, flags=""):
    return f"vault exec --env KEY {flags} -- sh -c '{script}'"


def test_each_stream_is_a_terminal_only_if_the_callers_is(screen):
    script = task('for n in 0 1 2; do test -t $n && printf $n; done; echo " $KEY"')
    assert screen.run(script) == "012 [vault:KEY]\r\n"
    assert screen.run(script + " 2>&- | cat -A") == "0 [vault:KEY]$\r\n"
    assert screen.run(script + " </dev/null") == "12 [vault:KEY]\r\n"


def test_a_key_of_many_lines_is_masked_despite_carriage_returns(vault, screen):
    body = "\n".join(letter * 20 + "0123456789" for letter in "ABC")
    vault.set("PEM", f"-----BEGIN KEY-----\n{body}\n-----END KEY-----\n")
    shown = screen.run("vault exec --env PEM -- sh -c 'stty -echo; printenv PEM'")
    assert shown.split() == "-----BEGIN KEY----- [vault:PEM] -----END KEY-----".split()


@both_modes
def test_ctrl_c_ends_the_command(screen, setup):
    before = screen.modes()
    screen.enter(task(f"{setup}; echo started; exec sleep 100"))
    screen.expect("started")
    screen.type("\x03")
    screen.expect(PROMPT)
    assert screen.run("echo $?") == "130\r\n"
    assert screen.modes() == before


@both_modes
def test_ctrl_c_arrives_once_at_a_command_that_handles_it(screen, setup):
    screen.enter(task(f'{setup}; trap "echo caught" INT; echo started; until read x; do :; done'))
    screen.expect("started")
    screen.type("\x03")
    screen.expect("caught")
    screen.type("\n")
    assert "caught" not in screen.expect(PROMPT)


@both_modes
def test_ctrl_c_ends_a_loop_around_the_command(screen, setup):
    screen.enter("for n in 1 2; do " + task(f"{setup}; echo started; exec sleep 100") + "; done")
    screen.expect("started")
    screen.type("\x03")
    assert "started" not in screen.expect(PROMPT)
    assert screen.run("echo $n") == "1\r\n"


@both_modes
def test_ctrl_z_and_fg(screen, setup):
    before = screen.modes()
    screen.enter(task(f"{setup}; echo started; exec sed s/in/out/"))
    screen.expect("started")
    screen.type("\x1a")
    assert "Stopped" in screen.expect(PROMPT)
    assert screen.modes() == before
    screen.enter("fg")
    screen.type("inside\n")
    screen.expect("outside")
    screen.type("\x04")
    screen.expect(PROMPT)
    assert screen.modes() == before


@pytest.mark.parametrize("wrapper", ["", SUB_TASK + " --"])
def test_a_new_size_reaches_the_command(vault, screen, wrapper):
    vault.write("size", 'trap "stty size; exit" WINCH; stty size; while sleep 0.05; do :; done')
    screen.enter(task(f"{wrapper} sh size"))
    screen.expect("24 80")
    screen.resize(50, 132)
    screen.expect("50 132")


def test_a_line_is_echoed_once(screen):
    screen.enter(task('printf "Name? "; read name; echo "hello $name"'))
    screen.expect("Name\\? ")
    screen.type("world\n")
    assert screen.expect(PROMPT) == "world\r\nhello world\r\n"


def test_a_command_that_polls_gets_its_line(screen):
    screen.enter("vault exec -- bash -c 'read -t 100 word; echo \"<$word>\"'")
    screen.type("polled\n")
    screen.expect("<polled>")


def test_a_password_is_not_echoed(screen):
    screen.enter(task('stty -echo; printf "Password: "; read word; echo ${#word}'))
    screen.expect("Password: ")
    screen.type("hunter2\n")
    assert screen.expect(PROMPT) == "7\r\n"


def test_prompts_and_keys_show_though_they_could_begin_a_secret(screen):
    screen.enter(task('stty -icanon; printf "two keys"; cat >/dev/null'))
    screen.expect("two keys")
    for key in " sk-test":
        screen.type(key)
        screen.expect(key)


def test_a_secret_stays_masked_across_a_pause(screen):
    assert (
        screen.run(task("printf %.9s $KEY; sleep 0.2; echo ${KEY#?????????}")) == "[vault:KEY]\r\n"
    )


def test_typing_ahead_stays_with_the_shell(screen):
    screen.type(task("true") + "\necho $((6 * 7))\n")
    screen.expect("42\r\n")


def test_a_pager_further_down_keeps_its_keys(vault, screen):
    vault.write("pager", "exec </dev/tty; stty -icanon; echo paging; head -c1 >key; stty icanon")
    screen.enter(task("until test -s key; do sleep 0.05; done") + " | sh pager")
    screen.expect("paging")
    screen.type("q")
    screen.expect(PROMPT)
    assert (vault.workspace / "key").read_text() == "q"


def test_a_pager_in_the_task_gets_the_keyboard(screen):
    screen.enter("echo text | " + task('cat; read key </dev/tty; echo "<$key>"'))
    screen.type("q\n")
    screen.expect("<q>")


def test_a_background_task_gets_no_keys_until_fg(screen):
    before = screen.modes()
    screen.enter(task('stty -echo; echo started; read word; echo "<$word>"') + " &")
    screen.expect("started")
    assert screen.modes() == before
    screen.enter("echo $((6 * 7))")
    screen.expect("42\r\n")
    screen.enter("fg")
    screen.wait_until_raw()
    screen.type("mine\n")
    screen.expect("<mine>")


def test_the_terminal_is_restored_after_a_kill(screen):
    before = screen.modes()
    shown = screen.run(task('stty raw; printf "\\033[?1000h\\033[?25l"; kill -KILL $$'))
    assert "\033[?25h\033[?1000l" in shown
    assert screen.modes() == before


def test_the_clipboard_and_title_reports_are_out_of_reach(screen):
    assert screen.run(task('printf "a\\033]52;c;?\\007\\033[21t\\033[6nb"')) == "ab"


def test_a_sub_task_has_keys_job_control_and_masking(vault, screen):
    # Only builtins until the key is typed: dash hangs if Ctrl-Z stops a child that it is starting.
    vault.write("inner", "stty -echo; echo started; read line; echo $line; printenv KEY")
    screen.enter(task(f"{SUB_TASK} --env KEY -- sh inner"))
    screen.expect("started")
    screen.type("\x1a")
    assert "Stopped" in screen.expect(PROMPT)
    screen.enter("fg")
    screen.expect("\n")
    screen.wait_until_raw()
    screen.type("typed\n")
    assert screen.expect(PROMPT).split()[-2:] == ["typed", "[vault:KEY]"]


def test_tasks_side_by_side_leave_the_terminal_as_it_was(screen):
    before = screen.modes()
    screen.run("(for n in 1 2 3 4; do " + task("echo; sleep 0.0$0") + " $n </dev/tty & done; wait)")
    assert screen.modes() == before


@both_modes
def test_closing_the_terminal_hangs_up_on_the_command(vault, screen, setup):
    screen.enter(task(f'{setup}; trap ">hung-up; exit" HUP; echo started; sleep 100 & wait'))
    screen.expect("started")
    screen.close()
    wait_until((vault.workspace / "hung-up").exists, "the hang-up")


def test_a_command_that_outlives_its_terminal_gets_no_flood_of_keys(vault):
    ours, theirs = os.openpty()
    count_ends = "while :; do read line; echo; done"
    script = "echo started; read line; stty -echoctl"
    script += f"; timeout --foreground 0.3 sh -c '{count_ends}' >keys"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = vault.start("exec", "--", "sh", "-c", script, **streams)
    os.close(theirs)
    assert os.read(ours, 100).startswith(b"started")
    os.close(ours)
    process.wait(60)
    assert len((vault.workspace / "keys").read_bytes()) <= 1
