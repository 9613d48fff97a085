#include "base/process.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/io.h"

/* Fields of /proc/PID/stat. */
enum { TERMINAL_FIELD = 7, START_TIME_FIELD = 22 };

static int read_stat_field(pid_t pid, int wanted, int64_t *out, struct error *err)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	AUTO(buffer) stat = {0};

	TRY(read_file(path, 4096, &stat, err));
	/* The second field is the program's name, which may hold anything. */
	const char *field = strrchr(buffer_text(&stat), ')');
	for (int number = 2; field && number < wanted; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return fail(err, ESRCH, "process %d has ended", pid);
	*out = strtoll(field, NULL, 10);
	return 0;
}

int process_identify(pid_t pid, struct process_id *out, struct error *err)
{
	TRY(read_stat_field(pid, START_TIME_FIELD, &out->started, err));
	out->pid = pid;
	return 0;
}

int64_t process_terminal(pid_t pid)
{
	int64_t device = 0;
	struct error ignored;

	read_stat_field(pid, TERMINAL_FIELD, &device, &ignored);
	return device;
}

bool process_ended(int pidfd, int timeout)
{
	struct pollfd watch = {.fd = pidfd, .events = POLLIN};
	return TEMP_FAILURE_RETRY(poll(&watch, 1, timeout)) > 0;
}

int process_open(struct process_id id)
{
	AUTO_FD pidfd = (int)syscall(SYS_pidfd_open, id.pid, 0);
	struct process_id found = {0};
	struct error cause;

	if (pidfd < 0)
		return errno == EINVAL || errno == ENOENT ? -ESRCH : negative(errno);
	if (process_ended(pidfd, 0))
		return -ESRCH;
	if (process_identify(id.pid, &found, &cause) < 0)
		return process_ended(pidfd, 0) ? -ESRCH : negative(cause.code);
	return found.started == id.started ? TAKE_FD(pidfd) : -ESRCH;
}

int helper_path(const char *name, struct arena *arena, const char **out, struct error *err)
{
	char self[PATH_MAX];
	ssize_t len = readlink("/proc/self/exe", self, sizeof self);
	const char *slash = len > 0 ? memrchr(self, '/', (size_t)len) : NULL;

	if (!slash)
		return fail(err, ENOENT, "cannot find vault's own programs; mount /proc");
	*out = arena_printf(arena, "%.*s/%s", (int)(slash - self), self, name);
	return 0;
}

static void arrange_descriptors(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
	int spare = count;

	for (int i = 0; i < count; i++)
		spare = fds[i] >= spare ? fds[i] + 1 : spare;
	/* By way of unused numbers, since one descriptor's target may be another's source. */
	for (int i = 0; i < count; i++)
		if (fds[i] >= 0)
			posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
	for (int i = 0; i < count; i++)
		if (fds[i] >= 0)
			posix_spawn_file_actions_adddup2(actions, spare + i, i);
		else
			posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_addclosefrom_np(actions, count);
}

int process_spawn(const char *const *argv, const char *const *environment, const char *directory,
		  const int *fds, int fd_count, pid_t *out, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawn_file_actions_init(&actions);
	arrange_descriptors(&actions, fds, fd_count);
	if (directory)
		posix_spawn_file_actions_addchdir_np(&actions, directory);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	int code = posix_spawnp(out, argv[0], &actions, &attributes, (char *const *)argv,
				(char *const *)environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (code != 0)
		return fail(err, code, "cannot start %s: %s", argv[0], strerror(code));
	return 0;
}
