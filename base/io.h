/* Whole reads and writes on descriptors. Every descriptor made here is close-on-exec. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* Writes everything, waiting if fd is non-blocking. Returns 0 or -errno. */
int write_all(int fd, const void *bytes, size_t len);

/* Appends all that fd holds. Returns 0, -EFBIG past limit bytes, or -errno. */
int read_all(int fd, size_t limit, struct buffer *out);

/* Appends the whole file, as read_all() does. The message names the path. */
int read_file(const char *path, size_t limit, struct buffer *out, struct error *err);

/* Makes the directory and its missing parents. */
int make_directories(const char *path, mode_t mode, struct error *err);

/* Removes a directory that nobody is changing, if it exists. Follows no link. */
int remove_tree(const char *path, struct error *err);

/* Returns a memfd of mode 0400, at offset 0, whose contents nobody can change. */
int sealed_memfd(const char *name, const void *bytes, size_t len, struct error *err);
