/* A secret's account at its provider, reached through the program vault-issuer. */
#pragma once

#include "keystore/entries.h"

/* The caller fills in the first part, and calls account_open(). */
struct account {
	struct store *store;
	struct arena *arena;
	const char *agent;
	const char *name;
	const char *task; /* optional, for the record */
	const struct binding *binding;
	const struct strings *untrusted; /* optional; see shell.h */
	const char *issuer;

	const char *admin_agent; /* NULL if no administrative key is stored */
	struct entry admin;
};

/*
 * Finds the administrative key: the one that the binding names, or else one with a name that is
 * usual for the provider, in the agent's store or else in the default agent's.
 */
int account_open(struct account *account, struct error *err);

/*
 * Records the step and has the provider take it; see helper/issuer.h. job may be NULL, and so may
 * answer. *answer is set also on failure, if there was one. Outside any transaction.
 */
int account_step(struct account *account, const char *step, json_t *job, json_t **answer,
		 struct error *err);

/* Asks, without the network, whether the parameters allow it: "can-mint" or "can-rotate". */
int account_check(const struct account *account, const char *question, struct error *err);

/* A name for a new key that no other key has. */
const char *account_new_label(const struct account *account);
