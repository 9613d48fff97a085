/* The record of each task. An unknown id fails with ENOENT. */
#pragma once

#include "base/process.h"
#include "keystore/store.h"
#include "keystore/terms/policy.h"

enum { TASK_ID_SIZE = 13 }; /* twelve hexadecimal digits and a NUL byte */

/* The statuses of a task whose end no supervisor saw, and of a revoked one. */
enum { TASK_STATUS_UNKNOWN = -1, TASK_STATUS_KILLED = 137 };

enum task_process { TASK_SUPERVISOR, TASK_INIT, TASK_BROKER, TASK_PROCESS_COUNT };

/* A secret that a task was given. */
struct grant {
	const char *name;
	const char *entry_id;
	int64_t version;
	bool raw;
};

struct task {
	const char *id;
	const char *agent;
	const char *parent;      /* NULL unless it is a sub-task */
	const char *program;     /* argv[0] only, since arguments may hold anything */
	const char *workspace;   /* its real path */
	struct strings writable; /* while it runs: the workspace, and every other such path */
	struct strings readable; /* those given with --read; only the audit log keeps them */
	struct grant *grants;
	size_t grant_count;
	int64_t cap;
	struct amount max_requests;
	struct amount expires;
	struct process_id processes[TASK_PROCESS_COUNT];

	/* The store fills in the rest. */
	const char *machine;
	bool local; /* it runs where this process can see and kill it */
	int64_t started;
	int64_t ended;      /* 0 while it runs */
	const char *reason; /* why it ended: "exit", "timeout", "revoked", "lost"... */
	int status;
	bool revoked;
	int64_t spent;
	int64_t estimated; /* the part of spent for which no usage arrived */
	int64_t reserved;
	int64_t requests;
};

/*
 * Records the task, its options and each grant; only then may a secret leave. Refuses a revoked
 * agent or ancestor, a withheld or changed secret, and a task past the agent's daily limit.
 */
int task_begin(struct store *store, const struct task *task, const struct policy *options,
	       struct error *err);

/* Names the broker, so that revocation finds it. Fails with EKEYREVOKED if that came first. */
int task_attach_broker(struct store *store, const char *id, struct process_id broker,
		       struct error *err);

/* Charges open reservations in full. The reason becomes "revoked" if the task was. */
int task_end(struct store *store, const char *id, const char *reason, int status,
	     struct error *err);

/* Ends, as "lost", the tasks whose supervisor has died. */
int tasks_reap(struct store *store, struct error *err);

int task_get(struct store *store, const char *id, struct arena *arena, struct task *out,
	     struct error *err);
/* Oldest first. agent is NULL for all agents. */
int task_list(struct store *store, const char *agent, bool running_only, struct arena *arena,
	      struct task **out, size_t *count, struct error *err);

/* Marks it so that nothing more is admitted for it or its descendants. Kills nothing. */
int task_revoke(struct store *store, const char *id, struct error *err);
int task_set_cap(struct store *store, const char *id, int64_t cap, struct error *err);

/*
 * This machine's running tasks, read without a key so that a locked store cannot stop a kill.
 * Only id, agent, parent, processes, and the grants' names and entry ids are filled, and none of
 * it is authenticated.
 */
int task_list_unverified(struct store *store, struct arena *arena, struct task **out, size_t *count,
			 struct error *err);
