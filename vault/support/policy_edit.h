/* The flags with which `agent add` and `agent set` write a policy. */
#pragma once

#include "keystore/terms/policy.h"

struct policy_edit {
	struct policy flags;
	const char *file;
	struct strings unset;
};

/* Beside policy_options, which fills flags. */
extern const struct option_spec policy_edit_options[];

/* Reads the file, if there is one, and finds the real paths. It touches no store. */
int policy_edit_prepare(struct policy_edit *edit, struct arena *arena, struct error *err);

/* A file replaces the whole policy; flags and --unset replace single options. */
void policy_edit_apply(const struct policy_edit *edit, struct policy *policy);
