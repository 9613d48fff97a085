/* Reaching into trees that a task can write, without following any link that it put there. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/strings.h"

/* openat2(), close-on-exec. These return a descriptor, or -1 with errno set. */
int open_resolving(int directory, const char *path, int flags, unsigned resolve);
int open_without_links(int directory, const char *path, int flags);

/* The status of the path itself, which may be a link. False if there is nothing to reach. */
bool status_without_links(const char *path, struct stat *out);

/* Appends a regular file's bytes. Returns 0 or -errno. */
int read_without_links(const char *path, size_t limit, struct buffer *out);

/* These take absolute, normalised paths. */
const char *path_parent(struct arena *arena, const char *path);
const char *path_name(const char *path);
/* name, if it is absolute, or else name within directory. */
const char *path_join(struct arena *arena, const char *directory, const char *name);

/* realpath(), or NULL. */
const char *path_real(struct arena *arena, const char *path);

/* The path that a one-line file of git's names after the prefix, unresolved; or NULL. */
const char *path_named_in(struct arena *arena, const char *file, const char *prefix);

/* opendir(), through no link. */
DIR *open_directory(int directory, const char *path);
/* readdir(), without "." and "..", and with the type filled in. At the end errno is 0. */
const struct dirent *next_entry(DIR *directory);

struct directory_entry {
	const char *path;
	unsigned char type; /* DT_DIR and so on */
};

struct listing {
	struct directory_entry *entries;
	size_t count;
	bool partial; /* there is more, or it could not be read */
};

enum { LISTING_MAX = 1024 };

/* The first LISTING_MAX entries, so that no directory is slow to look at. */
struct listing list_directory(struct arena *arena, const char *path);
