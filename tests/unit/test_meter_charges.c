/* What a reply says that a call cost. */
#include "tests/unit/metered.h"

#include "base/io.h"

#define SONNET "{'model':'claude-sonnet-4-5','max_tokens':1000}"
#define GPT "{'model':'gpt-5.4','max_tokens':1000}"
#define START(usage) "event: message_start\ndata: {'message':{'usage':{" usage "}}}\n\n"
#define DELTA(usage) "data: {'delta':{'stop_reason':'end_turn'},'usage':{" usage "}}\n\n"

static struct meter_charge charge_for(const char *target, const char *request, const char *reply,
				      int status, bool complete)
{
	AUTO(metered) metered = {0};

	metered_fit(&metered, metered_open(&metered, target, request)->wanted);
	for (const char *byte = requoted(&metered, reply); *byte; byte++)
		meter_call_read(metered.call, byte, 1);
	return meter_call_charge(metered.call, status, complete);
}

TEST(usage_is_priced)
{
	static const struct {
		const char *target, *request, *reply;
		int64_t cost; /* in millionths of a dollar */
	} cases[] = {
		{MESSAGES, SONNET, "{'usage':{'input_tokens':1000,'output_tokens':200}}", 6000},
		{MESSAGES, SONNET,
		 START("'input_tokens':10,'cache_read_input_tokens':1000,"
		       "'cache_creation_input_tokens':300,"
		       "'cache_creation':{'ephemeral_1h_input_tokens':100},'output_tokens':1")
			 DELTA("'input_tokens':null,'output_tokens':20"),
		 30 + 300 + 750 + 600 + 300},
		{MESSAGES, SONNET,
		 "{'usage':{'input_tokens':1000,'output_tokens':0,'inference_geo':'us',"
		 "'server_tool_use':{'web_search_requests':2}}}",
		 3300 + 20000},
		{MESSAGES,
		 "{'model':'claude-sonnet-4-5','inference_geo':'us','cache_control':{'ttl':'1h'}}",
		 "{'usage':{'cache_creation_input_tokens':1000,'output_tokens':0}}", 6600},
		{CHAT, GPT, "{'usage':{'prompt_tokens':1000,'completion_tokens':200}}", 5500},
		{CHAT, GPT,
		 ": a comment with {'\r\n\r\ndata: "
		 "{'choices':[{'finish_reason':'stop'}],'usage':null}\r\n\r\n"
		 "data: {'usage':{'prompt_tokens':1000,'completion_tokens':200}}\r\n\r\n"
		 "data: {'usage':null}\r\n\r\ndata: [DONE]\r\n\r\n",
		 5500},
		{CHAT, GPT,
		 "{'service_tier':'priority','usage':{'prompt_tokens':1000,'completion_tokens':200}"
		 "}",
		 11000},
		{CHAT, GPT, "{'usage':{'prompt_tokens':272000,'completion_tokens':200}}", 683000},
		{CHAT, GPT, "{'usage':{'prompt_tokens':272002,'completion_tokens':200}}", 1364510},
		{CHAT, GPT, "{'usage':{'prompt_tokens':1000,'cost':0}}", 2500},
		{RESPONSES, "{'model':'gpt-5.4'}",
		 "data: {'response':{'status':'incomplete','usage':{'input_tokens':1000,"
		 "'output_tokens':200}}}\n",
		 5500},
		{GEMINI_MODELS "gemini-2.5-flash:generateContent", "{}",
		 "{'usageMetadata':{'promptTokenCount':1100,'promptTokensDetails':[{'modality':"
		 "'AUDIO','tokenCount':1000}],'thoughtsTokenCount':10}}",
		 1000 + 30 + 25},
		{OPENROUTER, "{'model':'openai/gpt-4o'}",
		 "{'usage':{'prompt_tokens':9,'cost':0.0001,'is_byok':true,"
		 "'cost_details':{'upstream_inference_cost':0.002}}}",
		 2100},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct meter_charge charge =
			charge_for(cases[i].target, cases[i].request, cases[i].reply, 200, true);
		if (charge.estimated || charge.cost != cases[i].cost * MICRO)
			fail_test("%s cost %s", cases[i].reply, format_money(charge.cost).text);
	}
}

TEST(what_a_model_writes_cannot_pass_for_usage)
{
#define FORGED "'usage':{'input_tokens':1,'output_tokens':1}"
	const char *reply = "{'usage':{'input_tokens':1000,'output_tokens':200},'content':["
			    "{'text':'\\\\\\'}],"
			    "\\'usage\\':{}\\\\'},{'input':{" FORGED ",'':{" FORGED
			    "},'a':[[[[[[[{" FORGED "}]]]]]]]}}]}";

	assert_int_equal(charge_for(MESSAGES, SONNET, reply, 200, true).cost, 6000 * MICRO);
}

TEST(without_final_usage_the_reservation_is_charged)
{
	static const char *const cases[][3] = {
		{MESSAGES, SONNET, "{}"},
		{MESSAGES, SONNET, "{'usage':{'input_tokens':1,'output_tokens':2"},
		{CHAT, GPT, "{'usage':{'prompt_tokens':0,'completion_tokens':0}}"},
		{CHAT, GPT, "data: {'choices':[{'finish_reason':'stop'}]}\n\ndata: [DONE]\n\n"},
		{CHAT, GPT,
		 "data: {'usage':{'prompt_tokens':1}}\n\ndata: {'usage':{'prompt_tokens':1}}\n\n"},
		{RESPONSES, "{'model':'gpt-4o'}", "{'status':'queued','usage':null}"},
		{GEMINI, "{}", "data: {'usageMetadata':{'promptTokenCount':5}}\r\n\r\n"},
		{GEMINI, "{}", "[{'usageMetadata':{'promptTokenCount':5}}]"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(metered) metered = {0};
		struct meter_charge charge =
			charge_for(cases[i][0], cases[i][1], cases[i][2], 200, true);

		assert_true(charge.estimated);
		assert_int_equal(charge.cost,
				 metered_open(&metered, cases[i][0], cases[i][1])->wanted);
	}
}

TEST(a_broken_stream_is_charged_its_known_input_and_its_whole_limit)
{
	struct meter_charge charge = charge_for(
		MESSAGES, SONNET, START("'input_tokens':10,'output_tokens':1"), 200, false);

	assert_true(charge.estimated);
	assert_int_equal(charge.cost, (30 + 15000) * MICRO);
}

TEST(errors_are_free_unless_the_model_may_have_run)
{
	static const int unbilled[] = {307, 400, 401, 429, 500, 503, 529},
			 unknown[] = {0, 502, 504};

	for (size_t i = 0; i < COUNT_OF(unbilled); i++)
		assert_int_equal(charge_for(MESSAGES, SONNET, "<html>", unbilled[i], true).cost, 0);
	for (size_t i = 0; i < COUNT_OF(unknown); i++)
		assert_true(charge_for(MESSAGES, SONNET, "", unknown[i], false).cost >
			    15000 * MICRO);
}

TEST(usage_that_the_client_did_not_ask_for_is_hidden_from_it)
{
#define TEXT "data: {'choices':[{'finish_reason':'stop'}],'usage':{'prompt_tokens':9}}\r\n\r\n"
#define USAGE "data: {'choices':[],'usage':{'prompt_tokens':1000}}\r\n\r\n"
	for (size_t step = 1; step < 200; step++) {
		AUTO(metered) metered = {0};
		const char *reply = requoted(&metered, TEXT USAGE "data: [DONE]");

		metered_open(&metered, CHAT, "{'model':'gpt-4o','stream':true}");
		assert_true(meter_call_hides_usage(metered.call));
		for (size_t len = 0; *reply; reply += len) {
			len = strnlen(reply, step);
			meter_call_filter(metered.call, reply, len, !reply[len], &metered.sent);
		}
		assert_string_equal(metered.sent.bytes, requoted(&metered, TEXT "data: [DONE]"));
		assert_int_equal(meter_call_charge(metered.call, 200, true).cost, 2500 * MICRO);
	}
}

enum { MODEL = 1, UNCACHED, READ, WRITTEN, WRITTEN_HOUR, OUTPUT, SEARCHES = 8, REPORTED_COST };
enum { REQUEST_FILE = 1, URL = 3 };

static const char *recorded(struct metered *metered, const char *name)
{
	AUTO(buffer) file = {0};
	const char *data = getenv("VAULT_TEST_DATA");
	struct error err;

	if (!data || read_file(arena_printf(&metered->arena, "%s/responses/%s", data, name),
			       1 << 20, &file, &err) < 0)
		return NULL;
	return arena_strdup(&metered->arena, buffer_text(&file));
}

/* Prices each kind of token of each model apart, so that only the right counts give the sum. */
static struct meter_charge expect(struct metered *metered, const char *reply_file)
{
	struct strings rows =
		strings_split(&metered->arena, recorded(metered, "expected.tsv"), "\n");
	struct meter_charge expected = {0};
	int64_t rate = 1;

	FOR_EACH_STRING (row, &rows) {
		static const int columns[] = {UNCACHED, OUTPUT, READ, WRITTEN, WRITTEN_HOUR};
		const char **cells = strings_split(&metered->arena, row, "\t").items;
		struct price price = {cells[MODEL], .web_search = amount_of(10 * DOLLAR)};

		if (!equal(cells[0], reply_file))
			continue;
		for (size_t kind = 0; kind < COUNT_OF(columns); kind++, rate = rate * 3 + 1) {
			int64_t count = strtol(cells[columns[kind]], NULL, 10);
			price.rates[kind] = amount_of(rate * DOLLAR);
			expected.cost += count * rate * MICRO;
			*(kind == TOKENS_OUTPUT ? &expected.output_tokens
						: &expected.input_tokens) += count;
		}
		expected.cost += strtol(cells[SEARCHES], NULL, 10) * DOLLAR / 100;
		expected.estimated = equal(cells[UNCACHED], "-");
		parse_money(cells[REPORTED_COST], &expected.cost, &(struct error){0});
		metered_price(metered, price);
	}
	return expected;
}

static const char *target_of(struct metered *metered, const char *url)
{
	const char *host = url + strlen("https://"), *path = strchr(host, '/');
	const char *meter = strstr(url, "googleapis") ? "gemini" : "openai";

	if (starts_with(host, "api.anthropic") || starts_with(host, "openrouter"))
		meter = *host == 'a' ? "anthropic" : "openrouter";
	return arena_printf(&metered->arena, "%s %.*s %s", meter, (int)(path - host), host, path);
}

static void check_recording(const char **source, uint64_t *seed)
{
	AUTO(metered) metered = {0};
	struct meter_charge expected = expect(&metered, source[0]);
	const char *request = recorded(&metered, source[REQUEST_FILE]);
	const char *reply = recorded(&metered, source[0]);
	struct error err;

	for (size_t largest = 1; largest < 100000; largest *= 3) {
		assert_ok(metered_try(&metered, target_of(&metered, source[URL]),
				      request ? request : "{\"model\":\"claude-sonnet-4-6\"}",
				      &err));
		for (size_t at = 0, left = strlen(reply), len = 0; left > 0;
		     at += len, left -= len) {
			len = 1 + random_below(seed, largest < left ? largest : left);
			meter_call_read(metered.call, reply + at, len);
		}
		struct meter_charge charge = meter_call_charge(metered.call, 200, true);
		if (charge.input_tokens != expected.input_tokens ||
		    charge.output_tokens != expected.output_tokens ||
		    charge.estimated != expected.estimated ||
		    charge.cost != (expected.estimated ? metered.bound->wanted : expected.cost))
			fail_test("%s cost %s", source[0], format_money(charge.cost).text);
		assert_true(metered.bound->unbounded || !request ||
			    charge.cost <= metered.bound->wanted);
	}
}

TEST(recordings_yield_their_counts_at_any_chunking)
{
	AUTO(metered) metered = {0};
	const char *sources = recorded(&metered, "sources.tsv");
	uint64_t seed = 1;

	if (!sources)
		skip();
	struct strings rows = strings_split(&metered.arena, sources, "\n");
	assert_true(rows.count > 17);
	for (size_t i = 1; i < rows.count; i++)
		check_recording(strings_split(&metered.arena, rows.items[i], "\t").items, &seed);
}

TEST(any_bytes_can_be_read_as_a_reply)
{
	static const char *const pieces[] = {"{",
					     "}",
					     "[",
					     "]",
					     "\"",
					     ":",
					     ",",
					     "\\",
					     "\n",
					     "data",
					     "\"usage\":",
					     "\"message\":",
					     "\"input_tokens\":1e99"};
	uint64_t seed = 2;

	for (int round = 0; round < 2000; round++) {
		AUTO(metered) metered = {0};
		metered_open(&metered, MESSAGES, SONNET);
		for (int i = 0; i < 60; i++) {
			const char *piece = pieces[random_below(&seed, COUNT_OF(pieces))];
			meter_call_read(metered.call, piece, strlen(piece));
		}
		assert_in_range(meter_call_charge(metered.call, 200, true).cost, 1, AMOUNT_MAX);
	}
}

RUN_TESTS(cmocka_unit_test(usage_is_priced),
	  cmocka_unit_test(what_a_model_writes_cannot_pass_for_usage),
	  cmocka_unit_test(without_final_usage_the_reservation_is_charged),
	  cmocka_unit_test(a_broken_stream_is_charged_its_known_input_and_its_whole_limit),
	  cmocka_unit_test(errors_are_free_unless_the_model_may_have_run),
	  cmocka_unit_test(usage_that_the_client_did_not_ask_for_is_hidden_from_it),
	  cmocka_unit_test(recordings_yield_their_counts_at_any_chunking),
	  cmocka_unit_test(any_bytes_can_be_read_as_a_reply))
