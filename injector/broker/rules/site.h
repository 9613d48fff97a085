/* All that the plan says about one host and port, whichever key a request there may carry. */
#pragma once

#include "injector/broker/map.h"
#include "injector/meter/meter.h"
#include "keystore/terms/providers.h"

struct site {
	char host[HOST_NAME_SIZE];
	uint16_t port;
	bool tls;
	bool allowed;
	bool named_exactly; /* and so may have a private address */
	bool intercepted;   /* else it is relayed, if it is allowed */
	bool has_key;       /* on any port: nobody else's credential goes there */
	bool takes_prompts; /* which are masked */
	const struct provider *provider;
	const struct meter *meter;
	struct amount flat_cost;
	const struct network_map *map;
};

/* Leaves tls false. */
void site_find(const struct network_map *map, const char *host, uint16_t port, struct site *out);

/* The key of the map's destination number index, if it may be used at the site; else NULL. */
const struct credential *site_key(const struct site *site, size_t index);

/* Whether a name from TLS or a Host header means the site. */
bool site_is_called(const struct site *site, const char *name);

/* "HOST" at the usual port, else "HOST:PORT". Returned by value, as format_money() does. */
struct authority {
	char text[HOST_NAME_SIZE + sizeof ":65535"];
};

struct authority site_authority(const struct site *site);
