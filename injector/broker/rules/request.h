/* One request of the task: what it asks for, whether it may, and the head that is sent for it. */
#pragma once

#include "injector/broker/parse/http.h"
#include "injector/broker/parse/target.h"
#include "injector/broker/rules/objection.h"

enum { PLACEMENTS_MAX = 4 };

/* Where a token stands, and so where its key will. */
struct placement {
	const struct credential *key;
	const char *header; /* its name, as the request holds it; NULL for the query */
	const char *before; /* the rest of the value or query */
	const char *after;
	bool basic; /* the whole is sent in base64 */
};

/* Starts as {0}. */
struct request {
	const struct site *site;
	struct http_head *head; /* left with only the headers that are passed on */
	struct target target;
	bool expects_continue;
	struct placement placements[PLACEMENTS_MAX];
	size_t placement_count;
	struct aws_claim *aws; /* NULL unless it is signed for AWS */

	const char *ask_route; /* set if it must wait for the owner */
	const struct credential *ask_key;
	struct meter_request metered;
	struct strings metered_headers;
	bool paid;         /* the meter gives its cost */
	int64_t flat_cost; /* otherwise */

	struct arena arena;
};

void request_cleanup(struct request *request);

/* Reads the target. Then request_summary_of() works, whatever else is wrong. */
int request_open(struct request *request, const struct site *site, struct http_head *head,
		 struct objection *objection);
struct request_summary request_summary_of(const struct request *request);

/* Applies every rule that the head alone decides. */
int request_judge(struct request *request, const struct policy *policy,
		  struct objection *objection);

/* Appends the head with the real keys in it, short of its framing and final blank line. */
void request_put_head(const struct request *request, const char *path, struct buffer *out);
