#include "injector/broker/rules/keys.h"

#include "injector/broker/parse/base64.h"

/* With the key as the user name, a longer password could be somebody else's credential. */
enum { FILLER_PASSWORD_MAX = 15 };

static const char *const standard_headers[] = {"authorization", "x-api-key", "api-key", NULL};

/* One header or query parameter. */
struct field {
	const char *kind; /* "header:" or "query:" */
	const char *name;
	const char *value;
	bool standard;
};

static bool key_is_bound_to(const struct credential *key, const struct field *field)
{
	const char *auth = key->binding.auth;
	return auth && starts_with(auth, field->kind) &&
	       header_is(field->name, auth + strlen(field->kind));
}

static bool carries_credentials(const struct site *site, const struct field *field)
{
	for (size_t i = 0; i < site->map->destination_count && !field->standard; i++) {
		const struct credential *key = site->map->destinations[i].key;
		if (key && key_is_bound_to(key, field) && site_key(site, i))
			return true;
	}
	return field->standard;
}

static bool is_standard_header(const char *name)
{
	for (const struct provider *provider = providers; provider->name; provider++)
		if (provider->header && header_is(name, provider->header))
			return true;
	return header_is_any(name, standard_headers);
}

/* The first of the task's keys whose token is in the text. */
static const struct credential *key_in(const struct site *site, const char *text)
{
	for (size_t i = 0; i < site->map->destination_count; i++) {
		const struct credential *key = site->map->destinations[i].key;
		if (key && strstr(text, key->token))
			return key;
	}
	return NULL;
}

static bool is_for_site(const struct site *site, const struct credential *key)
{
	for (size_t i = 0; i < site->map->destination_count; i++)
		if (site->map->destinations[i].key == key && site_key(site, i))
			return true;
	return false;
}

static const char *after_scheme(const char *value, const char *scheme)
{
	size_t len = strlen(scheme);
	return strncasecmp(value, scheme, len) == 0 && value[len] == ' '
		       ? value + len + strspn(value + len, " ")
		       : NULL;
}

static bool is_whole_login_part(const struct placement *place)
{
	if (*place->before)
		return strchr(place->before, ':') == strchr(place->before, '\0') - 1 &&
		       !*place->after;
	return place->after[0] == ':' && strlen(place->after + 1) <= FILLER_PASSWORD_MAX;
}

static bool is_rightly_placed(const struct placement *place, const struct field *field)
{
	const struct binding *binding = &place->key->binding;
	bool any = !binding->auth && field->standard;

	if (place->basic)
		return (any || binding_uses(binding, "basic")) && is_whole_login_part(place);
	if (key_is_bound_to(place->key, field))
		return true;
	if (!header_is(field->name, "authorization"))
		return any && equal(field->value, place->key->token);
	return ((any || binding_uses(binding, "bearer")) &&
		equal(after_scheme(field->value, "bearer") ?: "", place->key->token)) ||
	       ((any || binding_uses(binding, "token")) &&
		equal(after_scheme(field->value, "token") ?: "", place->key->token));
}

static int object_to_place(const struct credential *key, const struct field *field,
			   struct objection *objection)
{
	return object(objection, FORBIDDEN, "credential",
		      "%s goes only in %s; to send it this way, store it with --auth %s%.64s",
		      key->name, key->binding.auth ?: "a standard header, by itself", field->kind,
		      field->name);
}

static int check_destination(const struct site *site, const struct credential *key,
			     struct objection *objection)
{
	if (!is_for_site(site, key))
		return object(objection, FORBIDDEN, "credential",
			      "%s is not for %s; to send it there, store it with --host %s",
			      key->name, site->host, site_authority(site).text);
	if (!site->tls && !host_is_loopback(site->host))
		return object(objection, FORBIDDEN, "cleartext",
			      "%s is never sent in the clear; use https://%s", key->name,
			      site->host);
	return 0;
}

/* text holds the field's value, and is what the key will be put into. */
static int claim(struct request *request, const struct field *field, struct placement place,
		 const char *text, struct objection *objection)
{
	place.key = key_in(request->site, place.basic ? text : field->value);
	if (!place.key)
		return object(
			objection, FORBIDDEN, "credential",
			"%.64s holds a credential that is not this task's token for %s; use the "
			"token, or add the key with `vault set`",
			field->name, request->site->host);
	TRY(check_destination(request->site, place.key, objection));
	const char *token = strstr(text, place.key->token);
	place.before = arena_copy(&request->arena, text, (size_t)(token - text));
	place.after = token + strlen(place.key->token);
	if (!is_rightly_placed(&place, field))
		return object_to_place(place.key, field, objection);
	if (request->placement_count == PLACEMENTS_MAX)
		return object(objection, FORBIDDEN, "credential",
			      "a request may carry at most %d tokens", PLACEMENTS_MAX);
	request->placements[request->placement_count++] = place;
	return 0;
}

static int search_header(struct request *request, const struct header *header,
			 struct objection *objection)
{
	struct field field = {"header:", header->name, header->value,
			      is_standard_header(header->name)};

	if (!*header->value || !carries_credentials(request->site, &field))
		return 0;
	const char *encoded = header_is(header->name, "authorization")
				      ? after_scheme(header->value, "basic")
				      : NULL;
	const char *login = encoded ? base64_decode_text(encoded, &request->arena) : NULL;
	struct placement place = {.header = header->name, .basic = login != NULL};
	return claim(request, &field, place, login ?: header->value, objection);
}

static struct field read_parameter(struct request *request, const char *text, size_t len)
{
	const struct provider *provider = request->site->provider;
	char *name = arena_copy(&request->arena, text, len);
	char *value = strchrnul(name, '=');

	if (*value)
		*value++ = '\0';
	percent_decode(name, strlen(name));
	/* Google's APIs also take their own parameters after a dollar sign. */
	return (struct field){"query:", name, value,
			      provider && provider->query &&
				      header_is(name + (*name == '$'), provider->query)};
}

static int search_parameter(struct request *request, const struct field *field,
			    struct objection *objection)
{
	const char *query = request->target.query;

	if (!*field->value ||
	    !(carries_credentials(request->site, field) || header_is(field->name, "access_token")))
		return 0;
	TRY(claim(request, field, (struct placement){0}, query, objection));
	/* The key replaces the token's first appearance, so there must be no other. */
	const struct placement *place = &request->placements[request->placement_count - 1];
	if (key_in(request->site, place->before) || key_in(request->site, place->after))
		return object(objection, FORBIDDEN, "credential",
			      "a query may carry only one token");
	return 0;
}

/* Without this, the server's 401 would be all that the user sees. */
static int explain_stray(const struct request *request, const struct field *field,
			 struct objection *objection)
{
	const struct credential *key = key_in(request->site, field->value);
	return key && request->placement_count == 0 ? object_to_place(key, field, objection) : 0;
}

int keys_find(struct request *request, struct objection *objection)
{
	const struct http_head *head = request->head;
	struct field stray = {.value = ""};

	if (!request->site->has_key)
		return 0;
	for (size_t i = 0; i < head->count; i++) {
		TRY(search_header(request, &head->headers[i], objection));
		if (request->placement_count == 0 && key_in(request->site, head->headers[i].value))
			stray = (struct field){"header:", head->headers[i].name,
					       head->headers[i].value};
	}
	for (const char *at = request->target.query ?: ""; *at; at += strspn(at, "&;")) {
		size_t len = strcspn(at, "&;");
		struct field field = read_parameter(request, at, len);
		TRY(search_parameter(request, &field, objection));
		if (request->placement_count == 0 && key_in(request->site, field.value))
			stray = field;
		at += len;
	}
	return explain_stray(request, &stray, objection);
}

static const struct placement *placement_in(const struct request *request, const char *header)
{
	for (size_t i = 0; i < request->placement_count; i++)
		if (request->placements[i].header == header)
			return &request->placements[i];
	return NULL;
}

static void put_value(const struct placement *place, struct buffer *out)
{
	const struct secret *value = place->key->value;
	const char *text = (const char *)value->bytes;

	buffer_append_text(out, place->before);
	/* A line break would end the header. `vault set` refuses such values; this makes sure. */
	if (!place->header || (!place->basic && strcspn(text, "\r\n") != value->len))
		percent_encode(out, text, value->len);
	else
		buffer_append(out, text, value->len);
	buffer_append_text(out, place->after);
}

void keys_put_header(const struct request *request, const struct header *header, struct buffer *out)
{
	const struct placement *place = placement_in(request, header->name);
	AUTO(buffer) login = {0};

	buffer_append_text(out, header->name);
	buffer_append_text(out, ": ");
	if (place && place->basic) {
		put_value(place, &login);
		buffer_append_text(out, "Basic ");
		base64_append(out, login.bytes, login.len);
	} else if (place) {
		put_value(place, out);
	} else {
		buffer_append_text(out, header->value);
	}
	buffer_append_text(out, "\r\n");
}

void keys_put_query(const struct request *request, struct buffer *out)
{
	const struct placement *place = placement_in(request, NULL);

	if (!request->target.query)
		return;
	buffer_append_text(out, "?");
	if (place)
		put_value(place, out);
	else
		buffer_append_text(out, request->target.query);
}
