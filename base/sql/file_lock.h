/* An exclusive flock() with a deadline. Waiters sleep in the kernel's queue and never poll. */
#pragma once

#include <stdint.h>

/* Returns 0, -EBUSY after patience milliseconds, or -errno. Takes SIGRTMAX for its timer. */
int file_lock(int fd, int64_t patience);
void file_unlock(int fd);
