/* Connections to real servers: looked up, checked, perhaps through a proxy, and reused. */
#pragma once

#include "injector/broker/gateway/gateway.h"
#include "injector/broker/gateway/stream.h"
#include "injector/broker/parse/http.h"
#include "injector/broker/rules/objection.h"

struct upstream {
	struct stream stream;
	struct http_reader reader;
	struct buffer body; /* of the reply: read, and not yet decoded */

	struct gateway *gateway;
	struct site site;
	bool was_parked;
	bool speaks_tls; /* false for a relay, which carries the client's own */
	enum { RESOLVING, CONNECTING, TUNNELLING, SHAKING_HANDS, CONNECTED, UNREACHABLE } state;
	const struct proxy *proxy;
	struct evdns_getaddrinfo_request *lookup;
	struct evutil_addrinfo *addresses;
	const struct evutil_addrinfo *next_address;
	struct objection objection;
	struct event *timer;
	void (*wake)(void *owner);
	void *owner;
	TAILQ_ENTRY(upstream) idle;
};

/* Reads the caller's name servers, hosts file and proxy settings, so it comes before confine(). */
int upstream_set_up(struct gateway *gateway, struct error *err);
/* Takes those of a resolv.conf. */
void upstream_replace_name_servers(struct gateway *gateway, const char *text, size_t len);

/* An idle connection to the site, or the start of a new one. */
struct upstream *upstream_get(struct gateway *gateway, const struct site *site, bool for_relay,
			      void (*wake)(void *owner), void *owner) NEVER_NULL;

/* Returns 1 once its stream can be used, and 0 until then. After a failure nothing was sent. */
int upstream_connect(struct upstream *upstream, struct objection *objection);

/* Keeps it for the next request. */
void upstream_park(struct upstream *upstream);
void upstream_free(struct upstream *upstream);
