/* Running the owner's own commands, outside any sandbox, for the value that they print. */
#pragma once

#include "keystore/store.h"

struct shell_command {
	const char *text;
	/*
	 * A stored command runs at any time, so it must not depend on what a task wrote. It runs in
	 * the root directory, and its PATH has no directory that is relative, that a running task
	 * can write, or that is under one of untrusted.
	 */
	bool stored;
	const struct strings *untrusted; /* optional */
	bool quiet;                      /* drops its standard error, which nothing would mask */
	const struct secret *old_value;  /* optional; offered at $VAULT_OLD_VALUE_FILE */
	int64_t timeout;
};

/* Printing nothing is a failure. */
int shell_value(struct store *store, const struct shell_command *command, struct secret **out,
		struct error *err);
