#include "injector/broker/gateway/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>

enum { RECORD_SIZE = 16 * 1024, FILL_MAX = 128 * 1024 };

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct stream *stream = context;

	/* The owner let the last notice pass, so it is not reading now. */
	if (stream->may_read)
		event_del(stream->readable);
	stream->may_read = true;
	stream->wake(stream->owner);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct stream *stream = context;
	stream->wake(stream->owner);
}

static void await_readable(struct stream *stream)
{
	stream->may_read = false;
	event_add(stream->readable, NULL);
}

void stream_await_writable(struct stream *stream)
{
	event_add(stream->writable, NULL);
}

void stream_open(struct stream *stream, struct event_base *events, int fd,
		 void (*wake)(void *owner), void *owner)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	*stream = (struct stream){.fd = fd, .wake = wake, .owner = owner};
	stream->readable = watch_readable(events, fd, on_readable, stream);
	stream->writable = event_new(events, fd, EV_WRITE, on_writable, stream);
}

void stream_cleanup(struct stream *stream)
{
	if (!stream->readable)
		return;
	event_release(&stream->readable);
	event_release(&stream->writable);
	SSL_free(stream->tls);
	close(stream->fd);
	buffer_cleanup(&stream->in);
	buffer_cleanup(&stream->out);
	*stream = (struct stream){0};
}

void stream_start_tls(struct stream *stream, SSL *tls)
{
	BIO *early = BIO_new(BIO_s_mem());

	BIO_write(early, buffer_text(&stream->in), (int)stream->in.len);
	buffer_consume(&stream->in, stream->in.len);
	SSL_set_bio(tls, early, BIO_new_socket(stream->fd, BIO_NOCLOSE));
	stream->tls = tls;
}

/* After a TLS call that did not finish: whether it only has to wait. */
static bool tls_must_wait(struct stream *stream, int result)
{
	int code = SSL_get_error(stream->tls, result);

	if (code == SSL_ERROR_WANT_READ)
		await_readable(stream);
	else if (code == SSL_ERROR_WANT_WRITE)
		stream_await_writable(stream);
	else
		ERR_clear_error();
	return code == SSL_ERROR_WANT_READ || code == SSL_ERROR_WANT_WRITE;
}

int stream_handshake(struct stream *stream)
{
	int result = SSL_do_handshake(stream->tls);

	if (result <= 0 && !tls_must_wait(stream, result))
		return -1;
	if (SSL_get_rbio(stream->tls) != SSL_get_wbio(stream->tls) && SSL_want_read(stream->tls)) {
		BIO_up_ref(SSL_get_wbio(stream->tls));
		SSL_set0_rbio(stream->tls, SSL_get_wbio(stream->tls));
	}
	stream->may_read |= result > 0;
	return result > 0;
}

static void end(struct stream *stream, bool cut)
{
	stream->ended = true;
	stream->cut = cut;
	event_del(stream->readable);
}

/* Both return whether more may be there at once. */
static bool read_tls(struct stream *stream)
{
	int got = SSL_read(stream->tls, buffer_reserve(&stream->in, RECORD_SIZE), RECORD_SIZE);

	if (got <= 0) {
		if (!tls_must_wait(stream, got))
			end(stream, !(SSL_get_shutdown(stream->tls) & SSL_RECEIVED_SHUTDOWN));
		return false;
	}
	buffer_extend(&stream->in, (size_t)got);
	if (got == RECORD_SIZE || SSL_has_pending(stream->tls))
		return true;
	await_readable(stream);
	return false;
}

static bool read_plain(struct stream *stream)
{
	char *room = buffer_reserve(&stream->in, RECORD_SIZE);
	size_t size = stream->in.capacity - stream->in.len - 1;
	ssize_t got = read(stream->fd, room, size);

	if (got > 0)
		buffer_extend(&stream->in, (size_t)got);
	if (got == 0 || (got < 0 && errno != EAGAIN))
		end(stream, got < 0);
	else if (got < (ssize_t)size)
		await_readable(stream);
	return got == (ssize_t)size;
}

bool stream_fill(struct stream *stream)
{
	size_t before = stream->in.len;

	if (stream->ended || !stream->may_read || before >= FILL_MAX)
		return false;
	while ((stream->tls ? read_tls(stream) : read_plain(stream)) && stream->in.len < FILL_MAX)
		continue;
	return stream->ended || stream->in.len > before;
}

/* Returns 0 if it has to wait, or is broken. */
static size_t write_some(struct stream *stream, const char *bytes, size_t len)
{
	size_t wrote = 0;

	if (stream->tls) {
		if (!SSL_write_ex(stream->tls, bytes, len, &wrote))
			stream->broken = !tls_must_wait(stream, 0);
		return wrote;
	}
	ssize_t result = write(stream->fd, bytes, len);
	if (result < 0 && errno == EAGAIN)
		stream_await_writable(stream);
	else if (result < 0)
		stream->broken = true;
	return result < 0 ? 0 : (size_t)result;
}

static bool write_pending(struct stream *stream)
{
	struct buffer *out = &stream->out;

	while (!stream->broken && stream->sent < out->len) {
		size_t wrote =
			write_some(stream, out->bytes + stream->sent, out->len - stream->sent);
		if (wrote == 0 && !stream->broken)
			return false;
		stream->sent += wrote;
	}
	buffer_consume(out, out->len);
	stream->sent = 0;
	return true;
}

static void cork(const struct stream *stream, int on)
{
	setsockopt(stream->fd, IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

/* TLS writes each record by itself. Corked, they share packets and wake the peer less often. */
bool stream_flush(struct stream *stream)
{
	if (!stream->tls || stream->out.len - stream->sent <= 2 * (size_t)RECORD_SIZE)
		return write_pending(stream);
	cork(stream, true);
	bool done = write_pending(stream);
	cork(stream, false);
	return done;
}

void stream_shut(struct stream *stream)
{
	if (stream->tls && !stream->broken && SSL_shutdown(stream->tls) < 0)
		ERR_clear_error();
	shutdown(stream->fd, SHUT_WR);
	stream->broken = true;
}
