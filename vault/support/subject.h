/* The agent, task or secret that `revoke` and `audit trace` are about. */
#pragma once

#include "vault/command.h"

struct subject {
	const char *task;
	const char *secret;
	const char *agent; /* alone, or as the secret's holder */
};

extern const struct option_spec subject_options[];

/* For a command whose options begin with a struct subject. Refuses anything but one choice. */
int subject_of(const struct invocation *call, struct subject *out, struct error *err);
