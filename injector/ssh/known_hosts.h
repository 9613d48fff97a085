/* The keys by which the user knows a host, from their known_hosts and the system's. */
#pragma once

#include "base/buffer.h"
#include "base/strings.h"

struct known_key {
	const char *host;
	const char *label;  /* as ssh looks it up: "host", or "[host]:port" */
	const char *marker; /* "", or "@cert-authority " */
	const char *type, *base64;
};

struct known_keys {
	struct known_key *items;
	size_t count;
};

/* Adds the keys of HOST[:PORT] that are not revoked. Returns how many. */
int known_hosts_find(const char *host, struct arena *arena, struct known_keys *keys,
		     struct error *err);

/* Appends lines of a known_hosts file. ssh-add knows no ports, so it needs them left out. */
void known_hosts_write(const struct known_keys *keys, bool with_ports, struct buffer *out);

/* The host that has this key, given as it is on the wire; or NULL. */
const char *known_hosts_owner(const struct known_keys *keys, const void *key, size_t len);
