/* The files of a repository that the sandbox reads, and that a task can write. */
#include "base/io.h"
#include "injector/sandbox/git_config.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/view.h"
#include "tests/fuzz/fuzz.h"

/* The guard writes back the settings that it keeps, and they must not turn into others. */
static void check_config(struct wire input, struct arena *arena)
{
	const struct git_config config = git_config_parse(arena, input.next, input.left);
	AUTO(buffer) written = {0};

	for (size_t i = 0; i < config.count; i++) {
		const struct git_setting *setting = &config.settings[i];
		git_config_append(&written, setting);
		if (git_setting_is_harmless(setting, false))
			REQUIRE(!starts_with(setting->key, "include") &&
				!starts_with(setting->key, "alias"));
	}
	const struct git_config again = git_config_parse(arena, buffer_text(&written), written.len);
	REQUIRE(!again.malformed && again.count == config.count);
	for (size_t i = 0; i < config.count; i++)
		REQUIRE(equal(again.settings[i].key, config.settings[i].key) &&
			equal(again.settings[i].value, config.settings[i].value));
}

/* What `git hash-object` gives for the .env file below, in each object format. */
static const char sha256[] = "\xa2\x4f\x73\x7a\x3d\x57\x42\xcc\x84\x2e\x3a\x51\xd0\xbf\x57\x1b"
			     "\xe7\x7d\x68\x2b\xf3\xf4\x42\x54\x26\x9a\x04\xdb\x67\x90\xa1\x90";
static const char sha1[] =
	"\x51\xdf\xa6\x6e\x3b\x86\x0e\x77\xb9\x69\x9f\x75\xf4\x9e\xa3\x80\xf6\x2c\xed\x73";

/* A .env file is masked unless the index has the hash of its content. */
static void check_index(struct wire input, struct arena *arena)
{
	const char *git = scratch_path(".git", arena);
	struct error err;

	REQUIRE(make_directories(git, 0700, &err) == 0);
	const char *tree = path_real(arena, path_parent(arena, git));
	const char *env_file = path_join(arena, tree, ".env");
	write_scratch(path_join(arena, git, "index"), input);
	write_scratch(env_file, wire_of("K=v\n", 4));

	const struct sandbox_plan plan = {
		.workspace = tree, .state = git, .policy = &(struct policy){0}};
	struct view view = {.plan = &plan, .arena = arena, .layout = {.arena = arena}};
	layout_add(&view.layout, MOUNT_WRITE, tree);
	REQUIRE(view_mask_env_files(&view, &err) == 0);
	REQUIRE(layout_has(&view.layout, MOUNT_MASK, env_file) || holds(input, sha1) ||
		holds(input, sha256));
}

PARSERS({'c', check_config}, {'i', check_index});
