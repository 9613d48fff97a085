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
	struct strings allow_route;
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

/* False for the daily limits, which only an agent has. */
static inline bool policy_option_is_for_tasks(const struct option_spec *option)
{
	return !starts_with(option->name, "daily-");
}

/* Replaces each path with its real, absolute one. A path that does not exist is an error. */
int policy_resolve_paths(struct policy *policy, struct arena *arena, struct error *err);

/*
 * Fails with EPERM where wanted asks for more than limit allows. The message is only the excess,
 * such as "--cap over $5.00", for the caller to put in a sentence. An option that either leaves
 * unset passes. Paths are already resolved. Which secrets a task gets depends on what is stored,
 * so env and memfd are left to its plan.
 */
int policy_check_within(const struct policy *wanted, const struct policy *limit, struct error *err);

/* Gives policy each option that it leaves unset from defaults. */
void policy_inherit(struct policy *policy, const struct policy *defaults);

/* The same for restrictions only: hosts, paths and permissions are not handed down. */
void policy_inherit_restrictions(struct policy *policy, const struct policy *defaults);

/* An object with the options that differ from their built-in defaults. */
json_t *policy_changes(const struct policy *policy);

/* Sets each unset option to its built-in default, so that as a limit it leaves nothing open. */
void policy_close(struct policy *policy);
