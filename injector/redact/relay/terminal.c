#include "injector/redact/relay/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/events.h"
#include "injector/redact/relay/brief_io.h"

enum { TYPED_MAX = 4096 };

/* Neither a change of the task's settings nor a move to the foreground sends any signal. */
static const struct timeval review_interval = {.tv_usec = 50000};

static bool is_alone(const struct terminal *terminal)
{
	return terminal->is_input && terminal->is_output;
}

void terminal_resize(const struct terminal *terminal)
{
	struct winsize size;

	if (terminal->master >= 0 && ioctl(terminal->outer, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

/* True also where it is not our controlling terminal, since then no job control applies. */
static bool in_foreground(const struct terminal *terminal)
{
	pid_t group = tcgetpgrp(terminal->outer);
	return group < 0 || group == getpgrp();
}

int terminal_open(struct terminal *terminal, struct error *err)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	struct termios settings;

	terminal->master = posix_openpt(flags | O_NONBLOCK);
	if (terminal->master < 0 || unlockpt(terminal->master) < 0)
		return fail(err, errno, "cannot make a terminal for the task: %m; mount /dev/pts");
	/* Another job's settings are no guide, such as the shell's while it edits a line. */
	bool copy = in_foreground(terminal) && tcgetattr(terminal->outer, &settings) == 0 &&
		    (is_alone(terminal) || (settings.c_lflag & ICANON));
	if (!copy)
		tcgetattr(terminal->master, &settings);
	/* EXTPROC: lines come already edited and echoed. */
	if (!is_alone(terminal))
		settings.c_lflag |= EXTPROC;
	tcsetattr(terminal->master, TCSANOW, &settings);
	terminal_resize(terminal);

	int slave = ioctl(terminal->master, TIOCGPTPEER, flags);
	return slave < 0 ? fail(err, errno, "cannot make a terminal for the task: %m") : slave;
}

void terminal_give_back(struct terminal *terminal)
{
	if (terminal->taken && in_foreground(terminal))
		tcsetattr(terminal->outer, TCSADRAIN, &terminal->saved);
	terminal->taken = false;
}

static void take(struct terminal *terminal)
{
	if (terminal->taken || tcgetattr(terminal->outer, &terminal->saved) < 0)
		return;
	struct termios raw = terminal->saved;
	cfmakeraw(&raw);
	/* The rest of a pipeline still writes its lines here. */
	if (!terminal->is_output)
		raw.c_oflag = terminal->saved.c_oflag;
	terminal->taken = tcsetattr(terminal->outer, TCSANOW, &raw) == 0;
	terminal_resize(terminal);
}

static bool task_wants_keys(const struct terminal *terminal)
{
	const tcflag_t by_lines = EXTPROC | ICANON | ECHO;
	struct termios inner;

	if (tcgetattr(terminal->master, &inner) < 0 || (inner.c_lflag & by_lines) == by_lines)
		return false;
	if (inner.c_lflag & EXTPROC) {
		inner.c_lflag &= ~(tcflag_t)EXTPROC;
		tcsetattr(terminal->master, TCSANOW, &inner);
	}
	return true;
}

/* Not while a pager further down the pipeline is reading keys. */
static bool may_read(const struct terminal *terminal)
{
	struct termios outer;

	if (!in_foreground(terminal))
		return false;
	return terminal->taken || (terminal->is_input && tcgetattr(terminal->outer, &outer) == 0 &&
				   (outer.c_lflag & ICANON));
}

void terminal_review(struct terminal *terminal)
{
	if (!terminal->keys)
		return;
	if (in_foreground(terminal) && (is_alone(terminal) || task_wants_keys(terminal)))
		take(terminal);
	else
		terminal_give_back(terminal);
	if (terminal->typed.len == 0 && may_read(terminal))
		event_add(terminal->keys, NULL);
	if (!terminal->taken || !is_alone(terminal))
		evtimer_add(terminal->tick, &review_interval);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *terminal)
{
	terminal_review(terminal);
}

static void on_room(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct terminal *terminal = context;
	ssize_t wrote = write(terminal->master, terminal->typed.bytes, terminal->typed.len);

	if (wrote < 0 && errno != EAGAIN && errno != EINTR)
		return;
	buffer_consume(&terminal->typed, wrote > 0 ? (size_t)wrote : 0);
	event_add(terminal->typed.len ? terminal->room : terminal->keys, NULL);
}

static void on_keys(evutil_socket_t fd, short what, void *context)
{
	struct terminal *terminal = context;
	struct termios inner;

	if (!may_read(terminal)) {
		terminal_review(terminal);
		return;
	}
	ssize_t got = brief_read(fd, buffer_reserve(&terminal->typed, TYPED_MAX), TYPED_MAX);
	bool hung_up = got == 0 ? terminal->taken || !isatty(fd)
				: got < 0 && errno != EAGAIN && errno != EINTR;
	if (hung_up) {
		event_release(&terminal->keys);
		return;
	}
	if (got > 0)
		buffer_extend(&terminal->typed, (size_t)got);
	else if (got == 0 && tcgetattr(terminal->master, &inner) == 0)
		buffer_append(&terminal->typed, &inner.c_cc[VEOF], 1);
	on_room(fd, what, terminal);
}

void terminal_start(struct terminal *terminal, struct event_base *events)
{
	if (terminal->master < 0)
		return;
	terminal->keys = event_new(events, terminal->outer, EV_READ, on_keys, terminal);
	terminal->room = event_new(events, terminal->master, EV_WRITE, on_room, terminal);
	terminal->tick = evtimer_new(events, on_tick, terminal);
	terminal_review(terminal);
}

void terminal_cleanup(struct terminal *terminal)
{
	terminal_give_back(terminal);
	event_release(&terminal->keys);
	event_release(&terminal->room);
	event_release(&terminal->tick);
	buffer_cleanup(&terminal->typed);
	fd_close(&terminal->master);
}
