/* A running task's dealings with the store: admitting, settling, asking, and recording refusals. */
#pragma once

#include "injector/ssh/ssh.h"
#include "injector/task/issue.h"
#include "injector/task/refusals.h"
#include "keystore/fleet/backlog.h"

struct accounts {
	struct store *store;
	const struct task *task;
	struct issued *issued;
	void *context;
	/* The task cannot go on. cause is NULL if it was revoked. */
	void (*must_end)(void *context, const struct error *cause);

	/* The rest starts zeroed. */
	struct refusals refusals;
	struct backlog backlog;
	struct event *sync_timer;
	struct event *flush_timer;
	bool in_transaction;
	bool requests_unsynced;
};

/* From here on, whatever is committed reaches the disk within a second. */
void accounts_start(struct accounts *accounts, struct event_base *events);
void accounts_cleanup(struct accounts *accounts);

struct broker_handlers accounts_handlers(struct accounts *accounts);
struct ssh_handlers accounts_ssh_handlers(struct accounts *accounts);

/* The task's record as it stands now. */
int accounts_read(struct accounts *accounts, struct arena *arena, struct task *out,
		  struct error *err);

/* See inside_budget(). What remains is the least under its own, its ancestors' and the daily cap.
 */
int accounts_budget(struct accounts *accounts, json_t **out, struct error *err);

/* Records that the task asked the supervisor for something that it may not have. */
void accounts_refuse(struct accounts *accounts, const char *reason, const char *asked);

/* Records the end, and gives the task's final record. */
int accounts_close(struct accounts *accounts, const char *reason, int status, struct arena *arena,
		   struct task *out, struct error *err);
