#include "injector/redact/relay/port.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include "base/memory.h"

bool fd_is_ready(int fd, short events)
{
	return poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0) > 0;
}

/* A descriptor of our own that does not block, or -1. */
static int own_descriptor(struct port *port)
{
	unsigned number;

	if (port->reopened)
		return port->own;
	port->reopened = true;
	/* Opening a terminal's master side anew would make another terminal. */
	if (port->is_terminal ? ioctl(port->fd, TIOCGPTN, &number) == 0
			      : !S_ISFIFO(port->status.st_mode))
		return -1;
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", port->fd);
	int flags = fcntl(port->fd, F_GETFL);
	if (!(flags & O_PATH))
		port->own = open(path, (flags & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return port->own;
}

int port_open(struct port *port, int fd, bool distrusted, struct error *err)
{
	*port = (struct port){.fd = fd, .own = -1};
	if (fstat(fd, &port->status) < 0)
		return fail(err, errno, "a standard stream is closed; redirect it to /dev/null");
	port->is_terminal = S_ISCHR(port->status.st_mode) && isatty(fd);
	if (distrusted && !S_ISREG(port->status.st_mode) && !port_is_null(port) &&
	    own_descriptor(port) < 0)
		return fail(err, EBADF, "a sub-task's streams must be pipes, files or a terminal");
	return 0;
}

void port_cleanup(struct port *port)
{
	fd_close(&port->own);
}

bool port_is_null(const struct port *port)
{
	return S_ISCHR(port->status.st_mode) && port->status.st_rdev == makedev(1, 3);
}

bool port_is_pipe_or_socket(const struct port *port)
{
	return S_ISFIFO(port->status.st_mode) || S_ISSOCK(port->status.st_mode);
}

bool port_same_file(const struct port *a, const struct port *b)
{
	unsigned first, second;

	/* /dev/tty is another name for a terminal. */
	if (a->is_terminal && b->is_terminal && ioctl(a->fd, TIOCGDEV, &first) == 0 &&
	    ioctl(b->fd, TIOCGDEV, &second) == 0)
		return first == second;
	return a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino;
}

static ssize_t not_ready(void)
{
	errno = EAGAIN;
	return -1;
}

ssize_t port_read(struct port *port, void *bytes, size_t len)
{
	if (S_ISSOCK(port->status.st_mode))
		return recv(port->fd, bytes, len, MSG_DONTWAIT);
	if (own_descriptor(port) >= 0)
		return read(port->own, bytes, len);
	return fd_is_ready(port->fd, POLLIN) ? read(port->fd, bytes, len) : not_ready();
}

ssize_t port_write(struct port *port, const void *bytes, size_t len)
{
	if (S_ISSOCK(port->status.st_mode))
		return send(port->fd, bytes, len, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (own_descriptor(port) >= 0)
		return write(port->own, bytes, len);
	if (!S_ISFIFO(port->status.st_mode) && !port->is_terminal)
		return write(port->fd, bytes, len);
	/* It belongs to another user, as after sudo. Readiness promises only this much room. */
	size_t room = port->is_terminal ? MAX_INPUT : PIPE_BUF;
	return fd_is_ready(port->fd, POLLOUT) ? write(port->fd, bytes, MIN(len, room))
					      : not_ready();
}
