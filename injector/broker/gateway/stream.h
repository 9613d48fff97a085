/*
 * A non-blocking connection, plain or in TLS. Its owner is woken by whatever happens to it, and
 * then reads and writes as far as it wants to. An owner that does not read is not woken for more.
 */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

#include "base/events.h"
#include "base/wire.h"

/* An owner stops producing once this much waits to be sent. */
enum { STREAM_BACKLOG = 128 * 1024 };

/* Closed while readable is NULL, as it is when zeroed. */
struct stream {
	int fd;
	SSL *tls;
	struct buffer in;
	struct buffer out;
	bool ended;  /* nothing more will be read */
	bool cut;    /* and the peer did not mean to end it there */
	bool broken; /* nothing more can be written */

	void (*wake)(void *owner);
	void *owner;
	struct event *readable;
	struct event *writable;
	bool may_read;
	size_t sent;
};

/* Takes over fd. */
void stream_open(struct stream *stream, struct event_base *events, int fd,
		 void (*wake)(void *owner), void *owner);
void stream_cleanup(struct stream *stream);

/* Takes over tls. What has been read so far is the start of the handshake. */
void stream_start_tls(struct stream *stream, SSL *tls);
/* Returns 1 once it is done, 0 until then, and -1 if it failed. */
int stream_handshake(struct stream *stream);

/* Appends to in. Returns whether that brought bytes, or the end. */
bool stream_fill(struct stream *stream);
/* Sends from out. Returns whether nothing is left to send. */
bool stream_flush(struct stream *stream);
/* Tells the peer that nothing more will be written. */
void stream_shut(struct stream *stream);
void stream_await_writable(struct stream *stream);

static inline bool stream_is_backed_up(const struct stream *stream)
{
	return stream->out.len >= STREAM_BACKLOG;
}

static inline struct wire stream_input(const struct stream *stream)
{
	return wire_of(stream->in.bytes, stream->in.len);
}

/* Drops what has been taken from a stream_input(). */
static inline void stream_consume(struct stream *stream, struct wire rest)
{
	buffer_consume(&stream->in, stream->in.len - rest.left);
}
