/* From a command's words to its options and operands. */
#pragma once

#include "vault/command.h"

/* One flag of a command, and the struct that it fills. */
struct flag {
	const struct option_spec *option;
	void *fields;
};

/* Every flag that the command takes, in the order of its help. The list ends with a NULL option. */
const struct flag *command_flags(const struct command *command, struct invocation *call);

/* Returns 1 if help was asked for. No message quotes a value, since it may be a misplaced secret.
 */
int arguments_parse(const struct command *command, char **words, struct invocation *call,
		    struct error *err);
