/* The only two ways into a task: its environment, and sealed memfds. */
#pragma once

#include "injector/sandbox/sandbox.h"

enum { BY_ENVIRONMENT = 1, BY_MEMFD = 2 };

/* Starts as {0}. Cleaning it up wipes every value and closes the memfds. */
struct delivery {
	struct arena arena;
	json_t *variables;
	struct sandbox_memfd *memfds;
	size_t memfd_count;
};

void delivery_cleanup(struct delivery *delivery);

/* A later value replaces an earlier one of the same name. */
void delivery_set(struct delivery *delivery, const char *name, const char *value);
/* Each is "NAME=value". */
void delivery_set_all(struct delivery *delivery, const struct strings *assignments);

/* Passes on the caller's terminal and locale settings, and the variables that the globs name. */
void delivery_keep(struct delivery *delivery, const char *const *environment,
		   const struct strings *globs);

/* Gives a secret or a token as $NAME, as a path in $NAME_FILE, or both. */
int delivery_give(struct delivery *delivery, const char *name, const void *value, size_t len,
		  int ways, struct error *err);

/* The first variable in which the value stands, or NULL. */
const char *delivery_find(const struct delivery *delivery, const struct secret *value);

/* What the sandbox needs to start argv. It lasts as long as the delivery. */
struct sandbox_command delivery_command(struct delivery *delivery, const char *const *argv);
