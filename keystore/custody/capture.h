/* Running a program for its output, within a deadline. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct capture {
	const char *what; /* for messages: "the keyring" */
	const char *const *argv;
	const char *const *environment;
	const char *directory; /* NULL to stay in ours */
	const int *fds;        /* as for process_spawn(); the output replaces number 1 */
	int fd_count;
	int64_t timeout;
	size_t limit;
};

/*
 * Returns the exit status. Past the timeout (ETIMEDOUT) or the limit (EFBIG) it is killed, with
 * all that it started and that has not detached.
 */
int capture_output(const struct capture *capture, struct buffer *out, struct error *err);
