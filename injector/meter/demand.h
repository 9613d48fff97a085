/* What a request asks of a model, in the terms that bound its cost, and how an API notes them. */
#pragma once

#include "injector/meter/meter.h"

enum { NO_LIMIT = -1 };

struct demand {
	const struct meter_request *request;
	json_t *body;  /* its outline */
	json_t *patch; /* what is to change in the body before it leaves */
	struct arena *arena;

	const char *model;
	struct strings other_models;
	struct price price;

	int64_t input;            /* at most this many tokens, unless... */
	bool fills_window;        /* ...some content's size does not show in the request */
	bool uncountable;         /* content may change after it was counted */
	bool has_files;           /* such as PDFs */
	bool may_be[TOKEN_KINDS]; /* what input may be billed as, beside plain input */
	int64_t largest_tool;     /* in bytes */

	int64_t limit;        /* on each generation's tokens, or NO_LIMIT */
	int64_t generations;  /* 0 if there is no output */
	int64_t extra_output; /* tokens of each that the limit does not cover */

	bool usage_added; /* the stream will have an event that the client did not ask for */
	bool priority;
	bool regional;       /* pays the surcharge for staying in one region */
	bool maybe_regional; /* or may, by a setting that the request does not show */

	const char *unbounded; /* the first feature whose cost has no bound */
	const char *malformed; /* the first field that a provider might read otherwise than we do */
};

/* Whether word is one of a list that spaces separate. NULL is not. */
bool listed(const char *list, const char *word);

/* The member, or NULL if it is absent or null. */
json_t *member(const json_t *object, const char *key);

/* The member as a word: NULL if it is absent or null, and "?" if it is anything but a word. */
const char *word_at(const json_t *object, const char *key);

/* Visits the objects of a list, or a lone one in its place, as lenient providers do. */
void demand_each(struct demand *demand, json_t *list,
		 void (*visit)(struct demand *demand, json_t *element));

/* Notes a feature with no bound: what it is, and the request's name for it. */
void demand_unbounded(struct demand *demand, const char *what, const char *name);

/* Notes a tool that the provider runs, and any model that runs in it. */
void demand_provider_tool(struct demand *demand, const json_t *tool);

/* Notes the models that the body's own fields add to the one that it names. */
void demand_other_models(struct demand *demand);

/* Any field outside the list may cost anything. */
void demand_known_fields(struct demand *demand, json_t *object, const char *list);

/* A field that holds a whole number, or fallback if it is absent. */
int64_t demand_number(struct demand *demand, const json_t *object, const char *key,
		      int64_t fallback);

/* An image costs by its pixels, never more than most_tokens; data is its encoded form, if any. */
void demand_image(struct demand *demand, const json_t *data, int64_t most_tokens);

/* Notes the cache writes that an object's cache_control asks for. */
void demand_cache_control(struct demand *demand, const json_t *object);

/* Notes the faster tier, which has a bound only if its price is known. */
void demand_priority(struct demand *demand);

/* Sets a field of the body to send; within names the object that holds it, or is NULL. */
void demand_change(struct demand *demand, const char *within, const char *key, json_t *value);

/* Keeps a budget for thinking below a lowered limit, with room left for the answer. */
void demand_fit_thinking(struct demand *demand, const char *within, const char *key, int64_t limit);
