#include "injector/redact/relay/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/events.h"
#include "injector/redact/relay/brief_io.h"

/*
 * A pipe of one page is writable only when it is empty, which tells how far the command has read.
 * One that has read this much is taken to want the rest, and gets a faster pipe.
 */
enum { EXACT_UNTIL = 1 << 20, FAST_PIPE_SIZE = 1 << 18, CHUNK_SIZE = 1 << 16 };

/* Copies from the source into the pipe, leaving the source as it is where its kind allows. */
static ssize_t lend(const struct input *input)
{
	char bytes[PIPE_BUF];
	ssize_t got = 0;

	if (S_ISFIFO(input->type))
		return tee(input->source, input->pipe, CHUNK_SIZE, SPLICE_F_NONBLOCK);
	if (S_ISREG(input->type) && input->total > EXACT_UNTIL)
		return splice(input->source, &(off64_t){lseek(input->source, 0, SEEK_CUR)},
			      input->pipe, NULL, CHUNK_SIZE, SPLICE_F_NONBLOCK);
	if (S_ISREG(input->type))
		got = pread(input->source, bytes, sizeof bytes, lseek(input->source, 0, SEEK_CUR));
	else if (S_ISSOCK(input->type))
		got = recv(input->source, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
	else
		got = brief_read(input->source, bytes, sizeof bytes);
	return got <= 0 ? got : write(input->pipe, bytes, (size_t)got);
}

static void take_from_source(struct input *input, size_t len)
{
	char discarded[CHUNK_SIZE];

	if (len > 0 && S_ISREG(input->type))
		lseek(input->source, (off_t)len, SEEK_CUR);
	else if (len > 0 && (S_ISFIFO(input->type) || S_ISSOCK(input->type)))
		brief_read(input->source, discarded, len);
	input->lent = 0;
}

void input_cleanup(struct input *input)
{
	int unread = 0;

	if (input->lent && ioctl(input->pipe, FIONREAD, &unread) == 0)
		take_from_source(input, input->lent - MIN((size_t)unread, input->lent));
	event_release(&input->readable);
	event_release(&input->drained);
	fd_close(&input->pipe);
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct input *input = context;
	ssize_t lent = lend(input);

	if (lent == 0 || (lent < 0 && errno != EAGAIN && errno != EINTR)) {
		input_cleanup(input);
		return;
	}
	input->lent = (size_t)MAX(lent, 0);
	event_add(input->drained, NULL);
}

static void on_drained(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct input *input = context;
	struct pollfd state = {input->pipe, POLLOUT};
	bool was_exact = input->total <= EXACT_UNTIL;

	if (poll(&state, 1, 0) < 0 || (state.revents & POLLERR)) {
		input_cleanup(input);
		return;
	}
	input->total += input->lent;
	take_from_source(input, input->lent);
	if (was_exact && input->total > EXACT_UNTIL)
		fcntl(input->pipe, F_SETPIPE_SZ, FAST_PIPE_SIZE);
	event_add(input->readable, NULL);
}

void input_start(struct input *input, struct event_base *events)
{
	struct stat source = {0};

	if (input->pipe < 0)
		return;
	fstat(input->source, &source);
	input->type = source.st_mode;
	fcntl(input->pipe, F_SETPIPE_SZ, PIPE_BUF);
	input->readable = event_new(events, input->source, EV_READ, on_readable, input);
	input->drained = event_new(events, input->pipe, EV_WRITE, on_drained, input);
	event_add(input->readable, NULL);
}
