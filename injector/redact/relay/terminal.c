#include "injector/redact/relay/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/events.h"

enum {
	KEYS_MAX = 4096,
	TYPED_MAX = 256,
	RETRY_TIME = 20,
	/* A task that waits in poll() cannot be told from one that ignores its input. */
	PATIENCE = 500,
	ANSWER_TIME = 100,
};

struct terminal {
	struct terminal_options options;
	int master;
	int slave;   /* our own, non-blocking */
	int changes; /* readable when the task may have changed its modes */
	struct event *key_watcher, *room_watcher, *change_watcher, *retry;
	struct termios initial; /* the task's */
	struct termios saved, raw_modes;
	bool active, wants_raw, raw, keystroke;
	int64_t waited, asked_at;
	struct buffer keys, typed;
	bool hung_up; /* the caller's terminal is gone, and would be readable for ever */
};

static int caller_fd(const struct terminal *terminal)
{
	return terminal->options.caller->fd;
}

/* A terminal that is not our controlling one knows no background. */
static bool in_foreground(const struct terminal *terminal)
{
	pid_t group = tcgetpgrp(caller_fd(terminal));
	return group < 0 || group == getpgrp();
}

static struct termios modes_of(int fd)
{
	struct termios modes = {0};

	tcgetattr(fd, &modes);
	return modes;
}

static bool has_modes(int fd, const struct termios *expected)
{
	struct termios modes = modes_of(fd);

	return modes.c_iflag == expected->c_iflag && modes.c_oflag == expected->c_oflag &&
	       modes.c_lflag == expected->c_lflag &&
	       memcmp(modes.c_cc, expected->c_cc, sizeof modes.c_cc) == 0;
}

/* A pager in our pipeline has set its own modes, and is reading. */
static bool used_by_another(const struct terminal *terminal)
{
	return terminal->options.in_pipeline && !(modes_of(caller_fd(terminal)).c_lflag & ICANON);
}

static void retry_soon(struct terminal *terminal)
{
	struct timeval delay = timeval_of(RETRY_TIME);
	evtimer_add(terminal->retry, &delay);
}

static void listen_for_keys(struct terminal *terminal)
{
	if (terminal->active && !terminal->hung_up)
		event_add(terminal->keys.len ? terminal->room_watcher : terminal->key_watcher,
			  NULL);
}

static void make_raw(struct terminal *terminal)
{
	int fd = caller_fd(terminal);

	if (!has_modes(fd, &terminal->raw_modes))
		terminal->saved = modes_of(fd);
	terminal->raw_modes = terminal->saved;
	cfmakeraw(&terminal->raw_modes);
	if (terminal->options.in_pipeline)
		terminal->raw_modes.c_oflag = terminal->saved.c_oflag;
	terminal->raw = tcsetattr(fd, TCSANOW, &terminal->raw_modes) == 0;
	event_del(terminal->change_watcher);
	terminal_resize(terminal);
	listen_for_keys(terminal);
}

bool terminal_follow(struct terminal *terminal)
{
	if (terminal->raw || !terminal->active)
		return terminal->raw;
	terminal->wants_raw =
		terminal->wants_raw || !has_modes(terminal->slave, &terminal->initial);
	if (terminal->wants_raw && in_foreground(terminal))
		make_raw(terminal);
	else if (terminal->wants_raw)
		retry_soon(terminal);
	return terminal->raw;
}

/* A reader that waits holds the terminal's read lock, which even an empty read then lacks. */
static bool task_is_reading(const struct terminal *terminal)
{
	char nothing;
	return read(terminal->slave, &nothing, 0) < 0 && errno == EAGAIN;
}

static bool keys_are_for_task(struct terminal *terminal)
{
	if (!in_foreground(terminal))
		return false;
	if (terminal_follow(terminal))
		return true;
	if (used_by_another(terminal))
		return false;
	if (terminal->options.keyboard == KEYBOARD_EAGER || task_is_reading(terminal))
		return true;
	terminal->waited += RETRY_TIME;
	return terminal->options.keyboard == KEYBOARD_STDIN && terminal->waited > PATIENCE;
}

static void send_keys(struct terminal *terminal)
{
	ssize_t wrote = write(terminal->master, terminal->keys.bytes, terminal->keys.len);

	if (wrote > 0)
		buffer_consume(&terminal->keys, (size_t)wrote);
}

/* The caller's terminal has echoed the line already. Without a newline, Ctrl-D ended it. */
static void send_line(struct terminal *terminal)
{
	struct buffer *keys = &terminal->keys;
	struct termios quiet = terminal->initial;

	if (quiet.c_lflag & ICANON && (!keys->len || keys->bytes[keys->len - 1] != '\n'))
		buffer_append(keys, &quiet.c_cc[VEOF], 1);
	quiet.c_lflag &= ~(tcflag_t)(ECHO | ECHONL);
	tcsetattr(terminal->slave, TCSANOW, &quiet);
	send_keys(terminal);
	/* Polling makes the kernel take the input in now, while the echo is off. */
	fd_is_ready(terminal->slave, POLLIN);
	if (has_modes(terminal->slave, &quiet))
		tcsetattr(terminal->slave, TCSANOW, &terminal->initial);
}

static void remember_keys(struct terminal *terminal)
{
	struct buffer *typed = &terminal->typed;

	buffer_append(typed, terminal->keys.bytes, terminal->keys.len);
	if (typed->len > TYPED_MAX)
		buffer_consume(typed, typed->len - TYPED_MAX);
	terminal->keystroke = typed->len && typed->bytes[typed->len - 1] >= ' ';
}

static void on_keys(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct terminal *terminal = context;

	if (!keys_are_for_task(terminal)) {
		retry_soon(terminal);
		return;
	}
	char *room = buffer_reserve(&terminal->keys, KEYS_MAX);
	ssize_t got = port_read(terminal->options.caller, room, KEYS_MAX);
	if (got < 0 && errno == EAGAIN) {
		retry_soon(terminal);
		return;
	}
	buffer_extend(&terminal->keys, got > 0 ? (size_t)got : 0);
	if (terminal->raw) {
		remember_keys(terminal);
		send_keys(terminal);
	} else {
		send_line(terminal);
	}
	terminal->hung_up = got <= 0 && fd_is_ready(fd, 0);
	if (got >= 0)
		listen_for_keys(terminal);
}

static void on_room(evutil_socket_t fd UNUSED, short what UNUSED, void *terminal)
{
	send_keys(terminal);
	listen_for_keys(terminal);
}

static void on_retry(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct terminal *terminal = context;

	if (terminal->waited <= PATIENCE && !fd_is_ready(caller_fd(terminal), POLLIN))
		terminal->waited = 0;
	terminal_follow(terminal);
	listen_for_keys(terminal);
}

static void on_change(evutil_socket_t fd, short what UNUSED, void *terminal)
{
	epoll_wait(fd, &(struct epoll_event){0}, 1, 0);
	terminal_follow(terminal);
}

static int open_pair(struct terminal *terminal)
{
	/* A change of modes wakes those who wait on a terminal, which shows as an edge. */
	struct epoll_event edges = {.events = EPOLLOUT | EPOLLET};

	terminal->master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (terminal->master < 0 || unlockpt(terminal->master) < 0)
		return -1;
	terminal->slave = terminal_task_fd(terminal);
	if (terminal->slave < 0 || fcntl(terminal->slave, F_SETFL, O_NONBLOCK) < 0)
		return -1;
	terminal->changes = epoll_create1(EPOLL_CLOEXEC);
	return epoll_ctl(terminal->changes, EPOLL_CTL_ADD, terminal->slave, &edges);
}

int terminal_open(struct event_base *events, const struct terminal_options *options,
		  struct terminal **out, struct error *err)
{
	struct terminal *terminal = *out = xzalloc(sizeof *terminal);
	int fd = options->caller->fd;

	*terminal = (struct terminal){.options = *options, .slave = -1, .changes = -1};
	if (open_pair(terminal) < 0)
		return fail(err, errno, "cannot make a terminal for the task: %m; check /dev/pts");
	/* Otherwise the modes are a line editor's or a pager's, and the defaults serve better. */
	struct termios modes = modes_of(fd);
	if (in_foreground(terminal) && !used_by_another(terminal))
		tcsetattr(terminal->slave, TCSANOW, &modes);
	terminal->initial = modes_of(terminal->slave);
	terminal_resize(terminal);
	terminal->key_watcher = event_new(events, fd, EV_READ, on_keys, terminal);
	terminal->room_watcher = event_new(events, terminal->master, EV_WRITE, on_room, terminal);
	terminal->change_watcher =
		event_new(events, terminal->changes, EV_READ | EV_PERSIST, on_change, terminal);
	terminal->retry = evtimer_new(events, on_retry, terminal);
	return 0;
}

void terminal_free(struct terminal *terminal)
{
	if (!terminal)
		return;
	terminal_give_back(terminal);
	event_release(&terminal->key_watcher);
	event_release(&terminal->room_watcher);
	event_release(&terminal->change_watcher);
	event_release(&terminal->retry);
	fd_close(&terminal->changes);
	fd_close(&terminal->slave);
	fd_close(&terminal->master);
	buffer_cleanup(&terminal->keys);
	buffer_cleanup(&terminal->typed);
	free(terminal);
}

int terminal_task_fd(const struct terminal *terminal)
{
	return ioctl(terminal->master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
}

int terminal_output_fd(const struct terminal *terminal)
{
	return fcntl(terminal->master, F_DUPFD_CLOEXEC, 0);
}

void terminal_resize(struct terminal *terminal)
{
	struct winsize size;

	if (ioctl(caller_fd(terminal), TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

void terminal_resume(struct terminal *terminal)
{
	terminal_resize(terminal);
	if (terminal->options.keyboard == KEYBOARD_NONE)
		return;
	/* While we were stopped, a shell may have set its own modes. */
	terminal->raw = false;
	terminal->active = true;
	event_add(terminal->change_watcher, NULL);
	terminal_follow(terminal);
	listen_for_keys(terminal);
}

static void discard_late_answers(const struct terminal *terminal)
{
	int64_t left = terminal->asked_at + ANSWER_TIME - clock_monotonic();

	if (left > 0)
		poll(NULL, 0, (int)left);
	if (terminal->asked_at)
		tcflush(caller_fd(terminal), TCIFLUSH);
}

bool terminal_give_back(struct terminal *terminal)
{
	bool was_raw = terminal->raw;

	if (!terminal->active)
		return false;
	terminal->active = terminal->raw = false;
	event_del(terminal->key_watcher);
	event_del(terminal->change_watcher);
	if (was_raw && in_foreground(terminal)) {
		discard_late_answers(terminal);
		/* If a pager has set or restored modes since, the last word is its. */
		if (has_modes(caller_fd(terminal), &terminal->raw_modes))
			tcsetattr(caller_fd(terminal), TCSANOW, &terminal->saved);
	}
	return was_raw;
}

void terminal_expect_answer(struct terminal *terminal)
{
	terminal->asked_at = clock_monotonic();
}

const struct buffer *terminal_typed(const struct terminal *terminal)
{
	return &terminal->typed;
}

bool terminal_take_keystroke(struct terminal *terminal)
{
	return TAKE_LEAVING(terminal->keystroke, false);
}
