/* Killing this machine's tasks from outside, whatever state their supervisors are in. */
#pragma once

#include "keystore/tasks.h"

/* Sends SIGKILL to its broker and its pid 1. Does not wait, so that many can die at once. */
void task_kill(const struct task *task);

/* Whether both are gone by the deadline, on the monotonic clock. With pid 1 goes all the rest. */
bool task_is_dead(const struct task *task, int64_t deadline);
