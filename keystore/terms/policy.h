/* Task options: one vocabulary for flags, stored policy, presets and the MCP tool. Pure. */
#pragma once

#include "base/options.h"
#include "base/units.h"

#define DEFAULT_CAP (10 * DOLLAR)
#define DEFAULT_DAILY_CAP (100 * DOLLAR)
enum { DEFAULT_PIDS = 4096 };

struct policy {
	struct strings env;
	struct strings memfd;
	struct amount cap;
	struct amount daily_cap;
	struct amount daily_tasks;
	struct amount max_requests;
	struct amount ttl;
	struct amount soft_cap;
	struct strings model;
	struct strings allow_host;
	struct amount ask_hosts;
	struct strings publish;
	struct strings read;
	struct strings write;
	const char *home; /* "task" or "agent" */
	struct amount allow_userns;
	struct strings keep_env;
	struct strings allow_command;
	struct amount no_mask;
	struct amount timeout;
	struct amount cpu;
	struct amount memory;
	struct amount pids;
	struct amount max_output;
};

extern const struct option_spec policy_options[];

/* Replaces each path with its real, absolute one. A path that does not exist is an error. */
int policy_resolve_paths(struct policy *policy, struct arena *arena, struct error *err);

/*
 * Gives *wanted every option that it leaves unset from limit, and fails with EPERM, naming the
 * option, where it asks for more than limit allows. Paths are already resolved.
 */
int policy_narrow(struct policy *wanted, const struct policy *limit, struct arena *arena,
		  struct error *err);
