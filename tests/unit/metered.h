/* Opening metered calls, for the meter's tests. */
#pragma once

#include "tests/unit/unit.h"

#include "base/units.h"
#include "injector/meter/meter.h"

/* Millionths of a dollar: what a token costs at a dollar per million. */
#define MICRO INT64_C(1000)

#define MESSAGES "anthropic api.anthropic.com /v1/messages"
#define CHAT "openai api.openai.com /v1/chat/completions"
#define RESPONSES "openai api.openai.com /v1/responses"
#define GEMINI_MODELS "gemini generativelanguage.googleapis.com /v1beta/models/"
#define GEMINI GEMINI_MODELS "gemini-3.8-flash:generateContent"
#define OPENROUTER "openrouter openrouter.ai /api/v1/chat/completions"

/* Starts as {0}. A test may set headers and prices before it opens a call. */
struct metered {
	struct arena arena;
	struct strings headers;
	struct prices *prices;
	struct meter_request request;
	const char *body;
	struct meter_call *call;
	const struct meter_bound *bound;
	struct buffer sent;
};

static inline void metered_cleanup(struct metered *metered)
{
	meter_call_free(metered->call);
	prices_free(metered->prices);
	buffer_cleanup(&metered->sent);
	arena_cleanup(&metered->arena);
}

/* The tests write JSON with single quotes. */
static inline char *requoted(struct metered *metered, const char *text)
{
	char *copy = arena_strdup(&metered->arena, text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return copy;
}

/* target is "METER HOST PATH[?QUERY]". */
static inline int metered_try(struct metered *metered, const char *target, const char *body,
			      struct error *err)
{
	struct strings words = strings_split(&metered->arena, target, " ?");

	meter_call_free(TAKE(metered->call));
	if (!metered->prices)
		TRY(prices_load(NULL, 0, &metered->prices, err));
	metered->request =
		(struct meter_request){words.items[1], "POST", words.items[2],
				       words.count > 3 ? words.items[3] : "", &metered->headers};
	metered->body = body;
	TRY(meter_call_open(meter_find(words.items[0]), metered->prices, &metered->request, body,
			    strlen(body), &metered->call, err));
	metered->bound = meter_call_bound(metered->call);
	return 0;
}

static inline const struct meter_bound *metered_open(struct metered *metered, const char *target,
						     const char *body)
{
	struct error err;

	assert_ok(metered_try(metered, target, requoted(metered, body), &err));
	return metered->bound;
}

/* Leaves the body to send in metered->sent. */
static inline int64_t metered_fit(struct metered *metered, int64_t granted)
{
	buffer_cleanup(&metered->sent);
	buffer_append_text(&metered->sent, metered->body);
	return meter_call_fit(metered->call, granted, &metered->sent);
}

/* Has the owner set this price. */
static inline void metered_price(struct metered *metered, struct price price)
{
	AUTO(buffer) stored = {0};
	struct error err;

	price.source = price.source ? price.source : PRICE_SET;
	price.date = "2027-01-01";
	if (!metered->prices)
		assert_ok(prices_load(NULL, 0, &metered->prices, &err));
	prices_amend(metered->prices, &(struct price_list){&price, 1}, &stored);
	prices_free(TAKE(metered->prices));
	assert_ok(prices_load(stored.bytes, stored.len, &metered->prices, &err));
}
