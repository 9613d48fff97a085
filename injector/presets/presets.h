/* What well-known programs need to start in a task. Never a host or a secret more. Pure. */
#pragma once

#include "injector/sandbox/sandbox.h"

/* A token that the task is given. */
struct preset_token {
	const char *name;
	const char *value; /* NULL if it goes by memfd */
	const struct strings *hosts;
};

/* Everything in it lives in the arena, or for ever. */
struct preset_setup {
	struct strings argv;        /* the command to run */
	struct strings environment; /* NAME=VALUE; the task's own variables win over these */
	struct sandbox_file *files; /* for sandbox_plan */
	size_t file_count;
	struct sandbox_file *home_files;
	size_t home_file_count;
};

/* Sets the options that the program needs, where the policy leaves them unset. */
void preset_default_options(const char *program, struct policy *policy);

/* For any command, with a preset or not. No token is put in argv or in a file. */
struct preset_setup preset_set_up(const char *const *argv, const struct policy *policy,
				  const char *workspace, struct arena *arena);

/*
 * Adds the variables that lead programs to their tokens: other names for one, and git's
 * credential helpers. Leave out tokens that do not go in an HTTP header (AWS, SSH).
 */
void preset_add_token_variables(const char *program, const struct preset_token *tokens,
				size_t count, struct strings *environment, struct arena *arena);
