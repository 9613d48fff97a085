/* What running tasks have spent and reserved. A sub-task's money also counts for its ancestors. */
#pragma once

#include "keystore/ledger.h"
#include "keystore/sealed/owners.h"

struct account {
	const char *task; /* its name in the tree, and not stored again */
	const char *agent;
	const char *parent;
	int64_t since; /* the audit log's length when the task began */
	int64_t cap;
	struct amount max_requests;
	struct amount expires;
	bool revoked;
	int64_t children;
	int64_t spent;
	int64_t estimated;
	int64_t reserved;
	int64_t requests;
	int64_t unbounded; /* open requests whose cost has no bound */
};

struct reservation {
	int64_t amount;
	bool unbounded;
	const char *model; /* or, for a flat price, the host */
};

extern const struct record_type account_type, reservation_type, live_spending_type, spending_type;

/* A task's account, then each ancestor's, and their agent's day. */
struct books {
	struct account *accounts;
	size_t count;
	struct agent_day day;
	bool revoked; /* any of the tasks, or the agent */
};

/* Returns 0 if the task has ended. */
int books_open(struct store *store, const char *task, struct arena *arena, struct books *out,
	       struct error *err);
int books_save(struct store *store, const struct books *books, struct error *err);

const char *reservation_name(struct arena *arena, const char *task, int64_t id);

/* Charges the task's open reservations in full, and files what it spent. */
int ledger_close(struct store *store, const char *task, int64_t started, struct error *err);
