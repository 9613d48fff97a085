#include "injector/sandbox/git_config.h"

#include <ctype.h>
#include <fnmatch.h>

struct cursor {
	const char *next;
	const char *end;
	bool ended;
};

/* The end of the text reads as a newline. */
static char take(struct cursor *in)
{
	in->ended = in->next == in->end;
	if (in->ended)
		return '\n';
	if (in->next[0] == '\r' && in->next + 1 < in->end && in->next[1] == '\n')
		in->next++;
	return *in->next++;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static void put(struct buffer *out, int c)
{
	buffer_append(out, &(char){(char)c}, 1);
}

static void skip_line(struct cursor *in)
{
	while (take(in) != '\n')
		continue;
}

/* Appends the name in lower case, and returns the character after it. */
static char take_name(struct cursor *in, char c, const char *punctuation, struct buffer *out)
{
	for (; isalnum((unsigned char)c) || strchr(punctuation, c); c = take(in))
		put(out, tolower((unsigned char)c));
	return c;
}

static bool take_section(struct cursor *in, struct buffer *section)
{
	buffer_consume(section, section->len);
	char c = take_name(in, take(in), "-.", section);

	if (!is_blank(c))
		return c == ']' && section->len > 0;
	while (is_blank(c))
		c = take(in);
	if (c != '"')
		return false;
	put(section, '.');
	while ((c = take(in)) != '"') {
		if (c == '\\')
			c = take(in);
		if (c == '\n')
			return false;
		put(section, c);
	}
	return take(in) == ']';
}

static bool take_escape(struct cursor *in, struct buffer *value)
{
	static const char written[] = "tbn\\\"", meant[] = "\t\b\n\\\"";
	const char c = take(in), *known = strchr(written, c);

	if (known)
		put(value, meant[known - written]);
	return known || c == '\n';
}

static bool take_value(struct cursor *in, struct buffer *value)
{
	bool quoted = false;
	size_t blanks = 0;

	for (char c; (c = take(in)) != '\n';) {
		if (!quoted && is_blank(c)) {
			blanks += value->len > 0;
			continue;
		}
		if (!quoted && (c == '#' || c == ';')) {
			skip_line(in);
			break;
		}
		for (; blanks > 0; blanks--)
			put(value, ' ');
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			put(value, c);
		else if (!take_escape(in, value))
			return false;
	}
	return !quoted;
}

static bool take_setting(struct cursor *in, char c, const struct buffer *section,
			 struct arena *arena, struct git_config *config)
{
	enum { SECTION_MAX = 1024, SETTINGS_MAX = 16384 };
	AUTO(buffer) name = {0};
	AUTO(buffer) value = {0};

	if (!isalpha((unsigned char)c) || section->len == 0 || section->len > SECTION_MAX ||
	    config->count == SETTINGS_MAX)
		return false;
	for (c = take_name(in, c, "-", &name); c == ' ' || c == '\t';)
		c = take(in);
	if (c == '\n')
		buffer_append_text(&value, "true");
	else if (c != '=' || !take_value(in, &value))
		return false;
	*ARENA_PUSH(arena, config->settings, config->count) = (struct git_setting){
		.key = arena_printf(arena, "%s.%s", buffer_text(section), buffer_text(&name)),
		.value = arena_strdup(arena, buffer_text(&value))};
	return true;
}

struct git_config git_config_parse(struct arena *arena, const char *text, size_t len)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct git_config config = {.malformed = memchr(text, '\0', len) != NULL};
	struct cursor in = {.next = text, .end = text + len};
	AUTO(buffer) section = {0};

	if (len >= 3 && memcmp(text, byte_order_mark, 3) == 0)
		in.next += 3;
	while (!in.ended && !config.malformed) {
		const char c = take(&in);
		if (c == '#' || c == ';')
			skip_line(&in);
		else if (c == '[')
			config.malformed = !take_section(&in, &section);
		else if (c != '\n' && !is_blank(c))
			config.malformed = !take_setting(&in, c, &section, arena, &config);
	}
	return config;
}

static void put_quoted(struct buffer *out, const char *text, size_t len)
{
	put(out, '"');
	for (size_t i = 0; i < len; i++) {
		if (strchr("\"\\\n", text[i]))
			put(out, '\\');
		put(out, text[i] == '\n' ? 'n' : text[i]);
	}
	put(out, '"');
}

void git_config_append(struct buffer *out, const struct git_setting *setting)
{
	const char *first = strchr(setting->key, '.'), *last = strrchr(setting->key, '.');

	buffer_printf(out, "[%.*s", (int)(first - setting->key), setting->key);
	if (first != last) {
		put(out, ' ');
		put_quoted(out, first + 1, (size_t)(last - first - 1));
	}
	buffer_printf(out, "]\n\t%s = ", last + 1);
	put_quoted(out, setting->value, strlen(setting->value));
	put(out, '\n');
}

static bool matches(const char *pattern, const char *key)
{
	return fnmatch(pattern, key, FNM_EXTMATCH) == 0;
}

bool git_setting_is_harmless(const struct git_setting *setting, bool in_submodule)
{
	static const char *const harmless[] = {
		"user.@(name|email)",
		"core.@(repositoryformatversion|filemode|bare|logallrefupdates)",
		"core.@(ignorecase|symlinks)",
		"core.@(autocrlf|eol|safecrlf|quotepath|sparsecheckout|sparsecheckoutcone)",
		"extensions.@(worktreeconfig|objectformat|refstorage|relativeworktrees)",
		"branch.*.@(merge|rebase|description|vscode-merge-base|gh-merge-base)",
		"remote.*.@(fetch|push|tagopt|prune|promisor|partialclonefilter|gh-resolved)",
		"submodule.@(active|*.active|*.branch)",
		"@(pull.rebase|pull.ff|push.default|push.autosetupremote|fetch.prune|index.sparse)",
		"@(init.defaultbranch|gc.auto|rerere.enabled|merge.conflictstyle|commit.gpgsign)",
		"@(advice.*|color.*|lfs.repositoryformatversion)",
	};

	/* "HELPER::ADDRESS" names a program, and a leading dash would be an option to ssh. */
	if (matches("@(remote.*.url|remote.*.pushurl|submodule.*.url|branch.*.?(push)remote)",
		    setting->key))
		return setting->value[0] != '-' &&
		       !starts_with(setting->value + strcspn(setting->value, ":"), "::");
	if (in_submodule && equal(setting->key, "core.worktree"))
		return true;
	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		if (matches(harmless[i], setting->key))
			return true;
	return false;
}
