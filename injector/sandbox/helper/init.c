/* pid 1 at work: it starts the command, reaps orphans and passes signals on. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/process.h"
#include "injector/sandbox/helper/helper.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

struct job {
	pid_t command;
	int terminal; /* or -1 */
};

/*
 * Descriptors do not survive most ways of starting a child, so a process holds the memfds and each
 * name is a link into its /proc/PID/fd. The task can read that process, so it is freshly executed.
 */
static int hold_memfds(const struct strings *names, const int *memfds, int directory,
		       struct error *err)
{
	enum { FIRST = 3 };
	int fds[FIRST + CHANNEL_FDS_MAX], started[2];
	pid_t holder = 0;
	char end;

	if (pipe2(started, O_CLOEXEC) < 0)
		return fail(err, errno, "cannot make a pipe: %m");
	AUTO_FD reader = started[0];
	AUTO_FD writer = started[1];
	fds[STDIN_FILENO] = fds[STDERR_FILENO] = -1;
	fds[STDOUT_FILENO] = writer;
	memcpy(fds + FIRST, memfds, names->count * sizeof *memfds);
	TRY(process_spawn((const char *[]){HELPER_INSIDE, HELPER_HOLD, NULL},
			  (const char *[]){NULL}, "/", fds, FIRST + (int)names->count, &holder,
			  err));
	fd_close(&writer);
	if (read(reader, &end, 1) != 0)
		return fail(err, EIO, "cannot start the holder of the memfds");
	for (size_t i = 0; i < names->count; i++) {
		AUTO_FREE char *target = xasprintf("/proc/%d/fd/%zu", holder, FIRST + i);
		if (symlinkat(target, directory, names->items[i]) < 0)
			return fail(err, errno, "cannot show the memfd %s: %m", names->items[i]);
	}
	return 0;
}

/* The kernel counts processes by user namespace, so this binds the task and nothing else. */
static int limit_processes(rlim_t most, struct error *err)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NPROC, &limit) == 0 && most < limit.rlim_max)
		limit.rlim_max = most;
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NPROC, &limit) < 0)
		return fail(err, errno, "sandbox limits: cannot limit processes: %m");
	return 0;
}

static int adopt_terminal(const int *stdio)
{
	for (int i = 0; i < 3; i++)
		if (isatty(stdio[i]) && ioctl(stdio[i], TIOCSCTTY, 0) == 0)
			return fcntl(stdio[i], F_DUPFD_CLOEXEC, 0);
	return -1;
}

_Noreturn static void execute(const struct strings *argv, const struct strings *environment,
			      const int *stdio, int terminal)
{
	struct error ignored;
	sigset_t none;

	setpgid(0, 0);
	if (terminal >= 0)
		tcsetpgrp(terminal, getpid());
	for (int i = 0; i < 3; i++)
		dup2(stdio[i], i);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	environ = (char **)environment->items;
	execvp(argv->items[0], (char *const *)argv->items);

	const int code = errno;
	message_send_value(HELPER_CHANNEL, REPORT_CANNOT_RUN, code, &ignored);
	_exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int start_job(struct job *job, struct blueprint *blueprint, int secrets_directory,
		     struct error *err)
{
	AUTO(message) order = {0};
	AUTO(buffer) document = {0};
	AUTO(arena) arena = {0};

	TRY(message_receive(HELPER_CHANNEL, &order, err));
	if (order.type != ORDER_RUN)
		return fail(err, EPROTO, "the sandbox was given no command");
	TRY(read_document(order.descriptors.fds[0], &document, err));
	struct wire in = wire_of(document.bytes, document.len);
	const struct strings argv = wire_strings(&in, &arena);
	const struct strings environment = wire_strings(&in, &arena);
	const struct strings memfds = wire_strings(&in, &arena);
	if (!wire_ended(&in) || argv.count == 0)
		return fail(err, EPROTO, "the sandbox was given a malformed command");

	if (memfds.count > 0)
		TRY(hold_memfds(&memfds, order.descriptors.fds + 1, secrets_directory, err));
	TRY(limit_processes((rlim_t)blueprint->pids + 1 + (memfds.count > 0), err));
	job->terminal = adopt_terminal(blueprint->stdio);
	job->command = fork();
	if (job->command < 0)
		return fail(err, errno, "cannot start the command: %m");
	if (job->command == 0)
		execute(&argv, &environment, blueprint->stdio, job->terminal);
	/* Here too, so that the group exists before any signal is sent to it. */
	setpgid(job->command, job->command);
	for (int i = 0; i < 3; i++)
		fd_close(&blueprint->stdio[i]);
	return 0;
}

static int reap(const struct job *job, int children, struct error *err)
{
	struct signalfd_siginfo pending;
	int status = 0;

	if (read(children, &pending, sizeof pending) < 0)
		return fail(err, errno, "cannot wait for the command: %m");
	for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (child != job->command)
			continue;
		if (WIFSTOPPED(status))
			TRY(message_send_value(HELPER_CHANNEL, REPORT_STOPPED, 0, err));
		else
			TRY(message_send_value(HELPER_CHANNEL, REPORT_EXITED,
					       WIFEXITED(status)
						       ? WEXITSTATUS(status)
						       : EXIT_SIGNALLED + WTERMSIG(status),
					       err));
	}
	return 0;
}

static void signal_job(const struct job *job, int number)
{
	const pid_t foreground = job->terminal >= 0 ? tcgetpgrp(job->terminal) : -1;

	if (kill(foreground > 1 ? -foreground : -job->command, number) < 0)
		kill(job->command, number);
}

static int report_connection(uint16_t port, struct error *err)
{
	AUTO(message) report = {.type = REPORT_CONNECTED};
	const int connection = connect_inside(port);

	if (connection >= 0)
		TRY(message_attach(&report, connection, err));
	return message_send(HELPER_CHANNEL, &report, err);
}

static int obey(const struct job *job, struct error *err)
{
	AUTO(message) order = {0};

	TRY(message_receive(HELPER_CHANNEL, &order, err));
	if (order.type == ORDER_CONNECT)
		return report_connection((uint16_t)order.value, err);
	if (order.value == SIGSTOP || order.value == SIGCONT)
		kill(-1, (int)order.value);
	else if (order.type == ORDER_SIGNAL_JOB)
		signal_job(job, (int)order.value);
	else
		kill(job->command, (int)order.value);
	return 0;
}

int serve(struct blueprint *blueprint, int secrets_directory, struct error *err)
{
	struct job job = {0};
	sigset_t child_signal;

	/* Every signal has been blocked since the launch. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	AUTO_FD children = signalfd(-1, &child_signal, SFD_CLOEXEC);
	if (children < 0)
		return fail(err, errno, "cannot wait for the command: %m");
	TRY(start_job(&job, blueprint, secrets_directory, err));
	for (;;) {
		struct pollfd watched[] = {{children, POLLIN}, {HELPER_CHANNEL, POLLIN}};
		if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) < 0)
			return fail(err, errno, "cannot wait for the command: %m");
		if (watched[0].revents)
			TRY(reap(&job, children, err));
		if (watched[1].revents)
			TRY(obey(&job, err));
	}
}
