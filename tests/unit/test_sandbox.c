#include "injector/sandbox/git_config.h"
#include "injector/sandbox/layout.h"
#include "tests/unit/unit.h"

static struct git_config parse(struct arena *arena, const char *text)
{
	return git_config_parse(arena, text, strlen(text));
}

static void settings_are_read_as_git_reads_them(void **state)
{
	static const char *const cases[][3] = {
		{"[Core] Pager = a  b # note", "core.pager", "a  b"},
		{"\xef\xbb\xbf[core]\r\n\tbare\r\n", "core.bare", "true"},
		{"[remote \"A.\\\"b\"]\nurl=\" x;\"y\\\nz\\t", "remote.A.\"b.url", " x;yz\t"},
		{"[Branch.Main]\n;x=1\nremote=", "branch.main.remote", ""},
	};
	AUTO(arena) arena = {0};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct git_config config = parse(&arena, cases[i][0]);
		assert_false(config.malformed);
		assert_int_equal(config.count, 1);
		assert_string_equal(config.settings[0].key, cases[i][1]);
		assert_string_equal(config.settings[0].value, cases[i][2]);
	}
	assert_true(parse(&arena, "[core\npager=x").malformed);
	assert_true(parse(&arena, "[core]\npager=\"x").malformed);
	assert_true(git_config_parse(&arena, "[a]\nb=\0c", 8).malformed);
}

static void a_written_setting_reads_back_as_itself(void **state)
{
	static const char alphabet[] = "a[]\"\\\n\r\t #;=.";
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		AUTO(arena) arena = {0};
		AUTO(buffer) text = {0};
		char value[9] = "";
		for (size_t i = 0; i + 1 < sizeof value; i++)
			value[i] = alphabet[(size_t)rand_r(&seed) % (sizeof alphabet - 1)];
		const char *key =
			arena_printf(&arena, "branch.%.*s.merge", (int)strcspn(value, "\n"), value);
		git_config_append(&text, &(struct git_setting){key, value});
		const struct git_config config = parse(&arena, text.bytes);
		assert_int_equal(config.count, 1);
		assert_string_equal(config.settings[0].key, key);
		assert_string_equal(config.settings[0].value, value);
	}
}

static void only_inert_settings_are_harmless(void **state)
{
	static const struct git_setting harmless[] = {{"remote.origin.url", "https://[::1]/r"},
						      {"remote.origin.url", "git@host:r"},
						      {"branch.a/b.merge", "refs/heads/a/b"},
						      {"user.email", "a@b"}};
	static const struct git_setting harmful[] = {{"remote.origin.url", "ext::sh"},
						     {"remote.origin.url", "-oProxyCommand=x"},
						     {"remote.origin.uploadpack", "x"},
						     {"submodule.s.update", "!x"},
						     {"core.worktree", "/"},
						     {"filter.user.name.clean", "x"},
						     {"include.path", "x"}};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		assert_true(git_setting_is_harmless(&harmless[i], false));
	for (size_t i = 0; i < COUNT_OF(harmful); i++)
		assert_false(git_setting_is_harmless(&harmful[i], false));
}

static void the_deepest_mount_decides_and_its_parents_are_pinned(void **state)
{
	AUTO(arena) arena = {0};
	struct layout planned = {.arena = &arena};

	(void)state;
	layout_add(&planned, MOUNT_MASK, "/h/w/a/b/.env");
	layout_add(&planned, MOUNT_PROTECT, "/h/w/hooks");
	layout_add(&planned, MOUNT_WRITE, "/h/w");
	layout_add(&planned, MOUNT_FRESH, "/h");
	layout_add(&planned, MOUNT_MASK, "/h/w/store");
	layout_add(&planned, MOUNT_PROTECT, "/h/w/store/file");
	layout_finish(&planned);
	const struct strings description = layout_describe(&planned, &arena);
	const struct layout layout = layout_from_description(&description, &arena);

	assert_int_equal(layout_access(&layout, "/h/w/a/b/file"), ACCESS_WRITE);
	assert_int_equal(layout_access(&layout, "/h/w/hooks/x"), ACCESS_READ);
	assert_int_equal(layout_access(&layout, "/h/w/a/b/.env"), ACCESS_NONE);
	assert_int_equal(layout_access(&layout, "/h/work"), ACCESS_NONE);
	assert_true(layout_has(&layout, MOUNT_PIN, "/h/w/a") &&
		    layout_has(&layout, MOUNT_PIN, "/h/w/a/b"));
	assert_int_equal(layout.count, 8);
	assert_int_equal(layout_access(&layout, "/h/w/store/file"), ACCESS_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_are_read_as_git_reads_them),
		cmocka_unit_test(a_written_setting_reads_back_as_itself),
		cmocka_unit_test(only_inert_settings_are_harmless),
		cmocka_unit_test(the_deepest_mount_decides_and_its_parents_are_pinned),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
