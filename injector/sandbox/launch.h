/* Starting the helper in its user namespace, and giving a root caller's task a user of its own. */
#pragma once

#include <sys/types.h>

#include "injector/sandbox/layout.h"

struct launched {
	pid_t pid;
	int pidfd;
	int channel;
};

int launch_helper(const char *path, struct launched *out, struct error *err);

static inline bool caller_is_root(void)
{
	return geteuid() == 0;
}

/* Lets a root caller's task reopen a pipe, terminal or memfd through /proc. */
int hand_to_task(int fd, struct error *err);

/* Whether the task's user may walk to a real path under its root, as a root caller always may. */
bool task_can_reach(int root, const char *path);

/* For a root caller: a detached mount of the source, on which the task acts as its owner. */
int tree_as_owner(const struct mount *mount, struct error *err);
