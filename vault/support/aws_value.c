#include "vault/support/aws_value.h"

#include "base/strings.h"
#include "keystore/custody/prompt.h"
#include "keystore/terms/aws_key.h"

#define CSV_TITLES "Access key ID,Secret access key"

static int read_profile(const char *text, struct arena *arena, struct aws_key *out,
			struct error *err)
{
	struct strings lines = strings_split(arena, text, "\r\n");

	FOR_EACH_STRING (line, &lines) {
		line += starts_with(line, "export ") ? strlen("export ") : 0;
		const char *name = arena_copy(arena, line, strcspn(line, " \t="));
		const char *value = line + strlen(name) + strspn(line + strlen(name), " \t=\"'");
		const char **part = strcasecmp(name, AWS_ID_VARIABLE) == 0       ? &out->id
				    : strcasecmp(name, AWS_SECRET_VARIABLE) == 0 ? &out->secret
				    : strcasecmp(name, AWS_TOKEN_VARIABLE) == 0  ? &out->token
										 : NULL;
		if (part && *part)
			return fail(err, EINVAL,
				    "there are several AWS profiles; pipe in just one");
		if (part)
			*part = arena_copy(arena, value, strcspn(value, " \t\"'"));
	}
	return 0;
}

static int find_id(const char *secret, struct arena *arena, struct aws_key *out, struct error *err)
{
	const char *exported = getenv(AWS_SECRET_VARIABLE);
	AUTO(secret) *id = NULL;

	/* The environment's id is this key's only if its secret is. */
	if (exported && equal(exported, secret))
		*out = (struct aws_key){getenv(AWS_ID_VARIABLE), secret,
					getenv(AWS_TOKEN_VARIABLE)};
	if (out->id || !isatty(STDIN_FILENO))
		return 0;
	TRY(prompt_hidden("Its access key ID: ", &id, err));
	*out = (struct aws_key){.id = arena_copy(arena, id->bytes, id->len), .secret = secret};
	return 0;
}

int aws_value_complete(struct secret **value, struct error *err)
{
	const char *text = (const char *)(*value)->bytes;
	const char *titles = strstr(text, CSV_TITLES);
	AUTO(arena) arena = {0};
	struct aws_key key = {0};

	if (titles) {
		struct strings cells = strings_split(&arena, titles + strlen(CSV_TITLES), ",\r\n");
		if (cells.count == 2)
			key = (struct aws_key){.id = cells.items[0], .secret = cells.items[1]};
	} else if (strcasestr(text, AWS_SECRET_VARIABLE)) {
		TRY(read_profile(text, &arena, &key, err));
	} else if (strchr(text, ':')) {
		TRY(aws_key_parse(text, &arena, &key, err));
	} else {
		TRY(find_id(text, &arena, &key, err));
	}
	const char *joined = aws_key_format(&key, &arena);
	secret_free(*value);
	*value = secret_from(joined, strlen(joined));
	return 0;
}
