#include "tests/unit/unit.h"

#include "keystore/terms/policy.h"
#include "keystore/terms/scope.h"

static struct policy policy_of(struct arena *arena, const char *text)
{
	json_auto_t *object = NULL;
	struct policy policy = {0};
	struct error err;

	assert_ok(json_parse(text, strlen(text), &object, &err));
	assert_ok(options_from_json(policy_options, &policy, object, arena, &err));
	return policy;
}

TEST(each_excess_is_named)
{
	const char *const cases[][2] = {
		{"{\"cap\":5.01}", "--cap over $5.00"},
		{"{\"ttl\":\"61m\"}", "--ttl over 1h"},
		{"{\"pids\":5000}", "--pids over 4096"},
		{"{\"no-mask\":true}", "--no-mask"},
		{"{\"home\":\"agent\"}", "--home agent"},
		{"{\"allow-host\":\"example.com\"}", "--allow-host example.com"},
		{"{\"allow-host\":\"a.example.com:22\"}", "--allow-host a.example.com:22"},
		{"{\"allow-route\":\"* /a/b\"}", "--allow-route * /a/b"},
		{"{\"model\":\"*\"}", "--model *"},
		{"{\"read\":\"/database\"}", "--read /database"},
		{"{\"write\":\"/data\"}", "--write /data"},
		{"{\"publish\":80}", "--publish 80"},
	};
	AUTO(arena) arena = {0};
	struct policy limit = policy_of(
		&arena,
		"{\"cap\":5,\"ttl\":\"1h\",\"allow-host\":\"*.example.com\",\"read\":\"/data\","
		"\"write\":\"/out\",\"model\":\"claude-*\",\"allow-route\":\"GET /a/**\"}");
	struct policy narrower = policy_of(
		&arena,
		"{\"cap\":0,\"allow-host\":\"*.a.example.com\",\"read\":[\"/data/x\",\"/out\"],"
		"\"model\":\"claude-haiku-*\",\"allow-route\":\"GET /a/*/c/**\"}");
	struct error err;

	policy_close(&limit);
	assert_ok(policy_check_within(&narrower, &limit, &err));
	assert_ok(policy_check_within(&limit, &limit, &err));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct policy wanted = policy_of(&arena, cases[i][0]);
		assert_fails(policy_check_within(&wanted, &limit, &err), cases[i][1]);
	}
}

TEST(only_restrictions_are_handed_down)
{
	AUTO(arena) arena = {0};
	struct policy parent = policy_of(&arena, "{\"cap\":2,\"model\":\"m\",\"no-mask\":true,"
						 "\"allow-host\":\"a.test\",\"env\":\"KEY\"}");
	struct policy child = {0};

	policy_inherit_restrictions(&child, &parent);
	json_auto_t *inherited = options_to_json(policy_options, &child);
	assert_int_equal(json_object_size(inherited), 2);
	assert_int_equal(child.cap.value, 2 * DOLLAR);
	assert_true(strings_contain(&child.model, "m"));
}

/* Joins one to four of the pieces, which are separated by spaces. */
static const char *compose(struct arena *arena, uint64_t *seed, const char *pieces)
{
	struct strings choices = strings_split(arena, pieces, " ");
	const char *text = "";

	for (size_t left = 1 + random_below(seed, 4); left > 0; left--)
		text = arena_printf(arena, "%s%s", text,
				    choices.items[random_below(seed, choices.count)]);
	return text;
}

static bool allows_model(const char *glob, const char *model)
{
	return strings_match(&(struct strings){(const char *[]){glob, NULL}, 1}, model);
}

static bool allows_route(const char *route, const char *path)
{
	return route_matches(route, "GET", path);
}

static bool allows_host(const char *text, const char *host)
{
	struct host_pattern pattern;
	struct error err;

	assert_ok(host_pattern_parse(text, &pattern, &err));
	return host_pattern_matches(&pattern, host, 443);
}

struct language {
	const char *option;
	const char *starts[2]; /* of a pattern */
	const char *pattern_pieces;
	const char *subject_start;
	const char *subject_pieces;
	bool (*allows)(const char *pattern, const char *subject);
};

/* Whatever a pattern that passes the check allows, the limit allows too. */
static void check_language(const struct language *language)
{
	const struct option_spec *option = option_find(policy_options, language->option);
	uint64_t seed = 2027;
	size_t witnesses = 0;

	for (int round = 0; round < 4000; round++) {
		AUTO(arena) arena = {0};
		struct policy policies[2] = {0};
		const char *patterns[2];
		struct error err;
		bool valid = true;

		for (int i = 0; i < 2; i++) {
			patterns[i] = arena_printf(
				&arena, "%s%s", language->starts[random_below(&seed, 2)],
				compose(&arena, &seed, language->pattern_pieces));
			valid &= option_set(option, &policies[i], patterns[i], &arena, &err) == 0;
		}
		if (!valid || policy_check_within(&policies[0], &policies[1], &err) < 0)
			continue;
		for (int probe = 0; probe < 60; probe++) {
			const char *subject =
				arena_printf(&arena, "%s%s", language->subject_start,
					     compose(&arena, &seed, language->subject_pieces));
			if (!language->allows(patterns[0], subject))
				continue;
			if (!language->allows(patterns[1], subject))
				fail_test("%s passes under %s, yet allows %s", patterns[0],
					  patterns[1], subject);
			witnesses++;
		}
	}
	assert_true(witnesses > 100);
}

TEST(a_subset_allows_nothing_new)
{
	const struct language languages[] = {
		{"model", {"", "a"}, "a b * ? [ab] [!a]", "", "a b ab *", allows_model},
		{"allow-route",
		 {"GET ", "* "},
		 "/a /b /* /** /a* /",
		 "",
		 "/a /b /ab /",
		 allows_route},
		{"allow-host", {"*.x", "x"}, ".a .x", "x", ".a .x .x.a", allows_host},
	};

	for (size_t i = 0; i < COUNT_OF(languages); i++)
		check_language(&languages[i]);
}

RUN_TESTS(cmocka_unit_test(each_excess_is_named),
	  cmocka_unit_test(only_restrictions_are_handed_down),
	  cmocka_unit_test(a_subset_allows_nothing_new))
