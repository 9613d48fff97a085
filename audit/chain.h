/* Events form a keyed hash chain. The caller brings the key, the transaction and the head. */
#pragma once

#include "base/json.h"
#include "base/secret.h"
#include "base/sql/sql.h"

enum { AUDIT_KEY_SIZE = 32, AUDIT_HASH_SIZE = 32 };

/* The kind of event for a request or connection that was let out. */
#define AUDIT_ADMITTED "request.admitted"

/* An event never holds a secret, a body or a query string. */
struct audit_event {
	const char *kind; /* "secret.set", "task.start", "request.refused"... */
	const char *agent;
	const char *task;   /* or NULL, as may be agent, secret and detail */
	const char *secret; /* a name */
	json_t *detail;     /* an object; audit_append() releases it */
};

/* The chain's end, zeroed while it is empty. The caller stores and authenticates it. */
struct audit_head {
	int64_t sequence;
	unsigned char hash[AUDIT_HASH_SIZE];
};

struct audit_chain {
	struct sql *db;
	const struct secret *key;
	struct audit_head head;
};

/* The tables, for sql_define(). */
extern const char audit_schema[];

/* Within a write transaction. Advances chain->head. */
int audit_append(struct audit_chain *chain, const struct audit_event *event, struct error *err);

/* An event as it is stored. */
struct audit_record {
	int64_t sequence; /* from 1 */
	int64_t time;
	const char *kind;
	const char *agent;
	const char *task;
	const char *secret;
	const char *detail; /* JSON, or NULL */
	unsigned char hash[AUDIT_HASH_SIZE];
};

/* What the record's hash must be if it follows previous. */
struct audit_head audit_link(const struct secret *key, const struct audit_head *previous,
			     const struct audit_record *record);
