#include "injector/broker/gateway/reply.h"

enum { COUNT_REPLY_MAX = 64 * 1024 };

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
	/* A session that the key opened would work on every route, and outside the task. */
	if (exchange->request.placement_count > 0)
		http_drop_header(head, "set-cookie");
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
	size_t start = exchange->reply_is_chunked ? http_chunk_begin(out) : 0;
	mask_into(exchange, piece, is_last, out);
	/* An event whose last letter could begin a key must not wait for the next one. */
	if (!is_last && !client->upstream->stream.may_read)
		mask_stream_release(exchange->mask, NULL, out);
	if (exchange->reply_is_chunked)
		http_chunk_end(out, start);
	if (exchange->reply_is_chunked && is_last)
		buffer_append_text(out, "0\r\n\r\n");
}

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
		return body_ended ? REPLY_ENDED : REPLY_WAITING;
	}
	int more = inflater_run(exchange->inflater, &input, &decoded, &exchange->objection.error);
	bool is_last = body_ended && more == 0;
	if (more < 0 ||
	    (is_last && inflater_finish(exchange->inflater, &exchange->objection.error) < 0))
		return object_to_reply(client);
	buffer_consume(body, body->len - input.left);
	deliver(client, wire_of(decoded.bytes, decoded.len), is_last);
	return is_last ? REPLY_ENDED : more ? REPLY_MOVED : REPLY_WAITING;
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

int reply_receive(struct client *client)
{
	struct upstream *upstream = client->upstream;
	struct http_reader *reader = &upstream->reader;

	if (stream_is_backed_up(&client->stream))
		return REPLY_WAITING;
	/* What is left to decode goes first. No wake-up may come for the rest, so that is a move.
	 */
	bool moved = upstream->body.len > 0 || (!reader->ended && stream_fill(&upstream->stream));
	int event = read_reply(client);
	if (event == HTTP_HEAD_READ && reader->head.status < HTTP_STATUS_OK) {
		http_expect_reply(reader, client->exchange.request.head->method);
		return REPLY_MOVED;
	}
	if (event == HTTP_HEAD_READ) {
		TRY(take_reply_head(client));
		event = read_reply(client);
	}
	if (!reader->has_head)
		return event < 0 ? event : moved;
	/* What came before a break still counts, for the meter and for the client. */
	int progress = pass_body_on(client, event == HTTP_END);
	return progress == REPLY_WAITING ? (event < 0 ? event : moved) : progress;
}
