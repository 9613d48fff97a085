#include "injector/task/control.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/events.h"
#include "injector/sandbox/hurry.h"
#include "injector/task/delegation.h"
#include "injector/task/report.h"
#include "injector/task/supervisor.h"

/* How long a sub-task's supervisor gets to record its end before it is killed. */
#define FAREWELL_TIME (10 * SECOND)
enum { CALLS_MAX = 2 * SUBTASK_FAN_OUT_MAX };

const struct listener control_listener = {LISTENER_UNIX_PACKET, CONTROL_PATH, 0};

/* A socket and its watcher; closed while the watcher is NULL. */
struct line {
	int fd;
	struct event *watcher;
};

/* One connection from the task, and the sub-task that it started, if any. */
struct call {
	struct control *control;
	struct line task;
	struct line child;
	pid_t child_pid;
};

struct control {
	struct supervisor *supervisor;
	struct event *listening;
	struct call calls[CALLS_MAX];
	int children;
};

static void line_open(struct call *call, struct line *line, int fd, event_callback_fn on_letter)
{
	/* Neither peer may stall the supervisor by not reading. */
	fcntl(fd, F_SETFL, O_NONBLOCK);
	*line = (struct line){
		fd, watch_readable(call->control->supervisor->events, fd, on_letter, call)};
}

static void line_close(struct line *line)
{
	if (!line->watcher)
		return;
	IN_A_HURRY;
	event_release(&line->watcher);
	close(line->fd);
}

static void answer(struct call *call, const json_t *report)
{
	struct error ignored;

	if (call->task.watcher)
		letter_send_report(call->task.fd, report, &ignored);
	line_close(&call->task);
}

static void refuse(struct call *call, const char *reason, const struct error *cause)
{
	json_auto_t *report = report_refused(cause);

	accounts_refuse(&call->control->supervisor->accounts, reason, cause->message);
	answer(call, report);
}

/* Tells the sub-task's supervisor that nobody waits for it any more. */
static void dismiss_child(struct call *call)
{
	if (call->child.watcher)
		shutdown(call->child.fd, SHUT_WR);
}

static void reap_child(struct call *call, int64_t deadline)
{
	AUTO_FD pidfd = pidfd_open(call->child_pid, 0);

	if (pidfd < 0 || !process_ended(pidfd, (int)MAX(0, deadline - clock_monotonic())))
		kill(call->child_pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(call->child_pid, NULL, 0));
	line_close(&call->child);
	call->control->children--;
}

static void on_child_letter(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct call *call = context;
	AUTO(letter) letter = {0};
	json_auto_t *report = NULL;
	struct error err;

	if (letter_receive(fd, &letter, &err) < 0) {
		reap_child(call, clock_monotonic() + FAREWELL_TIME);
		line_close(&call->task);
	} else if (letter_take_report(&letter, &report, &err) < 0) {
		if (call->task.watcher)
			letter_send(call->task.fd, &letter, &err);
	} else if (report_as_failure(report, &err) < 0) {
		refuse(call, "delegation", &err);
	} else {
		answer(call, report);
	}
}

static int start_child(struct call *call, const struct letter *order, struct error *err)
{
	struct control *control = call->control;
	int channel = -1;

	if (control->children >= SUBTASK_FAN_OUT_MAX)
		return fail(err, EAGAIN,
			    "a task runs at most %d sub-tasks at once; wait for one to end",
			    SUBTASK_FAN_OUT_MAX);
	TRY(delegation_start(control->supervisor, order, &call->child_pid, &channel, err));
	line_open(call, &call->child, channel, on_child_letter);
	control->children++;
	return 0;
}

static void tell_budget(struct call *call)
{
	json_auto_t *budget = NULL;
	struct error err;

	if (accounts_budget(&call->control->supervisor->accounts, &budget, &err) < 0)
		budget = report_refused(&err);
	answer(call, budget);
}

static void take_first_letter(struct call *call, const struct letter *letter)
{
	struct wire fields = letter_fields(letter);
	struct error err;

	if (letter->kind == LETTER_BUDGET) {
		tell_budget(call);
	} else if (letter->kind != LETTER_RUN) {
		error_set(&err, EPERM,
			  "`vault %.32s` is for the owner and does not work inside a task; "
			  "run it from another terminal",
			  wire_text(&fields));
		refuse(call, "owner-only", &err);
	} else if (start_child(call, letter, &err) < 0) {
		refuse(call, "delegation", &err);
	}
}

static void on_task_letter(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct call *call = context;
	AUTO(letter) letter = {0};
	struct error err;

	if (letter_receive(fd, &letter, &err) < 0) {
		line_close(&call->task);
		dismiss_child(call);
	} else if (!call->child.watcher) {
		take_first_letter(call, &letter);
	} else if (letter.kind == LETTER_SIGNAL && letter.fields.len == 2 * sizeof(int64_t)) {
		letter_send(call->child.fd, &(struct letter){letter.kind, letter.fields}, &err);
	}
}

static void on_connection(evutil_socket_t listener, short what UNUSED, void *context)
{
	IN_A_HURRY;
	struct control *control = context;
	AUTO_FD fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	for (struct call *call = control->calls; fd >= 0 && call < control->calls + CALLS_MAX;
	     call++)
		if (!call->task.watcher && !call->child.watcher) {
			call->control = control;
			line_open(call, &call->task, TAKE_FD(fd), on_task_letter);
		}
}

struct control *control_open(struct supervisor *supervisor, int listener_fd)
{
	struct control *control = xzalloc(sizeof *control);

	control->supervisor = supervisor;
	control->listening =
		watch_readable(supervisor->events, listener_fd, on_connection, control);
	return control;
}

void control_free(struct control *control)
{
	if (!control)
		return;
	event_release(&control->listening);
	for (size_t i = 0; i < CALLS_MAX; i++) {
		line_close(&control->calls[i].task);
		dismiss_child(&control->calls[i]);
	}
	const int64_t deadline = clock_monotonic() + FAREWELL_TIME;
	for (size_t i = 0; i < CALLS_MAX; i++)
		if (control->calls[i].child.watcher)
			reap_child(&control->calls[i], deadline);
	free(control);
}
