#include "injector/redact/relay.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/events.h"
#include "base/io.h"
#include "base/text.h"
#include "injector/redact/relay/input.h"
#include "injector/redact/relay/output.h"
#include "injector/redact/relay/terminal.h"

/* The terminal's output is first, in the place of standard input. */
enum { STREAMS = 3, SCREEN = 0 };

static const int relayed_signals[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
				      SIGUSR2, SIGTSTP, SIGWINCH, SIGCONT};

struct relay {
	struct relay_options options;
	struct event_base *events;
	int task_fds[STREAMS];
	struct terminal terminal;
	struct input input;
	struct output outputs[STREAMS];
	struct allowance allowance;

	int signals;
	struct event *signal_watcher;
	sigset_t former_mask;
	bool asked_to_stop;
};

static bool is_same_file(int first, int second)
{
	struct stat a, b;

	return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int duplicate(int fd, struct error *err)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return copy < 0 ? fail(err, errno, "cannot make the task's streams: %m") : copy;
}

/* Returns the task's end. */
static int open_terminal(struct relay *relay, int stream, struct error *err)
{
	const int *caller = relay->options.caller;
	struct output *screen = &relay->outputs[SCREEN];

	relay->terminal.outer = screen->target = caller[stream];
	relay->terminal.is_input = stream == STDIN_FILENO;
	relay->terminal.is_output = is_same_file(caller[stream], caller[STDOUT_FILENO]);
	/* Standard input may be open only for reading. */
	for (int later = STDERR_FILENO; later > stream; later--)
		if (is_same_file(caller[stream], caller[later]))
			screen->target = caller[later];
	AUTO_FD slave = terminal_open(&relay->terminal, err);
	TRY(slave);
	screen->to_terminal = true;
	TRY(screen->source = duplicate(relay->terminal.master, err));
	return TAKE_FD(slave);
}

static int open_pipe(struct relay *relay, int stream, struct error *err)
{
	bool is_input = stream == STDIN_FILENO;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, errno, "cannot make the task's streams: %m");
	fcntl(ends[is_input], F_SETFL, O_NONBLOCK);
	if (is_input) {
		relay->input = (struct input){relay->options.caller[stream], ends[1]};
	} else {
		relay->outputs[stream].source = ends[0];
		relay->outputs[stream].target = relay->options.caller[stream];
		relay->outputs[stream].to_terminal = isatty(relay->options.caller[stream]);
	}
	return ends[!is_input];
}

/* Streams that lead to one place share one descriptor inside, which keeps their order. */
static int open_stream(struct relay *relay, int stream, struct error *err)
{
	const int *caller = relay->options.caller;
	bool is_terminal = isatty(caller[stream]);

	for (int earlier = 0; earlier < stream; earlier++)
		if ((is_terminal || earlier == STDOUT_FILENO) &&
		    is_same_file(caller[earlier], caller[stream]))
			return duplicate(relay->task_fds[earlier], err);
	if (is_terminal && relay->terminal.master < 0)
		return open_terminal(relay, stream, err);
	return open_pipe(relay, stream, err);
}

int relay_open(struct event_base *events, const struct relay_options *options, struct relay **out,
	       struct error *err)
{
	AUTO(relay) *relay = xzalloc(sizeof *relay);

	relay->options = *options;
	relay->events = events;
	relay->terminal.master = relay->input.pipe = relay->signals = -1;
	relay->allowance =
		(struct allowance){&relay->options, amount_or(options->max_output, INT64_MAX)};
	for (int i = 0; i < STREAMS; i++) {
		relay->task_fds[i] = -1;
		relay->outputs[i] = (struct output){.source = -1, .allowance = &relay->allowance};
	}
	for (int i = 0; i < STREAMS; i++)
		TRY(relay->task_fds[i] = open_stream(relay, i, err));
	*out = TAKE(relay);
	return 0;
}

const int *relay_task_fds(const struct relay *relay)
{
	return relay->task_fds;
}

static void pass_signal(const struct relay *relay, int number, bool whole_job)
{
	relay->options.signal(relay->options.context, number, whole_job);
}

static void on_signal(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct relay *relay = context;
	struct signalfd_siginfo received;

	if (read(fd, &received, sizeof received) != sizeof received)
		return;
	int number = (int)received.ssi_signo;
	if (number == SIGWINCH) {
		terminal_resize(&relay->terminal);
		if (relay->options.task_is_remote)
			pass_signal(relay, number, true);
	} else if (number == SIGCONT) {
		terminal_give_back(&relay->terminal);
		terminal_review(&relay->terminal);
	} else {
		relay->asked_to_stop |= number == SIGTSTP;
		/* One from the terminal would have reached the whole job. */
		pass_signal(relay, number, number == SIGTSTP || received.ssi_code == SI_KERNEL);
	}
}

static int take_signals(struct relay *relay, struct error *err)
{
	sigset_t taken;

	sigemptyset(&taken);
	for (size_t i = 0; i < COUNT_OF(relayed_signals); i++) {
		struct sigaction action;
		/* What the caller chose to ignore, as nohup does, stays ignored. */
		if (sigaction(relayed_signals[i], NULL, &action) == 0 &&
		    action.sa_handler != SIG_IGN)
			sigaddset(&taken, relayed_signals[i]);
	}
	relay->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (relay->signals < 0)
		return fail(err, errno, "cannot relay signals: %m");
	sigaddset(&taken, SIGTTIN);
	sigaddset(&taken, SIGTTOU);
	sigprocmask(SIG_BLOCK, &taken, &relay->former_mask);
	relay->signal_watcher = watch_readable(relay->events, relay->signals, on_signal, relay);
	return 0;
}

static void give_signals_back(struct relay *relay)
{
	struct signalfd_siginfo late;

	if (relay->signals < 0)
		return;
	while (read(relay->signals, &late, sizeof late) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &relay->former_mask, NULL);
	event_release(&relay->signal_watcher);
	fd_close(&relay->signals);
}

int relay_start(struct relay *relay, struct error *err)
{
	TRY(take_signals(relay, err));
	for (int i = 0; i < STREAMS; i++) {
		fd_close(&relay->task_fds[i]);
		output_start(&relay->outputs[i], relay->events);
	}
	input_start(&relay->input, relay->events);
	terminal_start(&relay->terminal, relay->events);
	return 0;
}

void relay_suspend(struct relay *relay)
{
	bool was_asked = TAKE_LEAVING(relay->asked_to_stop, false);
	sigset_t stop;

	/* With nobody to resume it, a task that stops itself must not stop its supervisor. */
	if (!was_asked && !relay->terminal.taken)
		return;
	output_flush(&relay->outputs[SCREEN]);
	terminal_give_back(&relay->terminal);
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	/* A Ctrl-Z that went to the task's terminal has not reached the rest of our job. */
	kill(was_asked ? getpid() : 0, SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	terminal_review(&relay->terminal);
	pass_signal(relay, SIGCONT, true);
}

void relay_finish(struct relay *relay, bool was_killed)
{
	struct output *screen = &relay->outputs[SCREEN];
	AUTO(buffer) undoing = {0};
	size_t altered = 0;

	input_cleanup(&relay->input);
	output_finish(screen);
	if (was_killed)
		controls_undo(&screen->controls, &undoing);
	write_all(screen->target, undoing.bytes, undoing.len);
	terminal_cleanup(&relay->terminal);
	give_signals_back(relay);
	for (int i = STDOUT_FILENO; i < STREAMS; i++)
		altered += output_finish(&relay->outputs[i]);
	if (altered && !relay->options.quiet)
		notice("%zu secret%s masked in output that went to a file or pipe; --no-mask "
		       "leaves it as it is",
		       altered, altered == 1 ? " was" : "s were");
}

void relay_free(struct relay *relay)
{
	if (!relay)
		return;
	input_cleanup(&relay->input);
	terminal_cleanup(&relay->terminal);
	give_signals_back(relay);
	for (int i = 0; i < STREAMS; i++) {
		fd_close(&relay->task_fds[i]);
		output_cleanup(&relay->outputs[i]);
	}
	free(relay);
}
