/* vault-subtask: supervises one sub-task, for the supervisor of its parent. */
#include <signal.h>
#include <sys/prctl.h>

#include "base/events.h"
#include "injector/task/delegation.h"
#include "injector/task/report.h"
#include "injector/task/supervisor.h"

static void on_letter(evutil_socket_t channel, short what UNUSED, void *context)
{
	struct supervisor *supervisor = context;
	AUTO(letter) letter = {0};
	struct error err;

	if (letter_receive(channel, &letter, &err) < 0) {
		event_del(supervisor->parent_watcher);
		supervisor_end(supervisor, "parent", STATUS_KILLED, NULL);
		return;
	}
	struct wire fields = letter_fields(&letter);
	int64_t number = wire_number(&fields), whole_job = wire_number(&fields);
	if (letter.kind == LETTER_SIGNAL && number == SIGWINCH)
		relay_resize(supervisor->relay);
	else if (letter.kind == LETTER_SIGNAL && number > 0 && number < NSIG)
		sandbox_signal(supervisor->sandbox, (int)number, whole_job);
}

/* The `vault exec` inside the parent stops in the command's place. */
static void pass_on_stop(void *context UNUSED)
{
	AUTO(letter) letter = {.kind = LETTER_STOPPED};
	struct error ignored;

	letter_send(DELEGATION_CHANNEL, &letter, &ignored);
}

static int supervise(json_t **report, struct error *err)
{
	AUTO(delegation) parent = {0};
	AUTO(letter) letter = {0};
	struct task_request request;
	AUTO(supervisor)
	supervisor = {.request = &request, .parent = &parent, .events = events_new()};
	const char *directory = NULL;

	TRY(sandbox_spawn(&supervisor.sandbox, err));
	TRY(letter_receive(DELEGATION_CHANNEL, &letter, err));
	TRY(delegation_read(&letter, &supervisor.arena, &parent, err));
	TRY(letter_receive(DELEGATION_CHANNEL, &letter, err));
	TRY(order_read(&letter, &supervisor.arena, &request, &directory, err));
	dup2(request.streams[STDERR_FILENO], STDERR_FILENO);
	if (request.agent && !equal(request.agent, parent.agent))
		return fail(err, EPERM,
			    "a sub-task belongs to its parent's agent, %s; drop --agent",
			    parent.agent);
	request.agent = parent.agent;
	supervisor.task.workspace = directory;

	TRY(store_connect(&supervisor.store, err));
	TRY(store_unlock(supervisor.store, parent.master_key, err));
	supervisor.sandbox_handlers.stopped = pass_on_stop;
	supervisor.parent_watcher =
		watch_readable(supervisor.events, DELEGATION_CHANNEL, on_letter, &supervisor);
	return supervisor_run(&supervisor, report, err);
}

int main(void)
{
	json_auto_t *report = NULL;
	struct error err;

	signal(SIGPIPE, SIG_IGN);
	if (secret_protect_process(&err) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return STATUS_REFUSED;
	json_setup();
	if (supervise(&report, &err) < 0)
		report = report_refused(&err);
	return letter_send_report(DELEGATION_CHANNEL, report, &err) < 0;
}
