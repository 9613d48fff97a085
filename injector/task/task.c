#include "injector/task/task.h"

#include <signal.h>

#include "injector/task/supervisor.h"
#include "keystore/custody/unlock.h"

int task_run(const struct task_request *asked, json_t **report, struct error *err)
{
	struct task_request request = *asked;
	AUTO(supervisor) supervisor = {.request = &request};

	signal(SIGPIPE, SIG_IGN);
	TRY(policy_resolve_paths(&request.options, &supervisor.arena, err));
	/* First, so that the kernel makes the namespaces while the store opens. */
	TRY(sandbox_spawn(&supervisor.sandbox, err));
	TRY(store_open(&supervisor.store, err));
	return supervisor_run(&supervisor, report, err);
}
