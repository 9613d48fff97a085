/* One kind of paid request: how to bound it, how to limit it, and how to read its bill. */
#pragma once

#include "injector/meter/cost.h"
#include "injector/meter/reply.h"

/* One run of a model within a call. */
struct pass {
	const char *model; /* NULL for the one that was asked for */
	struct tokens tokens;
};

struct usage {
	struct arena *arena;
	bool complete;               /* the reply came to its end */
	const struct demand *demand; /* without its request and body, which have gone */

	struct pass *passes;
	size_t pass_count;
	int64_t searches;
	struct amount cost; /* if the provider names it */
	bool priority;      /* these two start as the demand's */
	bool regional;
	bool input_final; /* no more input will be billed */
	bool final;       /* nothing more will be billed */
};

struct api {
	/* Fills in the demand, which has its model, its price, and the body's size as input. */
	void (*inspect)(struct demand *demand);
	/* NULL if a request cannot carry an output limit. */
	void (*limit)(struct demand *demand, int64_t tokens);

	/* The free route that counts input, if any: this in the place of the paid one's ending. */
	const char *count_ending;
	const char *count_fields; /* those that it takes; NULL if it takes the request wrapped */
	const char *count_result;

	const struct watch *watches;
	void (*read_usage)(const struct reply *reply, struct usage *usage);
};

extern const struct api anthropic_messages;
extern const struct api openai_chat, openai_embeddings, openai_responses, openai_compaction;
extern const struct api gemini_generation, gemini_embedding;

/* A paid route, under any prefix. A list of them ends with a NULL ending. */
struct paid_route {
	const char *ending;
	const struct api *api;
};

struct meter {
	const char *name;
	const struct paid_route *paid;
	const char *const *free; /* shell patterns for "METHOD /path" */
	json_t *(*error_body)(int status, const char *message);
	bool reseller; /* OpenRouter: see openrouter.c */
};

/* NULL if the request is not to a paid route. */
const struct paid_route *meter_paid_route(const struct meter *meter,
					  const struct meter_request *request);

/* The maker's price, for a model that OpenRouter names as MAKER/MODEL. */
bool openrouter_find_price(const struct prices *prices, const char *model, struct arena *arena,
			   struct price *out);
/* Before the API's own inspection: deals with OpenRouter's fields, and hides them from it. */
void openrouter_take_fields(struct demand *demand);
/* After it: keeps the call from any host that asks more than the bound allows for. */
void openrouter_limit_price(struct demand *demand);

/* A count that a provider reports; 0 if it is absent. */
int64_t count_at(const json_t *object, const char *key);

void usage_add_pass(struct usage *usage, const char *model, struct tokens tokens);
/* Notes the tier that a reply names, if it names one. */
void usage_note_tier(struct usage *usage, const char *tier);
/* Notes the cost that a reseller adds to a usage object. */
void usage_note_cost(struct usage *usage, const json_t *reported);
