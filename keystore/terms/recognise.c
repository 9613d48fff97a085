#include "keystore/terms/recognise.h"

#include <ctype.h>

#include "keystore/terms/scope.h"

/* A name with one of these inside is never a setting's. */
#define SECRET_PARTS                                                                               \
	"KEY SECRET TOKEN PASS PWD _PW PIN AUTH CRED PRIVATE SALT SEED SIGN CERT DSN HOOK COOKIE " \
	"SESSION OTP CODE CVV CVC LICENS MNEMONIC"
/* The last word of a name whose value is a setting if it is a few short words. */
#define SETTING_WORDS                                                                            \
	"ENV ENVIRONMENT STAGE MODE REGION ZONE HOST HOSTNAME DOMAIN LEVEL MODEL VERSION LANG "  \
	"LOCALE TZ TIMEZONE FORMAT DRIVER PROVIDER DEBUG DIR PORT TIMEOUT TTL LIMIT SIZE COUNT " \
	"RETRIES WORKERS THREADS CONCURRENCY INTERVAL TEMPERATURE SECONDS MS URL URI ENDPOINT "  \
	"BASE"

enum { SETTING_MAX = 200, WORD_MAX = 20, MIXED_WORD_MAX = 7, NUMBER_MAX = 8 };

const struct provider *recognise_provider(const char *name, const char *value)
{
	const struct provider *by_value = provider_of_value(value);

	/* A company's own GitHub server gives its tokens the public one's prefixes. */
	if (strstr(name, "ENTERPRISE") || starts_with(name, "GHE"))
		return NULL;
	return by_value ? by_value : provider_of_variable(name);
}

const struct provider *recognise_hosts(const struct strings *hosts)
{
	const struct provider *provider = NULL;
	struct host_pattern pattern;
	struct error unused;

	FOR_EACH_STRING (host, hosts)
		if (!provider && host_pattern_parse(host, &pattern, &unused) == 0)
			provider = provider_of_host(pattern.wildcard ? host : pattern.name);
	return provider;
}

void recognise_binding(const char *name, const char *value, struct arena *arena,
		       struct binding *binding)
{
	const struct provider *provider =
		binding->mint ? provider_named(binding->mint) : recognise_provider(name, value);

	if (binding->plain || binding->admin)
		return;
	if (!binding->hosts.count && provider_key_is_admin(name, value)) {
		binding->admin = true;
		return;
	}
	if (provider && !binding->hosts.count)
		binding->hosts = strings_split(arena, provider->hosts, ",");
	if (provider && !binding->auth)
		binding->auth = provider->auth;
	provider = recognise_hosts(&binding->hosts);
	if (provider && !binding->meter && !binding->cost_per_request.set)
		binding->meter = provider->meter;
}

/* Whether it is short words, none of which looks random, with no user, password or query. */
static bool reads_as_words(const char *value, struct arena *arena)
{
	struct strings words = strings_split(arena, value, "-_./:, ");

	FOR_EACH_STRING (word, &words) {
		size_t len = strlen(word);
		size_t letters = 0, digits = 0, capitals = 0;
		for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
			letters += !!isalpha(*at);
			capitals += !!isupper(*at);
			digits += !!isdigit(*at);
		}
		bool mixed = (letters && digits) || (capitals > 1 && capitals < letters);
		if (letters + digits != len || len > (mixed    ? MIXED_WORD_MAX
						      : digits ? NUMBER_MAX
							       : WORD_MAX))
			return false;
	}
	return strlen(value) <= SETTING_MAX;
}

static bool ends_as_a_setting(const char *name, struct arena *arena)
{
	const char *last_word = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;

	return strcasestr(" " SETTING_WORDS " ", arena_printf(arena, " %s ", last_word));
}

static bool hints_at_a_secret(const char *name, struct arena *arena)
{
	struct strings parts = strings_split(arena, SECRET_PARTS, " ");

	FOR_EACH_STRING (part, &parts)
		if (strcasestr(name, part))
			return true;
	return false;
}

bool recognise_setting(const char *name, const char *value)
{
	AUTO(arena) arena = {0};

	if (!*value)
		return false;
	if (strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0)
		return true;
	if (strlen(value) <= 2 && isdigit((unsigned char)*value))
		return !hints_at_a_secret(name, &arena);
	return ends_as_a_setting(name, &arena) && !hints_at_a_secret(name, &arena) &&
	       !provider_of_value(value) && reads_as_words(value, &arena);
}
