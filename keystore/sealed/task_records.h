/* Tasks as they are stored: a running one is its description and its account, an ended one whole.
 */
#pragma once

#include "keystore/sealed/books.h"
#include "keystore/tasks.h"

struct stored_task {
	struct task task;
	const char *place; /* see presence_place() */
};

extern const struct record_type running_task_type, ended_task_type;

/* Fails with ENOENT and a message for the user. */
int task_load(struct store *store, const char *id, struct arena *arena, struct stored_task *out,
	      struct error *err);

/* Takes over the detail. */
int task_record(struct store *store, const char *kind, const struct task *task, json_t *detail,
		struct error *err);

/* Within the transaction that ends the task. */
int approvals_close(struct store *store, const char *task, struct error *err);
