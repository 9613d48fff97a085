#include "injector/redact/relay/output.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/events.h"
#include "base/io.h"
#include "injector/redact/relay/brief_io.h"

enum { CHUNK_SIZE = 64 * 1024, BUSY_PIPE_SIZE = 512 * 1024, FLUSH_CHUNKS_MAX = 64 };

/* From here on the task's writes fail, as they would have without vault. */
static void close_source(struct output *output)
{
	event_release(&output->readable);
	event_release(&output->writable);
	fd_close(&output->source);
}

static void drop_pending(struct output *output)
{
	buffer_consume(&output->pending, output->pending.len);
	output->written = 0;
}

/* The limit counts masked bytes, so a cut never shows the start of a secret. */
static void admit_pending(struct output *output)
{
	struct allowance *allowance = output->allowance;
	struct buffer *pending = &output->pending;

	if ((int64_t)pending->len <= allowance->left) {
		allowance->left -= (int64_t)pending->len;
	} else {
		pending->len = (size_t)MAX(allowance->left, 0);
		if (TAKE_LEAVING(allowance->left, -1) >= 0)
			allowance->options->output_exceeded(allowance->options->context);
	}
	if (output->to_terminal)
		controls_filter(&output->controls, pending->bytes, pending->len);
}

/* Fills pending, which is empty. Returns 1 if there may be more, 0 at the end, -1 for none yet. */
static int take_chunk(struct output *output)
{
	struct masker *masker = output->allowance->options->masker;
	struct buffer *into = masker ? &output->chunk : &output->pending;
	ssize_t got = read(output->source, buffer_reserve(into, CHUNK_SIZE), CHUNK_SIZE);

	if (got <= 0)
		return got < 0 && (errno == EAGAIN || errno == EINTR) ? -1 : 0;
	if (got == CHUNK_SIZE && fcntl(output->source, F_GETPIPE_SZ) < BUSY_PIPE_SIZE)
		fcntl(output->source, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
	if (masker && !output->mask)
		output->mask = mask_stream_new(masker);
	if (masker)
		mask_stream_write(output->mask, into->bytes, (size_t)got, &output->pending);
	else
		buffer_extend(into, (size_t)got);
	admit_pending(output);
	return 1;
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct output *output = context;
	size_t left = output->pending.len - output->written;
	ssize_t wrote =
		left ? brief_write(output->target, output->pending.bytes + output->written, left)
		     : 0;

	if (wrote < 0 && errno != EAGAIN && errno != EINTR) {
		drop_pending(output);
		close_source(output);
	} else if (wrote == (ssize_t)left) {
		drop_pending(output);
		event_add(output->readable, NULL);
	} else {
		output->written += (size_t)MAX(wrote, 0);
		event_add(output->writable, NULL);
	}
}

static void on_readable(evutil_socket_t fd, short what, void *output)
{
	if (take_chunk(output) != 0)
		on_writable(fd, what, output);
}

void output_start(struct output *output, struct event_base *events)
{
	if (output->source < 0)
		return;
	output->readable = event_new(events, output->source, EV_READ, on_readable, output);
	output->writable = event_new(events, output->target, EV_WRITE, on_writable, output);
	event_add(output->readable, NULL);
}

static void deliver_pending(struct output *output)
{
	if (output->pending.len > output->written &&
	    write_all(output->target, output->pending.bytes + output->written,
		      output->pending.len - output->written) < 0)
		close_source(output);
	drop_pending(output);
}

void output_flush(struct output *output)
{
	deliver_pending(output);
	/* Bounded, since a task that was only stopped may have other processes still writing. */
	for (size_t total = 0; output->source >= 0 && total < FLUSH_CHUNKS_MAX * CHUNK_SIZE &&
			       take_chunk(output) > 0;) {
		total += output->pending.len + 1;
		deliver_pending(output);
	}
}

size_t output_finish(struct output *output)
{
	do
		deliver_pending(output);
	while (output->source >= 0 && take_chunk(output) > 0);
	if (!output->mask || output->source < 0)
		return 0;
	mask_stream_finish(output->mask, &output->pending);
	admit_pending(output);
	deliver_pending(output);
	return mask_stream_replacements(output->mask);
}

void output_cleanup(struct output *output)
{
	close_source(output);
	mask_stream_free(TAKE(output->mask));
	buffer_cleanup(&output->chunk);
	buffer_cleanup(&output->pending);
}
