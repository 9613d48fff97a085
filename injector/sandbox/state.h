/* What the parts of the supervisor's hold on a sandbox share. */
#pragma once

#include "injector/sandbox/launch.h"
#include "injector/sandbox/protocol.h"
#include "injector/sandbox/view.h"

struct sandbox {
	struct arena arena;
	struct launched init;
	struct process_id init_id;
	struct view view;
	struct message ready; /* holds the root directory and the listeners */
	struct guard *guard;
	struct publisher *publisher;

	/* While the command runs. */
	struct sandbox_handlers handlers;
	struct event *reports;
	struct event *death;
	struct event *tick;
	struct sandbox_outcome outcome; /* its reason is NULL until the end is decided */
	const char *program;
	int64_t cpu_spent;
	int64_t cpu_last_seen;
};

static inline int sandbox_root(const struct sandbox *sandbox)
{
	return sandbox->ready.descriptors.fds[0];
}

/* Follows pid 1's reports, the limits and the workspace from the event loop. */
int watch_start(struct sandbox *sandbox, struct event_base *events, struct error *err);
void watch_stop(struct sandbox *sandbox);

/* Checks the limits, puts back covers that fell off, and undoes changes to git's configuration. */
void patrol(struct sandbox *sandbox);
void patrol_limits(struct sandbox *sandbox, bool command_ended);

/* Kills everything inside. The first reason that is given stands. */
void watch_end(struct sandbox *sandbox, const char *reason, int status, const char *notice);
