/* A command describes itself once, for dispatch, help and completion. */
#pragma once

#include "base/options.h"

enum { EXIT_USAGE = 2, EXIT_VAULT_FAILED = 125 };

struct invocation {
	struct arena *arena;
	struct strings operands;
	const char *agent; /* --agent, or NULL */
	bool json;         /* --json */
	void *options;     /* the command's own struct, filled from its flags */
};

/* A table of options, and where its fields begin in the command's struct. */
struct option_group {
	const struct option_spec *table;
	size_t offset;
};

enum { ANY_NUMBER = 1 << 30 };

struct command {
	const char *name;     /* one word or two: "set", "audit log" */
	const char *operands; /* as help shows them: "NAME" */
	const char *summary;  /* one line, without a full stop */
	const char *details;  /* optional lines for its help */
	const char *example;
	size_t min_operands;
	size_t max_operands;
	bool takes_agent;
	bool takes_json;
	bool works_in_task; /* every other command is refused there, and that is recorded */
	/* Flags end at the first operand, and each failure exits with EXIT_VAULT_FAILED. */
	bool wraps_command;
	struct option_group groups[2];
	size_t options_size;
	/* Returns the exit status, or fails; the message is printed for it. */
	int (*run)(const struct invocation *call, struct error *err);
};

/* Commands under one heading of the help. The list ends with NULL. */
struct command_section {
	const char *title;
	const struct command *const *commands;
};

/* Ends with a NULL title. */
extern const struct command_section command_table[];

#define FOR_EACH_COMMAND(command)                                                                 \
	for (const struct command_section *section_ = command_table; section_->title; section_++) \
		for (const struct command *command = NULL, *const *at_ = section_->commands;      \
		     (command = *at_); at_++)

/* --agent, or the default agent. */
const char *invocation_agent(const struct invocation *call);
/* The first operand, or the default agent. */
const char *invocation_named_agent(const struct invocation *call);
