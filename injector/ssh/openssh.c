#include "injector/ssh/openssh.h"

#include <sys/wait.h>

#include "base/process.h"

int openssh_find(const char *name, struct arena *arena, const char **out, struct error *err)
{
	static const char *const directories[] = {"/usr/bin", "/bin", "/usr/local/bin",
						  "/run/current-system/sw/bin"};

	for (size_t i = 0; i < COUNT_OF(directories); i++) {
		*out = arena_printf(arena, "%s/%s", directories[i], name);
		if (access(*out, X_OK) == 0)
			return 0;
	}
	return fail(err, ENOENT, "--auth ssh needs %s; install OpenSSH 8.9 or later", name);
}

int openssh_run(struct strings *argv, const char *const *environment, const char *directory,
		const int *fds, int fd_count, struct error *err)
{
	AUTO(arena) arena = {0};
	const char *name = argv->items[0];
	pid_t pid = 0;
	int status = 0;

	TRY(openssh_find(name, &arena, &argv->items[0], err));
	int result = process_spawn(argv->items, environment, directory, fds, fd_count, &pid, err);
	argv->items[0] = name;
	TRY(result);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || !WIFEXITED(status))
		return fail(err, ECHILD, "%s was killed; try again", name);
	return WEXITSTATUS(status);
}
