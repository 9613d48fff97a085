/* Launches a prepared task, watches it, and records its end. */
#include "injector/task/supervisor.h"

#include <signal.h>
#include <time.h>

#include "base/events.h"
#include "base/text.h"
#include "injector/issuers/lease.h"
#include "injector/task/foresight.h"
#include "injector/task/report.h"

/* Once the command has exited: how long its last bytes get to leave, and replies to give usage. */
#define DRAIN_TIME (5 * SECOND)

void supervisor_end(struct supervisor *supervisor, const char *reason, int status,
		    const char *notice)
{
	if (!supervisor->reason) {
		supervisor->reason = arena_strdup(&supervisor->arena, reason);
		supervisor->status = status;
		supervisor->notice = arena_strdup(&supervisor->arena, notice);
	}
	if (!supervisor->sandbox_ended)
		sandbox_kill(supervisor->sandbox);
}

static void end_at_limit(struct supervisor *supervisor, const char *reason, int status,
			 const char *option_name)
{
	const struct option_spec *option = option_find(policy_options, option_name);
	const struct amount *limit = option_field(option, &supervisor->options);

	supervisor_end(supervisor, reason, status,
		       arena_printf(&supervisor->arena, "the task was ended at its limit: --%s %s",
				    option_name, option_format(option, limit->value).text));
}

static void on_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *supervisor)
{
	end_at_limit(supervisor, "timeout", STATUS_TIMEOUT, "timeout");
}

static void on_cancel(evutil_socket_t number UNUSED, short what UNUSED, void *supervisor)
{
	supervisor_end(supervisor, "cancelled", STATUS_KILLED, NULL);
}

static void on_output_exceeded(void *context)
{
	struct supervisor *supervisor = context;

	/* Output is relayed after the command's end too, and what was cut must not pass as whole.
	 */
	if (supervisor->reason && equal(supervisor->reason, "exit"))
		supervisor->reason = NULL;
	end_at_limit(supervisor, "output-limit", STATUS_KILLED, "max-output");
}

static void on_must_end(void *supervisor, const struct error *cause)
{
	if (cause)
		supervisor_end(supervisor, "failed", STATUS_REFUSED, cause->message);
	else
		supervisor_end(supervisor, "revoked", STATUS_KILLED, NULL);
}

static void on_fleet_stop(void *context, const char *reason)
{
	struct supervisor *supervisor = context;

	supervisor_end(supervisor, reason, STATUS_REFUSED,
		       "the task was ended: the store was out of reach for too long");
}

static void on_signal(void *context, int number, bool whole_job)
{
	struct supervisor *supervisor = context;
	sandbox_signal(supervisor->sandbox, number, whole_job);
}

static void on_stopped(void *context)
{
	struct supervisor *supervisor = context;
	relay_suspend(supervisor->relay);
}

static void on_ended(void *context, const struct sandbox_outcome *outcome)
{
	struct supervisor *supervisor = context;

	supervisor->sandbox_ended = true;
	supervisor_end(supervisor, outcome->reason, outcome->status, outcome->notice);
}

static int open_relay(struct supervisor *supervisor, struct error *err)
{
	const struct task_request *request = supervisor->request;
	const struct relay_options options = {
		.role = supervisor->parent ? RELAY_OUTER : RELAY_ALONE,
		.caller = {request->streams[0], request->streams[1], request->streams[2]},
		.masker = supervisor->options.no_mask.value ? NULL : supervisor->issued.masker,
		.max_output = supervisor->options.max_output,
		.quiet = request->is_captured,
		.context = supervisor,
		.signal = on_signal,
		.output_exceeded = on_output_exceeded,
	};

	TRY(relay_open(supervisor->events, &options, &supervisor->relay, err));
	supervisor->sandbox_plan.stdio = relay_task_fds(supervisor->relay);
	return 0;
}

/* The sandbox is built while the store commits. Nothing secret is in it yet. */
static int build_and_record(struct supervisor *supervisor, struct error *err)
{
	struct task *task = &supervisor->task;

	TRY(open_relay(supervisor, err));
	TRY(sandbox_build(supervisor->sandbox, &supervisor->sandbox_plan, err));
	TRY(process_identify(getpid(), &task->processes[TASK_SUPERVISOR], err));
	task->processes[TASK_INIT] = sandbox_init_process(supervisor->sandbox);
	TRY(task_begin(supervisor->store, task, &supervisor->options, err));
	supervisor->accounts = (struct accounts){
		.store = supervisor->store,
		.task = task,
		.issued = &supervisor->issued,
		.context = supervisor,
		.must_end = on_must_end,
	};
	accounts_start(&supervisor->accounts, supervisor->events);
	return 0;
}

/* The sandbox's listeners are the broker's, then the SSH agent's if any, then our own. */
static int serve_listeners(struct supervisor *supervisor, struct error *err)
{
	const int *listeners = sandbox_listener_fds(supervisor->sandbox);

	supervisor->broker_handlers = accounts_handlers(&supervisor->accounts);
	TRY(broker_open(supervisor->events, &supervisor->broker_plan, &supervisor->network,
			listeners, &supervisor->broker_handlers, &supervisor->broker, err));
	if (supervisor->ssh)
		ssh_serve(supervisor->ssh, supervisor->events,
			  listeners[supervisor->network.listener_count],
			  accounts_ssh_handlers(&supervisor->accounts));
	supervisor->control =
		control_open(supervisor, listeners[supervisor->sandbox_plan.listener_count - 1]);
	return 0;
}

/* A task can stop this process by stopping itself, and then run on by a timer of its own. */
static void wake_after(struct timeval delay)
{
	struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	struct itimerspec once = {0};
	timer_t timer;

	TIMEVAL_TO_TIMESPEC(&delay, &once.it_value);
	if (timer_create(CLOCK_MONOTONIC, &expiry, &timer) == 0)
		timer_settime(timer, 0, &once, NULL);
}

static void arm_endings(struct supervisor *supervisor)
{
	const int cancel_signal = supervisor->request->cancel_signal;

	if (cancel_signal) {
		supervisor->cancellation =
			evsignal_new(supervisor->events, cancel_signal, on_cancel, supervisor);
		evsignal_add(supervisor->cancellation, NULL);
	}
	if (supervisor->options.timeout.set) {
		struct timeval delay = timeval_of(supervisor->options.timeout.value);
		supervisor->timeout = evtimer_new(supervisor->events, on_timeout, supervisor);
		evtimer_add(supervisor->timeout, &delay);
		wake_after(delay);
	}
}

static int launch(struct supervisor *supervisor, struct error *err)
{
	struct event_base *events = supervisor->events;

	supervisor->sandbox_handlers.context = supervisor;
	supervisor->sandbox_handlers.ended = on_ended;
	if (!supervisor->sandbox_handlers.stopped)
		supervisor->sandbox_handlers.stopped = on_stopped;
	TRY(sandbox_ready(supervisor->sandbox, err));
	TRY(fleet_watch_start(supervisor->store, events, supervisor->id, on_fleet_stop, supervisor,
			      &supervisor->fleet_watch, err));
	TRY(renewals_start(&supervisor->accounts, events, &supervisor->request->argv,
			   &supervisor->delivery, &supervisor->renewals, err));
	TRY(serve_listeners(supervisor, err));
	arm_endings(supervisor);
	FOR_EACH_STRING (name, &supervisor->issued.withheld)
		notice("%s is withheld since a revocation; `vault rotate %s` replaces it", name,
		       name);
	struct sandbox_command command =
		delivery_command(&supervisor->delivery, supervisor->preset.argv.items);
	TRY(sandbox_run(supervisor->sandbox, &command, events, &supervisor->sandbox_handlers, err));
	delivery_cleanup(&supervisor->delivery);
	supervisor->expects_network = foresight_expects_network(&supervisor->sandbox_plan);
	if (supervisor->expects_network)
		broker_load_early(supervisor->broker);
	return relay_start(supervisor->relay, err);
}

static void watch(struct supervisor *supervisor)
{
	while (!supervisor->sandbox_ended)
		event_base_loop(supervisor->events, EVLOOP_ONCE);
	event_release(&supervisor->timeout);
	if (broker_was_needed(supervisor->broker) != supervisor->expects_network)
		foresight_learn(&supervisor->sandbox_plan, !supervisor->expects_network);
	control_free(TAKE(supervisor->control));
	ssh_free(TAKE(supervisor->ssh));
	if (!equal(supervisor->reason, "exit"))
		return;
	if (!broker_drain(supervisor->broker, DRAIN_TIME) && !supervisor->notice)
		supervisor->notice =
			"the last of what the task sent may not have left; have it wait "
			"for the server's answer before it exits";
	sandbox_drain(supervisor->sandbox, DRAIN_TIME);
}

/* Gives the task's last record, or its first if the store no longer answers. */
static struct task record_end(struct supervisor *supervisor)
{
	struct task ended = supervisor->task;
	struct error err;

	broker_kill(supervisor->broker);
	fleet_watch_free(TAKE(supervisor->fleet_watch));
	renewals_free(TAKE(supervisor->renewals));
	if (accounts_close(&supervisor->accounts, supervisor->reason, supervisor->status,
			   &supervisor->arena, &ended, &err) < 0 &&
	    !supervisor->notice)
		supervisor->notice = arena_printf(
			&supervisor->arena, "the task's end is not recorded: %s", err.message);
	if (equal(ended.reason ? ended.reason : supervisor->reason, "revoked")) {
		supervisor->reason = "revoked";
		supervisor->status = STATUS_KILLED;
		supervisor->notice =
			arena_printf(&supervisor->arena, "task %s was revoked", ended.id);
	}
	return ended;
}

int supervisor_run(struct supervisor *supervisor, json_t **report, struct error *err)
{
	TRY(supervisor_prepare(supervisor, err));
	TRY(build_and_record(supervisor, err));

	int launched = launch(supervisor, err);
	if (launched == 0)
		watch(supervisor);
	else
		supervisor_end(supervisor, "failed", STATUS_REFUSED, NULL);
	struct task ended = record_end(supervisor);
	if (launched == 0 && !relay_finish(supervisor->relay) && supervisor->status == 0)
		supervisor->status = STATUS_REFUSED;
	leases_release(supervisor->store);
	if (launched < 0 && !equal(supervisor->reason, "revoked"))
		return launched;
	ended.reason = supervisor->reason;
	ended.status = supervisor->status;
	*report = report_make(&ended, &supervisor->accounts.refusals, supervisor->notice);
	return 0;
}

void supervisor_cleanup(struct supervisor *supervisor)
{
	event_release(&supervisor->timeout);
	event_release(&supervisor->parent_watcher);
	control_free(supervisor->control);
	ssh_free(supervisor->ssh);
	broker_free(supervisor->broker);
	relay_free(supervisor->relay);
	sandbox_free(supervisor->sandbox);
	event_release(&supervisor->cancellation);
	accounts_cleanup(&supervisor->accounts);
	delivery_cleanup(&supervisor->delivery);
	issued_cleanup(&supervisor->issued);
	secret_free(supervisor->authority);
	store_free(supervisor->store);
	if (supervisor->events)
		event_base_free(supervisor->events);
	arena_cleanup(&supervisor->arena);
}
