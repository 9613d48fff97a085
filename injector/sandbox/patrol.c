/* The round that the supervisor makes while a task runs: limits, covers and the workspace. */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "injector/sandbox/guard.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/state.h"
#include "injector/sandbox/usage.h"

enum { STATUS_KILLED = 128 + SIGKILL };

void patrol_limits(struct sandbox *sandbox, bool command_ended)
{
	const struct policy *policy = sandbox->view.plan->policy;
	const int64_t pids = amount_or(policy->pids, DEFAULT_PIDS);
	const struct usage usage = usage_measure(sandbox_root(sandbox), false);
	struct arena *arena = &sandbox->arena;

	/* The sum drops when a process ends unwaited for, but its time stays spent. */
	if (usage.cpu > sandbox->cpu_last_seen)
		sandbox->cpu_spent += usage.cpu - sandbox->cpu_last_seen;
	sandbox->cpu_last_seen = usage.cpu;
	if (usage.threads + command_ended >= pids && !sandbox->outcome.notice)
		sandbox->outcome.notice = arena_printf(arena,
						       "the task reached its limit of %" PRId64
						       " processes; --pids raises it",
						       pids);
	if (policy->cpu.set && sandbox->cpu_spent > policy->cpu.value)
		watch_end(sandbox, "cpu", STATUS_KILLED,
			  arena_printf(arena,
				       "the task used its %s of processor time; --cpu raises it",
				       format_duration(policy->cpu.value).text));
	else if (policy->memory.set && usage.memory > policy->memory.value &&
		 usage_measure(sandbox_root(sandbox), true).memory > policy->memory.value)
		watch_end(sandbox, "memory", STATUS_KILLED,
			  arena_printf(arena,
				       "the task passed its %s of memory; --memory raises it",
				       format_size(policy->memory.value).text));
}

/* A mount falls off when the host replaces the file under it, as editors do on saving. */
static bool has_fallen_off(int root, const struct mount *mount)
{
	AUTO_FD fd = open_without_links(root, mount->path + 1, O_PATH);
	struct statx status;

	return fd >= 0 && statx(fd, "", AT_EMPTY_PATH, 0, &status) == 0 &&
	       !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static bool mend(const struct sandbox *sandbox, const struct mount *mount)
{
	AUTO(arena) arena = {0};
	const char *argv[] = {NULL, HELPER_MEND, arena_printf(&arena, "%d", mount->kind),
			      mount->path, NULL};
	struct error err;
	pid_t mender = 0;
	int status = -1;

	return helper_path(HELPER_NAME, &arena, &argv[0], &err) == 0 &&
	       process_spawn(argv, (const char *[]){NULL}, NULL,
			     (int[]){sandbox->init.pidfd, -1, -1}, 3, &mender, &err) == 0 &&
	       TEMP_FAILURE_RETRY(waitpid(mender, &status, 0)) == mender && status == 0;
}

static void patrol_covers(struct sandbox *sandbox)
{
	const struct layout *layout = &sandbox->view.layout;

	FOR_EACH_MOUNT (mount, layout) {
		const bool covers = mount->kind >= MOUNT_PIN &&
				    layout_access_above(layout, mount->path) != ACCESS_NONE;
		if (covers && has_fallen_off(sandbox_root(sandbox), mount) && !mend(sandbox, mount))
			watch_end(sandbox, "guard", STATUS_KILLED,
				  arena_printf(&sandbox->arena,
					       "%s was replaced and cannot be guarded again, so "
					       "the task was ended",
					       mount->path));
	}
}

void patrol(struct sandbox *sandbox)
{
	const struct policy *policy = sandbox->view.plan->policy;
	struct error err;

	if (policy->cpu.set || policy->memory.set || policy->pids.set)
		patrol_limits(sandbox, false);
	patrol_covers(sandbox);
	if (guard_check(sandbox->guard, &err) < 0)
		watch_end(sandbox, "guard", STATUS_KILLED,
			  arena_printf(&sandbox->arena, "the task was ended: %s", err.message));
}
