/* What a request can cost at worst, and how it is made to fit. */
#include "tests/unit/metered.h"

#define SONNET "'model':'claude-sonnet-4-5','max_tokens':1000"
#define GPT "'model':'gpt-4o','max_tokens':1000"
#define ASTRA "'model':'gpt-6.3-astra'"
#define USER_SAYS(part) "'messages':[{'role':'user','content':[" part "]}]"

static char *filler(struct metered *metered, size_t len)
{
	return memset(arena_alloc(&metered->arena, len + 1, 1), 'A', len);
}

static int64_t wanted(const char *target, const char *body)
{
	AUTO(metered) metered = {0};
	const struct meter_bound *bound = metered_open(&metered, target, body);

	if (bound->unbounded)
		fail_test("%s has no bound: %s", body, bound->unbounded);
	return bound->wanted;
}

static void assert_sent(struct metered *metered, const char *body)
{
	assert_string_equal(buffer_text(&metered->sent), requoted(metered, body));
}

TEST(a_small_call_reserves_little_more_than_its_output)
{
	assert_in_range(wanted(CHAT, "{'model':'gpt-4o','max_tokens':10000}"), DOLLAR / 10,
			DOLLAR / 10 + 500 * MICRO);
	assert_in_range(wanted(MESSAGES, "{" SONNET ",'inference_geo':'global'}"), 15000 * MICRO,
			15500 * MICRO);
}

TEST(features_that_cost_more_raise_the_bound)
{
	static const struct {
		const char *target, *body;
		int64_t least; /* in millionths of a dollar */
	} cases[] = {
		{CHAT, "{" GPT ",'n':8}", 80000},
		{CHAT, "{" GPT ",'max_completion_tokens':9000}", 90000},
		{CHAT, "{" GPT ",'service_tier':'priority'}", 17000},
		{CHAT, "{'model':'gpt-4o'}", 163840},
		{CHAT, "{'model':'gpt-4o','max\\u005ftokens':16000}", 160000},
		{CHAT, "{" GPT "," USER_SAYS("{'type':'file','file':{'file_id':'f'}}") "}", 330000},
		{CHAT, "{" GPT "," USER_SAYS("{'type':'image_url','image_url':{'url':'h'}}") "}",
		 130000},
		{"openai eu.api.openai.com /v1/chat/completions", "{" GPT "}", 11000},
		{"openai x.azure.com /openai/deployments/o1-pro/chat/completions", "{" GPT "}",
		 600000},
		{RESPONSES, "{" ASTRA ",'previous_response_id':'r'}", 21000000},
		{RESPONSES, "{" ASTRA ",'input':[{'id':'msg_1'}]}", 21000000},
		{RESPONSES, "{" ASTRA ",'input':[{'type':'reasoning','id':'rs_1'}]}", 21000000},
		{RESPONSES "/compact", "{" ASTRA ",'max_output_tokens':16}", 5120000},
		{MESSAGES, "{" SONNET "}", 16500},
		{MESSAGES, "{" SONNET ",'container':'c'}", 600000},
		{MESSAGES, "{" SONNET "," USER_SAYS("{'type':'new_block'}") "}", 1200000},
		{MESSAGES,
		 "{" SONNET "," USER_SAYS("{'type':'document','source':{'type':'content','content':"
					  "[{'type':'document'}]}}") "}",
		 600000},
		{MESSAGES, "{'model':'claude-opus-4-7','max_tokens':1000,'speed':'fast'}", 150000},
		{MESSAGES, "{" SONNET "," USER_SAYS("{'type':'document','source':{}}") "}", 600000},
		{MESSAGES,
		 "{" SONNET "," USER_SAYS("{'type':'tool_result','content':[{'type':'document',"
					  "'cache_control':{'ttl':'1h'}}]}") "}",
		 1200000},
		{MESSAGES,
		 "{'model':'claude-haiku-5-5','max_tokens':0," USER_SAYS("{'type':'document'}") "}",
		 500000},
		{GEMINI, "{'generation_config':{'max_output_tokens':1000,'candidate_count':4}}",
		 30000},
		{GEMINI, "{'generationConfig':{'maxOutputTokens':0}}", 491520},
		{GEMINI, "{'service_tier':'priority'}", 884736},
		{GEMINI, "{'cached_content':'c'}", 2000000},
		{GEMINI, "{'contents':{'parts':{'file_data':{'mime_type':'image/png'}}}}", 2000000},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (wanted(cases[i].target, cases[i].body) < cases[i].least * MICRO)
			fail_test("the bound of %s is too low", cases[i].body);
}

TEST(a_batch_of_embeddings_is_bounded_by_all_of_its_text)
{
	AUTO(metered) metered = {0};
	const char *request = arena_printf(&metered.arena, "{'content':{'parts':[{'text':'%s'}]}}",
					   filler(&metered, 2000));
	const char *batch =
		arena_printf(&metered.arena, "{'requests':[%s,%s,%s]}", request, request, request);

	/* At worst a byte is a token, at $0.15 a million. */
	assert_in_range(wanted(GEMINI_MODELS "gemini-embedding-001:batchEmbedContents", batch),
			900 * MICRO, 1200 * MICRO);
}

TEST(a_header_that_widens_the_window_raises_the_bound)
{
	AUTO(metered) metered = {0};

	strings_add(&metered.arena, &metered.headers, "anthropic-beta: a,context-1m-2025-08-07");
	metered_open(&metered, MESSAGES, "{" SONNET "," USER_SAYS("{'type':'document'}") "}");
	assert_true(metered.bound->minimum > 3 * DOLLAR);
}

TEST(features_without_a_bound_are_named)
{
	static const char *const cases[][3] = {
		{MESSAGES, "{" SONNET ",'tools':[{'type':'web_search_20250305'}]}", "web_search"},
		{MESSAGES, "{" SONNET ",'tools':[{'type':'bash_code_20250101'}]}", "bash_code"},
		{MESSAGES, "{" SONNET ",'tools':[{'type':'custom\\u0000x'}]}", "tool"},
		{MESSAGES, "{" SONNET ",'mcp_servers':[]}", "mcp_servers"},
		{MESSAGES, "{" SONNET ",'fallbacks':[{'model':'claude-fable-5'}]}", "fallbacks"},
		{MESSAGES, "{" SONNET ",'speed':'fast'}", "--priority"},
		{MESSAGES, "{" SONNET ",'speed':'warp'}", "warp"},
		{MESSAGES, "{" SONNET ",'cache_control':{'ttl':'1d'}}", "1d"},
		{MESSAGES, "{" SONNET ",'context_management':{'edits':[{'type':'compact_1'}]}}",
		 "compact"},
		{MESSAGES,
		 "{" SONNET
		 "," USER_SAYS("{'type':'tool_addition','tool':{'type':'tool_definition',"
			       "'definition':{'type':'web_fetch_20250910'}}}") "}",
		 "web_fetch"},
		{CHAT, "{" GPT ",'Max_Tokens':99999}", "Max_Tokens"},
		{CHAT, "{" GPT ",'web_search_options':{}}", "web_search_options"},
		{CHAT, "{" GPT ",'modalities':['text','audio']}", "audio"},
		{CHAT, "{" GPT ",'service_tier':'ultrafast'}", "ultrafast"},
		{RESPONSES, "{" ASTRA ",'background':true}", "background"},
		{RESPONSES, "{" ASTRA ",'reasoning':{'mode':'pro'}}", "pro"},
		{RESPONSES, "{" ASTRA ",'prompt_cache_options':{'ttl':'12h'}}", "12h"},
		{RESPONSES, "{" ASTRA ",'tools':[{'type':'shell','environment':{'type':'c'}}]}",
		 "shell"},
		{RESPONSES,
		 "{" ASTRA ",'input':[{'type':'additional_tools','tools':[{'type':'namespace',"
		 "'tools':[{'type':'mcp'}]}]}]}",
		 "mcp"},
		{RESPONSES,
		 "{" ASTRA ",'input':[{'type':'configuration_update','tools':{'add':[{'type':"
		 "'web_search'}]}}]}",
		 "web_search"},
		{GEMINI, "{'tools':[{'google_search':{}}]}", "google_search"},
		{GEMINI, "{'tools':{'urlContext':{}}}", "urlContext"},
		{GEMINI, "{'serviceTier':'express'}", "express"},
		{GEMINI, "{'generation_Config':{'maxOutputTokens':1}}", "generation_Config"},
		{GEMINI, "{'generationConfig':{'maxOutput_tokens':1}}", "maxOutput_tokens"},
		{GEMINI_MODELS "gemini-embedding-2:batchEmbedContents",
		 "{'requests':[{'content':{'parts':[{'fileData':{'mimeType':'audio/wav'}}]}}]}",
		 "audio/wav"},
		{GEMINI, "{'generationConfig':{'response_modalities':['IMAGE']}}", "Modalities"},
		{OPENROUTER, "{'model':'openai/gpt-4o','models':['openai/o1-pro']}", "models"},
		{OPENROUTER, "{'model':'openai/gpt-4o','plugins':[{'id':'web'}]}", "plugins"},
		{OPENROUTER, "{'model':'openai/gpt-4o'," USER_SAYS("{'type':'file'}") "}", "file"},
		{MESSAGES,
		 "{" SONNET "," USER_SAYS("{'type':'tool_addition','tool':{'type':'new'}}") "}",
		 "new"},
		{CHAT, "{" GPT "," USER_SAYS("{'type':'video_url'}") "}", "video_url"},
		{CHAT, "{" GPT "," USER_SAYS("{'type':'input_audio'}") "}", "input_audio"},
		{CHAT, "{" GPT ",'messages':[{'role':'assistant','audio':{'id':'a'}}]}", "audio"},
		{RESPONSES, "{" ASTRA ",'input':[{'type':'new_item'}]}", "new_item"},
		{RESPONSES, "{" ASTRA ",'prompt':{'id':'p'}}", "prompt"},
		{RESPONSES, "{" ASTRA ",'tools':[{'type':'tool_search'}]}", "tool_search"},
		{"openai api.openai.com /v1/embeddings",
		 "{'model':'text-embedding-3-small','input':[{'image':'x'}]}", "input"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(metered) metered = {0};
		const char *feature = metered_open(&metered, cases[i][0], cases[i][1])->unbounded;
		if (!feature || !strstr(feature, cases[i][2]))
			fail_test("%s gave %s", cases[i][1], feature ? feature : "a bound");
	}
}

TEST(a_request_that_could_be_read_two_ways_is_refused)
{
	static const char *const cases[][3] = {
		{CHAT, "{" GPT ",'max_tokens':2}", "repeated"},
		{CHAT, "{" GPT ",'m\\u006fdel':'o1-pro'}", "repeated"},
		{CHAT, "{" GPT "} {}", "valid JSON"},
		{CHAT, "[{" GPT "}]", "valid JSON"},
		{CHAT, "", "valid JSON"},
		{CHAT, "{" GPT ",'user':'open", "valid JSON"},
		{CHAT, "{'model':'gpt-4o','max_tokens':'9'}", "whole number"},
		{CHAT, "{'model':'gpt-4o','max_tokens':-1}", "whole number"},
		{CHAT, "{'model':'gpt-4o','max_tokens':0}", "no limit"},
		{CHAT, "{" GPT ",'n':1e30}", "whole number"},
		{CHAT, "{'model':'gpt-4o\\u0000x'}", "no model"},
		{CHAT, "{'model':'\\u001b[2J'}", "ASCII"},
		{OPENROUTER, "{'model':'unknown/gpt-4o'}", "no price"},
		{CHAT, "{'model':'never-heard-of'}", "vault price set never-heard-of --input"},
		{CHAT, "{'model':'gpt-4'}", "no price"},
		{OPENROUTER, "{'model':'openai/gpt-4o:online'}", "no price"},
		{OPENROUTER, "{'model':'openai/gpt-4o:online:free'}", "no price"},
		{GEMINI "?fields=candidates", "{}", "query parameter"},
		{GEMINI, "{'generationConfig':{},'generation_config':{}}", "both"},
		{GEMINI, "{'generationConfig':[{'candidateCount':8}]}", "object"},
	};
	AUTO(metered) metered = {0};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_fails(
			metered_try(&metered, cases[i][0], requoted(&metered, cases[i][1]), &err),
			cases[i][2]);
	strings_add(&metered.arena, &metered.headers, "content-type: multipart/form-data");
	assert_fails(metered_try(&metered, GEMINI, "{}", &err), "JSON");
}

TEST(too_many_values_are_refused_before_parsing)
{
	AUTO(metered) metered = {0};
	AUTO(buffer) body = {0};
	struct error err;

	buffer_append_text(&body, "{\"input\":[0");
	for (int i = 0; i < 500000; i++)
		buffer_append_text(&body, ",0");
	assert_fails(metered_try(&metered, RESPONSES, body.bytes, &err), "500000");
}

TEST(the_agents_get_an_answer_for_a_dollar)
{
	static const char *const cases[][3] = {
		{MESSAGES,
		 "{'model':'claude-opus-5-6','max_tokens':128000,'tools':[{'name':'Bash'}],"
		 "'context_management':{'edits':[{'type':'clear_thinking_20251015'}]},"
		 "'system':[{'type':'text','cache_control':{'ttl':'1h'},'text':'",
		 "'}]}"},
		{RESPONSES, "{" ASTRA ",'input':[{'role':'user','content':'", "'}]}"},
		{GEMINI, "{'contents':[{'parts':[{'text':'", "'}]}]}"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(metered) metered = {0};
		metered_open(&metered, cases[i][0],
			     arena_printf(&metered.arena, "%s%s%s", cases[i][1],
					  filler(&metered, 57000), cases[i][2]));
		assert_null(metered.bound->unbounded);
		assert_in_range(metered.bound->minimum, 1, DOLLAR);
	}
}

static int64_t minimum_with_a_megabyte(const char *target, const char *before, const char *after)
{
	AUTO(metered) metered = {0};
	const char *data = filler(&metered, 1 << 20);

	return metered_open(&metered, target,
			    arena_printf(&metered.arena, "%s%s%s", before, data, after))
		->minimum;
}

TEST(a_screenshot_costs_by_its_pixels_only_where_it_is_an_image)
{
#define BLOCK "{" SONNET ",'messages':[{'content':["
#define IMAGE "{'type':'image','source':{'data':'"
	assert_true(minimum_with_a_megabyte(MESSAGES, BLOCK IMAGE, "'}}]}]}") < DOLLAR / 10);
	assert_true(minimum_with_a_megabyte(MESSAGES, BLOCK "{'type':'tool_use','input':" IMAGE,
					    "'}}}]}]}") > DOLLAR / 2);
	assert_true(minimum_with_a_megabyte(RESPONSES,
					    "{" ASTRA ",'input':[{'content':[{'type':'input_image',"
					    "'image_url':'data:image/png;base64,",
					    "'}]}]}") < DOLLAR);
	assert_true(minimum_with_a_megabyte(GEMINI,
					    "{'contents':[{'parts':[{'inline_data':{'mime_type':"
					    "'image/png','data':'",
					    "'}}]}]}") < DOLLAR / 10);
}

TEST(a_body_that_fits_is_sent_byte_for_byte)
{
	AUTO(metered) metered = {0};
	const char *body = " { " SONNET ", 'tools':[{'maximum':18446744073709551615}],\n"
			   "'system':'\\u0000', 'temperature':0.10 }";

	assert_int_equal(metered_fit(&metered, metered_open(&metered, MESSAGES, body)->wanted), 0);
	assert_sent(&metered, body);
}

TEST(only_the_limit_changes_when_it_is_lowered)
{
	static const char *const cases[][3] = {
		{MESSAGES,
		 "{'model':'claude-opus-5','system':'},\\\\','max\\u005ftokens':64000,"
		 "'thinking':{'budget_tokens':31999,'type':'enabled'}}",
		 "{'model':'claude-opus-5','system':'},\\\\','max\\u005ftokens':4096,"
		 "'thinking':{'budget_tokens':3072,'type':'enabled'}}"},
		{CHAT, "{'model':'gpt-4o','stream':true,'stream_options':{'include_usage':false}}",
		 "{'model':'gpt-4o','stream':true,'stream_options':{'include_usage':true},"
		 "'service_tier':'default','max_completion_tokens':4096}"},
		{"openai llm.example.com /a/b/chat/completions",
		 "{'model':'gpt-4o','max_tokens':null,'stream':true,'stream_options':null}",
		 "{'model':'gpt-4o','max_tokens':null,'stream':true,"
		 "'stream_options':{'include_usage':true},'max_completion_tokens':4096}"},
		{RESPONSES, "{" ASTRA ",'service_tier':'auto'}",
		 "{" ASTRA ",'service_tier':'default','max_output_tokens':4096}"},
		{GEMINI, "{ }", "{'generationConfig':{'maxOutputTokens':4096}}"},
		{GEMINI, "{'generation_config': {'max_output_tokens':9000,'top_k':1}}",
		 "{'generation_config':{'max_output_tokens':4096,'top_k':1}}"},
		{OPENROUTER,
		 "{'model':'anthropic/claude-sonnet-4.5','provider':{'max_price':{'prompt':1,"
		 "'completion':999}}}",
		 "{'model':'anthropic/claude-sonnet-4.5','provider':{'max_price':{'prompt':1.0,"
		 "'completion':16.5}},'max_completion_tokens':4096}"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(metered) metered = {0};
		int64_t minimum = metered_open(&metered, cases[i][0], cases[i][1])->minimum;
		assert_int_equal(metered_fit(&metered, minimum), 4096);
		assert_sent(&metered, cases[i][2]);
	}
}

TEST(a_lowered_call_costs_at_most_what_was_granted_and_not_much_less)
{
	uint64_t seed = 5;

	for (int round = 0; round < 200; round++) {
		AUTO(metered) metered = {0};
		const struct meter_bound *bound = metered_open(&metered, CHAT, "{" ASTRA ",'n':3}");
		int64_t granted = bound->minimum + (int64_t)random_below(&seed, 10000000) * MICRO;

		assert_true(metered_fit(&metered, granted) >= 4096);
		assert_in_range(meter_call_charge(metered.call, 0, false).cost,
				granted - 3 * 40 * MICRO, granted);
	}
}

TEST(a_model_without_a_known_limit_is_given_one_unless_it_is_free)
{
	AUTO(metered) metered = {0};
	const char *target = "openai localhost /chat/completions";

	metered_price(&metered, (struct price){"m1", .rates = {amount_of(0), amount_of(DOLLAR)}});
	metered_price(&metered, (struct price){"m0", .rates = {amount_of(0), amount_of(0)}});
	assert_int_equal(metered_open(&metered, target, "{'model':'m1'}")->wanted, 8192 * MICRO);
	metered_fit(&metered, DOLLAR);
	assert_sent(&metered, "{'model':'m1','max_tokens':8192}");
	assert_int_equal(metered_open(&metered, target, "{'model':'m0'}")->wanted, 0);
	metered_fit(&metered, 0);
	assert_sent(&metered, "{'model':'m0'}");
}

TEST(a_host_that_may_ignore_the_newer_limit_gets_the_older_one_too)
{
	AUTO(metered) metered = {0};

	metered_price(&metered, (struct price){"m1", .rates = {amount_of(0), amount_of(DOLLAR)}});
	metered_open(&metered, "openai localhost /chat/completions",
		     "{'model':'m1','max_completion_tokens':9000}");
	metered_fit(&metered, 5000 * MICRO);
	assert_sent(&metered, "{'model':'m1','max_completion_tokens':5000,'max_tokens':5000}");
}

/* Whatever is accepted must be sent as JSON that names the lowered limit and keeps the rest. */
TEST(a_damaged_body_is_refused_or_patched_soundly)
{
	static const char damage[] = "{}[]\",:\\ 1\n";
	uint64_t seed = 3;
	size_t accepted = 0;

	for (int round = 0; round < 20000; round++) {
		AUTO(metered) metered = {0};
		char *body =
			requoted(&metered, "{'generationConfig':{'topK':1,'a':[{},'}']} ,"
					   "'labels':{'k\\'':'\\\\','':[1,[2]]},'store':true}");
		struct error err;

		for (int i = 0; i < 2; i++)
			body[random_below(&seed, strlen(body))] =
				damage[random_below(&seed, strlen(damage))];
		if (metered_try(&metered, GEMINI, body, &err) < 0)
			continue;
		metered_fit(&metered, metered.bound->minimum);
		json_auto_t *before = json_loads(body, 0, NULL);
		json_auto_t *after = json_loads(metered.sent.bytes, JSON_REJECT_DUPLICATES, NULL);
		json_auto_t *limit =
			json_pack("{s{si}}", "generationConfig", "maxOutputTokens", 4096);
		json_object_update_recursive(before, limit);
		assert_true(json_equal(before, after));
		accepted++;
	}
	assert_true(accepted > 100);
}

TEST(a_token_count_lowers_the_bound)
{
	static const char *const cases[][5] = {
		{MESSAGES, "{" SONNET ",'stream':true," USER_SAYS("{'type':'document'}") "}",
		 "/v1/messages/count_tokens",
		 "{'model':'claude-sonnet-4-5'," USER_SAYS("{'type':'document'}") "}",
		 "{'input_tokens':2000}"},
		{RESPONSES, "{'store':true," ASTRA ",'previous_response_id':'r'}",
		 "/v1/responses/input_tokens", "{" ASTRA ",'previous_response_id':'r'}",
		 "{'input_tokens':2000}"},
		{GEMINI, "{'cachedContent':'c'}", "/v1beta/models/gemini-3.8-flash:countTokens",
		 "{'generateContentRequest':{'cachedContent':'c','model':'models/"
		 "gemini-3.8-flash'}}",
		 "data: {'totalTokens':2000}\r\n\r\n"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(metered) metered = {0};
		AUTO(buffer) path = {0};

		assert_true(metered_open(&metered, cases[i][0], cases[i][1])->countable);
		assert_true(metered.bound->minimum > DOLLAR / 2);
		meter_call_count_request(metered.call, &path, &metered.sent);
		assert_string_equal(path.bytes, cases[i][2]);
		assert_sent(&metered, cases[i][3]);
		meter_call_count_reply(metered.call, requoted(&metered, cases[i][4]),
				       strlen(cases[i][4]));
		assert_in_range(metered.bound->minimum, 3000 * MICRO, DOLLAR / 5);
		assert_false(metered.bound->countable);
	}
}

TEST(content_that_can_change_is_not_counted)
{
	AUTO(metered) metered = {0};

	assert_false(
		metered_open(&metered, RESPONSES, "{" ASTRA ",'conversation':'c'}")->countable);
	metered_open(&metered, MESSAGES,
		     "{" SONNET "," USER_SAYS("{'type':'document','source':{'type':'url'}}") "}");
	assert_false(metered.bound->countable);
}

TEST(routes_are_free_paid_or_unknown)
{
	static const struct {
		const char *meter, *method, *path;
		enum meter_route route;
	} cases[] = {
		{"anthropic", "POST", "/v1/messages", METER_PAID},
		{"anthropic", "POST", "/v1/messages/count_tokens", METER_FREE},
		{"anthropic", "GET", "/api/claude_code/settings", METER_FREE},
		{"anthropic", "POST", "/api/event_logging/v2/batch", METER_FREE},
		{"anthropic", "POST", "/v1/messages/batches", METER_UNKNOWN},
		{"anthropic", "POST", "/v1/messages/", METER_UNKNOWN},
		{"anthropic", "POST", "/v1/messages;/v1/messages/count_tokens", METER_UNKNOWN},
		{"openai", "POST", "/openai/v1/chat/completions", METER_PAID},
		{"openai", "GET", "/v1/models", METER_FREE},
		{"openai", "POST", "/v1/images/generations", METER_UNKNOWN},
		{"gemini", "POST", "/v1beta/models/m:countTokens", METER_FREE},
		{"gemini", "POST", "/v1beta/models/m:batchGenerateContent", METER_UNKNOWN},
		{"gemini", "POST", "/v1beta/cachedContents", METER_UNKNOWN},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct meter_request request = {"host", cases[i].method, cases[i].path, ""};
		if (meter_route_of(meter_find(cases[i].meter), &request) != cases[i].route)
			fail_test("%s %s", cases[i].method, cases[i].path);
	}
}

RUN_TESTS(cmocka_unit_test(a_small_call_reserves_little_more_than_its_output),
	  cmocka_unit_test(features_that_cost_more_raise_the_bound),
	  cmocka_unit_test(a_batch_of_embeddings_is_bounded_by_all_of_its_text),
	  cmocka_unit_test(a_header_that_widens_the_window_raises_the_bound),
	  cmocka_unit_test(features_without_a_bound_are_named),
	  cmocka_unit_test(a_request_that_could_be_read_two_ways_is_refused),
	  cmocka_unit_test(too_many_values_are_refused_before_parsing),
	  cmocka_unit_test(the_agents_get_an_answer_for_a_dollar),
	  cmocka_unit_test(a_screenshot_costs_by_its_pixels_only_where_it_is_an_image),
	  cmocka_unit_test(a_body_that_fits_is_sent_byte_for_byte),
	  cmocka_unit_test(only_the_limit_changes_when_it_is_lowered),
	  cmocka_unit_test(a_lowered_call_costs_at_most_what_was_granted_and_not_much_less),
	  cmocka_unit_test(a_model_without_a_known_limit_is_given_one_unless_it_is_free),
	  cmocka_unit_test(a_host_that_may_ignore_the_newer_limit_gets_the_older_one_too),
	  cmocka_unit_test(a_damaged_body_is_refused_or_patched_soundly),
	  cmocka_unit_test(a_token_count_lowers_the_bound),
	  cmocka_unit_test(content_that_can_change_is_not_counted),
	  cmocka_unit_test(routes_are_free_paid_or_unknown))
