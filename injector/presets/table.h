/* The presets themselves. */
#pragma once

#include <stdbool.h>

enum { PRESET_LIST_MAX = 8 };

/* In its text, PRESET_WORKSPACE stands for the workspace's path as a quoted string. */
struct preset_file {
	const char *path;
	const char *text;
};

#define PRESET_WORKSPACE "@WORKSPACE@"

/* Every list ends at its first NULL. */
struct preset_part {
	const char *arguments[PRESET_LIST_MAX]; /* these go before the user's */
	const char *variables[PRESET_LIST_MAX];
	struct preset_file file;      /* under SANDBOX_RUN */
	struct preset_file home_file; /* written once; the program may change it */
};

struct preset {
	const char *command;
	bool makes_sandboxes;
	const char *token; /* also given as $token_alias */
	const char *token_alias;
	struct preset_part always;
	/* Unless --soft-cap: switches off what the provider runs, and bills, without a bound. */
	struct preset_part hard_cap;
};

/* Ends with a NULL command. */
extern const struct preset presets[];
