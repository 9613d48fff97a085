#include "keystore/terms/aws_key.h"

#include <ctype.h>

#include "base/json.h"

static bool is_word(const char *text)
{
	for (const char *at = text; at && *at; at++)
		if (!isgraph((unsigned char)*at))
			return false;
	return text && *text;
}

static struct aws_key from_json(const json_t *object, struct arena *arena)
{
	object = json_object_get(object, "Credentials") ?: json_object_get(object, "AccessKey") ?: object;
	return (struct aws_key){
		.id = arena_strdup(arena, json_text_at(object, "AccessKeyId")),
		.secret = arena_strdup(arena, json_text_at(object, "SecretAccessKey")),
		.token = arena_strdup(arena, json_text_at(object, "SessionToken")),
	};
}

static struct aws_key from_colons(const char *text, struct arena *arena)
{
	char *rest = arena_strdup(arena, text);
	const char *id = strsep(&rest, ":");
	const char *secret = strsep(&rest, ":");

	return (struct aws_key){id, secret, rest};
}

int aws_key_parse(const char *text, struct arena *arena, struct aws_key *out, struct error *err)
{
	json_auto_t *object = NULL;
	struct aws_key key = json_parse(text, strlen(text), &object, err) == 0
				     ? from_json(object, arena)
				     : from_colons(text, arena);

	if (key.token && !*key.token)
		key.token = NULL;
	if (!is_word(key.id) || !isalnum((unsigned char)*key.id) || !is_word(key.secret) ||
	    (key.token && !is_word(key.token)))
		return fail(err, EINVAL,
			    "an AWS key is a pair; give it as ACCESS_KEY_ID:SECRET, or as "
			    "`aws configure export-credentials` prints it");
	*out = key;
	return 0;
}

const char *aws_key_format(const struct aws_key *key, struct arena *arena)
{
	bool has_token = key->token && *key->token;

	return arena_printf(arena, "%s:%s%s%s", key->id ?: "", key->secret ?: "",
			    has_token ? ":" : "", has_token ? key->token : "");
}
