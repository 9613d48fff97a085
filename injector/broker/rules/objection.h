/* Why a request goes no further, as the client is told. */
#pragma once

#include <llhttp.h>

#include "injector/broker/rules/site.h"

struct objection {
	int status;
	const char *reason; /* one word, for the record; NULL while there is no objection */
	struct error error; /* what was refused, and what would allow it */
};

/* Evaluates to a negative number, as fail() does. status is the end of an HTTP_STATUS_ name. */
#define object(objection, status, reason, ...) \
	(error_set(&(objection)->error, EPERM, __VA_ARGS__), object_as(objection, status, reason))

/* The same, for a message that is already in objection->error. */
#define object_as(objection, status, reason) objection_set(objection, HTTP_STATUS_##status, reason)

static inline int objection_set(struct objection *objection, int status, const char *reason)
{
	objection->status = status;
	objection->reason = reason;
	return -EPERM;
}

/* The objection that a verdict other than VERDICT_ADMITTED stands for. */
int object_to_verdict(struct objection *objection, const struct broker_plan *plan,
		      const struct admission *admission, const struct decision *decision);

/* Whether it is an agent's own telemetry or housekeeping, which works well enough refused. */
bool request_is_routine(const struct request_summary *request);
