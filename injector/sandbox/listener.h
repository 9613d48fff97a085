/* A socket that is bound inside the sandbox and served from outside. */
#pragma once

#include <stdint.h>

enum listener_type { LISTENER_TCP, LISTENER_UDP, LISTENER_UNIX_STREAM, LISTENER_UNIX_PACKET };

struct listener {
	enum listener_type type;
	const char *address; /* numeric IPv4 or IPv6, or a path under SANDBOX_RUN */
	uint16_t port;
};

#define SANDBOX_HOSTNAME "vault"

/* Where the sandbox shows what vault itself provides. */
#define SANDBOX_RUN "/run/vault"
#define SANDBOX_SECRETS SANDBOX_RUN "/secrets"
