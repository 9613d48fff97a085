/* Which loopback address stands for which host inside a task. Both processes work it out. Pure. */
#pragma once

#include "injector/broker/broker.h"
#include "keystore/terms/scope.h"

/* Every name leads here, unless it needs an address of its own. TLS or HTTP then tells the host. */
#define SHARED_ADDRESS "127.77.0.1"

enum { DOORS_MAX = 200, DNS_PORT = 53 };

/* Somewhere that the task may go. */
struct destination {
	struct host_pattern pattern;
	const struct credential *key; /* NULL if no key is put on what goes there */
};

/* A TCP listener. */
struct door {
	const char *address;
	uint16_t port;
	const char *host; /* NULL on the shared address */
};

struct network_map {
	struct destination *destinations;
	size_t destination_count;
	struct door *doors;
	size_t door_count;
};

int map_make(const struct broker_plan *plan, struct arena *arena, struct network_map *out,
	     struct error *err);

const char *map_address_of(const struct network_map *map, const char *host);
