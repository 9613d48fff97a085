/* Both ends of TLS: certificates for the task's clients, and checks on the real servers. */
#pragma once

#include <openssl/ssl.h>

#include "base/secret.h"

struct tls;

/* Writes a new certificate authority and its key, in PEM. */
int tls_make_authority(const char *agent, FILE *out, struct error *err);

/* Reads what it needs of the caller's trusted roots, so it comes before confine(). */
int tls_new(struct tls **out, struct error *err);
/* What tls_make_authority() wrote. It comes before tls_as_server(). */
int tls_take_authority(struct tls *tls, const struct secret *authority, struct error *err);

/* Passes for the host, before a client of the task. Both give NULL if they fail. */
SSL *tls_as_server(struct tls *tls, const char *host);
/* Accepts only a server that proves to be the host. */
SSL *tls_as_client(struct tls *tls, const char *host);
