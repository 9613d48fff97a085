/*
 * The supervisor's socket inside the sandbox. It offers a task two things: its own budget, and
 * sub-tasks, each run by a supervisor process of its own.
 */
#pragma once

#include "injector/sandbox/listener.h"
#include "injector/task/letter.h"

#define CONTROL_PATH SANDBOX_RUN "/supervisor"

enum {
	SUBTASK_DEPTH_MAX = 4,    /* levels under a top task */
	SUBTASK_FAN_OUT_MAX = 32, /* running at once under one parent */
	SUBTASK_TREE_MAX = 128,   /* running at once under one top task */
};

extern const struct listener control_listener;

struct supervisor;
struct control;

struct control *control_open(struct supervisor *supervisor, int listener_fd) NEVER_NULL;

/* Ends the sub-tasks, and waits until each has recorded that. */
void control_free(struct control *control);
