#include "injector/task/task.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/events.h"
#include "injector/task/inside.h"
#include "injector/task/supervisor.h"
#include "keystore/custody/unlock.h"

/* Whether the path passes through a symbolic link in the workspace and ends up outside it. */
static bool is_redirected(const char *path, const char *workspace, struct arena *arena)
{
	AUTO_FREE char *target = realpath(path, NULL);
	struct strings parts = strings_split(arena, path, "/");
	const char *walked = *path == '/' ? "" : ".";
	struct stat status;

	if (!target || path_is_within(target, workspace))
		return false;
	FOR_EACH_STRING (part, &parts) {
		AUTO_FREE char *directory = realpath(arena_printf(arena, "%s/", walked), NULL);
		walked = arena_printf(arena, "%s/%s", walked, part);
		if (directory && path_is_within(directory, workspace) &&
		    lstat(walked, &status) == 0 && S_ISLNK(status.st_mode))
			return true;
	}
	return false;
}

/* An earlier task could have made such a link, to choose what this one is shown. */
static int check_not_redirected(const struct strings *paths, const char *workspace,
				struct arena *arena, struct error *err)
{
	FOR_EACH_STRING (path, paths)
		if (is_redirected(path, workspace, arena))
			return fail(
				err, EPERM,
				"%s leads out of the workspace through a link that a task could "
				"have made; name the real path instead",
				path);
	return 0;
}

static int locate(struct supervisor *supervisor, struct policy *options, struct error *err)
{
	struct arena *arena = &supervisor->arena;
	AUTO_FREE char *workspace = getcwd(NULL, 0);

	if (!workspace)
		return fail(err, errno, "cannot find the working directory: %m; cd to the project");
	supervisor->task.workspace = arena_strdup(arena, workspace);
	TRY(check_not_redirected(&options->read, workspace, arena, err));
	TRY(check_not_redirected(&options->write, workspace, arena, err));
	return policy_resolve_paths(options, arena, err);
}

static int run_top_task(struct task_request *request, json_t **report, struct error *err)
{
	AUTO(supervisor) supervisor = {.request = request};

	/* First, so that the kernel makes the namespaces while the store opens. */
	TRY(sandbox_spawn(&supervisor.sandbox, err));
	TRY(locate(&supervisor, &request->options, err));
	TRY(store_open(&supervisor.store, err));
	supervisor.events = events_new();
	return supervisor_run(&supervisor, report, err);
}

int task_run(const struct task_request *asked, json_t **report, struct error *err)
{
	struct task_request request = *asked;
	AUTO(arena) arena = {0};

	signal(SIGPIPE, SIG_IGN);
	if (!inside_task())
		return run_top_task(&request, report, err);
	TRY(policy_resolve_paths(&request.options, &arena, err));
	return inside_run_subtask(&request, report, err);
}
