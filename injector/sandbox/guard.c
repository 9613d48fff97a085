#include "injector/sandbox/guard.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/io.h"
#include "base/text.h"
#include "injector/sandbox/baseline.h"
#include "injector/sandbox/git_config.h"
#include "injector/sandbox/paths.h"

#define RECORD_PREFIX "guard-"

enum { RECORD_MAX = 64 * 1024 * 1024, RESTS_FOR_EACH_CHECK = 9 };

struct guard {
	struct baseline baseline;
	const char *record_path;
	int record; /* locked for as long as the supervisor lives */
	int64_t next_check;
};

static void restore_and_tell(struct baseline *baseline)
{
	baseline_restore(baseline);
	FOR_EACH_STRING (line, &baseline->undone)
		notice("%s", line);
}

static void recover(const char *path)
{
	AUTO(arena) arena = {0};
	AUTO(buffer) bytes = {0};
	AUTO_FD record = open(path, O_RDONLY | O_CLOEXEC);
	struct baseline baseline = {.arena = &arena};
	struct stat status;

	/* An empty record is about to be locked by its maker, and an unlinked one is done with. */
	if (record < 0 || flock(record, LOCK_EX | LOCK_NB) < 0 || fstat(record, &status) < 0 ||
	    status.st_nlink == 0 || status.st_size == 0)
		return;
	read_all(record, RECORD_MAX, &bytes);
	struct wire in = wire_of(bytes.bytes, bytes.len);
	if (baseline_take(&in, &baseline))
		restore_and_tell(&baseline);
	unlink(path);
}

static void recover_all(struct arena *arena, const char *state)
{
	const struct listing records = list_directory(arena, state);

	for (size_t i = 0; i < records.count; i++)
		if (starts_with(path_name(records.entries[i].path), RECORD_PREFIX))
			recover(records.entries[i].path);
}

static int keep_record(struct guard *guard, const char *state, struct error *err)
{
	char *path = arena_printf(guard->baseline.arena, "%s/" RECORD_PREFIX "XXXXXX", state);
	AUTO(buffer) bytes = {0};

	baseline_put(&bytes, &guard->baseline);
	guard->record = mkostemp(path, O_CLOEXEC);
	guard->record_path = guard->record < 0 ? NULL : path;
	if (guard->record < 0 || flock(guard->record, LOCK_EX) < 0 ||
	    write_all(guard->record, bytes.bytes, bytes.len) < 0)
		return fail(err, errno, "sandbox workspace guard: cannot write in %s: %m", state);
	return 0;
}

static void protect_itself(struct view *view, const char *path)
{
	if (path && layout_access(&view->layout, path) == ACCESS_WRITE &&
	    !layout_has(&view->layout, MOUNT_WRITE, path) &&
	    status_without_links(path, &(struct stat){0}))
		layout_add(&view->layout, MOUNT_PROTECT, path);
}

/* A link is kept as it is, and so is what it leads to. A path given with --write is exempt. */
static void protect(struct view *view, const char *path)
{
	protect_itself(view, path);
	protect_itself(view, path_real(view->arena, path));
}

static void protect_hooks(struct view *view, const char *path)
{
	const struct listing hooks = list_directory(view->arena, path);

	protect(view, path);
	for (size_t i = 0; i < hooks.count; i++)
		if (hooks.entries[i].type == DT_LNK)
			protect(view, hooks.entries[i].path);
}

static void protect_within(struct view *view, const char *directory, const char *path)
{
	protect_itself(view, path_real(view->arena, path_join(view->arena, directory, path)));
}

/* Configuration can send git elsewhere for its hooks, or for more configuration. */
static void protect_named_in(struct view *view, const struct known_file *file)
{
	const struct git_config config = git_config_parse(view->arena, file->bytes, file->len);
	const char *directory = path_parent(view->arena, file->path);
	struct stat status;

	if (lstat(file->path, &status) == 0 && S_ISLNK(status.st_mode))
		protect(view, file->path);
	for (size_t i = 0; i < config.count; i++) {
		const char *key = config.settings[i].key, *value = config.settings[i].value;
		if (starts_with(key, "include") && ends_with(key, ".path"))
			protect_within(view, directory, value);
		if (!equal(key, "core.hookspath"))
			continue;
		/* It counts from the top of whichever working tree git is run in. */
		protect_within(view, path_parent(view->arena, directory), value);
		protect_within(view, view->plan->workspace, value);
	}
}

static void protect_known(struct view *view, const struct baseline *baseline,
			  const struct known_file *file)
{
	const char *name = path_name(file->path);
	struct stat status;

	if (starts_with(name, "config"))
		protect_named_in(view, file);
	else if (equal(name, "hooks"))
		protect_hooks(view, file->path);
	else if (!strings_contain(&baseline->repositories, file->path))
		protect(view, file->path);
	else if (lstat(file->path, &status) == 0 && !S_ISDIR(status.st_mode))
		protect_itself(view, file->path);
	else if (layout_access_above(&view->layout, file->path) == ACCESS_WRITE)
		layout_add(&view->layout, MOUNT_PIN, file->path);
}

static const char *real_path_named_in(struct arena *arena, const char *file, const char *prefix)
{
	const char *named = path_named_in(arena, file, prefix);

	return named ? path_real(arena, named) : NULL;
}

static bool is_submodule_of(struct arena *arena, const char *repository, const char *workspace)
{
	AUTO(buffer) text = {0};

	if (!strstr(repository, "/modules/") ||
	    read_without_links(path_join(arena, repository, "config"), GIT_CONFIG_MAX, &text) < 0)
		return false;
	const struct git_config config = git_config_parse(arena, buffer_text(&text), text.len);
	for (size_t i = 0; i < config.count; i++)
		if (equal(config.settings[i].key, "core.worktree")) {
			const char *tree = path_real(
				arena, path_join(arena, repository, config.settings[i].value));
			return tree && equal(tree, workspace);
		}
	return false;
}

/*
 * The repository of a linked worktree or a submodule. A task could have written the workspace's
 * .git file, so it counts only if the repository, which lies outside, names the workspace in
 * return.
 */
static const char *main_repository(struct arena *arena, const char *workspace)
{
	const char *link = path_join(arena, workspace, ".git");
	const char *own = real_path_named_in(arena, link, "gitdir: ");

	if (!own || path_is_within(own, workspace))
		return NULL;
	if (is_submodule_of(arena, own, workspace))
		return own;
	const char *back = real_path_named_in(arena, path_join(arena, own, "gitdir"), "");
	const char *worktrees = path_parent(arena, own),
		   *repository = path_parent(arena, worktrees);
	const bool agrees = back && equal(back, link) && equal(path_name(worktrees), "worktrees") &&
			    access(path_join(arena, repository, "objects"), F_OK) == 0;
	return agrees ? repository : NULL;
}

static void choose_places(struct view *view, struct baseline *baseline)
{
	struct arena *arena = view->arena;
	const char *workspace = view->plan->workspace, *shared = main_repository(arena, workspace);

	FOR_EACH_MOUNT (mount, &view->layout) {
		if (mount->kind != MOUNT_WRITE)
			continue;
		const char *repository = path_join(arena, mount->path, ".git");
		const char *real = path_real(arena, repository);
		strings_add(arena, &baseline->trees, mount->path);
		strings_add(arena, &baseline->repositories, repository);
		if (real && !equal(real, repository) &&
		    layout_access(&view->layout, real) == ACCESS_WRITE)
			strings_add(arena, &baseline->repositories, real);
	}
	FOR_EACH_STRING (path, &view->plan->policy->write)
		if (!strings_contain(&baseline->trees, path))
			strings_add(arena, &baseline->trees, path);
	if (!shared || view_limit(view, shared) == ACCESS_NONE)
		return;
	const enum access access = layout_access(&view->layout, workspace) == ACCESS_WRITE
					   ? view_limit(view, shared)
					   : ACCESS_READ;
	if (layout_access(&view->layout, shared) == ACCESS_NONE)
		view_show(view, access, shared);
	if (layout_access(&view->layout, shared) == ACCESS_WRITE)
		strings_add(arena, &baseline->repositories, shared);
}

static int check_crowding(const struct baseline *baseline, struct error *err)
{
	if (!baseline->crowded)
		return 0;
	return fail(err, E2BIG,
		    "sandbox workspace guard: %s has over %d directories of submodules and "
		    "worktrees, too many to watch; remove unused ones, or work inside a submodule",
		    baseline->crowded, GIT_DIRECTORIES_MAX);
}

int guard_open(struct view *view, struct guard **out, struct error *err)
{
	struct guard *guard = arena_alloc(view->arena, 1, sizeof *guard);
	struct baseline *baseline = &guard->baseline;
	const char *state = path_real(view->arena, view->plan->state);

	if (!state)
		return fail(err, errno, "sandbox workspace guard: cannot find %s: %m",
			    view->plan->state);
	recover_all(view->arena, state);
	baseline->arena = view->arena;
	choose_places(view, baseline);
	baseline_record(baseline);
	TRY(check_crowding(baseline, err));
	for (size_t i = 0; i < baseline->file_count; i++) {
		if (baseline->files[i].len > GIT_CONFIG_MAX)
			return fail(err, EFBIG,
				    "sandbox workspace guard: %s is over %s, too large to watch; "
				    "shorten it",
				    baseline->files[i].path, format_limit(GIT_CONFIG_MAX).text);
		protect_known(view, baseline, &baseline->files[i]);
	}
	*out = guard;
	return keep_record(guard, state, err);
}

int guard_check(struct guard *guard, struct error *err)
{
	const int64_t start = clock_monotonic();

	if (start < guard->next_check)
		return 0;
	baseline_restore_git(&guard->baseline);
	/* Hundreds of submodules would otherwise keep the supervisor from its other work. */
	const int64_t end = clock_monotonic();
	guard->next_check = end + MIN((end - start) * RESTS_FOR_EACH_CHECK, SECOND);
	return check_crowding(&guard->baseline, err);
}

void guard_free(struct guard *guard)
{
	if (!guard)
		return;
	restore_and_tell(&guard->baseline);
	if (guard->record_path)
		unlink(guard->record_path);
	fd_close(&guard->record);
}
