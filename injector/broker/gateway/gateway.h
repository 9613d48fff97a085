/* The broker process: what all of its connections share. */
#pragma once

#include <event2/dns.h>
#include <sys/queue.h>

#include "base/events.h"
#include "injector/broker/messages.h"
#include "injector/broker/parse/proxy.h"
#include "injector/broker/rules/site.h"
#include "injector/redact/masker.h"

enum {
	CONNECTIONS_MAX = 512,
	BODY_MAX = 64 << 20,    /* of a request that is held whole: metered, masked or approved */
	BODIES_MAX = 256 << 20, /* of all such requests at once */
};

struct gateway {
	struct event_base *events;
	struct received_plan received;
	struct network_map map;
	struct masker *keys;    /* for replies */
	struct masker *secrets; /* raw ones too, for prompts and excerpts */
	struct prices *prices;  /* NULL until the first model call */
	struct tls *tls;

	/* The way out. A proxy's port is 0 if there is none. */
	struct evdns_base *resolver;
	struct proxy tls_proxy;
	struct proxy plain_proxy;
	const char *unproxied;
	TAILQ_HEAD(, upstream) idle;

	/* The line to the supervisor. */
	struct buffer reports;
	struct buffer orders;
	struct event *reporting;
	bool is_delivering; /* the task has ended, and the supervisor waits for REPORT_DELIVERED */

	struct client *clients[CONNECTIONS_MAX];
	int64_t clients_served;
	size_t bodies_held;
};

/* From here on the process reads only certificates, and makes only the calls that it needs. */
int confine(struct error *err);
