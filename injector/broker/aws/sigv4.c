#include "injector/broker/aws/sigv4.h"

#include <ctype.h>
#include <sodium.h>

#include "injector/broker/parse/target.h"

enum { HASH_SIZE = crypto_hash_sha256_BYTES, HEX_SIZE = 2 * HASH_SIZE + 1, DATE_LEN = 8 };

static const char *hex_of(const unsigned char *hash, struct arena *arena)
{
	return sodium_bin2hex(arena_alloc(arena, HEX_SIZE, 1), HEX_SIZE, hash, HASH_SIZE);
}

const char *sigv4_hash(const void *bytes, size_t len, struct arena *arena)
{
	unsigned char hash[HASH_SIZE];

	crypto_hash_sha256(hash, bytes, len);
	return hex_of(hash, arena);
}

bool parameter_next(char **query, struct arena *arena, struct parameter *out)
{
	*query += strspn(*query, "&");
	if (!**query)
		return false;
	char *text = *query;
	*query += strcspn(text, "&");
	if (**query)
		*(*query)++ = '\0';

	char *name = arena_strdup(arena, text), *value = strchrnul(name, '=');
	for (char *plus = name; (plus = strchr(plus, '+'));)
		*plus = ' ';
	if (*value)
		*value++ = '\0';
	*out = (struct parameter){text, name, value, percent_decode(name, strlen(name)),
				  percent_decode(value, strlen(value))};
	return true;
}

static void put_exact_path(const char *path, struct arena *arena, struct buffer *out)
{
	char *rest = arena_strdup(arena, path + 1);

	for (char *segment = NULL; (segment = strsep(&rest, "/"));) {
		buffer_append_text(out, "/");
		percent_encode(out, segment, percent_decode(segment, strlen(segment)));
	}
}

static void put_normalised_path(const char *path, struct arena *arena, struct buffer *out)
{
	struct strings segments = strings_split(arena, path, "/");
	size_t kept = 0;

	for (size_t i = 0; i < segments.count; i++) {
		if (equal(segments.items[i], ".."))
			kept -= kept > 0;
		else if (!equal(segments.items[i], "."))
			segments.items[kept++] = segments.items[i];
	}
	for (size_t i = 0; i < kept; i++) {
		buffer_append_text(out, "/");
		percent_encode(out, segments.items[i], strlen(segments.items[i]));
	}
	if (kept == 0 || ends_with(path, "/"))
		buffer_append_text(out, "/");
}

static void put_query(const char *query, struct arena *arena, struct buffer *out)
{
	struct strings pairs = {0};
	struct parameter parameter;

	/* A space sorts before all that a name can hold; "=" does not. */
	for (char *rest = arena_strdup(arena, query); parameter_next(&rest, arena, &parameter);) {
		AUTO(buffer) pair = {0};
		percent_encode(&pair, parameter.name, parameter.name_len);
		buffer_append_text(&pair, " ");
		percent_encode(&pair, parameter.value, parameter.value_len);
		strings_add(arena, &pairs, pair.bytes);
	}
	if (pairs.count == 0)
		return;
	strings_sort(&pairs);
	char *joined = strings_join(arena, &pairs, "&");
	for (char *space = joined; (space = strchr(space, ' '));)
		*space = '=';
	buffer_append_text(out, joined);
}

static struct strings header_names(const struct sigv4_request *request, struct arena *arena)
{
	struct strings names = {0};

	for (size_t i = 0; i < request->header_count; i++) {
		char *name = arena_strdup(arena, request->headers[i].name);
		for (char *at = name; *at; at++)
			*at = (char)tolower((unsigned char)*at);
		if (!strings_contain(&names, name))
			strings_add(arena, &names, name);
	}
	strings_sort(&names);
	return names;
}

static void put_header(const struct sigv4_request *request, const char *name, struct arena *arena,
		       struct buffer *out)
{
	const char *before = ":";

	buffer_append_text(out, name);
	for (size_t i = 0; i < request->header_count; i++) {
		if (strcasecmp(request->headers[i].name, name) != 0)
			continue;
		struct strings words = strings_split(arena, request->headers[i].value, " \t\r\n");
		buffer_printf(out, "%s%s", TAKE_LEAVING(before, ","),
			      strings_join(arena, &words, " "));
	}
	buffer_append_text(out, "\n");
}

static const char *hash_request(const struct sigv4_request *request, const struct strings *names,
				struct arena *arena)
{
	AUTO(buffer) text = {0};

	buffer_printf(&text, "%s\n", request->method);
	(request->exact_path ? put_exact_path : put_normalised_path)(request->path, arena, &text);
	buffer_append_text(&text, "\n");
	put_query(request->query, arena, &text);
	buffer_append_text(&text, "\n");
	FOR_EACH_STRING (name, names)
		put_header(request, name, arena, &text);
	buffer_printf(&text, "\n%s\n%s", strings_join(arena, names, ";"), request->payload_hash);
	return sigv4_hash(text.bytes, text.len, arena);
}

static const unsigned char *hmac(const void *key, size_t len, const char *text, struct arena *arena)
{
	unsigned char *code = arena_alloc(arena, HASH_SIZE, 1);
	crypto_auth_hmacsha256_state state;

	crypto_auth_hmacsha256_init(&state, key, len);
	crypto_auth_hmacsha256_update(&state, (const unsigned char *)text, strlen(text));
	crypto_auth_hmacsha256_final(&state, code);
	sodium_memzero(&state, sizeof state);
	return code;
}

const char *sigv4_authorization(const struct sigv4_request *request, const struct aws_key *key,
				struct arena *arena)
{
	struct strings names = header_names(request, arena);
	const char *date = arena_copy(arena, request->time, DATE_LEN);
	const char *scope = arena_printf(arena, "%s/%s/%s/aws4_request", date, request->region,
					 request->service);
	const char *secret = arena_printf(arena, "AWS4%s", key->secret);
	const char *const steps[] = {
		request->region,
		request->service,
		"aws4_request",
		arena_printf(arena, SIGV4_ALGORITHM "\n%s\n%s\n%s", request->time, scope,
			     hash_request(request, &names, arena)),
	};
	const unsigned char *code = hmac(secret, strlen(secret), date, arena);

	for (size_t i = 0; i < COUNT_OF(steps); i++)
		code = hmac(code, HASH_SIZE, steps[i], arena);
	return arena_printf(arena,
			    SIGV4_ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
			    key->id, scope, strings_join(arena, &names, ";"), hex_of(code, arena));
}
