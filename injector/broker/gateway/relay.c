/* A connection to a host without a key, passed on as it is. */
#include "injector/broker/gateway/link.h"
#include "injector/broker/parse/greeting.h"

/* Returns whether anything moved. */
static bool pass_on(struct stream *from, struct stream *to)
{
	if (!stream_flush(to) || to->broken)
		return false;
	stream_fill(from);
	if (from->in.len == 0 && from->ended)
		stream_shut(to);
	const struct buffer empty = to->out;
	to->out = from->in;
	from->in = empty;
	return to->out.len > 0;
}

/* A TLS name other than the allowed one could reach another site on the same server. */
static int check_late_greeting(struct client *client)
{
	const struct buffer *in = &client->stream.in;
	char name[HOST_NAME_SIZE];

	stream_fill(&client->stream);
	enum greeting greeting = greeting_peek_tls(buffer_text(in), in->len, name);
	if (greeting == GREETING_PARTIAL)
		return client->stream.ended ? (in->len ? -1 : 1) : 0;
	bool is_elsewhere = *name && !site_is_called(&client->site, name) &&
			    !host_is_loopback(client->site.host);
	return greeting == GREETING_BAD_TLS || is_elsewhere ? -1 : 1;
}

static bool relay(struct client *client)
{
	struct stream *inner = &client->stream, *outer = &client->upstream->stream;
	int checked = client->greeting_checked ? 1 : check_late_greeting(client);

	if (checked < 0)
		return client_drop(client, "name");
	client->greeting_checked = checked;
	bool moved = checked && pass_on(inner, outer);
	if (pass_on(outer, inner) || moved)
		return true;
	return inner->broken && (outer->broken || !outer->ended) ? client_finish(client) : false;
}

static bool connect_relay(struct client *client)
{
	int connected = upstream_connect(client->upstream, &client->barred);

	if (connected <= 0)
		return connected < 0 && client_go(client, client_bar);
	return client_go(client, relay);
}

static bool await_relay_admission(struct client *client)
{
	if (!client->has_order)
		return false;
	if (client->order.decision.verdict != VERDICT_ADMITTED) {
		object_to_verdict(&client->barred, &client->gateway->received.plan,
				  &(struct admission){0}, &client->order.decision);
		return client_go(client, client_bar);
	}
	client->upstream = upstream_get(client->gateway, &client->site, true, client_wake, client);
	return client_go(client, connect_relay);
}

bool relay_begin(struct client *client)
{
	link_ask(client,
		 (struct report){REPORT_ADMIT, .admission.request.host = client->site.host});
	return client_go(client, await_relay_admission);
}

bool relay_has_more_to_deliver(struct client *client)
{
	const struct buffer *in = &client->stream.in;
	char name[HOST_NAME_SIZE];

	if (client->step == relay)
		return !client->upstream->stream.broken;
	if (client->step != await_relay_admission && client->step != connect_relay)
		return false;
	/* No connection is worth waiting for to send nothing, or to begin a handshake. */
	stream_fill(&client->stream);
	return in->len ? greeting_peek_tls(in->bytes, in->len, name) != GREETING_TLS
		       : !client->stream.ended;
}
