/* Reads a task's secrets from the store, and makes the tokens that stand in for them. */
#pragma once

#include "injector/broker/broker.h"
#include "injector/delivery/delivery.h"
#include "injector/redact/masker.h"
#include "injector/task/plan.h"
#include "keystore/tasks.h"

/* Starts as {0}. */
struct issued {
	struct arena arena;
	/* One element of each for every secret, brokered or raw. */
	struct credential *credentials;
	struct grant *grants;
	int *ways;
	size_t count;
	struct strings settings; /* "NAME=value" for each plain entry */
	struct strings withheld; /* names that the task would have had but for a revocation */
	struct masker *masker;
};

void issued_cleanup(struct issued *issued);

/* Within a transaction. */
int issue_secrets(struct store *store, const struct task_request *request,
		  const struct bounds *bounds, const struct policy *options, struct issued *issued,
		  struct error *err);

/* NULL if the task has no such secret. */
struct credential *issued_find(const struct issued *issued, const char *name);

/* Takes over a secret's new value. The old one stays masked. */
void issued_replace(struct issued *issued, struct credential *credential, struct secret *value,
		    int64_t version);

/* For text that goes on record: a task can put a secret in a path or a model's name. */
const char *issued_mask(const struct issued *issued, struct arena *arena, const char *text);

/* Adds tokens and raw values. Refuses a command that would carry a brokered key in with it. */
int issued_deliver(const struct issued *issued, const struct strings *argv,
		   struct delivery *delivery, struct error *err);

/* The same for one that was left out, since its value is fetched or minted later. */
int issued_deliver_one(const struct issued *issued, size_t index, const struct strings *argv,
		       struct delivery *delivery, struct error *err);

/* Sets env and memfd to exactly the secrets that were issued. */
void issued_describe(const struct issued *issued, struct arena *arena, struct policy *policy);
