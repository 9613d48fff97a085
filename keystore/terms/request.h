/* What is asked and answered about one request. The broker and the ledger share these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct request_summary {
	const char *secret; /* its name, or NULL if the request carries none */
	const char *host;
	const char *method; /* NULL, as is path, for a connection that is relayed */
	const char *path;   /* without the query */
};

struct admission {
	struct request_summary request;
	const char *model; /* NULL if it is not a model call */
	int64_t wanted;    /* its worst cost as it stands; 0 if it is free */
	int64_t minimum;   /* the least that it can be lowered to */
	bool unbounded;    /* may cost more than wanted: one at a time, under --soft-cap */
};

enum verdict {
	VERDICT_ADMITTED,
	VERDICT_WAIT, /* it may fit once other reservations settle */
	VERDICT_OVER_CAP,
	VERDICT_OVER_PARENT_CAP,
	VERDICT_OVER_DAILY_CAP,
	VERDICT_OVER_REQUESTS,
	VERDICT_EXPIRED,
	VERDICT_REVOKED,     /* the task, an ancestor or the agent */
	VERDICT_WITHDRAWN,   /* the secret was revoked or removed */
	VERDICT_UNAVAILABLE, /* the store did not answer */
};

struct decision {
	enum verdict verdict;
	int64_t reservation;    /* 0 if nothing was reserved */
	int64_t granted;        /* from minimum to wanted */
	int64_t available;      /* under the tightest cap: neither spent nor reserved */
	int64_t reserved;       /* by other requests, under that cap */
	int64_t secret_version; /* the one that the request must carry */
};

struct settlement {
	int64_t reservation;
	int64_t cost;
	bool estimated; /* no final usage arrived */
	int status;     /* of the reply, or 0 */
	int64_t input_tokens;
	int64_t output_tokens;
	int64_t lowered_limit; /* the output limit, if the broker lowered it; else 0 */
};

enum { APPROVAL_ID_SIZE = 9 }; /* eight hexadecimal digits and a NUL byte */

/* A request, or a connection to a host outside the task's list, that waits for the owner. */
struct question {
	struct request_summary request;
	const char *route;   /* the --ask route that matched; NULL when it is about the host */
	const char *digest;  /* of all that would be sent; equal only for an identical request */
	const char *excerpt; /* the masked start of the query and body; may be empty */
};

/* For one task. A further question is answered ANSWER_CROWDED, and is not kept. */
enum { PENDING_APPROVALS_MAX = 64 };

enum answer_state { ANSWER_PENDING, ANSWER_APPROVED, ANSWER_DENIED, ANSWER_CROWDED };

struct answer {
	enum answer_state state;
	char id[APPROVAL_ID_SIZE];
};
