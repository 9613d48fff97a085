#include "injector/sandbox/baseline.h"

#include <stdio.h>

#include "base/io.h"
#include "base/secret.h"
#include "injector/sandbox/git_config.h"
#include "injector/sandbox/paths.h"

#define ASIDE ".untrusted"

enum { NOTES_MAX = 20 };

/* Names at the top of a tree that editors, agents and shells obey unasked. Ends with NULL. */
static const char *const guarded_settings[] = {
	".claude", ".codex",    ".cursor",      ".devcontainer",
	".envrc",  ".gemini",   ".githooks",    ".husky",
	".idea",   ".mcp.json", ".mise.toml",   ".pre-commit-config.yaml",
	".vscode", ".zed",      "lefthook.yml", "mise.toml",
	NULL,
};

static const char *const git_files[] = {"config", "config.worktree", "commondir", "hooks"};

static bool exists(struct arena *arena, const char *directory, const char *name)
{
	return status_without_links(path_join(arena, directory, name), &(struct stat){0});
}

static void add_if_directory(struct arena *arena, struct strings *list, const char *path)
{
	struct stat status;

	if (status_without_links(path, &status) && S_ISDIR(status.st_mode))
		strings_add(arena, list, path);
}

/* The repository, with those of its worktrees and submodules. Past the limit, only some. */
static struct strings git_directories(struct baseline *baseline, struct arena *arena,
				      const char *repository)
{
	struct strings found = {0}, pending = {0};
	bool is_crowded = false;

	strings_add(arena, &pending, repository);
	for (size_t i = 0; i < pending.count && !is_crowded; i++) {
		const char *path = pending.items[i];
		/* A submodule's name may have slashes, so its directory may lie deeper. */
		if (i == 0 || exists(arena, path, "HEAD")) {
			strings_add(arena, &found, path);
			add_if_directory(arena, &pending, path_join(arena, path, "worktrees"));
			add_if_directory(arena, &pending, path_join(arena, path, "modules"));
		} else {
			const struct listing inside = list_directory(arena, path);
			for (size_t j = 0; j < inside.count; j++)
				if (inside.entries[j].type == DT_DIR)
					strings_add(arena, &pending, inside.entries[j].path);
			is_crowded = inside.count == LISTING_MAX;
		}
		is_crowded |= pending.count > GIT_DIRECTORIES_MAX;
	}
	if (is_crowded)
		baseline->crowded = repository;
	return found;
}

static void record_file(struct baseline *baseline, const char *path, bool with_contents)
{
	AUTO(buffer) contents = {0};

	if (!status_without_links(path, &(struct stat){0}))
		return;
	if (with_contents)
		read_without_links(path, GIT_CONFIG_MAX, &contents);
	*ARENA_PUSH(baseline->arena, baseline->files, baseline->file_count) = (struct known_file){
		path, arena_copy(baseline->arena, contents.bytes, contents.len), contents.len};
}

static int by_path(const void *first, const void *second)
{
	const struct known_file *a = first, *b = second;

	return strcmp(a->path, b->path);
}

void baseline_record(struct baseline *baseline)
{
	struct arena *arena = baseline->arena;

	FOR_EACH_STRING (tree, &baseline->trees)
		for (const char *const *name = guarded_settings; *name; name++)
			record_file(baseline, path_join(arena, tree, *name), false);
	FOR_EACH_STRING (repository, &baseline->repositories) {
		const struct strings directories = git_directories(baseline, arena, repository);
		record_file(baseline, repository, false);
		FOR_EACH_STRING (directory, &directories)
			strings_add(arena, &baseline->git_directories, directory);
	}
	FOR_EACH_STRING (directory, &baseline->git_directories)
		for (size_t i = 0; i < COUNT_OF(git_files); i++)
			record_file(baseline, path_join(arena, directory, git_files[i]), true);
	strings_sort(&baseline->git_directories);
	if (baseline->file_count)
		qsort(baseline->files, baseline->file_count, sizeof *baseline->files, by_path);
}

static const struct known_file *known(const struct baseline *baseline, const char *path)
{
	const struct known_file wanted = {.path = path};

	if (!baseline->file_count)
		return NULL;
	return bsearch(&wanted, baseline->files, baseline->file_count, sizeof wanted, by_path);
}

static void note(struct baseline *baseline, const char *line)
{
	if (baseline->undone.count < NOTES_MAX && !strings_contain(&baseline->undone, line))
		strings_add(baseline->arena, &baseline->undone, line);
}

/* Opens the directory that holds path, and takes back any permission that the task removed. */
static int open_parent(struct arena *arena, const char *path)
{
	AUTO_FD parent =
		open_without_links(AT_FDCWD, path_parent(arena, path), O_PATH | O_DIRECTORY);
	struct stat status;

	if (parent >= 0 && fstat(parent, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
		chmod(arena_printf(arena, "/proc/self/fd/%d", parent), status.st_mode | S_IRWXU);
	return TAKE_FD(parent);
}

/* For its owner alone, since a remote's address may hold a password. */
static bool write_new(int parent, const char *name, const void *bytes, size_t len)
{
	AUTO_FD file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat owner;

	/* Root may be working in somebody else's repository. */
	return file >= 0 && write_all(file, bytes, len) == 0 && fstat(parent, &owner) == 0 &&
	       (geteuid() != 0 || fchown(file, owner.st_uid, owner.st_gid) == 0);
}

/* Nothing is deleted. With a replacement, the two change places in one step. */
static void set_aside(struct baseline *baseline, const char *path, const char *what,
		      const struct buffer *replacement)
{
	AUTO(arena) arena = {0};
	AUTO_FD parent = open_parent(&arena, path);
	const char *name = path_name(path), *aside = arena_printf(&arena, "%s" ASIDE, name);
	char unique[9];

	if (faccessat(parent, aside, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
		random_hex(unique, sizeof unique);
		aside = arena_printf(&arena, "%s.%s" ASIDE, name, unique);
	}
	if ((replacement && !write_new(parent, aside, replacement->bytes, replacement->len)) ||
	    renameat2(parent, name, parent, aside, replacement ? RENAME_EXCHANGE : 0) < 0)
		note(baseline, arena_printf(&arena,
					    "%s %s, and that cannot be undone (%m); check "
					    "it before you use this directory",
					    what, path));
	else
		note(baseline, arena_printf(&arena,
					    "%s %s, which your own tools would obey; that "
					    "version is now %s: check it, and rename it to keep it",
					    what, path, aside));
}

static bool has_setting(const struct git_config *config, const char *key, const char *value)
{
	for (size_t i = 0; i < config->count; i++)
		if (equal(config->settings[i].key, key) &&
		    (!value || equal(config->settings[i].value, value)))
			return true;
	return false;
}

static void restore_config(struct baseline *baseline, const char *path,
			   const struct known_file *was, const struct buffer *text, bool readable)
{
	AUTO(arena) arena = {0};
	AUTO(buffer) kept = {0};
	const struct git_config before = git_config_parse(&arena, was->bytes, was->len);
	const struct git_config now = git_config_parse(&arena, buffer_text(text), text->len);
	const bool in_submodule = strstr(path, "/modules/") != NULL;
	struct git_config harmful = {0}, staying = {0};

	if (!readable || now.malformed) {
		buffer_append(&kept, was->bytes, was->len);
		set_aside(baseline, path, "the task damaged", &kept);
		return;
	}
	for (size_t i = 0; i < now.count; i++) {
		const struct git_setting *setting = &now.settings[i];
		struct git_config *list =
			git_setting_is_harmless(setting, in_submodule) ||
					has_setting(&before, setting->key, setting->value)
				? &staying
				: &harmful;
		*ARENA_PUSH(&arena, list->settings, list->count) = *setting;
	}
	if (harmful.count == 0)
		return;
	for (size_t i = 0; i < staying.count; i++)
		git_config_append(&kept, &staying.settings[i]);
	for (size_t i = 0; i < before.count; i++)
		if (has_setting(&harmful, before.settings[i].key, NULL) &&
		    !has_setting(&staying, before.settings[i].key, before.settings[i].value))
			git_config_append(&kept, &before.settings[i]);
	set_aside(baseline, path,
		  arena_printf(&arena, "the task set %.80s in", harmful.settings[0].key), &kept);
}

static void restore_common_directory(struct baseline *baseline, const char *path,
				     const struct known_file *was, const struct buffer *text)
{
	AUTO(arena) arena = {0};
	AUTO(buffer) original = {0};
	const char *above = path_name(path_parent(&arena, path_parent(&arena, path)));

	/* This is what `git worktree add` writes, after creating the file empty. */
	if (equal(above, "worktrees") && equal(buffer_text(text), "../..\n"))
		return;
	buffer_append(&original, was->bytes, was->len);
	set_aside(baseline, path, "the task redirected git with", was->len ? &original : NULL);
}

/* Hooks that were there before are read-only. */
static void restore_hooks(struct baseline *baseline, const char *path, const struct stat *status)
{
	AUTO(arena) arena = {0};

	if (!S_ISDIR(status->st_mode) || !(status->st_mode & S_IRUSR)) {
		set_aside(baseline, path, "the task created", NULL);
		return;
	}
	const struct listing hooks = list_directory(&arena, path);
	for (size_t i = 0; i < hooks.count; i++)
		if (!strchr(path_name(hooks.entries[i].path), '.'))
			set_aside(baseline, hooks.entries[i].path, "the task created", NULL);
	if (hooks.partial)
		set_aside(baseline, path, "the task created", NULL);
}

static void restore_git_file(struct baseline *baseline, const char *path)
{
	static const struct known_file nothing = {.bytes = ""};
	const struct known_file *was = known(baseline, path);
	AUTO(buffer) text = {0};
	struct stat status;

	/* A file that was given with --write is one of the trees. */
	if (!status_without_links(path, &status) || strings_contain(&baseline->trees, path))
		return;
	if (equal(path_name(path), "hooks")) {
		if (!was)
			restore_hooks(baseline, path, &status);
		return;
	}
	/* A link that was there before is pinned, and what it leads to is read-only. */
	const bool readable =
		read_without_links(path, GIT_CONFIG_MAX, &text) == 0 ||
		(was && was->len == 0 && S_ISLNK(status.st_mode) && ends_with(path, "/config"));
	was = was ? was : &nothing;
	if (readable && text.len == was->len &&
	    memcmp(buffer_text(&text), was->bytes, text.len) == 0)
		return;
	if (equal(path_name(path), "commondir"))
		restore_common_directory(baseline, path, was, &text);
	else
		restore_config(baseline, path, was, &text, readable);
}

static void restore_git_directory(struct baseline *baseline, const char *directory)
{
	AUTO(arena) arena = {0};
	AUTO_FD searchable = open_parent(&arena, path_join(&arena, directory, "HEAD"));

	for (size_t i = 0; searchable >= 0 && i < COUNT_OF(git_files); i++)
		restore_git_file(baseline, path_join(&arena, directory, git_files[i]));
}

void baseline_restore_git(struct baseline *baseline)
{
	AUTO(arena) arena = {0};
	struct stat status;

	/* First those that were there, since the task can hide them from the search. */
	FOR_EACH_STRING (directory, &baseline->git_directories)
		restore_git_directory(baseline, directory);
	baseline->crowded = NULL;
	FOR_EACH_STRING (repository, &baseline->repositories) {
		if (!status_without_links(repository, &status))
			continue;
		if (!S_ISDIR(status.st_mode) && !known(baseline, repository))
			set_aside(baseline, repository, "the task redirected git with", NULL);
		const struct strings directories = git_directories(baseline, &arena, repository);
		FOR_EACH_STRING (directory, &directories)
			if (!sorted_strings_contain(&baseline->git_directories, directory))
				restore_git_directory(baseline, directory);
	}
}

void baseline_restore(struct baseline *baseline)
{
	AUTO(arena) arena = {0};

	FOR_EACH_STRING (tree, &baseline->trees) {
		if (access(tree, X_OK) < 0)
			close(open_parent(&arena, path_join(&arena, tree, ".git")));
		for (const char *const *name = guarded_settings; *name; name++) {
			const char *path = path_join(&arena, tree, *name);
			if (!known(baseline, path) && exists(&arena, tree, *name))
				set_aside(baseline, path, "the task created", NULL);
		}
	}
	baseline_restore_git(baseline);
	if (baseline->crowded)
		strings_add(baseline->arena, &baseline->undone,
			    arena_printf(&arena,
					 "the task left too many directories to check in %s; look "
					 "through modules/ and worktrees/ there before you run git",
					 baseline->crowded));
}

void baseline_put(struct buffer *out, const struct baseline *baseline)
{
	wire_put_strings(out, &baseline->trees);
	wire_put_strings(out, &baseline->repositories);
	wire_put_strings(out, &baseline->git_directories);
	wire_put_number(out, (int64_t)baseline->file_count);
	for (size_t i = 0; i < baseline->file_count; i++) {
		wire_put_text(out, baseline->files[i].path);
		wire_put_bytes(out, baseline->files[i].bytes, baseline->files[i].len);
	}
}

bool baseline_take(struct wire *in, struct baseline *baseline)
{
	baseline->trees = wire_strings(in, baseline->arena);
	baseline->repositories = wire_strings(in, baseline->arena);
	baseline->git_directories = wire_strings(in, baseline->arena);
	for (int64_t left = wire_number(in); left > 0 && !in->malformed; left--) {
		struct known_file *file =
			ARENA_PUSH(baseline->arena, baseline->files, baseline->file_count);
		file->path = wire_text(in);
		file->bytes = wire_bytes(in, &file->len);
	}
	return wire_ended(in);
}
