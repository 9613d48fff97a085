/* The supervisor's state, for the files that take it through a task: prepare, launch, finish. */
#pragma once

#include "injector/presets/presets.h"
#include "injector/redact/relay.h"
#include "injector/task/accounts.h"
#include "injector/task/control.h"
#include "injector/task/delegation.h"
#include "injector/task/renewals.h"
#include "keystore/fleet/watch.h"

struct supervisor {
	const struct task_request *request;
	const struct delegation *parent; /* NULL for a top task */
	struct arena arena;
	struct event_base *events;
	struct store *store;

	/* What was decided. */
	char id[TASK_ID_SIZE];
	struct policy options;
	struct issued issued;
	struct task task;
	struct secret *authority;
	struct preset_setup preset;
	struct broker_plan broker_plan;
	struct broker_network network;
	struct sandbox_plan sandbox_plan;
	struct delivery delivery;

	/* What runs. */
	struct sandbox *sandbox;
	struct relay *relay;
	struct broker *broker;
	bool expects_network;
	struct broker_handlers broker_handlers;
	struct sandbox_handlers sandbox_handlers;
	struct ssh *ssh; /* NULL without SSH keys; its listener follows the broker's */
	struct accounts accounts;
	struct fleet_watch *fleet_watch;
	struct renewals *renewals;
	struct control *control;
	struct event *timeout;
	struct event *cancellation;
	struct event *parent_watcher;

	/* How it ended. The first reason stands. */
	bool sandbox_ended;
	const char *reason;
	int status;
	const char *notice;
};

/* Reads the store, and decides all that the task gets. Nothing is recorded or released yet. */
int supervisor_prepare(struct supervisor *supervisor, struct error *err);

/* Kills the task. notice is a line for the user, or NULL. */
void supervisor_end(struct supervisor *supervisor, const char *reason, int status,
		    const char *notice);

/* The caller supplies request, events, store, sandbox and the task's workspace. */
int supervisor_run(struct supervisor *supervisor, json_t **report, struct error *err);
void supervisor_cleanup(struct supervisor *supervisor);
