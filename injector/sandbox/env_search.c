#include "injector/sandbox/env_search.h"

#include <fnmatch.h>

#include "injector/sandbox/listing_cache.h"
#include "injector/sandbox/paths.h"

enum { PATHS_MAX = 250000, PATH_BYTES_MAX = 64 << 20, GRANTED_DIRECTORIES = 2000 };

/* What is kept of a directory is a row of names, each after one of these and before a NUL. */
enum { MARK_DIRECTORY = 'd', MARK_FILE = 'f' };

struct search {
	struct view *view;
	struct env_findings *found;
	bool is_whole;
	struct listing_cache cache;
	struct strings directories;
	size_t paths;
	size_t path_bytes;
	struct arena arena;
};

static void search_cleanup(struct search *search)
{
	listing_cache_cleanup(&search->cache);
	arena_cleanup(&search->arena);
}

static bool is_env_file(const char *name)
{
	return starts_with(name, ".env") && (name[4] == '\0' || name[4] == '.') &&
	       fnmatch("*.@(example|sample|template|dist|defaults|schema)", name, FNM_EXTMATCH) !=
		       0;
}

/* Tools fill these, so only their top is searched. */
static bool is_generated(const char *name)
{
	static const char *const generated[] = {".git", "node_modules", ".venv",
						"venv", "target",       ".cache"};

	for (size_t i = 0; i < COUNT_OF(generated); i++)
		if (equal(name, generated[i]))
			return true;
	return false;
}

/* These return 0 or -errno: -EACCES if what the directory holds is not known. */
static int read_names(struct search *search, const char *path, struct kept_names *out)
{
	AUTO(buffer) names = {0};
	struct stat status;
	size_t entries = 0;

	/* Through ".", which fails for a directory that can be listed but not entered. */
	DIR *directory = open_directory(AT_FDCWD, path_join(&search->arena, path, "."));
	if (!directory)
		return negative(errno);
	fstat(dirfd(directory), &status);
	for (const struct dirent *entry;
	     names.len <= PATH_BYTES_MAX && (entry = next_entry(directory)); entries++) {
		if (entry->d_type != DT_DIR && !is_env_file(entry->d_name))
			continue;
		buffer_append(&names, &(char){entry->d_type == DT_DIR ? MARK_DIRECTORY : MARK_FILE},
			      1);
		buffer_append(&names, entry->d_name, strlen(entry->d_name) + 1);
	}
	const bool is_partial = errno != 0 || names.len > PATH_BYTES_MAX;
	closedir(directory);
	if (is_partial)
		return -EACCES;
	*out = listing_cache_add(&search->cache, &status, &names, entries);
	return 0;
}

static int find_names(struct search *search, const char *path, struct kept_names *out)
{
	struct stat status;

	if (lstat(path, &status) < 0)
		return negative(errno);
	return listing_cache_find(&search->cache, &status, out) ? 0 : read_names(search, path, out);
}

/* A directory that the user named has a search of its own. */
static bool leads_further(const struct search *search, const char *directory)
{
	return layout_access(&search->view->layout, directory) != ACCESS_NONE &&
	       !view_names(search->view, directory);
}

static bool is_within_limits(const struct search *search)
{
	return search->paths <= PATHS_MAX && search->path_bytes <= PATH_BYTES_MAX;
}

static void take_names(struct search *search, const char *directory, struct kept_names names,
		       bool descends)
{
	for (size_t at = 0; at < names.len && is_within_limits(search);
	     at += strlen(names.bytes + at) + 1) {
		const bool is_file = names.bytes[at] == MARK_FILE;
		const bool has_room =
			search->is_whole || search->directories.count < GRANTED_DIRECTORIES;
		if (!is_file && !(descends && has_room))
			continue;
		const char *path = path_join(&search->arena, directory, names.bytes + at + 1);
		search->paths++;
		search->path_bytes += strlen(path);
		if (is_file)
			strings_add(search->view->arena, &search->found->files, path);
		else if (leads_further(search, path))
			*ARENA_PUSH(&search->arena, search->directories.items,
				    search->directories.count) = path;
	}
}

static int refuse_closed(const char *tree, struct error *err)
{
	struct stat status;

	if (lstat(tree, &status) < 0 || status.st_uid != geteuid())
		return 0;
	return fail(err, EACCES,
		    "sandbox workspace guard: cannot search %s for .env files; allow that with "
		    "chmod u+rx",
		    tree);
}

/* Breadth first. An earlier task may have closed a directory, for this one to open again. */
static int walk(struct search *search, const char *tree, struct error *err)
{
	strings_add(&search->arena, &search->directories, tree);
	for (size_t i = 0; i < search->directories.count && is_within_limits(search); i++) {
		const char *directory = search->directories.items[i];
		struct kept_names names = {0};
		if (find_names(search, directory, &names) != -EACCES)
			take_names(search, directory, names,
				   i == 0 || !is_generated(path_name(directory)));
		else if (i > 0)
			strings_add(search->view->arena, &search->found->closed, directory);
		else
			return refuse_closed(tree, err);
	}
	if (is_within_limits(search))
		return 0;
	return fail(err, E2BIG,
		    "sandbox workspace guard: %s has over %d directories, or 64 MiB of their "
		    "paths, to search for .env files; name the largest with --read or --write, and "
		    "only its upper part is searched",
		    tree, PATHS_MAX);
}

int env_search(struct view *view, const char *tree, struct env_findings *found, struct error *err)
{
	const bool is_whole =
		equal(tree, view->plan->workspace) && !holds_home(tree, view->host_home);
	AUTO(search) search = {.view = view, .found = found, .is_whole = is_whole};

	listing_cache_load(&search.cache, view->plan->state, tree);
	TRY(walk(&search, tree, err));
	listing_cache_save(&search.cache);
	return 0;
}
