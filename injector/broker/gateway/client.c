#include "injector/broker/gateway/client.h"

#include "injector/broker/gateway/link.h"
#include "injector/broker/gateway/tls.h"
#include "injector/broker/parse/greeting.h"

/* Some clients send a request again when it has had no answer for a minute. */
#define LONGEST_WAIT (50 * SECOND)

/* So that a fast download does not hold up the other connections. */
enum { STEPS_IN_A_TURN = 16 };

static const struct timeval pause_between_tries = {.tv_usec = 100000};

static bool finish(struct client *client)
{
	client->step = NULL;
	return false;
}

static void client_free(struct client *client)
{
	exchange_cleanup(client);
	client->gateway->clients[client->id % CONNECTIONS_MAX] = NULL;
	stream_cleanup(&client->stream);
	http_reader_cleanup(&client->reader);
	event_release(&client->timer);
	event_release(&client->resume);
	free(client);
}

void client_wake(void *context)
{
	struct client *client = context;

	for (int steps = 0; steps < STEPS_IN_A_TURN; steps++) {
		if (client->step(client))
			continue;
		if (!client->step)
			client_free(client);
		return;
	}
	evtimer_add(client->resume, &(struct timeval){0});
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *client)
{
	client_wake(client);
}

bool client_is_gone(struct client *client)
{
	struct stream *stream = &client->stream;

	stream_fill(stream);
	/* A plain client may close its half and still listen. */
	return stream->broken || stream->cut || (stream->ended && stream->tls);
}

bool client_has_given_up(struct client *client)
{
	return client_is_gone(client) || client->stream.ended;
}

bool client_may_wait(struct client *client)
{
	if (!client->waiting_since)
		client->waiting_since = clock_monotonic();
	if (clock_monotonic() - client->waiting_since >= LONGEST_WAIT)
		return false;
	evtimer_add(client->timer, &pause_between_tries);
	return true;
}

bool client_is_pausing(const struct client *client)
{
	return evtimer_pending(client->timer, NULL);
}

void client_object_to_answer(struct objection *objection, const struct answer *answer)
{
	if (answer->state == ANSWER_DENIED)
		object(objection, FORBIDDEN, "denied", "the owner has denied this request");
	else if (answer->state == ANSWER_CROWDED)
		object(objection, FORBIDDEN, "unapproved",
		       "%d requests already wait for the owner; send this again once they are "
		       "answered",
		       PENDING_APPROVALS_MAX);
	else
		object(objection, FORBIDDEN, "unapproved",
		       "this request waits for its owner; after `vault approve %s`, send it again",
		       answer->id);
}

/* Closing with bytes unread would reset the connection, and lose the answer with it. */
static bool linger(struct client *client)
{
	while (stream_fill(&client->stream))
		buffer_consume(&client->stream.in, client->stream.in.len);
	return client->stream.ended || !client_is_pausing(client) ? finish(client) : false;
}

bool client_close(struct client *client)
{
	if (!stream_flush(&client->stream))
		return false;
	stream_shut(&client->stream);
	buffer_consume(&client->stream.in, client->stream.in.len);
	evtimer_add(client->timer, &(struct timeval){.tv_sec = 2});
	return client_go(client, linger);
}

static bool drop(struct client *client, const char *reason)
{
	link_refusal(client->gateway, (struct request_summary){.host = client->site.host}, reason);
	return finish(client);
}

static bool shake_hands(struct client *client)
{
	int result = stream_handshake(&client->stream);

	/* A client with roots of its own never gets as far as the refusal. */
	if (result < 0 && client->barred.reason)
		return drop(client, client->barred.reason);
	if (result <= 0)
		return result < 0 && finish(client);
	return client_go(client, exchange_begin);
}

static bool intercept(struct client *client)
{
	upstream_free(TAKE(client->upstream));
	if (!client->site.tls)
		return client_go(client, exchange_begin);
	SSL *tls = tls_as_server(client->gateway->tls, client->site.host);
	if (!tls)
		return finish(client);
	stream_start_tls(&client->stream, tls);
	return client_go(client, shake_hands);
}

/* The client can be told why only if it has begun to speak TLS or HTTP. */
static bool bar(struct client *client)
{
	return client->greeting_checked ? intercept(client) : drop(client, client->barred.reason);
}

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
		return drop(client, "name");
	client->greeting_checked = checked;
	bool moved = checked && pass_on(inner, outer);
	if (pass_on(outer, inner) || moved)
		return true;
	return inner->broken && (outer->broken || !outer->ended) ? finish(client) : false;
}

static bool connect_relay(struct client *client)
{
	int connected = upstream_connect(client->upstream, &client->barred);

	if (connected <= 0)
		return connected < 0 && client_go(client, bar);
	return client_go(client, relay);
}

static bool await_relay_admission(struct client *client)
{
	if (!client->has_order)
		return false;
	if (client->order.decision.verdict != VERDICT_ADMITTED) {
		object_to_verdict(&client->barred, &client->gateway->received.plan,
				  &(struct admission){0}, &client->order.decision);
		return client_go(client, bar);
	}
	client->upstream = upstream_get(client->gateway, &client->site, true, client_wake, client);
	return client_go(client, connect_relay);
}

static bool admit_relay(struct client *client)
{
	link_ask(client,
		 (struct report){REPORT_ADMIT, .admission.request.host = client->site.host});
	return client_go(client, await_relay_admission);
}

/* Plain HTTP is read even without a key, so that every request's Host is the allowed one. */
static bool open_site(struct client *client)
{
	return client_go(client,
			 client->site.tls && !client->site.intercepted ? admit_relay : intercept);
}

static client_step ask_about_host;

static bool await_host_answer(struct client *client)
{
	if (!client->has_order)
		return false;
	const struct answer *answer = &client->order.answer;
	if (answer->state == ANSWER_APPROVED) {
		client->site.allowed = client->site.named_exactly = true;
		return open_site(client);
	}
	if (answer->state == ANSWER_PENDING && client_may_wait(client))
		return client_go(client, ask_about_host);
	client_object_to_answer(&client->barred, answer);
	return client_go(client, bar);
}

static bool ask_about_host(struct client *client)
{
	const struct authority authority = site_authority(&client->site);
	const struct question question = {
		{.host = client->site.host}, .digest = authority.text, .excerpt = ""};

	if (client_has_given_up(client))
		return finish(client);
	if (client_is_pausing(client))
		return false;
	link_ask(client, (struct report){REPORT_ASK, .question = question});
	return client_go(client, await_host_answer);
}

static bool read_greeting(struct client *client)
{
	const struct door *door = client->door;
	const struct buffer *in = &client->stream.in;
	char name[HOST_NAME_SIZE];

	stream_fill(&client->stream);
	enum greeting greeting = greeting_peek(buffer_text(in), in->len, name);
	if (greeting == GREETING_PARTIAL)
		return client->stream.ended && finish(client);
	site_find(&client->gateway->map,
		  door->host ? door->host
		  : *name    ? name
			     : "unnamed",
		  door->port, &client->site);
	client->site.tls = greeting == GREETING_TLS;
	client->greeting_checked = true;
	if (greeting == GREETING_BAD_TLS || (client->site.tls && !door->host && !*name))
		return drop(client, "name");
	if (client->site.allowed)
		return open_site(client);
	if (*name && client->gateway->received.policy.ask_hosts.value &&
	    !request_is_routine(&(struct request_summary){.host = name}))
		return client_go(client, ask_about_host);
	object(&client->barred, FORBIDDEN, "host",
	       "%s is not among this task's hosts; to allow it, add --allow-host %s",
	       site_authority(&client->site).text, site_authority(&client->site).text);
	return client_go(client, bar);
}

void client_accept(struct gateway *gateway, const struct door *door, int fd)
{
	int64_t slot = 0;

	while (slot < CONNECTIONS_MAX && gateway->clients[slot])
		slot++;
	if (slot == CONNECTIONS_MAX) {
		link_refusal(gateway,
			     (struct request_summary){.host = door->host ? door->host : "unnamed"},
			     "connections");
		close(fd);
		return;
	}
	struct client *client = gateway->clients[slot] = xzalloc(sizeof *client);
	client->gateway = gateway;
	client->door = door;
	client->id = ++gateway->clients_served * CONNECTIONS_MAX + slot;
	client->timer = evtimer_new(gateway->events, on_timer, client);
	client->resume = evtimer_new(gateway->events, on_timer, client);
	stream_open(&client->stream, gateway->events, fd, client_wake, client);
	/* At a host's own address the server may be the one to speak first. */
	if (door->host)
		site_find(&gateway->map, door->host, door->port, &client->site);
	client->step =
		client->site.allowed && !client->site.intercepted ? admit_relay : read_greeting;
	client_wake(client);
}
