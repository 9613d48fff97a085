#include "keystore/terms/binding.h"

#include <ctype.h>

#include "keystore/terms/aws_key.h"
#include "keystore/terms/scope.h"

enum { HEADER_VALUE_MAX = 8 * 1024 };

static bool is_one_of(const char *text, const char *words)
{
	AUTO(arena) arena = {0};
	struct strings list = strings_split(&arena, words, " ");

	return strings_contain(&list, text);
}

static bool is_field_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
			return false;
	return *name;
}

/* A key in one of these would change how the request is framed or where it goes. */
static bool is_reserved_header(const char *name)
{
	static const char *const reserved[] = {"host",
					       "content-length",
					       "transfer-encoding",
					       "connection",
					       "upgrade",
					       "expect",
					       "te",
					       "trailer",
					       "content-encoding",
					       "accept-encoding"};

	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		if (strcasecmp(name, reserved[i]) == 0)
			return true;
	return false;
}

static int check_auth(const char *text, struct error *err)
{
	const char *name = text + strcspn(text, ":") + 1;

	if (starts_with(text, "header:") && is_reserved_header(name))
		return fail(err, EINVAL, "that header belongs to HTTP itself");
	if (starts_with(text, "header:") || starts_with(text, "query:")
		    ? is_field_name(name)
		    : is_one_of(text, "bearer token basic aws ssh"))
		return 0;
	return fail(err, EINVAL,
		    "expected bearer, token, basic, header:NAME, query:NAME, aws or ssh");
}

static int check_meter(const char *text, struct error *err)
{
	if (!is_one_of(text, "anthropic openai gemini openrouter"))
		return fail(err, EINVAL, "expected anthropic, openai, gemini or openrouter");
	return 0;
}

static int check_mint(const char *text, struct error *err)
{
	if (!is_one_of(text, "github aws openrouter oauth"))
		return fail(err, EINVAL, "expected github, aws, openrouter or oauth");
	return 0;
}

static int check_param(const char *text, struct error *err)
{
	if (*text == '=' || !strchr(text, '='))
		return fail(err, EINVAL, "expected KEY=VALUE");
	return 0;
}

static int check_not_empty(const char *text, struct error *err)
{
	return *text ? 0 : fail(err, EINVAL, "it is empty");
}

#define AT(field) offsetof(struct binding, field)

const struct option_spec binding_options[] = {
	{"host", OPTION_LIST, AT(hosts), "HOST[:PORT]", "Send it only here; tasks hold a token",
	 host_pattern_check},
	{"allow", OPTION_LIST, AT(allow), "'METHOD /path'", "Only these routes; * and ** work",
	 route_check},
	{"ask", OPTION_LIST, AT(ask), "'METHOD /path'", "These routes wait for `vault approve`",
	 route_check},
	{"auth", OPTION_TEXT, AT(auth), "SCHEME",
	 "bearer, token, basic, header:NAME, query:NAME, aws or ssh", check_auth},
	{"meter", OPTION_TEXT, AT(meter), "API", "anthropic, openai, gemini or openrouter",
	 check_meter},
	{"cost-per-request", OPTION_MONEY, AT(cost_per_request), "USD",
	 "A flat price, counted against caps"},
	{"plain", OPTION_FLAG, AT(plain), NULL, "A setting: always given, never masked"},
	{"admin", OPTION_FLAG, AT(admin), NULL, "Only vault uses it, to make and revoke keys"},
	{"rotate-every", OPTION_DURATION, AT(rotate_every), "DURATION", "When it falls due: 90d"},
	{"rotate-with", OPTION_TEXT, AT(rotate_with), "HOW",
	 "For `rotate --due`: provider, random or a command", check_not_empty},
	{"from-command", OPTION_TEXT, AT(from_command), "COMMAND",
	 "Store no value; run this for each task", check_not_empty},
	{"mint", OPTION_TEXT, AT(mint), "ISSUER",
	 "One value for each task: github, aws, openrouter or oauth", check_mint},
	{"admin-key", OPTION_TEXT, AT(admin_key), "NAME",
	 "The secret that mints, rotates and revokes it", check_not_empty},
	{"param", OPTION_LIST, AT(params), "KEY=VALUE", "A detail for the provider's calls",
	 check_param},
	{0},
};

/* Options that cannot be given together. */
static const struct {
	const char *option;
	const char *excludes;
} exclusions[] = {
	{"plain", "host admin rotate-every rotate-with from-command mint admin-key param"},
	{"admin", "host mint"},
	{"from-command", "mint rotate-every rotate-with"},
	{"mint", "rotate-every rotate-with"},
	{"meter", "cost-per-request"},
};

static bool is_given(const struct binding *binding, const char *name)
{
	return option_is_set(option_find(binding_options, name), binding);
}

static int check_option(const struct binding *binding, const char *name, struct error *err)
{
	if (!binding->hosts.count && is_one_of(name, "allow ask auth meter cost-per-request"))
		return fail(err, EINVAL, "--%s needs --host, to say where the key may go", name);
	if (binding_uses(binding, "ssh") && is_one_of(name, "allow ask meter cost-per-request"))
		return fail(err, EINVAL, "--%s is for HTTP, and does not go with --auth ssh", name);
	for (size_t i = 0; i < COUNT_OF(exclusions); i++)
		if (is_given(binding, exclusions[i].option) &&
		    is_one_of(name, exclusions[i].excludes))
			return fail(err, EINVAL, "--%s does not go with --%s; leave one out", name,
				    exclusions[i].option);
	return 0;
}

int binding_check(const struct binding *binding, struct error *err)
{
	for (const struct option_spec *option = binding_options; option->name; option++)
		if (option_is_set(option, binding))
			TRY(check_option(binding, option->name, err));
	if (binding->rotate_every.set && binding->rotate_every.value == 0)
		return fail(err, EINVAL, "--rotate-every needs a time above zero, such as 90d");
	if (binding->cost_per_request.value > REQUEST_COST_MAX)
		return fail(err, ERANGE, "--cost-per-request is at most $1,000,000; give less");
	return 0;
}

static int check_header_value(const struct secret *value, struct error *err)
{
	const char *advice = "check what was pasted, or store it with --raw";

	if (value->len > HEADER_VALUE_MAX)
		return fail(err, EINVAL, "a value over 8 KiB cannot go in a header; %s", advice);
	if (value->bytes[0] == ' ' || value->bytes[value->len - 1] == ' ')
		return fail(err, EINVAL, "the value begins or ends with a space; %s", advice);
	for (size_t i = 0; i < value->len; i++)
		if (value->bytes[i] < ' ' || value->bytes[i] > '~')
			return fail(err, EINVAL,
				    "byte %zu of the value is a line break or another character "
				    "that cannot go in a header; %s",
				    i + 1, advice);
	return 0;
}

int binding_check_value(const struct binding *binding, const struct secret *value,
			struct error *err)
{
	const char *text = (const char *)value->bytes;
	AUTO(arena) arena = {0};

	if (value->len > SECRET_MAX)
		return fail(err, EFBIG, "the value is over 64 KiB; check that it is the right one");
	if (binding->plain && strlen(text) != value->len)
		return fail(err, EINVAL, "a setting cannot hold a NUL byte; leave out --plain");
	if (binding->plain)
		return 0;
	if (value->len == 0)
		return fail(err, EINVAL, "the value is empty; type it at the prompt or pipe it in");
	if (binding_uses(binding, "ssh") && !strstr(text, "PRIVATE KEY-----"))
		return fail(err, EINVAL,
			    "--auth ssh needs a private key, such as ~/.ssh/id_ed25519");
	if (binding_uses(binding, "aws"))
		return aws_key_parse(text, &arena, &(struct aws_key){0}, err);
	if (!binding->hosts.count || binding_uses(binding, "ssh"))
		return 0;
	return check_header_value(value, err);
}

const char *binding_kind_name(const struct binding *binding)
{
	static const char *const names[] = {[ENTRY_BROKERED] = "brokered",
					    [ENTRY_RAW] = "raw",
					    [ENTRY_PLAIN] = "plain",
					    [ENTRY_ADMIN] = "admin"};

	return names[binding_kind(binding)];
}
