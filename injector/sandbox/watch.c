/* Follows a running sandbox to its end. Whatever pid 1 reports is checked before it is used. */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/events.h"
#include "injector/sandbox/publish.h"
#include "injector/sandbox/state.h"
#include "injector/sandbox/usage.h"

enum {
	STATUS_FAILED = 125,
	STATUS_GIT_FATAL = 128,
	STATUS_KILLED = 128 + SIGKILL,
	STATUS_MAX = 255
};

/* In microseconds. Polling, since closing an inotify descriptor takes longer than a whole start. */
enum { PATROL_INTERVAL = 100 * 1000, PATROL_INTERVAL_FOR_MEMORY = 25 * 1000 };

void watch_end(struct sandbox *sandbox, const char *reason, int status, const char *notice)
{
	if (!sandbox->outcome.reason) {
		sandbox->outcome.reason = reason;
		sandbox->outcome.status = status;
		if (notice)
			sandbox->outcome.notice = notice;
	}
	syscall(SYS_pidfd_send_signal, sandbox->init.pidfd, SIGKILL, NULL, 0);
}

static const char *why_it_cannot_run(struct sandbox *sandbox, int code)
{
	if (code == ENOENT)
		return arena_printf(
			&sandbox->arena,
			"%s: not found in the sandbox; check the name, or show its files "
			"with --read PATH",
			sandbox->program);
	return arena_printf(&sandbox->arena, "cannot run %s: %s", sandbox->program, strerror(code));
}

/* Showing it unasked would hand over the history of files that the task was not given. */
static const char *why_git_may_have_failed(struct sandbox *sandbox)
{
	const char *top = view_unseen_repository(&sandbox->view);

	return top ? arena_printf(
			     &sandbox->arena,
			     "the sandbox does not show the git repository above this directory; "
			     "for git, pass --write %s (or --read)",
			     top)
		   : NULL;
}

static void take_report(struct sandbox *sandbox, struct message *report)
{
	const bool small = report->value >= 0 && report->value <= STATUS_MAX;
	const int value = (int)report->value;

	/* A limit may be why it failed. */
	if (report->type == REPORT_EXITED && value != 0)
		patrol_limits(sandbox, true);
	if (report->type == REPORT_EXITED && value == STATUS_GIT_FATAL && !sandbox->outcome.notice)
		sandbox->outcome.notice = why_git_may_have_failed(sandbox);
	if (report->type == REPORT_EXITED && small)
		watch_end(sandbox, "exit", value, NULL);
	else if (report->type == REPORT_CONNECTED)
		publisher_connected(sandbox->publisher,
				    report->descriptors.count ? TAKE_FD(report->descriptors.fds[0])
							      : -1);
	else if (report->type == REPORT_STOPPED)
		sandbox->handlers.stopped(sandbox->handlers.context);
	else if (report->type == REPORT_CANNOT_RUN && small && !sandbox->outcome.notice)
		sandbox->outcome.notice = why_it_cannot_run(sandbox, value);
	else
		watch_end(
			sandbox, "killed", STATUS_FAILED,
			arena_printf(&sandbox->arena, "the sandbox failed: %.300s", report->text));
}

/* Returns whether there may be more. */
static bool read_report(struct sandbox *sandbox)
{
	AUTO(message) report = {0};
	struct error err;
	const int result = message_receive(sandbox->init.channel, &report, &err);

	if (result == -EAGAIN)
		return false;
	if (result < 0)
		watch_end(sandbox, "killed", STATUS_KILLED, NULL);
	else
		take_report(sandbox, &report);
	if (sandbox->outcome.reason)
		event_del(sandbox->reports);
	return !sandbox->outcome.reason;
}

static void announce_end(struct sandbox *sandbox)
{
	watch_stop(sandbox);
	sandbox->handlers.ended(sandbox->handlers.context, &sandbox->outcome);
}

/* With only a killed pid 1 left, the kernel can take the sandbox down while we record the end. */
static void on_report(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct sandbox *sandbox = context;

	read_report(sandbox);
	if (sandbox->outcome.reason && usage_is_none(sandbox_root(sandbox)))
		announce_end(sandbox);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *sandbox)
{
	patrol(sandbox);
}

/* pid 1 of a namespace is the last in it to end. */
static void on_death(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct sandbox *sandbox = context;

	while (!sandbox->outcome.reason && read_report(sandbox))
		continue;
	watch_end(sandbox, "killed", STATUS_KILLED, NULL);
	announce_end(sandbox);
}

int watch_start(struct sandbox *sandbox, struct event_base *events, struct error *err)
{
	const struct launched *init = &sandbox->init;
	const struct timeval interval = {.tv_usec = sandbox->view.plan->policy->memory.set
							    ? PATROL_INTERVAL_FOR_MEMORY
							    : PATROL_INTERVAL};

	sandbox->reports =
		event_new(events, init->channel, EV_READ | EV_PERSIST, on_report, sandbox);
	sandbox->death = event_new(events, init->pidfd, EV_READ, on_death, sandbox);
	sandbox->tick = event_new(events, -1, EV_PERSIST, on_tick, sandbox);
	publisher_start(sandbox->publisher, events, init->channel);
	if (fcntl(init->channel, F_SETFL, O_NONBLOCK) < 0 || !sandbox->tick ||
	    event_add(sandbox->tick, &interval) < 0 || !sandbox->reports || !sandbox->death ||
	    event_add(sandbox->reports, NULL) < 0 || event_add(sandbox->death, NULL) < 0)
		return fail(err, errno, "cannot watch the sandbox: %m");
	return 0;
}

void watch_stop(struct sandbox *sandbox)
{
	event_release(&sandbox->reports);
	event_release(&sandbox->death);
	event_release(&sandbox->tick);
}
