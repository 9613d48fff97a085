#include "injector/redact/relay/output.h"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>

#include "base/events.h"
#include "injector/redact/relay/screen.h"

enum {
	FIRST_CHUNK = 4096,
	CHUNK_MAX = 128 * 1024,
	DRAIN_ROUNDS = 32,
	PAUSE = 40, /* after which a writer is taken to be waiting for its reader */
};

struct output {
	struct output_options options;
	struct event *readable, *writable, *paused;
	struct mask_stream *mask;
	struct screen screen;
	size_t chunk;
	struct buffer received, filtered, pending;
	size_t written; /* of pending */
	int failure;
	bool ended;
};

/* The task gets SIGPIPE if it writes again. */
static void close_source(struct output *output)
{
	event_del(output->readable);
	fd_close(&output->options.source);
}

/* Returns whether nothing is left to write. */
static bool deliver(struct output *output)
{
	struct buffer *pending = &output->pending;

	while (output->written < pending->len && !output->failure) {
		ssize_t wrote = port_write(output->options.sink, pending->bytes + output->written,
					   pending->len - output->written);
		if (wrote >= 0)
			output->written += (size_t)wrote;
		else if (errno == EAGAIN)
			return false;
		else if (errno != EINTR)
			output->failure = errno;
	}
	if (output->failure && !output->options.from_terminal)
		close_source(output);
	output->written = pending->len = 0;
	return true;
}

static void deliver_or_wait(struct output *output)
{
	if (!deliver(output)) {
		event_del(output->readable);
		event_add(output->writable, NULL);
	} else if (output->options.source >= 0) {
		event_add(output->readable, NULL);
	}
}

/* Both terminals would put a carriage return before each newline. */
static void drop_doubled_returns(struct buffer *text, int sink)
{
	struct termios modes;
	size_t kept = 0;

	if (tcgetattr(sink, &modes) < 0 || (modes.c_oflag & (OPOST | ONLCR)) != (OPOST | ONLCR))
		return;
	for (size_t i = 0; i < text->len; i++)
		if (text->bytes[i] != '\r' || text->bytes[i + 1] != '\n')
			text->bytes[kept++] = text->bytes[i];
	text->len = kept;
}

static void release_held(struct output *output)
{
	static const struct buffer nothing;
	const struct terminal *terminal = output->options.terminal;
	const struct buffer *typed = terminal ? terminal_typed(terminal) : &nothing;

	mask_stream_release(output->mask, output->options.sink->is_terminal ? typed : NULL,
			    &output->pending);
}

static void mask(struct output *output, const struct buffer *text)
{
	struct timeval pause = timeval_of(PAUSE);

	if (!output->mask) {
		buffer_append(&output->pending, text->bytes, text->len);
		return;
	}
	mask_stream_write(output->mask, text->bytes, text->len, &output->pending);
	if (output->options.from_terminal && terminal_take_keystroke(output->options.terminal))
		release_held(output);
	if (mask_stream_is_holding(output->mask))
		evtimer_add(output->paused, &pause);
}

/* The filter comes first: what it takes out could be standing in the middle of a secret. */
static void process(struct output *output)
{
	const struct output_options *options = &output->options;
	bool raw = options->terminal && terminal_follow(options->terminal);

	if (!options->sink->is_terminal) {
		mask(output, &output->received);
		return;
	}
	if (options->from_terminal)
		drop_doubled_returns(&output->received, options->sink->fd);
	output->filtered.len = 0;
	screen_filter(&output->screen, output->received.bytes, output->received.len,
		      raw && options->from_terminal, &output->filtered);
	if (TAKE_LEAVING(output->screen.asked, false))
		terminal_expect_answer(options->terminal);
	mask(output, &output->filtered);
}

static ssize_t read_more(struct output *output, size_t len)
{
	ssize_t got = read(output->options.source, buffer_reserve(&output->received, len), len);

	buffer_extend(&output->received, got > 0 ? (size_t)got : 0);
	return got;
}

/* Returns whether there was anything to read. */
static bool receive(struct output *output)
{
	struct buffer *received = &output->received;

	received->len = 0;
	ssize_t got = read_more(output, output->chunk);
	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
		close_source(output);
	if (got <= 0)
		return false;
	if (output->options.from_terminal && received->bytes[got - 1] == '\r')
		read_more(output, 1);
	/* Short commands pay for no large buffers, and long ones for few system calls. */
	if ((size_t)got == output->chunk && output->chunk < CHUNK_MAX) {
		output->chunk = CHUNK_MAX;
		fcntl(output->options.source, F_SETPIPE_SZ, 2 * CHUNK_MAX);
	}
	size_t allowed = output->options.allow(output->options.context, received->len);
	/* What is held back at a cut may be most of a secret, so it is never sent. */
	output->ended |= allowed < received->len;
	received->len = 0;
	buffer_extend(received, allowed);
	process(output);
	return true;
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *output)
{
	receive(output);
	deliver_or_wait(output);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *output)
{
	deliver_or_wait(output);
}

static void on_paused(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct output *output = context;

	/* If it was we who paused, the rest is there to be read. */
	if (!fd_is_ready(output->options.source, POLLIN))
		release_held(output);
	deliver_or_wait(output);
}

struct output *output_new(struct event_base *events, const struct output_options *options)
{
	struct output *output = xzalloc(sizeof *output);

	output->options = *options;
	output->chunk = FIRST_CHUNK;
	output->mask = options->masker ? mask_stream_new(options->masker) : NULL;
	output->readable =
		event_new(events, options->source, EV_READ | EV_PERSIST, on_readable, output);
	output->writable = event_new(events, options->sink->fd, EV_WRITE, on_writable, output);
	output->paused = evtimer_new(events, on_paused, output);
	return output;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	event_free(output->readable);
	event_free(output->writable);
	event_free(output->paused);
	fd_close(&output->options.source);
	mask_stream_free(output->mask);
	screen_cleanup(&output->screen);
	buffer_cleanup(&output->received);
	buffer_cleanup(&output->filtered);
	buffer_cleanup(&output->pending);
	free(output);
}

void output_start(struct output *output)
{
	event_add(output->readable, NULL);
}

bool output_drain(struct output *output, bool last)
{
	/* Before the end, a process that writes without pause must not keep us here. */
	for (int rounds = 0; last || rounds < DRAIN_ROUNDS; rounds++) {
		if (!deliver(output))
			return false;
		if (output->options.source < 0 || !receive(output))
			break;
	}
	if (last) {
		if (output->mask && !output->ended)
			mask_stream_finish(output->mask, &output->pending);
		output->ended = true;
		screen_restore(&output->screen, &output->pending);
	}
	return deliver(output);
}

size_t output_unseen_replacements(const struct output *output)
{
	if (!output->mask || S_ISCHR(output->options.sink->status.st_mode))
		return 0;
	return mask_stream_replacements(output->mask);
}

int output_failure(const struct output *output)
{
	return output->failure;
}
