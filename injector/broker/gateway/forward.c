/* An admitted request on its way out, and its reply on its way back. Nothing is ever sent twice. */
#include "injector/broker/gateway/client.h"

enum { COUNT_REPLY_MAX = 64 * 1024 };

/* The size goes before the piece, so it has a fixed width and is filled in afterwards. */
#define CHUNK_SIZE_LINE "00000000\r\n"

static size_t chunk_begin(struct buffer *out)
{
	buffer_append_text(out, CHUNK_SIZE_LINE);
	return out->len;
}

static void chunk_end(struct buffer *out, size_t start)
{
	size_t size = out->len - start;

	if (size == 0) {
		out->len -= strlen(CHUNK_SIZE_LINE);
		return;
	}
	for (char *digit = out->bytes + start - strlen("\r\n"); size; size /= 16)
		*--digit = "0123456789abcdef"[size % 16];
	buffer_append_text(out, "\r\n");
}

static void put_held_body(struct client *client, struct buffer *out)
{
	struct exchange *exchange = &client->exchange;
	const struct http_head *head = exchange->request.head;
	AUTO(buffer) path = {0}, fitted = {0};
	const struct buffer *body = exchange->call ? &fitted : &exchange->body;

	if (exchange->is_counting)
		meter_call_count_request(exchange->call, &path, &fitted);
	else if (exchange->call)
		exchange->settlement.lowered_limit =
			meter_call_fit(exchange->call, client->order.decision.granted, &fitted);
	if (head->chunked || head->length >= 0)
		http_put_framing(out, (int64_t)body->len);
	else
		buffer_append_text(out, "\r\n");
	buffer_append(out, body->bytes, body->len);
	exchange->request_sent = true;
}

static void put_request(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	const struct http_head *head = exchange->request.head;
	struct buffer *out = &client->upstream->stream.out;

	request_put_head(&exchange->request, exchange->admission.request.path, out);
	if (exchange->is_held)
		put_held_body(client, out);
	else if (head->chunked || head->length >= 0)
		http_put_framing(out, head->length);
	else
		buffer_append_text(out, "\r\n");
	http_expect_reply(&client->upstream->reader, head->method);
	exchange->has_left = !exchange->is_counting;
}

/* Returns whether it got anywhere. */
static int send_body(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	struct stream *outer = &client->upstream->stream;
	bool chunked = exchange->request.head->chunked;

	if (exchange->request_sent || stream_is_backed_up(outer) || outer->broken)
		return false;
	size_t before = outer->out.len, start = chunked ? chunk_begin(&outer->out) : 0;
	int event = exchange_read_body(client, &outer->out);
	TRY(event);
	if (chunked)
		chunk_end(&outer->out, start);
	if (chunked && event == HTTP_END)
		buffer_append_text(&outer->out, "0\r\n\r\n");
	exchange->request_sent = event == HTTP_END;
	return outer->out.len > before || client->stream.may_read;
}

static int object_to_reply(struct client *client)
{
	struct objection *objection = &client->exchange.objection;

	error_prefix(&objection->error, "the reply from %s cannot be passed on", client->site.host);
	return object_as(objection, BAD_GATEWAY, "reply");
}

/* Its framing is left for later. */
static int take_reply_head(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	struct http_head *head = &client->upstream->reader.head;
	AUTO(buffer) text = {0};

	exchange->settlement.status = head->status;
	if (!head->bodiless &&
	    inflater_open(head, &exchange->inflater, &exchange->objection.error) < 0)
		return object_to_reply(client);
	if (exchange->inflater)
		http_drop_header(head, "content-encoding");
	http_drop_hop_headers(head);
	http_put_status(&text, head->status);
	for (size_t i = 0; i < head->count; i++)
		http_put_header(&text, head->headers[i].name, head->headers[i].value);
	if (client->must_close)
		http_put_header(&text, "Connection", "close");
	masker_apply(client->gateway->keys, text.bytes, text.len, &exchange->reply_head);
	if (!exchange->mask)
		exchange->mask = mask_stream_new(client->gateway->keys);
	return 0;
}

/* Masking can change a body's length, so only one that came whole keeps a Content-Length. */
static void put_reply_head(struct client *client, const struct buffer *whole_body)
{
	struct exchange *exchange = &client->exchange;
	const struct http_head *head = &client->upstream->reader.head;
	struct buffer *out = &client->stream.out;

	buffer_append(out, exchange->reply_head.bytes, exchange->reply_head.len);
	exchange->reply_begun = true;
	exchange->reply_is_chunked = !whole_body && !exchange->request.head->is_1_0;
	if (head->bodiless ? head->length < 0 : !whole_body && !exchange->reply_is_chunked)
		buffer_append_text(out, "\r\n");
	else
		http_put_framing(out, head->bodiless ? head->length
				      : whole_body   ? (int64_t)whole_body->len
						     : -1);
}

static void mask_into(struct exchange *exchange, struct wire piece, bool is_last,
		      struct buffer *out)
{
	if (piece.left)
		mask_stream_write(exchange->mask, piece.next, piece.left, out);
	if (is_last)
		mask_stream_finish(exchange->mask, out);
}

/* Passes on a piece of the decoded body. */
static void deliver(struct client *client, struct wire piece, bool is_last)
{
	struct exchange *exchange = &client->exchange;
	struct buffer *out = &client->stream.out;

	if (exchange->is_counting) {
		if (exchange->count_reply.len < COUNT_REPLY_MAX)
			buffer_append(&exchange->count_reply, piece.next, piece.left);
		return;
	}
	AUTO(buffer) shown = {0};
	if (exchange->call && meter_call_hides_usage(exchange->call)) {
		meter_call_filter(exchange->call, piece.next, piece.left, is_last, &shown);
		piece = wire_of(shown.bytes, shown.len);
	} else if (exchange->call) {
		meter_call_read(exchange->call, piece.next, piece.left);
	}
	if (!exchange->reply_begun && is_last) {
		AUTO(buffer) whole = {0};
		mask_into(exchange, piece, true, &whole);
		put_reply_head(client, &whole);
		buffer_append(out, whole.bytes, whole.len);
		return;
	}
	if (!exchange->reply_begun)
		put_reply_head(client, NULL);
	size_t start = exchange->reply_is_chunked ? chunk_begin(out) : 0;
	mask_into(exchange, piece, is_last, out);
	if (exchange->reply_is_chunked)
		chunk_end(out, start);
	if (exchange->reply_is_chunked && is_last)
		buffer_append_text(out, "0\r\n\r\n");
}

enum progress { WAITING, MOVED, REPLY_ENDED };

/* Decodes one bounded piece of what has been read of the body. */
static int pass_body_on(struct client *client, bool body_ended)
{
	struct exchange *exchange = &client->exchange;
	struct buffer *body = &client->upstream->body;
	struct wire input = wire_of(body->bytes, body->len);
	AUTO(buffer) decoded = {0};

	if (!exchange->inflater) {
		deliver(client, input, body_ended);
		buffer_consume(body, body->len);
		return body_ended ? REPLY_ENDED : WAITING;
	}
	int more = inflater_run(exchange->inflater, &input, &decoded, &exchange->objection.error);
	bool is_last = body_ended && more == 0;
	if (more < 0 ||
	    (is_last && inflater_finish(exchange->inflater, &exchange->objection.error) < 0))
		return object_to_reply(client);
	buffer_consume(body, body->len - input.left);
	deliver(client, wire_of(decoded.bytes, decoded.len), is_last);
	return is_last ? REPLY_ENDED : more ? MOVED : WAITING;
}

static int read_reply(struct client *client)
{
	struct upstream *upstream = client->upstream;
	struct stream *outer = &upstream->stream;
	struct wire input = stream_input(outer);
	struct error *err = &client->exchange.objection.error;
	int event = http_read(&upstream->reader, &input, &upstream->body, err);

	stream_consume(outer, input);
	if (event == HTTP_MORE && outer->ended)
		event = http_ends_at_close(&upstream->reader) && !(outer->cut && !outer->tls)
				? HTTP_END
				: fail(err, EPIPE, "the connection ended before it did");
	return event < 0 ? object_to_reply(client) : event;
}

static int receive_reply(struct client *client)
{
	struct upstream *upstream = client->upstream;
	struct http_reader *reader = &upstream->reader;

	if (stream_is_backed_up(&client->stream))
		return WAITING;
	bool filled = upstream->body.len == 0 && !reader->ended && stream_fill(&upstream->stream);
	int event = read_reply(client);
	if (event == HTTP_HEAD_READ && reader->head.status < HTTP_STATUS_OK) {
		http_expect_reply(reader, client->exchange.request.head->method);
		return MOVED;
	}
	if (event == HTTP_HEAD_READ) {
		TRY(take_reply_head(client));
		event = read_reply(client);
	}
	if (!reader->has_head)
		return event < 0 ? event : filled;
	/* What came before a break still counts, for the meter and for the client. */
	int progress = pass_body_on(client, event == HTTP_END);
	return progress == WAITING ? (event < 0 ? event : filled) : progress;
}

static void release_upstream(struct client *client)
{
	struct upstream *upstream = TAKE(client->upstream);
	const struct stream *outer = &upstream->stream;

	if (upstream->reader.ended && upstream->reader.head.keep_alive &&
	    client->exchange.request_sent && !outer->ended && !outer->broken &&
	    outer->in.len == 0 && outer->out.len == 0)
		upstream_park(upstream);
	else
		upstream_free(upstream);
}

/* A count that failed leaves the bound as it was. */
static bool end_count(struct client *client, bool complete)
{
	struct exchange *exchange = &client->exchange;

	if (complete && exchange->settlement.status == HTTP_STATUS_OK)
		meter_call_count_reply(exchange->call, buffer_text(&exchange->count_reply),
				       exchange->count_reply.len);
	upstream_free(TAKE(client->upstream));
	inflater_free(TAKE(exchange->inflater));
	buffer_cleanup(&exchange->reply_head);
	exchange->is_counting = exchange->request_sent = false;
	exchange->settlement.status = 0;
	return client_go(client, exchange_admit);
}

static bool end_reply(struct client *client, bool complete)
{
	struct exchange *exchange = &client->exchange;

	if (complete)
		release_upstream(client);
	if (exchange->is_counting)
		return end_count(client, complete);
	if (!complete && !exchange->reply_begun)
		return client_go(client, exchange_refuse);
	exchange_settle(client, complete);
	/* Without its last chunk, the client sees that the reply was cut short. */
	client->must_close |= !complete || exchange->request.expects_continue;
	return client_go(client, exchange_end);
}

static bool carry(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	int sending = send_body(client);
	bool was_sending_blocked = stream_is_backed_up(&client->upstream->stream);

	if (sending < 0)
		return end_reply(client, false);
	bool sent = stream_flush(&client->upstream->stream);
	int receiving = receive_reply(client);
	if (receiving < 0 || receiving == REPLY_ENDED)
		return end_reply(client, receiving == REPLY_ENDED);
	bool was_receiving_blocked = stream_is_backed_up(&client->stream);
	bool delivered = stream_flush(&client->stream);
	/* A client that hangs up on a model call does not end it: its usage is still to come. */
	if (exchange->request_sent && !exchange->call && client_is_gone(client)) {
		client->must_close = true;
		return client_go(client, exchange_end);
	}
	return sending || receiving || (sent && was_sending_blocked) ||
	       (delivered && was_receiving_blocked);
}

static bool await_connection(struct client *client)
{
	int connected = upstream_connect(client->upstream, &client->exchange.objection);

	if (connected <= 0)
		return connected < 0 && end_reply(client, false);
	put_request(client);
	return client_go(client, carry);
}

bool forward_begin(struct client *client)
{
	client->upstream = upstream_get(client->gateway, &client->site, false, client_wake, client);
	return client_go(client, await_connection);
}
