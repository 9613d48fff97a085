#include "vault/support/import_plan.h"

#include "keystore/terms/aws_key.h"
#include "keystore/terms/recognise.h"
#include "keystore/terms/scope.h"
#include "vault/support/aws_value.h"

/* NULL if it is missing or empty. */
static const char *value_of(const struct dotenv *file, const char *name)
{
	const char *value = json_text_at(file->values, name);
	return value && *value ? value : NULL;
}

/* The name of a variable in the file that sends this key's SDK somewhere, or NULL. */
static const char *find_base_url(const struct imported *item, const struct dotenv *file,
				 struct arena *arena)
{
	const struct provider *owners[] = {provider_of_variable(item->name),
					   provider_of_value(item->value)};
	const char *names =
		arena_printf(arena, "%.*s_BASE_URL", (int)strcspn(item->name, "_"), item->name);

	for (size_t i = 0; i < COUNT_OF(owners); i++)
		if (owners[i] && owners[i]->base_url_variable)
			names = arena_printf(arena, "%s,%s", names, owners[i]->base_url_variable);
	struct strings list = strings_split(arena, names, ",");
	FOR_EACH_STRING (name, &list)
		if (value_of(file, name))
			return name;
	return NULL;
}

/* NULL unless a key could be sent there: over TLS, or to this machine. */
static const char *host_of_url(const char *url, struct arena *arena)
{
	bool encrypted = !starts_with(url, "http://");
	const char *start = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
	const char *host = arena_copy(arena, start, strcspn(start, "/?#"));
	struct host_pattern pattern;
	struct error unused;

	if (host_pattern_parse(host, &pattern, &unused) < 0 || pattern.wildcard)
		return NULL;
	if (encrypted)
		return host;
	if (!equal(pattern.name, "localhost") && !equal(pattern.name, "127.0.0.1"))
		return NULL;
	return arena_printf(arena, "localhost:%d", pattern.port ? pattern.port : 80);
}

static void follow_base_url(struct imported *item, struct dotenv *file, struct arena *arena)
{
	const char *variable = find_base_url(item, file, arena);
	const char *host = variable ? host_of_url(value_of(file, variable), arena) : NULL;
	struct binding *binding = &item->binding;

	if (!variable || (host && strings_contain(&binding->hosts, host)))
		return;
	if (!host) {
		*binding = (struct binding){0};
		strings_add(arena, &file->warnings,
			    arena_printf(arena, "%s is not bound, since %s names no HTTPS host",
					 item->name, variable));
		return;
	}
	const struct provider *provider = provider_of_host(host);
	binding->hosts = strings_split(arena, host, "");
	if (provider && provider->meter)
		binding->meter = provider->meter;
}

static struct imported recognise(const char *name, struct dotenv *file,
				 const struct import_choices *choices, struct arena *arena)
{
	struct imported item = {.name = name, .value = json_text_at(file->values, name)};

	if (strings_match(&choices->raw, name) && *item.value)
		return item;
	item.binding.plain =
		strings_match(&choices->plain, name) || recognise_setting(name, item.value);
	/* An empty one is a blank in a template, and its name must stay free for the real value. */
	if (!*item.value && !item.binding.plain)
		item.left_out = "it is empty";
	recognise_binding(name, item.value, arena, &item.binding);
	if (item.binding.hosts.count)
		follow_base_url(&item, file, arena);
	return item;
}

/* Whether the file's AWS variables become one brokered secret. */
static bool joins_aws_pair(struct dotenv *file, const struct import_choices *choices,
			   struct arena *arena)
{
	struct dotenv quiet = {.values = file->values};

	if (!value_of(file, AWS_ID_VARIABLE) || !value_of(file, AWS_SECRET_VARIABLE))
		return false;
	struct imported secret = recognise(AWS_SECRET_VARIABLE, &quiet, choices, arena);
	return binding_uses(&secret.binding, "aws");
}

struct imported import_plan(const char *name, struct dotenv *file,
			    const struct import_choices *choices, struct arena *arena)
{
	struct imported item = recognise(name, file, choices, arena);

	if (equal(name, AWS_ID_VARIABLE) || equal(name, AWS_TOKEN_VARIABLE)) {
		if (joins_aws_pair(file, choices, arena))
			item.left_out = "it is part of " AWS_SECRET_VARIABLE;
	} else if (binding_uses(&item.binding, "aws") && !strchr(item.value, ':')) {
		const struct aws_key key = {value_of(file, AWS_ID_VARIABLE), item.value,
					    value_of(file, AWS_TOKEN_VARIABLE)};
		if (joins_aws_pair(file, choices, arena))
			item.value = aws_key_format(&key, arena);
		else
			item.binding = (struct binding){0};
	}
	return item;
}
