#include "injector/presets/presets.h"
#include "tests/unit/unit.h"

#define TOKEN "vault-0123-task-token-not-a-key"

static const char *joined(struct arena *arena, const struct strings *list)
{
	return strings_join(arena, list, " ");
}

TEST(a_preset_is_found_by_the_base_name_alone)
{
	struct policy codex = {0}, other = {0};

	preset_default_options("/opt/tools/codex", &codex);
	preset_default_options("/opt/codex/not-codex", &other);
	assert_string_equal(codex.home, "agent");
	assert_true(amount_or(codex.allow_userns, false));
	assert_null(other.home);
	assert_false(other.allow_userns.set);
}

TEST(the_users_options_win)
{
	struct policy policy = {.home = "task", .allow_userns = amount_of(false)};

	preset_default_options("codex", &policy);
	assert_string_equal(policy.home, "task");
	assert_false(policy.allow_userns.value);
}

TEST(search_is_off_unless_the_cap_is_soft)
{
	AUTO(arena) arena = {0};
	const char *argv[] = {"claude", "-p", "Hello", NULL};
	const struct policy hard = {0}, soft = {.soft_cap = amount_of(true)};

	struct preset_setup setup = preset_set_up(argv, &hard, "/app", &arena);
	assert_string_equal(joined(&arena, &setup.argv),
			    "claude --disallowedTools=WebSearch -p Hello");
	setup = preset_set_up(argv, &soft, "/app", &arena);
	assert_string_equal(joined(&arena, &setup.argv), "claude -p Hello");
}

TEST(a_workspace_path_stays_text_in_a_home_file)
{
	AUTO(arena) arena = {0};
	const char *argv[] = {"claude", NULL}, *workspace = "/a \"b\"\\\n%s/@WORKSPACE@";
	json_auto_t *seed = NULL;
	struct error err;

	struct preset_setup setup = preset_set_up(argv, &(struct policy){0}, workspace, &arena);
	assert_int_equal(setup.home_file_count, 1);
	assert_ok(json_parse(setup.home_files[0].bytes, setup.home_files[0].len, &seed, &err));
	assert_non_null(json_object_get(json_object_get(seed, "projects"), workspace));
}

TEST(an_alias_never_replaces_a_secret_of_that_name)
{
	AUTO(arena) arena = {0};
	const struct strings no_hosts = {0};
	const struct preset_token tokens[] = {
		{"OPENAI_API_KEY", TOKEN, &no_hosts},
		{"CODEX_API_KEY", "another", &no_hosts},
	};
	struct strings alone = {0}, both = {0};

	preset_add_token_variables("codex", tokens, 1, &alone, &arena);
	preset_add_token_variables("codex", tokens, 2, &both, &arena);
	assert_string_equal(joined(&arena, &alone), "CODEX_API_KEY=" TOKEN);
	assert_int_equal(both.count, 0);
}

TEST(a_git_helper_names_the_variable_and_not_the_token)
{
	AUTO(arena) arena = {0};
	const struct strings hosts = strings_split(&arena, "github.com,localhost:3000", ",");
	const struct preset_token token = {"GITHUB_TOKEN", TOKEN, &hosts};
	struct strings variables = {0};

	preset_add_token_variables("sh", &token, 1, &variables, &arena);
	assert_true(strings_contain(&variables, "GIT_CONFIG_COUNT=2"));
	assert_true(strings_contain(&variables,
				    "GIT_CONFIG_KEY_0=credential.https://github.com.helper"));
	assert_non_null(strstr(joined(&arena, &variables), "$GITHUB_TOKEN"));
	assert_null(strstr(joined(&arena, &variables), TOKEN));
}

RUN_TESTS(cmocka_unit_test(a_preset_is_found_by_the_base_name_alone),
	  cmocka_unit_test(the_users_options_win),
	  cmocka_unit_test(search_is_off_unless_the_cap_is_soft),
	  cmocka_unit_test(a_workspace_path_stays_text_in_a_home_file),
	  cmocka_unit_test(an_alias_never_replaces_a_secret_of_that_name),
	  cmocka_unit_test(a_git_helper_names_the_variable_and_not_the_token))
