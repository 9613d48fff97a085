/*
 * Bytes of a pipe or socket are lent: the task gets a copy of one page, and they are taken from
 * the source only once it has read them. A file is read ahead and wound back at the end.
 */
#include "injector/redact/relay/input.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/events.h"

enum {
	LOAN_MAX = 4096,
	LENDING_MAX = 1024 * 1024, /* a task that has read this much gets the rest at full speed */
	CHUNK = 64 * 1024,
};

struct input {
	struct port *source;
	int write_end;
	int read_end; /* kept to see what the task left */
	struct event *readable, *writable;
	bool lending;
	size_t lent;
	size_t taken;          /* from the source, in all */
	struct buffer pending; /* taken, and not yet in the pipe */
};

static size_t unread(const struct input *input)
{
	int count = 0;

	ioctl(input->read_end, FIONREAD, &count);
	return (size_t)count;
}

static void take_lent(struct input *input, size_t len)
{
	char bytes[LOAN_MAX];

	if (len && port_read(input->source, bytes, len) > 0)
		input->taken += len;
	input->lent = 0;
}

static ssize_t lend(struct input *input)
{
	char bytes[LOAN_MAX];

	if (S_ISFIFO(input->source->status.st_mode))
		return tee(input->source->fd, input->write_end, LOAN_MAX, SPLICE_F_NONBLOCK);
	ssize_t got = recv(input->source->fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
	return got > 0 ? write(input->write_end, bytes, (size_t)got) : got;
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct input *input = context;
	ssize_t got = input->lending ? lend(input)
				     : port_read(input->source,
						 buffer_reserve(&input->pending, CHUNK), CHUNK);

	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
		fd_close(&input->write_end);
		return;
	}
	if (got > 0 && input->lending) {
		input->lent = (size_t)got;
	} else if (got > 0) {
		buffer_extend(&input->pending, (size_t)got);
		input->taken += (size_t)got;
	}
	event_add(input->writable, NULL);
}

static void on_writable(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct input *input = context;

	if (input->lending) {
		take_lent(input, input->lent);
		/* With one page of room, writable means empty, unless the task enlarged the pipe.
		 */
		input->lending = input->taken < LENDING_MAX && unread(input) == 0;
		if (!input->lending)
			fcntl(fd, F_SETPIPE_SZ, 4 * CHUNK);
	}
	ssize_t wrote =
		input->pending.len ? write(fd, input->pending.bytes, input->pending.len) : 0;
	if (wrote > 0)
		buffer_consume(&input->pending, (size_t)wrote);
	event_add(input->pending.len ? input->writable : input->readable, NULL);
}

int input_open(struct event_base *events, struct port *source, int *task_fd, struct input **out,
	       struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, errno, "cannot make a pipe for the task: %m");
	struct input *input = *out = xzalloc(sizeof *input);
	*input = (struct input){.source = source, .read_end = ends[0], .write_end = ends[1]};
	input->readable = event_new(events, source->fd, EV_READ, on_readable, input);
	input->writable = event_new(events, ends[1], EV_WRITE, on_writable, input);
	input->lending = port_is_pipe_or_socket(source) && fcntl(ends[1], F_SETPIPE_SZ, 1) > 0;
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	*task_fd = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
	return *task_fd < 0 ? fail(err, errno, "cannot make a pipe for the task: %m") : 0;
}

void input_start(struct input *input)
{
	event_add(input->readable, NULL);
}

void input_free(struct input *input)
{
	if (!input)
		return;
	/* The task can write to its own pipe, so what is in there may be more than we put. */
	size_t left = input->lent || input->taken ? unread(input) + input->pending.len : 0;
	if (input->lent)
		take_lent(input, input->lent - MIN(left, input->lent));
	else if (left && S_ISREG(input->source->status.st_mode))
		lseek(input->source->fd, -(off_t)MIN(left, input->taken), SEEK_CUR);
	event_free(input->readable);
	event_free(input->writable);
	fd_close(&input->write_end);
	fd_close(&input->read_end);
	buffer_cleanup(&input->pending);
	free(input);
}
