#include "injector/task/inside.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/events.h"
#include "injector/redact/relay.h"
#include "injector/task/control.h"
#include "injector/task/report.h"

bool inside_task(void)
{
	return access(CONTROL_PATH, F_OK) == 0;
}

static int call_supervisor(const struct letter *letter, struct error *err)
{
	const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = CONTROL_PATH};
	AUTO_FD fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
		return fail(err, errno, "cannot reach this task's supervisor: %m");
	TRY(letter_send(fd, letter, err));
	return TAKE_FD(fd);
}

static int take_answer(const struct letter *letter, json_t **out, struct error *err)
{
	json_auto_t *report = NULL;

	TRY(letter_take_report(letter, &report, err));
	TRY(report_as_failure(report, err));
	*out = TAKE(report);
	return 0;
}

static int ask(struct letter *letter, json_t **out, struct error *err)
{
	AUTO_FD channel = call_supervisor(letter, err);

	TRY(channel);
	TRY(letter_receive(channel, letter, err));
	return take_answer(letter, out, err);
}

int inside_budget(json_t **budget, struct error *err)
{
	AUTO(letter) letter = {.kind = LETTER_BUDGET};
	return ask(&letter, budget, err);
}

int inside_refuse(const char *command, struct error *err)
{
	AUTO(letter) letter = {.kind = LETTER_FORBIDDEN};
	json_auto_t *never = NULL;

	wire_put_text(&letter.fields, command);
	TRY(ask(&letter, &never, err));
	return fail(err, EPERM, "`vault %s` does not work inside a task", command);
}

/* Our end of a running sub-task. */
struct subtask {
	struct event_base *events;
	struct event *watcher;
	struct relay *relay;
	int channel;
	struct letter last;
	int result; /* 1 until the last letter has come */
	struct error *err;
};

static void subtask_cleanup(struct subtask *subtask)
{
	event_release(&subtask->watcher);
	relay_free(subtask->relay);
	fd_close(&subtask->channel);
	letter_cleanup(&subtask->last);
	event_base_free(subtask->events);
}

static void on_signal(void *context, int number, bool whole_job)
{
	struct subtask *subtask = context;
	AUTO(letter) letter = {.kind = LETTER_SIGNAL};
	struct error ignored;

	wire_put_number(&letter.fields, number);
	wire_put_number(&letter.fields, whole_job);
	letter_send(subtask->channel, &letter, &ignored);
}

static void on_letter(evutil_socket_t channel, short what UNUSED, void *context)
{
	struct subtask *subtask = context;
	int result = letter_receive(channel, &subtask->last, subtask->err);

	if (result == 0 && subtask->last.kind == LETTER_STOPPED) {
		relay_suspend(subtask->relay);
		return;
	}
	subtask->result = result;
	event_del(subtask->watcher);
}

static int place_order(struct subtask *subtask, const struct task_request *request,
		       struct error *err)
{
	AUTO_FREE char *directory = getcwd(NULL, 0);
	AUTO(buffer) fields = {0};
	const int *fds = relay_task_fds(subtask->relay);

	if (!directory)
		return fail(err, errno, "cannot find the working directory: %m");
	order_write(&fields, request, directory);
	const struct letter order = {LETTER_RUN, fields, {{fds[0], fds[1], fds[2]}, 3}};
	subtask->channel = call_supervisor(&order, err);
	return subtask->channel;
}

int inside_run_subtask(const struct task_request *request, json_t **report, struct error *err)
{
	AUTO(subtask) subtask = {.events = events_new(), .channel = -1, .result = 1, .err = err};
	const struct relay_options options = {
		.caller = {request->streams[0], request->streams[1], request->streams[2]},
		.role = RELAY_INNER,
		.context = &subtask,
		.signal = on_signal,
	};

	TRY(relay_open(subtask.events, &options, &subtask.relay, err));
	TRY(place_order(&subtask, request, err));
	TRY(relay_start(subtask.relay, err));
	subtask.watcher = watch_readable(subtask.events, subtask.channel, on_letter, &subtask);
	while (subtask.result > 0)
		event_base_loop(subtask.events, EVLOOP_ONCE);
	if (!relay_finish(subtask.relay))
		return fail(err, EIO, "the sub-task's output is incomplete");
	if (subtask.result < 0)
		return fail_within(err, "the sub-task was lost");
	return take_answer(&subtask.last, report, err);
}
