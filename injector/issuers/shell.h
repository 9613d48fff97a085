/* Running the owner's own commands, outside any sandbox, for the value that they print. */
#pragma once

#include "base/secret.h"
#include "base/strings.h"

struct shell_command {
	const char *text;
	/*
	 * A stored command runs at any time, so it must not depend on what a task wrote: it runs in
	 * the root directory, and no program is looked up in a relative or an untrusted directory.
	 */
	bool stored;
	const struct strings *untrusted; /* optional */
	const struct secret *old_value;  /* optional; offered at $VAULT_OLD_VALUE_FILE */
	int64_t timeout;
};

/* The command keeps our standard error. Printing nothing is a failure. */
int shell_value(const struct shell_command *command, struct secret **out, struct error *err);
