/* The bound of a model call, the request that is sent for it, and the usage in its reply. */
#include "injector/meter/meter.h"

#include "tests/fuzz/fuzz.h"

static const struct endpoint {
	const char *meter, *host, *path;
} endpoints[] = {
	{"anthropic", "api.anthropic.com", "/v1/messages"},
	{"openai", "api.openai.com", "/v1/chat/completions"},
	{"openai", "api.openai.com", "/v1/responses"},
	{"openai", "api.openai.com", "/v1/responses/compact"},
	{"openai", "api.openai.com", "/v1/embeddings"},
	{"gemini", "generativelanguage.googleapis.com",
	 "/v1/models/gemini-2.5-pro:generateContent"},
	{"gemini", "generativelanguage.googleapis.com",
	 "/v1/models/gemini-embedding-001:batchEmbedContents"},
	{"openrouter", "openrouter.ai", "/api/v1/chat/completions"},
};

/* NULL if the call is refused. */
static struct meter_call *open_call(const struct endpoint *endpoint, struct wire body,
				    struct arena *arena)
{
	static const struct strings no_headers;
	static struct prices *prices;
	struct meter_request *request = arena_alloc(arena, 1, sizeof *request);
	struct meter_call *call = NULL;
	struct error err;

	REQUIRE(prices || prices_load(NULL, 0, &prices, &err) == 0);
	*request = (struct meter_request){endpoint->host, "POST", endpoint->path, "", &no_headers};
	meter_call_open(meter_find(endpoint->meter), prices, request, body.next, body.left, &call,
			&err);
	return call;
}

static void check_request(struct wire input, struct arena *arena)
{
	enum { SHARES = 8 };
	const struct endpoint *endpoint = &endpoints[take_choice(&input, COUNT_OF(endpoints))];
	int64_t share = (int64_t)take_choice(&input, SHARES + 1);
	AUTO(meter_call) *call = open_call(endpoint, input, arena);
	AUTO(buffer) path = {0}, counted = {0}, sent = {0};

	if (!call)
		return;
	const struct meter_bound bound = *meter_call_bound(call);
	REQUIRE(0 <= bound.minimum && bound.minimum <= bound.wanted && bound.wanted <= AMOUNT_MAX);
	if (bound.countable)
		meter_call_count_request(call, &path, &counted);
	int64_t granted = bound.wanted - (bound.wanted - bound.minimum) / SHARES * share;
	buffer_append(&sent, input.next, input.left);
	meter_call_fit(call, granted, &sent);
	REQUIRE(bound.unbounded || meter_call_charge(call, 0, false).cost <= granted);
	if (!is_json(input))
		return; /* the provider refuses it, free of charge */
	REQUIRE(is_json(bytes_of(&sent)) && (!bound.countable || is_json(bytes_of(&counted))));

	/* What is sent keeps to the grant by itself, but for the few bytes that were added. */
	AUTO(meter_call) *again = open_call(endpoint, bytes_of(&sent), arena);
	REQUIRE(again && equal(meter_call_bound(again)->model, bound.model));
	REQUIRE(bound.unbounded || meter_call_bound(again)->wanted <= granted + DOLLAR / 10);
}

static struct meter_charge charge_for(const struct endpoint *endpoint, struct wire reply,
				      size_t step, struct arena *arena)
{
	static const char body[] = "{\"model\":\"gpt-5.5\",\"stream\":true}";
	AUTO(meter_call) *call = open_call(endpoint, wire_of(body, strlen(body)), arena);
	AUTO(buffer) sent = {0}, shown = {0};
	size_t len = reply.left;

	REQUIRE(call);
	meter_call_fit(call, meter_call_bound(call)->wanted, &sent);
	while (reply.left > 0) {
		struct wire piece = take_piece(&reply, step);
		if (meter_call_hides_usage(call))
			meter_call_filter(call, piece.next, piece.left, reply.left == 0, &shown);
		else
			meter_call_read(call, piece.next, piece.left);
	}
	REQUIRE(shown.len <= len);
	return meter_call_charge(call, 200, true);
}

static void check_reply(struct wire input, struct arena *arena)
{
	const struct endpoint *endpoint = &endpoints[take_choice(&input, COUNT_OF(endpoints))];
	size_t step = 1 + take_choice(&input, 64);
	struct meter_charge whole = charge_for(endpoint, input, SIZE_MAX, arena);
	struct meter_charge pieced = charge_for(endpoint, input, step, arena);

	/* The supervisor takes a larger figure for a broken broker. */
	REQUIRE(0 <= whole.cost && whole.cost <= AMOUNT_MAX);
	REQUIRE(0 <= whole.input_tokens && whole.input_tokens <= AMOUNT_MAX);
	REQUIRE(0 <= whole.output_tokens && whole.output_tokens <= AMOUNT_MAX);
	REQUIRE(whole.cost == pieced.cost && whole.estimated == pieced.estimated);
}

PARSERS({'q', check_request}, {'a', check_reply});
