/* An admitted request on its way out, until its reply has ended. */
#include <sys/param.h>

#include "injector/broker/gateway/held.h"
#include "injector/broker/gateway/reply.h"

/* The body that was held, as it is to be sent. */
static void take_held_body(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	AUTO(buffer) path = {0};

	if (exchange->is_counting) {
		meter_call_count_request(exchange->call, &path, &exchange->outgoing);
	} else {
		if (exchange->call)
			exchange->settlement.lowered_limit = meter_call_fit(
				exchange->call, client->order.decision.granted, &exchange->body);
		exchange->outgoing = TAKE_LEAVING(exchange->body, (struct buffer){0});
	}
	exchange->outgoing_sent = 0;
}

static void put_request(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	const struct http_head *head = exchange->request.head;
	struct buffer *out = &client->upstream->stream.out;

	request_put_head(&exchange->request, exchange->admission.request.path, out);
	if (exchange->is_held)
		take_held_body(client);
	if (head->chunked || head->length >= 0)
		http_put_framing(out, exchange->is_held ? (int64_t)exchange->outgoing.len
							: head->length);
	else
		buffer_append_text(out, "\r\n");
	http_expect_reply(&client->upstream->reader, head->method);
	exchange->has_left = !exchange->is_counting;
}

/* A piece at a time, so that the connection never holds a second copy. */
static int send_held_body(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	size_t len = MIN(exchange->outgoing.len - exchange->outgoing_sent, STREAM_BACKLOG);

	buffer_append(&client->upstream->stream.out,
		      buffer_text(&exchange->outgoing) + exchange->outgoing_sent, len);
	exchange->outgoing_sent += len;
	exchange->request_sent = exchange->outgoing_sent == exchange->outgoing.len;
	if (exchange->request_sent)
		held_release(client);
	return !exchange->request_sent;
}

/* Returns whether it got anywhere. */
static int send_body(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	struct stream *outer = &client->upstream->stream;
	bool chunked = exchange->request.head->chunked;

	if (exchange->request_sent || stream_is_backed_up(outer) || outer->broken)
		return false;
	if (exchange->is_held)
		return send_held_body(client);
	size_t before = outer->out.len, start = chunked ? http_chunk_begin(&outer->out) : 0;
	int event = exchange_read_body(client, &outer->out);
	TRY(event);
	if (chunked)
		http_chunk_end(&outer->out, start);
	if (chunked && event == HTTP_END)
		buffer_append_text(&outer->out, "0\r\n\r\n");
	exchange->request_sent = event == HTTP_END;
	return outer->out.len > before || client->stream.may_read;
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
	buffer_cleanup(&exchange->outgoing);
	exchange->is_counting = exchange->request_sent = false;
	exchange->settlement.status = 0;
	return client_go(client, exchange_admit);
}

/*
 * A server may close an idle connection just as a request sets out on it. Only one that changes
 * nothing and costs nothing is sent again, and it is admitted and recorded again.
 */
static bool may_resend(const struct client *client)
{
	const struct request *request = &client->exchange.request;
	const struct http_head *head = request->head;

	return client->upstream->was_parked && client->upstream->reader.head_size == 0 &&
	       (equal(head->method, "GET") || equal(head->method, "HEAD")) && !head->chunked &&
	       head->length <= 0 && !request->ask_route && !client->exchange.settlement.reservation;
}

static bool end_reply(struct client *client, bool complete)
{
	struct exchange *exchange = &client->exchange;

	if (!complete && may_resend(client)) {
		upstream_free(TAKE(client->upstream));
		exchange->request_sent = false;
		exchange->keys_admitted = 0;
		return client_go(client, exchange_admit);
	}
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
	int receiving = reply_receive(client);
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
