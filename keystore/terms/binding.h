/* Where and how a secret may be used: the options of `vault set`, as they are stored. */
#pragma once

#include "base/options.h"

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
	bool plain;
};

extern const struct option_spec binding_options[];

/* Refuses options that contradict each other. */
int binding_check(const struct binding *binding, struct error *err);

enum entry_kind { ENTRY_BROKERED, ENTRY_RAW, ENTRY_PLAIN };

static inline enum entry_kind binding_kind(const struct binding *binding)
{
	if (binding->plain)
		return ENTRY_PLAIN;
	return binding->hosts.count ? ENTRY_BROKERED : ENTRY_RAW;
}
