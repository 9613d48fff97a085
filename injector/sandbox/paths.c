#include "injector/sandbox/paths.h"

#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/io.h"

int open_resolving(int directory, const char *path, int flags, unsigned resolve)
{
	struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = resolve};

	return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

int open_without_links(int directory, const char *path, int flags)
{
	return open_resolving(directory, path, flags | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
}

bool status_without_links(const char *path, struct stat *out)
{
	AUTO_FD fd = open_without_links(AT_FDCWD, path, O_PATH);

	return fd >= 0 && fstat(fd, out) == 0;
}

int read_without_links(const char *path, size_t limit, struct buffer *out)
{
	AUTO_FD fd = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return negative(errno);
	return S_ISREG(status.st_mode) ? read_all(fd, limit, out) : -EINVAL;
}

const char *path_parent(struct arena *arena, const char *path)
{
	size_t len = (size_t)(path_name(path) - path);

	return len > 1 ? arena_copy(arena, path, len - 1) : "/";
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_join(struct arena *arena, const char *directory, const char *name)
{
	if (name[0] == '/')
		return arena_strdup(arena, name);
	char *path = arena_alloc(arena, strlen(directory) + strlen(name) + 2, 1);
	stpcpy(stpcpy(stpcpy(path, equal(directory, "/") ? "" : directory), "/"), name);
	return path;
}

const char *path_real(struct arena *arena, const char *path)
{
	char real[PATH_MAX];

	/* One call finds what is missing, where realpath() makes one for each directory. */
	return access(path, F_OK) < 0 ? NULL : arena_strdup(arena, realpath(path, real));
}

const char *path_named_in(struct arena *arena, const char *file, const char *prefix)
{
	AUTO(buffer) text = {0};

	if (read_without_links(file, PATH_MAX, &text) < 0 ||
	    !starts_with(buffer_text(&text), prefix))
		return NULL;
	const char *line = buffer_text(&text) + strlen(prefix);
	const char *named = arena_copy(arena, line, strcspn(line, "\r\n"));
	return path_join(arena, path_parent(arena, file), named);
}

DIR *open_directory(int directory, const char *path)
{
	const int fd = open_without_links(directory, path, O_RDONLY | O_DIRECTORY);

	return fd < 0 ? NULL : fdopendir(fd);
}

const struct dirent *next_entry(DIR *directory)
{
	struct dirent *entry = NULL;
	struct stat status;

	do {
		errno = 0;
		entry = readdir(directory);
	} while (entry && (equal(entry->d_name, ".") || equal(entry->d_name, "..")));
	if (entry && entry->d_type == DT_UNKNOWN &&
	    fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		entry->d_type = IFTODT(status.st_mode);
	return entry;
}

struct listing list_directory(struct arena *arena, const char *path)
{
	DIR *directory = open_directory(AT_FDCWD, path);
	struct listing listing = {.partial = !directory};

	for (const struct dirent *entry; !listing.partial && (entry = next_entry(directory));) {
		*ARENA_PUSH(arena, listing.entries, listing.count) = (struct directory_entry){
			path_join(arena, path, entry->d_name), entry->d_type};
		listing.partial = listing.count == LISTING_MAX;
	}
	if (directory)
		closedir(directory);
	return listing;
}
