#include "injector/broker/rules/site.h"

#include <stdio.h>

/* Prices belong to the host, so that no other key, port or option is a way around them. */
static void take_terms(struct site *site, const struct binding *binding)
{
	site->has_key = true;
	if (binding->meter && !site->meter)
		site->meter = meter_find(binding->meter);
	if (binding->cost_per_request.set &&
	    binding->cost_per_request.value >= site->flat_cost.value)
		site->flat_cost = binding->cost_per_request;
}

void site_find(const struct network_map *map, const char *host, uint16_t port, struct site *out)
{
	struct site site = {.port = port, .map = map, .provider = provider_of_host(host)};

	snprintf(site.host, sizeof site.host, "%s", host);
	for (size_t i = 0; i < map->destination_count; i++) {
		const struct destination *to = &map->destinations[i];
		bool matches = host_pattern_matches(&to->pattern, host, port);
		site.allowed |= matches;
		site.named_exactly |= matches && !to->pattern.wildcard;
		site.intercepted |= matches && to->key;
		/* Each port of the host's loopback is a different service. */
		if (to->key &&
		    (host_is_loopback(host) ? matches : host_pattern_names(&to->pattern, host)))
			take_terms(&site, &to->key->binding);
	}
	if (!site.meter && site.provider && site.provider->meter)
		site.meter = meter_find(site.provider->meter);
	site.takes_prompts = site.meter || (site.provider && site.provider->model_api);
	site.intercepted |= site.takes_prompts || site.flat_cost.set;
	*out = site;
}

const struct credential *site_key(const struct site *site, size_t index)
{
	const struct destination *to = &site->map->destinations[index];
	return host_pattern_matches(&to->pattern, site->host, site->port) ? to->key : NULL;
}

bool site_is_called(const struct site *site, const char *name)
{
	return equal(name, site->host) || (host_is_loopback(name) && host_is_loopback(site->host));
}

struct authority site_authority(const struct site *site)
{
	struct authority authority;

	if (site->port == (site->tls ? HTTPS_PORT : HTTP_PORT))
		snprintf(authority.text, sizeof authority.text, "%s", site->host);
	else
		snprintf(authority.text, sizeof authority.text, "%s:%u", site->host, site->port);
	return authority;
}
