/* Decides what a task gets, from its request and the limits above it. Pure. */
#pragma once

#include "injector/task/task.h"
#include "keystore/entries.h"

/* What stands above a task. */
struct bounds {
	const char *agent;
	const struct policy *policy; /* the agent's */
	/* For a sub-task: all that its parent was given, with the parent's secrets by name. */
	const struct policy *parent;
};

/* The task's options, with every default filled in and host groups expanded. */
int plan_options(const struct task_request *request, const struct bounds *bounds,
		 struct arena *arena, struct policy *out, struct error *err);

/* Whether the options name their secrets, in place of taking the default ones. */
static inline bool names_secrets(const struct policy *options)
{
	return options->env.items || options->memfd.items;
}

static inline bool is_glob(const char *name)
{
	return strpbrk(name, "*?[") != NULL;
}

/*
 * The ways by which the task gets this entry (see delivery.h), or 0. A glob passes over what the
 * task may not have; asking for it by name is a failure.
 */
int plan_entry(const struct task_request *request, const struct bounds *bounds,
	       const struct policy *options, const struct entry *entry, struct error *err);
