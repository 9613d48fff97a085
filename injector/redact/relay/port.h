/*
 * One of the caller's descriptors, used without blocking. O_NONBLOCK would affect everybody who
 * shares it, so a pipe or terminal is opened anew where that is allowed.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"

struct port {
	int fd; /* the caller's, to be watched */
	int own;
	bool reopened; /* it was tried */
	bool is_terminal;
	struct stat status;
};

/* With `distrusted`, refuses a descriptor through which another process could stall this one. */
int port_open(struct port *port, int fd, bool distrusted, struct error *err);
void port_cleanup(struct port *port);

bool port_is_null(const struct port *port);
bool port_is_pipe_or_socket(const struct port *port);
bool port_same_file(const struct port *a, const struct port *b);

/* As read() and write(), failing with EAGAIN instead of waiting. */
ssize_t port_read(struct port *port, void *bytes, size_t len);
ssize_t port_write(struct port *port, const void *bytes, size_t len);

bool fd_is_ready(int fd, short events);
