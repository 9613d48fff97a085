/* Runs OpenSSH's programs. They get keys, so PATH, where a task may write, is not searched. */
#pragma once

#include "base/strings.h"

int openssh_find(const char *name, struct arena *arena, const char **out, struct error *err);

/* As process_spawn(), with a bare name in argv[0], and waits. Returns the exit status. */
int openssh_run(struct strings *argv, const char *const *environment, const char *directory,
		const int *fds, int fd_count, struct error *err);
