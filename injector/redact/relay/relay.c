/* Decides which of the task's streams is a pipe and which a terminal, and passes signals on. */
#include "injector/redact/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>

#include "base/events.h"
#include "base/text.h"
#include "injector/redact/relay/input.h"
#include "injector/redact/relay/output.h"

enum { IN, OUT, ERRORS, STREAMS };

struct relay {
	struct relay_options options;
	struct event_base *events;
	struct port ports[STREAMS];
	int task_fds[STREAMS];
	struct port *screen; /* the caller's terminal, or NULL */
	struct terminal *terminal;
	struct input *input;
	struct output *outputs[STREAMS]; /* by the port that they write to */
	int64_t output_total;
	int signals;
	struct event *signal_watcher;
	bool asked_to_stop;
};

static size_t allow_output(void *context, size_t len)
{
	struct relay *relay = context;
	int64_t room = amount_or(relay->options.max_output, INT64_MAX) - relay->output_total;

	relay->output_total += (int64_t)len;
	if (room < 0)
		return 0;
	if ((int64_t)len <= room)
		return len;
	relay->options.output_exceeded(relay->options.context);
	return (size_t)room;
}

static void add_output(struct relay *relay, struct port *sink, int source)
{
	const struct output_options options = {
		.source = source,
		.sink = sink,
		.terminal = relay->terminal,
		.from_terminal = sink == relay->screen,
		.masker = relay->options.masker,
		.context = relay,
		.allow = allow_output,
	};

	relay->outputs[sink - relay->ports] = output_new(relay->events, &options);
}

static bool is_on_screen(const struct relay *relay, int stream)
{
	return relay->ports[stream].is_terminal &&
	       port_same_file(&relay->ports[stream], relay->screen);
}

/* The keyboard goes with standard input, or to the last of a pipeline, as a pager needs it. */
static struct terminal_options plan_terminal(struct relay *relay)
{
	struct terminal_options options = {
		.caller = relay->screen,
		.in_pipeline = port_is_pipe_or_socket(&relay->ports[OUT]),
	};

	if (is_on_screen(relay, IN)) {
		options.caller = &relay->ports[IN];
		options.keyboard =
			relay->options.role == RELAY_ALONE ? KEYBOARD_STDIN : KEYBOARD_EAGER;
	} else if (is_on_screen(relay, OUT) && S_ISFIFO(relay->ports[IN].status.st_mode)) {
		options.keyboard = KEYBOARD_ON_DEMAND;
	}
	return options;
}

static int open_terminal(struct relay *relay, struct error *err)
{
	static const int preference[] = {OUT, ERRORS, IN};

	for (size_t i = 0; i < COUNT_OF(preference) && !relay->screen; i++)
		if (relay->ports[preference[i]].is_terminal)
			relay->screen = &relay->ports[preference[i]];
	if (!relay->screen)
		return 0;
	struct terminal_options options = plan_terminal(relay);
	TRY(terminal_open(relay->events, &options, &relay->terminal, err));
	for (int stream = 0; stream < STREAMS; stream++)
		if (is_on_screen(relay, stream) &&
		    (relay->task_fds[stream] = terminal_task_fd(relay->terminal)) < 0)
			return fail(err, errno, "cannot open the task's terminal: %m");
	int source = terminal_output_fd(relay->terminal);
	if (source < 0)
		return fail(err, errno, "cannot open the task's terminal: %m");
	add_output(relay, relay->screen, source);
	return 0;
}

/* An empty pipe is not the same as no input: rg, for one, would search it instead of the files. */
static int open_input(struct relay *relay, struct error *err)
{
	int *task_fd = &relay->task_fds[IN];

	if (!port_is_null(&relay->ports[IN]))
		return input_open(relay->events, &relay->ports[IN], task_fd, &relay->input, err);
	*task_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	return *task_fd < 0 ? fail(err, errno, "cannot open /dev/null: %m") : 0;
}

/* Streams that go to one file share one pipe, which keeps their order. */
static int open_output_pipe(struct relay *relay, int stream, struct error *err)
{
	int ends[2] = {-1, -1};

	if (stream == ERRORS && port_same_file(&relay->ports[OUT], &relay->ports[ERRORS])) {
		ends[1] = fcntl(relay->task_fds[OUT], F_DUPFD_CLOEXEC, 0);
	} else if (pipe2(ends, O_CLOEXEC) == 0) {
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
		add_output(relay, &relay->ports[stream], ends[0]);
	}
	relay->task_fds[stream] = ends[1];
	return ends[1] < 0 ? fail(err, errno, "cannot make a pipe for the task: %m") : 0;
}

int relay_open(struct event_base *events, const struct relay_options *options, struct relay **out,
	       struct error *err)
{
	AUTO(relay) *relay = xzalloc(sizeof *relay);

	*relay = (struct relay){.options = *options, .events = events, .signals = -1};
	for (int stream = 0; stream < STREAMS; stream++)
		relay->task_fds[stream] = relay->ports[stream].own = -1;
	for (int stream = 0; stream < STREAMS; stream++)
		TRY(port_open(&relay->ports[stream], options->caller[stream],
			      options->role == RELAY_OUTER, err));
	TRY(open_terminal(relay, err));
	if (relay->task_fds[IN] < 0)
		TRY(open_input(relay, err));
	for (int stream = OUT; stream < STREAMS; stream++)
		if (relay->task_fds[stream] < 0)
			TRY(open_output_pipe(relay, stream, err));
	*out = TAKE(relay);
	return 0;
}

const int *relay_task_fds(const struct relay *relay)
{
	return relay->task_fds;
}

void relay_resize(struct relay *relay)
{
	if (relay->terminal)
		terminal_resize(relay->terminal);
}

static void resume(struct relay *relay)
{
	if (relay->terminal)
		terminal_resume(relay->terminal);
	relay->options.signal(relay->options.context, SIGCONT, true);
}

/* The next signal that is not ignored, as under nohup; or false. */
static bool next_signal(const struct relay *relay, struct signalfd_siginfo *out)
{
	struct sigaction action;

	while (read(relay->signals, out, sizeof *out) == sizeof *out)
		if (sigaction((int)out->ssi_signo, NULL, &action) < 0 ||
		    action.sa_handler != SIG_IGN)
			return true;
	return false;
}

static void on_signal(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct relay *relay = context;

	for (struct signalfd_siginfo info; next_signal(relay, &info);) {
		int number = (int)info.ssi_signo;
		/* A terminal signals a whole job, and a shell hangs up on one. */
		bool whole_job =
			info.ssi_code == SI_KERNEL || number == SIGTSTP || number == SIGHUP;
		relay->asked_to_stop |= number == SIGTSTP;
		if (number == SIGWINCH)
			relay_resize(relay);
		if (number == SIGCONT)
			resume(relay);
		else if (number != SIGWINCH || relay->options.role == RELAY_INNER)
			relay->options.signal(relay->options.context, number, whole_job);
	}
}

static int catch_signals(struct relay *relay, struct error *err)
{
	static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
				      SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&set, numbers[i]);
	relay->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (relay->signals < 0 || sigprocmask(SIG_BLOCK, &set, NULL) < 0)
		return fail(err, errno, "cannot watch for signals: %m");
	relay->signal_watcher = watch_readable(relay->events, relay->signals, on_signal, relay);
	return 0;
}

int relay_start(struct relay *relay, struct error *err)
{
	if (relay->options.role != RELAY_OUTER)
		TRY(catch_signals(relay, err));
	for (int stream = 0; stream < STREAMS; stream++) {
		fd_close(&relay->task_fds[stream]);
		if (relay->outputs[stream])
			output_start(relay->outputs[stream]);
	}
	if (relay->input)
		input_start(relay->input);
	if (relay->terminal)
		terminal_resume(relay->terminal);
	return 0;
}

static bool told_to_quit(const struct relay *relay)
{
	for (struct signalfd_siginfo info; next_signal(relay, &info);)
		if (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM ||
		    info.ssi_signo == SIGHUP || info.ssi_signo == SIGQUIT)
			return true;
	return false;
}

/* Waits for slow readers, as the command itself would have. Returns false if interrupted. */
static bool drain_to_end(struct relay *relay)
{
	for (;;) {
		struct pollfd watches[STREAMS + 1] = {{.fd = relay->signals, .events = POLLIN}};
		nfds_t count = 1;
		for (int stream = 0; stream < STREAMS; stream++)
			if (relay->outputs[stream] && !output_drain(relay->outputs[stream], true))
				watches[count++] =
					(struct pollfd){relay->ports[stream].fd, POLLOUT};
		if (count == 1)
			return true;
		if (poll(watches, count, -1) > 0 && watches[0].revents && told_to_quit(relay))
			return false;
	}
}

static void stop_self(bool whole_job)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	kill(whole_job ? 0 : getpid(), SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* resume() follows in any case: the kernel does not stop a job that has no shell. */
	sigemptyset(&set);
	sigaddset(&set, SIGCONT);
	sigtimedwait(&set, NULL, &(struct timespec){0});
}

void relay_suspend(struct relay *relay)
{
	/* Without a terminal nobody would notice, and the task's limits would go unwatched. */
	if (!TAKE_LEAVING(relay->asked_to_stop, false) && !relay->terminal)
		return;
	/* Nothing should run on while nobody watches it. */
	relay->options.signal(relay->options.context, SIGSTOP, true);
	if (relay->terminal)
		output_drain(relay->outputs[relay->screen - relay->ports], false);
	/* A raw terminal sent Ctrl-Z to the task alone, so the rest of our job has yet to hear. */
	stop_self(relay->terminal && terminal_give_back(relay->terminal));
	resume(relay);
}

static bool report(const struct relay *relay)
{
	size_t replacements = 0;
	int failure = 0;

	for (int stream = OUT; stream < STREAMS; stream++) {
		const struct output *output = relay->outputs[stream];
		if (!output || relay->ports[stream].is_terminal)
			continue;
		replacements += output_unseen_replacements(output);
		if (!failure && output_failure(output) != EPIPE &&
		    output_failure(output) != ECONNRESET)
			failure = output_failure(output);
	}
	if (replacements && !relay->options.quiet)
		notice("masked %zu secret%s in the output; if it is data that must stay exact, use "
		       "--no-mask",
		       replacements, replacements == 1 ? "" : "s");
	if (failure)
		notice("cannot write the command's output: %s", strerror(failure));
	return !failure;
}

bool relay_finish(struct relay *relay)
{
	input_free(TAKE(relay->input));
	bool drained = drain_to_end(relay);
	if (relay->terminal)
		terminal_give_back(relay->terminal);
	return report(relay) && drained;
}

void relay_die_if_interrupted(int status)
{
	sigset_t set;

	if (status != 128 + SIGINT || getsid(0) == getpid())
		return;
	AUTO_FD terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (terminal < 0)
		return;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	fflush(stdout);
	raise(SIGINT);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void relay_free(struct relay *relay)
{
	if (!relay)
		return;
	event_release(&relay->signal_watcher);
	fd_close(&relay->signals);
	input_free(relay->input);
	terminal_free(relay->terminal);
	for (int stream = 0; stream < STREAMS; stream++) {
		output_free(relay->outputs[stream]);
		port_cleanup(&relay->ports[stream]);
		fd_close(&relay->task_fds[stream]);
	}
	free(relay);
}
