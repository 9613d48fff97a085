/* Where and how a secret may be used: the options of `vault set`, as they are stored. */
#pragma once

#include "base/options.h"
#include "base/secret.h"

struct binding {
	struct strings hosts; /* see scope.h; with none the secret is raw */
	struct strings allow; /* routes; with none, all but those that make or reveal credentials */
	struct strings ask;   /* routes that wait for the owner */
	/*
	 * NULL for any standard header; else "bearer", "token", "basic", "header:NAME",
	 * "query:NAME", "aws" or "ssh".
	 */
	const char *auth;
	const char *meter; /* "anthropic", "openai", "gemini", "openrouter" or NULL */
	struct amount cost_per_request;
	struct amount rotate_every;
	const char *rotate_with; /* "provider", "random" or a shell command */
	bool plain;
	bool admin; /* only vault uses it, to make and revoke other keys: no task can be given it */
	const char *from_command; /* prints the value, which is then never stored */
	const char *mint;         /* who issues a value for each task: "github", "aws"... */
	const char *admin_key;    /* the name of the secret that mints, rotates and revokes it */
	struct strings params;    /* KEY=VALUE, for the provider's calls */
};

extern const struct option_spec binding_options[];

/* Refuses options that contradict each other. */
int binding_check(const struct binding *binding, struct error *err);

/* Refuses a value that cannot be used in the way that the binding says. */
int binding_check_value(const struct binding *binding, const struct secret *value,
			struct error *err);

/* Whether the store holds no value for it, since each task's is fetched or minted. */
static inline bool binding_is_dynamic(const struct binding *binding)
{
	return binding->from_command || binding->mint;
}

static inline bool binding_uses(const struct binding *binding, const char *auth)
{
	return binding->auth && equal(binding->auth, auth);
}

enum entry_kind { ENTRY_BROKERED, ENTRY_RAW, ENTRY_PLAIN, ENTRY_ADMIN };

static inline enum entry_kind binding_kind(const struct binding *binding)
{
	if (binding->admin)
		return ENTRY_ADMIN;
	if (binding->plain)
		return ENTRY_PLAIN;
	return binding->hosts.count ? ENTRY_BROKERED : ENTRY_RAW;
}

/* "brokered", "raw", "plain" or "admin". */
const char *binding_kind_name(const struct binding *binding);

/* When a value stored at that time falls due for rotation; 0 for never. */
static inline int64_t binding_due(const struct binding *binding, int64_t stored)
{
	return binding->rotate_every.set ? stored + binding->rotate_every.value : 0;
}
