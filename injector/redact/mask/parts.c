/* Tells the secret parts of a value from its armour, punctuation and settings. */
#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "injector/redact/mask/escape.h"
#include "injector/redact/mask/forms.h"
#include "injector/redact/masker.h"

enum {
	GENERATED_MIN = 12, /* letters and digits this long are taken for a key */
	PHRASE_MIN = 16,    /* and so is anything this long */
	PATH_KEPT = 128,
	NESTING_MAX = 4, /* of credentials inside credentials */
};

struct text {
	const char *bytes;
	size_t len;
};

static void add_value(const struct forms *forms, struct text value, int nesting);

static struct text trimmed(struct text text)
{
	while (text.len && isspace((unsigned char)text.bytes[text.len - 1]))
		text.len--;
	while (text.len && isspace((unsigned char)text.bytes[0]))
		text = (struct text){text.bytes + 1, text.len - 1};
	return text;
}

static struct text kept(const struct forms *forms, const char *bytes, size_t len)
{
	return (struct text){arena_copy(forms->arena, bytes, len), len};
}

static void add_part(const struct forms *forms, struct text part)
{
	forms_add_text(forms, part.bytes, part.len);
	forms_add_encoded(forms, part.bytes, part.len);
}

/* Takes the text before the first of the separators, and that separator, off the rest. */
static struct text take_until(struct text *rest, const char *separators)
{
	struct text taken = {rest->bytes, 0};

	while (taken.len < rest->len &&
	       !(rest->bytes[taken.len] && strchr(separators, rest->bytes[taken.len])))
		taken.len++;
	size_t used = taken.len + (taken.len < rest->len);
	*rest = (struct text){rest->bytes + used, rest->len - used};
	return taken;
}

static bool mentions(const char *name, const char *const *words)
{
	while (*words && !strcasestr(name, *words))
		words++;
	return *words;
}

static bool ends_in(const char *name, const char *const *words)
{
	size_t len = strlen(name);

	while (*words &&
	       (len < strlen(*words) || strcasecmp(name + len - strlen(*words), *words) != 0))
		words++;
	return *words;
}

static bool looks_generated(struct text value)
{
	bool letters = false, digits = false;

	for (size_t i = 0; i < value.len; i++) {
		letters |= isalpha((unsigned char)value.bytes[i]) != 0;
		digits |= isdigit((unsigned char)value.bytes[i]) != 0;
	}
	return value.len >= (letters && digits ? GENERATED_MIN : PHRASE_MIN);
}

static bool is_secret_field(const char *name, struct text value)
{
	static const char *const secret_addresses[] = {"secret", "hook", "signed", "sas", NULL};
	static const char *const addresses[] = {"uri", "url", "uris", "urls", "endpoint", NULL};
	static const char *const settings[] = {
		"type",       "email",      "domain",    "host",     "server",   "region",
		"name",       "user",       "scope",     "scopes",   "version",  "expiry",
		"expires",    "expiration", "_at",       "method",   "project",  "account",
		"project_id", "projectid",  "client_id", "clientid", "database", NULL};
	static const char *const secrets[] = {"secret", "key",    "token", "pass",     "pwd",
					      "auth",   "cookie", "sig",   "private",  "credential",
					      "pin",    "seed",   "hook",  "mnemonic", NULL};

	if (ends_in(name, addresses))
		return mentions(name, secret_addresses);
	return !ends_in(name, settings) && (mentions(name, secrets) || looks_generated(value));
}

static void add_unescaped(const struct forms *forms, struct text part)
{
	AUTO(buffer) plain = {0};

	add_part(forms, part);
	for (size_t at = 0; at < part.len;) {
		const struct escape escape =
			escape_read((const unsigned char *)part.bytes + at, part.len - at, true);
		buffer_append(&plain, escape.bytes, escape.len);
		at += escape.raw_len;
	}
	if (plain.len != part.len)
		add_part(forms, kept(forms, plain.bytes, plain.len));
}

/* In scheme://user:password@host. People leave an "@" or a "/" in the password unescaped. */
static void add_url_password(const struct forms *forms, struct text line)
{
	const char *scheme_end = memmem(line.bytes, line.len, "://", 3);

	if (!scheme_end)
		return;
	struct text rest = {scheme_end + 3, line.len - (size_t)(scheme_end + 3 - line.bytes)};
	struct text url = take_until(&rest, " \t");
	const char *at = memrchr(url.bytes, '@', url.len);
	if (!at)
		return;
	struct text password = {url.bytes, (size_t)(at - url.bytes)};
	struct text user = take_until(&password, ":");
	if (password.len)
		add_unescaped(forms, password);
	else if (looks_generated(user))
		add_unescaped(forms, user);
}

static struct text unquoted(struct text text)
{
	bool quoted = text.len >= 2 && (text.bytes[0] == '"' || text.bytes[0] == '\'') &&
		      text.bytes[text.len - 1] == text.bytes[0];

	return quoted ? (struct text){text.bytes + 1, text.len - 2} : text;
}

/* In a query, a connection string or a line of a configuration file: password=..., token: ... */
static void add_assigned_secrets(const struct forms *forms, struct text line)
{
	static const char *const names[] = {"password", "passwd", "pwd", "secret",
					    "token",    "key",    "sig", NULL};

	while (line.len) {
		struct text value = take_until(&line, "?&;");
		struct text name = trimmed(take_until(&value, "=:"));
		if (value.len && ends_in(kept(forms, name.bytes, name.len).bytes, names))
			add_unescaped(forms, unquoted(trimmed(value)));
	}
}

static void add_secrets_within(const struct forms *forms, struct text line)
{
	add_url_password(forms, line);
	add_assigned_secrets(forms, line);
}

static bool is_armour(struct text line)
{
	return line.len > 10 && memcmp(line.bytes + line.len - 5, "-----", 5) == 0 &&
	       (memcmp(line.bytes, "-----BEGIN ", 11) == 0 ||
		memcmp(line.bytes, "-----END ", 9) == 0);
}

static bool is_punctuation(struct text line)
{
	for (size_t i = 0; i < line.len; i++)
		if (!ispunct((unsigned char)line.bytes[i]) && line.bytes[i] != ' ')
			return false;
	return true;
}

/* Lines together, as a file, a terminal and a shell show them. This covers the short ones. */
static void add_paragraph(const struct forms *forms, struct text paragraph)
{
	static const char *const breaks[] = {"\r\n", "\n", " ", ""};

	forms_add_text(forms, paragraph.bytes, paragraph.len);
	for (size_t i = 0; i < COUNT_OF(breaks); i++) {
		AUTO(buffer) joined = {0};
		for (struct text rest = paragraph; rest.len;) {
			struct text line = trimmed(take_until(&rest, "\n"));
			buffer_append(&joined, line.bytes, line.len);
			buffer_append_text(&joined, rest.len ? breaks[i] : "");
		}
		if (joined.len >= MASK_MIN_LENGTH)
			matcher_add(forms->matcher, forms->name,
				    kept(forms, joined.bytes, joined.len).bytes, joined.len);
	}
}

static void add_lines(const struct forms *forms, struct text rest)
{
	const char *start = rest.bytes;

	while (rest.len) {
		struct text line = trimmed(take_until(&rest, "\n"));
		if (is_armour(line)) {
			add_paragraph(forms,
				      trimmed((struct text){start, (size_t)(line.bytes - start)}));
			start = rest.bytes;
		} else if (!is_punctuation(line)) {
			forms_add_text(forms, line.bytes, line.len);
			add_secrets_within(forms, line);
		}
	}
	add_paragraph(forms, trimmed((struct text){start, (size_t)(rest.bytes - start)}));
}

/* Returns whether any field was both secret and long enough to mask. */
static bool add_fields(const struct forms *forms, const char *name, json_t *value, int nesting)
{
	const char *key;
	json_t *member;
	size_t index;
	bool found = false;

	json_object_foreach (value, key, member) {
		/* The whole path counts, so that all under "secrets" is secret. */
		AUTO_FREE char *path = xasprintf("%.*s.%s", PATH_KEPT, name, key);
		found |= add_fields(forms, path, member, nesting);
	}
	json_array_foreach (value, index, member)
		found |= add_fields(forms, name, member, nesting);
	if (json_string_length(value) < MASK_MIN_LENGTH)
		return found;

	struct text field = kept(forms, json_string_value(value), json_string_length(value));
	found = is_secret_field(name, field);
	if (found)
		add_value(forms, field, nesting + 1);
	else
		add_secrets_within(forms, field);
	return found;
}

static bool add_credential(const struct forms *forms, struct text value, int nesting)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t skipped = starts_with(value.bytes, byte_order_mark) ? strlen(byte_order_mark) : 0;
	struct error ignored;
	json_auto_t *document = NULL;

	if (nesting >= NESTING_MAX || value.len <= skipped || !strchr("{[", value.bytes[skipped]) ||
	    json_parse(value.bytes + skipped, value.len - skipped, &document, &ignored) < 0)
		return false;
	return add_fields(forms, "", document, nesting);
}

static void add_value(const struct forms *forms, struct text value, int nesting)
{
	struct text core = trimmed(value);

	if (core.len < MASK_MIN_LENGTH) {
		add_part(forms, value);
		return;
	}
	forms_add_encoded(forms, core.bytes, core.len);
	if (core.len != value.len)
		forms_add_encoded(forms, value.bytes, value.len);
	if (add_credential(forms, core, nesting))
		return;
	if (memchr(core.bytes, '\n', core.len)) {
		add_lines(forms, core);
	} else {
		forms_add_text(forms, core.bytes, core.len);
		add_secrets_within(forms, core);
	}
}

void forms_add_secret(const struct forms *forms, const char *value, size_t len)
{
	add_value(forms, (struct text){value, len}, 0);
}
