/* Requests that wait for the owner. They go when their task ends; every step is audited. */
#pragma once

#include "keystore/store.h"
#include "keystore/terms/request.h"

struct approval {
	const char *id;
	const char *task;
	const char *agent;
	struct question question;
	int64_t asked;
};

/*
 * Files the question, or finds the identical one, and gives its answer so far. Returns 1 if it is
 * new. Giving ANSWER_APPROVED uses the approval up, unless it was given for the whole task.
 */
int approval_ask(struct store *store, const char *task, const struct question *question,
		 struct answer *out, struct error *err);

/* Those without an answer, oldest first. */
int approval_list(struct store *store, struct arena *arena, struct approval **out, size_t *count,
		  struct error *err);

/* Fails with ENOENT unless it is one of those. */
int approval_get(struct store *store, const char *id, struct arena *arena, struct approval *out,
		 struct error *err);

enum approval_choice {
	APPROVE_ONCE,
	APPROVE_FOR_TASK, /* also the task's later questions on that host, secret and route */
	DENY,
};

int approval_answer(struct store *store, const char *id, enum approval_choice choice,
		    struct error *err);
