/* The caller's own proxy settings, by the conventions that curl follows. */
#pragma once

#include "keystore/terms/scope.h"

struct proxy {
	char host[HOST_NAME_SIZE];
	uint16_t port;
	const char *authorization; /* the header's value, or NULL */
};

/* Reads "[http://][USER:PASSWORD@]HOST[:PORT]". No message quotes it. */
int proxy_parse(const char *url, struct arena *arena, struct proxy *out, struct error *err);

/* Whether a NO_PROXY list names the host: by a star, a domain, a host and port, or a network. */
bool proxy_is_bypassed(const char *list, const char *host, uint16_t port);
