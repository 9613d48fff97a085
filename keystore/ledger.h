/* Reserving and settling, atomically against a task, its ancestors and its agent. */
#pragma once

#include "keystore/store.h"
#include "keystore/terms/request.h"

/*
 * Rechecks the agent, the task and the secret, reserves, and records the request. A refusal is
 * a verdict, not a failure, and changes nothing. Many calls in one transaction cost little more
 * than one.
 */
int ledger_admit(struct store *store, const char *task, const struct admission *admission,
		 struct decision *out, struct error *err);

/* Refuses a reservation that is not an open one of this task. */
int ledger_settle(struct store *store, const char *task, const struct settlement *settlement,
		  struct error *err);

/* What one task spent on one model in one UTC day. */
struct spending {
	int64_t day; /* its first millisecond */
	const char *agent;
	const char *task;
	const char *model; /* for a flat price, the host */
	int64_t requests;
	int64_t input_tokens;
	int64_t output_tokens;
	int64_t spent;
	int64_t estimated;
};

/* Oldest first. agent is NULL for all agents. */
int ledger_list(struct store *store, const char *agent, struct arena *arena, struct spending **out,
		size_t *count, struct error *err);
