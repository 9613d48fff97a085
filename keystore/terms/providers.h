/* What is known about well-known keys and their hosts. */
#pragma once

#include "keystore/terms/binding.h"

/* Every list in it is separated by commas; NULL is an empty one. */
struct provider {
	const char *name;            /* for people: "Anthropic" */
	const char *variables;       /* the names that its keys go by */
	const char *prefixes;        /* only those that no other provider's keys share */
	const char *admin_variables; /* the same two, for keys that administer the account */
	const char *admin_prefixes;
	const char *hosts;             /* that a key is bound to */
	const char *other_hosts;       /* also its own, such as regional ones */
	const char *header;            /* its own header for the key, beside the standard ones */
	const char *query;             /* its query parameter for the key */
	const char *auth;              /* set if its keys need a scheme other than a header */
	const char *meter;             /* set for model APIs that can be metered */
	bool model_api;                /* its hosts are always intercepted, to mask prompts */
	const char *base_url_variable; /* these point its SDKs at another host */
	const char *credential_routes; /* these create or reveal credentials */
	const char *console;           /* where a person revokes a key */
};

/* Ends with a NULL name. */
extern const struct provider providers[];

/* NULL if the host is no known provider's. */
const struct provider *provider_of_host(const char *host);

/* Ignores case. NULL if there is none. */
const struct provider *provider_named(const char *name);

/* These give NULL if the name or the value's beginning is no provider's. */
const struct provider *provider_of_variable(const char *name);
const struct provider *provider_of_value(const char *value);

/* Whether the name or the value's beginning is that of an administrative key. */
bool provider_key_is_admin(const char *name, const char *value);
