/* A metered call, from its request to its charge. */
#pragma once

#include "injector/meter/api.h"
#include "injector/meter/outline.h"

struct meter_call {
	struct arena arena;
	const struct meter *meter;
	const struct prices *prices;
	const struct paid_route *route;
	const char *provider; /* its name in imported prices, going by the host */
	struct span body;
	size_t values; /* of JSON, in the body */
	struct demand demand;
	struct meter_bound bound;
	int64_t limit;      /* on each generation: the request's, or what stands in for it */
	bool limit_is_ours; /* the provider keeps to it only if the request is changed to say so */
	struct reply reply;
	struct buffer line; /* of a stream that is filtered, until it ends */
	bool hiding;        /* the event that the line belongs to */
};

/* The price of a model at this call's host. */
bool call_find_price(struct meter_call *call, const char *model, struct price *out);
