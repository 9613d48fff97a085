/* Finds the .env files to mask. The search is bounded, so that a large workspace starts as fast. */
#include <endian.h>
#include <fnmatch.h>
#include <limits.h>
#include <sodium.h>

#include "base/io.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/view.h"

enum { DIRECTORIES_MAX = 200, ENTRIES_MAX = 2500, MEMORY_MAX = 1024 * 1024 };

/* The index is sorted, so dotfiles at the top of a repository are near its start. */
enum { INDEX_START = 256 * 1024 };

/* How an entry of git's index goes on after its change time, in every version. Big-endian. */
struct index_status {
	uint32_t seconds, nanoseconds, device, inode, mode, uid, gid, size;
};

static bool is_env_file(const char *name)
{
	return starts_with(name, ".env") && (name[4] == '\0' || name[4] == '.') &&
	       fnmatch("*.@(example|sample|template|dist|defaults|schema)", name, FNM_EXTMATCH) !=
		       0;
}

static bool is_worth_searching(const char *name)
{
	static const char *const generated[] = {".git",        "node_modules", ".venv",  "venv",
						"__pycache__", "target",       "vendor", ".cache"};

	for (size_t i = 0; i < COUNT_OF(generated); i++)
		if (equal(name, generated[i]))
			return false;
	return true;
}

/*
 * Whether git tracks the file as it now is. A task can add any name to the index, so this goes by
 * the time and size that git noted, which a task cannot learn of a masked file.
 */
static bool is_tracked(const char *index_path, const struct stat *file, bool at_top)
{
	const uint32_t time[] = {htobe32((uint32_t)file->st_mtim.tv_sec),
				 htobe32((uint32_t)file->st_mtim.tv_nsec)};
	AUTO_FD index = open_without_links(AT_FDCWD, index_path, O_RDONLY | O_NONBLOCK);
	struct index_status noted;
	char block[64 * 1024];

	for (off_t at = 0; !at_top || at < INDEX_START; at += sizeof block - sizeof noted) {
		const ssize_t got = pread(index, block, sizeof block, at);
		if (got < (ssize_t)sizeof noted || at > INDEX_START * 1024)
			break;
		const char *last = block + got - sizeof noted;
		for (const char *hit = block;
		     (hit = memmem(hit, (size_t)(block + got - hit), time, sizeof time)) &&
		     hit <= last;
		     hit++) {
			memcpy(&noted, hit, sizeof noted);
			if (be32toh(noted.inode) == (uint32_t)file->st_ino &&
			    be32toh(noted.size) == (uint32_t)file->st_size)
				return true;
		}
	}
	return false;
}

/* A linked worktree's index lies in the main repository, where its .git file points. */
static const char *index_of(struct arena *arena, const char *tree)
{
	static const char prefix[] = "gitdir: ";
	const char *git = path_join(arena, tree, ".git");
	AUTO(buffer) text = {0};

	if (read_without_links(git, PATH_MAX, &text) == 0 &&
	    starts_with(buffer_text(&text), prefix)) {
		text.bytes[strcspn(text.bytes, "\r\n")] = '\0';
		git = path_join(arena, tree, text.bytes + strlen(prefix));
	}
	return path_join(arena, git, "index");
}

static void mask(struct view *view, const char *tree, const char *path)
{
	const struct policy *policy = view->plan->policy;
	const char *real = path_real(view->arena, path);
	struct stat file;

	if (!real || layout_access(&view->layout, real) == ACCESS_NONE ||
	    strings_contain(&policy->read, real) || strings_contain(&policy->write, real) ||
	    !status_without_links(real, &file) || S_ISDIR(file.st_mode))
		return;
	if (is_tracked(index_of(view->arena, tree), &file,
		       equal(path_parent(view->arena, real), tree)))
		return;
	layout_add(&view->layout, MOUNT_MASK, real);
	/* Or the task could remove the link, and leave the next one a file under another name. */
	if (!equal(real, path) && layout_access(&view->layout, path) == ACCESS_WRITE)
		layout_add(&view->layout, MOUNT_PIN, path);
}

static void mask_usual_names(struct view *view, const char *tree, const char *directory)
{
	static const char *const usual[] = {".env", ".env.local", ".env.development",
					    ".env.production", ".env.test"};

	for (size_t i = 0; i < COUNT_OF(usual); i++)
		mask(view, tree, path_join(view->arena, directory, usual[i]));
}

/* Breadth first. Once enough entries have been read, only the usual names are tried. */
static void search(struct view *view, const char *tree)
{
	AUTO(arena) arena = {0};
	struct strings pending = {0};
	size_t entries = 0;

	strings_add(&arena, &pending, tree);
	for (size_t i = 0; i < pending.count; i++) {
		const char *directory = pending.items[i];
		const struct listing listing = entries < ENTRIES_MAX
						       ? list_directory(&arena, directory)
						       : (struct listing){.partial = true};
		entries += listing.count;
		for (size_t j = 0; j < listing.count; j++) {
			const char *path = listing.entries[j].path;
			if (listing.entries[j].type != DT_DIR && is_env_file(path_name(path)))
				mask(view, tree, path);
			else if (listing.entries[j].type == DT_DIR &&
				 pending.count < DIRECTORIES_MAX &&
				 is_worth_searching(path_name(path)))
				strings_add(&arena, &pending, path);
		}
		/* An earlier task may have closed it, to open it again once the search has passed.
		 */
		if (listing.partial && i > 0 && access(directory, R_OK | X_OK) < 0 &&
		    errno == EACCES)
			layout_add(&view->layout, MOUNT_MASK, directory);
		else if (listing.partial)
			mask_usual_names(view, tree, directory);
	}
}

static const char *memory_path(struct view *view)
{
	const char *workspace = view->plan->workspace;
	unsigned char hash[crypto_generichash_BYTES_MIN];
	char name[2 * sizeof hash + 1];

	crypto_generichash(hash, sizeof hash, (const unsigned char *)workspace, strlen(workspace),
			   NULL, 0);
	return arena_printf(view->arena, "%s/masked/%s", view->plan->state,
			    sodium_bin2hex(name, sizeof name, hash, sizeof hash));
}

/* What was found once is remembered, or a task could bury it beyond the next one's search. */
static int search_workspace(struct view *view, struct error *err)
{
	const char *workspace = view->plan->workspace, *path = memory_path(view);
	AUTO(buffer) known = {0};
	struct error ignored;

	read_file(path, MEMORY_MAX, &known, &ignored);
	for (size_t at = 0; at < known.len; at += strlen(known.bytes + at) + 1)
		mask(view, workspace, known.bytes + at);
	const size_t first_new = view->layout.count;
	search(view, workspace);
	for (size_t i = first_new; i < view->layout.count && known.len < MEMORY_MAX / 2; i++) {
		const char *found = view->layout.mounts[i].path;
		if (view->layout.mounts[i].kind != MOUNT_MASK || !is_env_file(path_name(found)))
			continue;
		TRY(make_directories(path_parent(view->arena, path), 0700, err));
		AUTO_FD file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
		if (file < 0 || write_all(file, found, strlen(found) + 1) < 0)
			return fail(err, errno, "sandbox workspace guard: cannot write %s: %m",
				    path);
	}
	return 0;
}

int view_mask_env_files(struct view *view, struct error *err)
{
	const struct sandbox_plan *plan = view->plan;

	TRY(search_workspace(view, err));
	FOR_EACH_STRING (path, &plan->policy->write)
		search(view, path);
	FOR_EACH_STRING (path, &plan->policy->read)
		search(view, path);
	return 0;
}
