/* Starting vault's own helper programs, and naming processes in a way that outlasts pid reuse. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

struct process_id {
	pid_t pid;       /* 0 for none */
	int64_t started; /* clock ticks after boot */
};

int process_identify(pid_t pid, struct process_id *out, struct error *err);

/* The device number of its controlling terminal, or 0. */
int64_t process_terminal(pid_t pid);

/* A pidfd for that very process, or -ESRCH if it has ended. */
int process_open(struct process_id id);

/* Whether the process ended within timeout milliseconds; -1 waits for ever. */
bool process_ended(int pidfd, int timeout);

/* The path of a program that is installed beside this one. */
int helper_path(const char *name, struct arena *arena, const char **out, struct error *err);

/*
 * Starts argv[0], looked up in PATH unless it has a slash, with default signal handling and with
 * fds[i] as its descriptor i. A -1 there means /dev/null. It inherits no other descriptor.
 * directory is NULL to stay in ours.
 */
int process_spawn(const char *const *argv, const char *const *environment, const char *directory,
		  const int *fds, int fd_count, pid_t *out, struct error *err);
