/*
 * Reads and writes on the caller's descriptors that give up after a few milliseconds. Those are
 * shared with other processes, so they cannot be made non-blocking. Giving up is EINTR.
 */
#pragma once

#include <sys/types.h>

ssize_t brief_read(int fd, void *bytes, size_t len);
ssize_t brief_write(int fd, const void *bytes, size_t len);
