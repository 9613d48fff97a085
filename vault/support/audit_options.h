/* The flags with which the audit commands choose events. */
#pragma once

#include "audit/reader.h"
#include "audit/verify.h"
#include "keystore/store.h"
#include "vault/command.h"

struct audit_options {
	const char *task;
	const char *secret;
	const char *kind;
	const char *since;
	const char *before;
	bool refused;
};

extern const struct option_spec audit_filter_options[];

int audit_options_filter(const struct audit_options *options, const char *agent,
			 struct audit_filter *out, struct error *err);

/* A duration ago ("2h"), or a date or time, which is UTC unless it gives an offset. */
int parse_moment(const char *text, int64_t *out, struct error *err);

/* The chain as it stands, for reading outside a transaction. It lasts as long as the store. */
int audit_chain_of(struct store *store, struct audit_chain *out, struct error *err);

/* audit_verify() on the store's chain, showing progress if stderr is a terminal. */
int audit_verify_aloud(struct store *store, struct audit_check *check, struct error *err);
