/* What a model call can cost at worst, and what it did cost. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/strings.h"
#include "injector/meter/prices.h"

/* One API's way of billing. */
struct meter;

/* NULL for an unknown name. */
const struct meter *meter_find(const char *name);

/* Appends an error reply in the provider's shape, or in a plain one if meter is NULL. */
void meter_error_body(const struct meter *meter, int status, const char *message,
		      struct buffer *out);

struct meter_request {
	const char *host;
	const char *method;
	const char *path;  /* normalised */
	const char *query; /* without the "?"; may be empty */
	/* Each as "name: value", with the name in lower case. */
	const struct strings *headers;
};

enum meter_route {
	METER_FREE,    /* forward it as it comes */
	METER_PAID,    /* collect the body and open a call */
	METER_UNKNOWN, /* no bound on its cost is known */
};

enum meter_route meter_route_of(const struct meter *meter, const struct meter_request *request);
/* Whether the path ends as a paid route's does, in any case. */
bool meter_resembles_paid(const struct meter *meter, const char *path);

/* Stands for a model that the request leaves to the provider's choice. */
#define ANY_MODEL "*"

struct meter_bound {
	const char *model;
	struct strings other_models; /* that may run too: fallbacks, and those of tools */
	int64_t wanted;              /* the worst cost of the request as it stands */
	int64_t minimum;       /* the same with its output limit lowered as far as is usable */
	const char *unbounded; /* the feature whose cost has no bound, or NULL */
	bool countable;        /* the provider's token counter may give a lower bound */
};

struct meter_call;

/*
 * body is decoded. It and the request stay the caller's, and valid until meter_call_fit() has
 * returned. A failure is a refusal, and its message names the way to allow the request.
 */
int meter_call_open(const struct meter *meter, const struct prices *prices,
		    const struct meter_request *request, const void *body, size_t len,
		    struct meter_call **out, struct error *err);
void meter_call_free(struct meter_call *call);
DEFINE_CLEANUP(meter_call)

const struct meter_bound *meter_call_bound(const struct meter_call *call);
/* Roughly the bytes that it takes beside the body, until meter_call_fit() has returned. */
size_t meter_call_memory(const struct meter_call *call);

/* The free POST that counts this call's input; then its reply, which may lower the bound. */
void meter_call_count_request(const struct meter_call *call, struct buffer *path,
			      struct buffer *body);
void meter_call_count_reply(struct meter_call *call, const void *body, size_t len);

/*
 * body holds the call's body, and is rewritten if that is needed for it to cost at most granted and
 * to ask for usage to be reported. Returns the output limit if that had to be lowered, else 0.
 */
int64_t meter_call_fit(struct meter_call *call, int64_t granted, struct buffer *body);

/* The decoded body of the reply, in pieces of any size. Memory stays bounded. */
void meter_call_read(struct meter_call *call, const void *bytes, size_t len);

/*
 * Whether usage was asked for on the client's behalf. It does not expect the event that brings it,
 * so meter_call_filter() is then called in the place of meter_call_read(), and gives the rest.
 */
bool meter_call_hides_usage(const struct meter_call *call);
void meter_call_filter(struct meter_call *call, const char *bytes, size_t len, bool is_last,
		       struct buffer *shown);

struct meter_charge {
	int64_t cost;
	bool estimated; /* final usage never came, so this is the reservation less what is known */
	int64_t input_tokens;
	int64_t output_tokens;
};

/* For a request that may have left. status is 0 if no reply began. */
struct meter_charge meter_call_charge(struct meter_call *call, int status, bool reply_complete);
