/* Masks the .env files that git does not track. */
#include <endian.h>
#include <limits.h>

#include "injector/sandbox/env_search.h"
#include "injector/sandbox/paths.h"

enum { COVERS_MAX = 1000 };

/* The index is sorted, so dotfiles at the top of a repository are near its start. */
enum { INDEX_START = 256 * 1024, INDEX_MAX = 256 << 20 };

/* How an entry of git's index goes on after its change time, in every version. Big-endian. */
struct index_status {
	uint32_t seconds, nanoseconds, device, inode, mode, uid, gid, size;
};

/* Files are looked up in the index's own order, so each search goes on from the last find. */
struct index {
	int fd;
	off_t last_find;
};

struct env_file {
	const char *path;
	const char *real;
};

/*
 * Whether git tracks the file as it now is. A task can add any name to the index, so this goes by
 * the time and size that git noted, which a task cannot learn of a masked file.
 */
static bool is_tracked(struct index *index, off_t end, const struct stat *file)
{
	const uint32_t time[] = {htobe32((uint32_t)file->st_mtim.tv_sec),
				 htobe32((uint32_t)file->st_mtim.tv_nsec)};
	struct index_status noted;
	char block[64 * 1024];

	for (off_t at = index->last_find; at < end; at += sizeof block - sizeof noted) {
		const ssize_t got = pread(index->fd, block, sizeof block, at);
		if (got < (ssize_t)sizeof noted)
			break;
		const char *last = block + got - sizeof noted;
		for (const char *hit = block;
		     (hit = memmem(hit, (size_t)(block + got - hit), time, sizeof time)) &&
		     hit <= last;
		     hit++) {
			memcpy(&noted, hit, sizeof noted);
			if (be32toh(noted.inode) == (uint32_t)file->st_ino &&
			    be32toh(noted.size) == (uint32_t)file->st_size) {
				index->last_find = at + (hit - block);
				return true;
			}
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

static bool must_be_masked(struct view *view, const char *tree, struct index *index,
			   const char *real)
{
	const struct policy *policy = view->plan->policy;
	const bool at_top = equal(path_parent(view->arena, real), tree);
	struct stat file;

	if (layout_access(&view->layout, real) == ACCESS_NONE ||
	    strings_contain(&policy->read, real) || strings_contain(&policy->write, real))
		return false;
	/* Another task may have closed its directory since the search. */
	if (!status_without_links(real, &file))
		return errno == EACCES;
	return !S_ISDIR(file.st_mode) &&
	       !is_tracked(index, at_top ? INDEX_START : INDEX_MAX, &file);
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

static void mask_files(struct view *view, const char *tree, const struct strings *paths,
		       size_t most_mounts)
{
	struct layout *layout = &view->layout;
	struct env_file *files = arena_alloc(view->arena, paths->count, sizeof *files);
	const size_t count = resolve(view->arena, paths, files);
	AUTO_FD fd =
		open_without_links(AT_FDCWD, index_of(view->arena, tree), O_RDONLY | O_NONBLOCK);
	struct index index = {.fd = fd};

	for (size_t i = 0; i < count && layout->count <= most_mounts; i++) {
		const char *path = files[i].path, *real = files[i].real;
		if (must_be_masked(view, tree, &index, real))
			layout_add(layout, MOUNT_MASK, real);
		/* Or the task could remove the link, and leave the next one a file of another name.
		 */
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
		mask_files(view, tree, &found.files, most_mounts);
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
