/* What kind of place an IP address is. */
#pragma once

#include <sys/socket.h>

enum address_kind {
	ADDRESS_PUBLIC,
	ADDRESS_PRIVATE,   /* this machine or its own networks: only for a host named exactly */
	ADDRESS_FORBIDDEN, /* link-local, where clouds keep their credentials, and multicast */
};

/* An IPv4 address inside an IPv6 one is judged as itself. */
enum address_kind address_kind_of(const struct sockaddr *address);
