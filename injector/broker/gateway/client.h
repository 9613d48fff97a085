/*
 * One connection from the task. It is a chain of steps: each does what it can, and then either
 * names the next one and returns true, or returns false to wait until the client is woken.
 *
 *	client.c	which host, and whether it is relayed, intercepted or refused
 *	relay.c		a relayed one, to its end
 *	exchange.c	one request: judged, collected, approved, priced and admitted
 *	forward.c	that request on its way out
 *	reply.c		its reply on its way back
 */
#pragma once

#include "injector/broker/gateway/upstream.h"
#include "injector/broker/parse/inflater.h"
#include "injector/broker/rules/request.h"

struct client;
typedef bool client_step(struct client *client);

/* Zeroed between requests. */
struct exchange {
	struct request request;
	struct objection objection;
	bool is_held; /* its whole body is in body */
	struct buffer body;
	size_t held_size;
	struct question question;

	struct meter_call *call;
	size_t keys_admitted; /* beside the first, whose admission carries the cost */
	bool is_counting;     /* what is out is the request for the provider's token count */
	bool was_counted;
	struct admission admission;
	struct settlement settlement;

	struct buffer outgoing; /* a held body, as it is sent */
	size_t outgoing_sent;
	bool has_left;
	bool request_sent;
	bool reply_begun;
	bool reply_is_chunked;
	struct inflater *inflater;
	struct mask_stream *mask;
	struct buffer reply_head; /* until the body's framing is known */
	struct buffer count_reply;
};

struct client {
	struct gateway *gateway;
	const struct door *door;
	int64_t id;
	client_step *step;
	struct event *resume; /* after it has let the others have a turn */
	struct stream stream;
	struct site site;
	struct upstream *upstream;
	struct objection barred; /* if set, the answer to every request */

	/* The supervisor's word, while step waits for it. */
	bool has_order;
	struct order order;
	struct event *timer;
	int64_t waiting_since;

	struct http_reader reader;
	bool must_close;
	bool greeting_checked;
	struct exchange exchange;
};

/* Takes a connection from that door of the map. False if none was waiting. */
bool client_accept(struct gateway *gateway, size_t door);
/* Runs its steps as far as they go. It may be freed by the time this returns. */
void client_wake(void *context);

static inline bool client_go(struct client *client, client_step *step)
{
	client->step = step;
	return true;
}

/* Whether nobody is there any more to hear the answer. */
bool client_is_gone(struct client *client);
/* For a request that is kept waiting. In doubt it is dropped, as its client may send it again. */
bool client_has_given_up(struct client *client);

/* Wakes it after a pause, unless it has waited too long already. */
bool client_may_wait(struct client *client);
/* Whether that pause is still going on. */
bool client_is_pausing(const struct client *client);

/* The owner's answer as an objection, for a request that goes no further. */
void client_object_to_answer(struct objection *objection, const struct answer *answer);

/* Ends it unanswered, and records that as a refusal. */
bool client_drop(struct client *client, const char *reason);

/* Whether it is relayed, and something that the task sent has yet to leave. */
bool relay_has_more_to_deliver(struct client *client);

client_step client_finish, client_bar, client_close, relay_begin, exchange_begin, exchange_admit,
	exchange_refuse, exchange_end, forward_begin;

/* Settles the request's reservation, if it has one. */
void exchange_settle(struct client *client, bool reply_complete);
void exchange_cleanup(struct client *client);
/* Takes what has arrived of the request's body. Returns an enum http_event. */
int exchange_read_body(struct client *client, struct buffer *body);
