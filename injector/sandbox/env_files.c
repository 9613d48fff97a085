/* Masks the .env files that git does not track. */
#include "injector/sandbox/env_search.h"
#include "injector/sandbox/git_index.h"
#include "injector/sandbox/paths.h"

enum { COVERS_MAX = 1000 };

struct env_file {
	const char *path;
	const char *real;
};

static bool must_be_masked(struct view *view, const char *real, off_t *last_find)
{
	struct stat file;

	if (layout_access(&view->layout, real) == ACCESS_NONE || view_names(view, real))
		return false;
	/* Another task may have closed its directory since the search. */
	if (!status_without_links(real, &file))
		return errno == EACCES;
	/* Merely opening a named pipe can make a password manager ask to unlock. */
	return S_ISREG(file.st_mode) ? !git_tracks_content(real, last_find)
				     : !S_ISDIR(file.st_mode);
}

static int by_real_path(const void *first, const void *second)
{
	return strcmp(((const struct env_file *)first)->real,
		      ((const struct env_file *)second)->real);
}

/* A link that leads nowhere is left out. A file that cannot be reached stands for itself. */
static size_t resolve(struct arena *arena, const struct strings *paths, struct env_file *files)
{
	size_t count = 0;

	FOR_EACH_STRING (path, paths) {
		const char *real = path_real(arena, path);
		if (real || lstat(path, &(struct stat){0}) < 0)
			files[count++] = (struct env_file){path, real ? real : path};
	}
	qsort(files, count, sizeof *files, by_real_path);
	return count;
}

static void mask_files(struct view *view, const struct strings *paths, size_t most_mounts)
{
	struct layout *layout = &view->layout;
	struct env_file *files = arena_alloc(view->arena, paths->count, sizeof *files);
	const size_t count = resolve(view->arena, paths, files);
	off_t last_find = 0;

	for (size_t i = 0; i < count && layout->count <= most_mounts; i++) {
		const char *path = files[i].path, *real = files[i].real;
		if (must_be_masked(view, real, &last_find))
			layout_add(layout, MOUNT_MASK, real);
		/* Or the task could remove the link, and so unmask the file for the next. */
		if (!equal(real, path) && layout_has(layout, MOUNT_MASK, real) &&
		    layout_access(layout, path) == ACCESS_WRITE)
			layout_add(layout, MOUNT_PIN, path);
	}
}

static int mask_tree(struct view *view, const char *tree, struct error *err)
{
	const size_t most_mounts = view->layout.count + COVERS_MAX;
	struct env_findings found = {0};

	TRY(env_search(view, tree, &found, err));
	for (size_t i = 0; i < found.closed.count && view->layout.count <= most_mounts; i++)
		layout_add(&view->layout, MOUNT_MASK, found.closed.items[i]);
	if (found.files.count > 0)
		mask_files(view, &found.files, most_mounts);
	if (view->layout.count <= most_mounts)
		return 0;
	return fail(err, E2BIG,
		    "sandbox workspace guard: %s has over %d untracked .env files and closed "
		    "directories to hide; remove some, or start in a part of it",
		    tree, COVERS_MAX);
}

int view_mask_env_files(struct view *view, struct error *err)
{
	const struct sandbox_plan *plan = view->plan;
	const struct strings *grants[] = {&plan->policy->write, &plan->policy->read};

	TRY(mask_tree(view, plan->workspace, err));
	for (size_t i = 0; i < COUNT_OF(grants); i++)
		FOR_EACH_STRING (path, grants[i])
			if (!equal(path, plan->workspace))
				TRY(mask_tree(view, path, err));
	return 0;
}
