/* Which host a connection is for, from its first bytes and without taking them. */
#pragma once

#include "keystore/terms/scope.h"

enum { GREETING_MAX = 64 * 1024 };

enum greeting {
	GREETING_PARTIAL, /* never given for GREETING_MAX bytes or more */
	GREETING_TLS,
	GREETING_BAD_TLS,
	GREETING_OTHER,
};

/* Reads the server name of a TLS ClientHello. name is empty if there is none. */
enum greeting greeting_peek_tls(const void *bytes, size_t len, char name[HOST_NAME_SIZE]);

/* The same, but also reads the Host of a plain HTTP request. */
enum greeting greeting_peek(const void *bytes, size_t len, char name[HOST_NAME_SIZE]);
