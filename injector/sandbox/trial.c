#include "injector/sandbox/trial.h"

#include "base/events.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/sandbox.h"

static void on_stopped(void *context UNUSED)
{
}

static void on_ended(void *status, const struct sandbox_outcome *outcome)
{
	*(int *)status = outcome->status;
}

static int run_in(const char *directory, const char *script, struct event_base *events,
		  struct error *err)
{
	AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
	const struct listener listener = {LISTENER_TCP, "127.0.0.1", 443};
	const struct sandbox_plan plan = {.policy = &(struct policy){0},
					  .workspace = directory,
					  .program = "sh",
					  .state = directory,
					  .listeners = &listener,
					  .listener_count = 1,
					  .stdio = (int[]){null, null, null}};
	const struct sandbox_command command = {.argv = (const char *[]){"sh", "-c", script, NULL},
						.environment = &(struct strings){0}};
	AUTO(sandbox) *sandbox = NULL;
	int status = -1;

	TRY(sandbox_spawn(&sandbox, err));
	TRY(sandbox_build(sandbox, &plan, err));
	TRY(sandbox_ready(sandbox, err));
	TRY(sandbox_run(sandbox, &command, events,
			&(struct sandbox_handlers){&status, on_stopped, on_ended}, err));
	while (status < 0)
		event_base_loop(events, EVLOOP_ONCE);
	return status;
}

int sandbox_trial(const char *script, struct error *err)
{
	/* Not /tmp, which is often a tmpfs: older kernels cannot idmap one for root. */
	char directory[] = "/var/tmp/vault-trial-XXXXXX";
	AUTO(arena) arena = {0};

	if (!mkdtemp(directory))
		return fail(err, errno, "cannot make a directory in /var/tmp: %m");
	const char *real = path_real(&arena, directory);
	struct event_base *events = events_new();
	const int result = run_in(real ? real : directory, script, events, err);
	event_base_free(events);
	rmdir(directory);
	return result;
}
