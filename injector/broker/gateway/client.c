#include "injector/broker/gateway/client.h"

#include <sys/socket.h>

#include "injector/broker/gateway/link.h"
#include "injector/broker/gateway/tls.h"
#include "injector/broker/parse/greeting.h"

/* Some clients send a request again when it has had no answer for a minute. */
#define LONGEST_WAIT (50 * SECOND)

/* So that a fast download does not hold up the other connections. */
enum { STEPS_IN_A_TURN = 16 };

static const struct timeval pause_between_tries = {.tv_usec = 100000};

bool client_finish(struct client *client)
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
		struct gateway *gateway = client->gateway;
		if (!client->step)
			client_free(client);
		link_tell_if_delivered(gateway);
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
	return client->stream.ended || !client_is_pausing(client) ? client_finish(client) : false;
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

bool client_drop(struct client *client, const char *reason)
{
	link_refusal(client->gateway, (struct request_summary){.host = client->site.host}, reason);
	return client_finish(client);
}

static bool shake_hands(struct client *client)
{
	int result = stream_handshake(&client->stream);

	/* A client with roots of its own never gets as far as the refusal. */
	if (result < 0 && client->barred.reason)
		return client_drop(client, client->barred.reason);
	if (result <= 0)
		return result < 0 && client_finish(client);
	return client_go(client, exchange_begin);
}

static bool intercept(struct client *client)
{
	upstream_free(TAKE(client->upstream));
	if (!client->site.tls)
		return client_go(client, exchange_begin);
	SSL *tls = tls_as_server(client->gateway->tls, client->site.host);
	if (!tls)
		return client_finish(client);
	stream_start_tls(&client->stream, tls);
	return client_go(client, shake_hands);
}

/* The client can be told why only if it has begun to speak TLS or HTTP. */
bool client_bar(struct client *client)
{
	return client->greeting_checked ? intercept(client)
					: client_drop(client, client->barred.reason);
}

/* Plain HTTP is read even without a key, so that every request's Host is the allowed one. */
static bool open_site(struct client *client)
{
	return client_go(client,
			 client->site.tls && !client->site.intercepted ? relay_begin : intercept);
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
	return client_go(client, client_bar);
}

static bool ask_about_host(struct client *client)
{
	const struct authority authority = site_authority(&client->site);
	const struct question question = {
		{.host = client->site.host}, .digest = authority.text, .excerpt = ""};

	if (client_has_given_up(client))
		return client_finish(client);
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
		return client->stream.ended && client_finish(client);
	site_find(&client->gateway->map,
		  door->host ? door->host
		  : *name    ? name
			     : "unnamed",
		  door->port, &client->site);
	client->site.tls = greeting == GREETING_TLS;
	client->greeting_checked = true;
	if (greeting == GREETING_BAD_TLS || (client->site.tls && !door->host && !*name))
		return client_drop(client, "name");
	if (client->site.allowed)
		return open_site(client);
	if (*name && client->gateway->received.policy.ask_hosts.value &&
	    !request_is_routine(&(struct request_summary){.host = name}))
		return client_go(client, ask_about_host);
	object(&client->barred, FORBIDDEN, "host",
	       "%s is not among this task's hosts; to allow it, add --allow-host %s",
	       site_authority(&client->site).text, site_authority(&client->site).text);
	return client_go(client, client_bar);
}

static void open_client(struct gateway *gateway, const struct door *door, int fd)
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
		client->site.allowed && !client->site.intercepted ? relay_begin : read_greeting;
	client_wake(client);
}

bool client_accept(struct gateway *gateway, size_t door)
{
	const int fd =
		accept4(BROKER_FIRST_DOOR_FD + (int)door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0)
		open_client(gateway, &gateway->map.doors[door], fd);
	return fd >= 0;
}
