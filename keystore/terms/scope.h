/* Hosts and routes: the patterns that say where a task may go. Pure. */
#pragma once

#include <stdint.h>

#include "base/strings.h"

enum { HOST_NAME_SIZE = 254, HTTP_PORT = 80, HTTPS_PORT = 443 };

/* Copies a host name or IPv4 address in lower case, without a final dot. False if it is neither. */
bool host_name_normalise(const char *text, size_t len, char out[HOST_NAME_SIZE]);
bool host_is_address(const char *host);
bool host_is_loopback(const char *host);

/* "api.example.com", "*.example.com:8443", "localhost:5432", "192.0.2.7:22". */
struct host_pattern {
	char name[HOST_NAME_SIZE]; /* in lower case, without any "*." */
	bool wildcard;             /* stands for every name under it, and not for itself */
	uint16_t port;             /* 0 if none is named: 443, and 80 for requests without a key */
};

/* No message quotes the text. */
int host_pattern_parse(const char *text, struct host_pattern *out, struct error *err);
int host_pattern_check(const char *text, struct error *err);
bool host_pattern_matches(const struct host_pattern *pattern, const char *host, uint16_t port);
/* The same, at any port. */
bool host_pattern_names(const struct host_pattern *pattern, const char *host);

/* A route is a method or a star, a space, and a path in which a star is part of one segment and
 * two stars are any number of segments. */
int route_check(const char *text, struct error *err);
/* path is normalised and has no query. */
bool route_matches(const char *route, const char *method, const char *path);

/* A host pattern, or a group such as "@npm". */
int host_or_group_check(const char *text, struct error *err);
/* The same list with each group replaced by its hosts. */
struct strings hosts_expand(struct arena *arena, const struct strings *hosts);

/* Whether one of the wide patterns matches all that narrow does. Groups are already expanded. */
bool hosts_cover(const struct strings *wide, const char *narrow);
