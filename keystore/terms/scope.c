#include "keystore/terms/scope.h"

#include <arpa/inet.h>
#include <ctype.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { LABEL_MAX = 63 };

static const struct host_group {
	const char *name;
	const char *hosts;
} groups[] = {
	{"@cargo", "crates.io index.crates.io static.crates.io"},
	{"@conda", "conda.anaconda.org repo.anaconda.com"},
	{"@github", "github.com api.github.com codeload.github.com uploads.github.com "
		    "*.githubusercontent.com"},
	{"@go", "proxy.golang.org sum.golang.org"},
	{"@maven", "repo.maven.apache.org repo1.maven.org plugins.gradle.org"},
	{"@npm", "registry.npmjs.org registry.yarnpkg.com"},
	{"@pypi", "pypi.org files.pythonhosted.org"},
	{"@rubygems", "rubygems.org index.rubygems.org"},
};

bool host_is_address(const char *host)
{
	struct in_addr address;
	return inet_pton(AF_INET, host, &address) == 1;
}

bool host_is_loopback(const char *host)
{
	return equal(host, "localhost") || (starts_with(host, "127.") && host_is_address(host));
}

bool host_name_normalise(const char *text, size_t len, char out[HOST_NAME_SIZE])
{
	size_t label = 0;

	len -= len > 0 && text[len - 1] == '.';
	if (len >= HOST_NAME_SIZE)
		return false;
	for (size_t i = 0; i < len; i++) {
		unsigned char letter = (unsigned char)text[i];
		bool fits = letter == '.' ? label > 0
					  : isascii(letter) && (isalnum(letter) || letter == '-' ||
								letter == '_');
		label = letter == '.' ? 0 : label + 1;
		if (!fits || label > LABEL_MAX)
			return false;
		out[i] = (char)tolower(letter);
	}
	out[len] = '\0';
	/* Resolvers read "127.1" and "0x7f000001" as addresses, so only the plain form passes. */
	struct in_addr address;
	return label > 0 && (!inet_aton(out, &address) || host_is_address(out));
}

static bool parse_port(const char *text, uint16_t *out)
{
	long port = text[strspn(text, DIGITS)] ? 0 : strtol(text, NULL, 10);

	*out = (uint16_t)port;
	return port > 0 && port <= UINT16_MAX;
}

int host_pattern_parse(const char *text, struct host_pattern *out, struct error *err)
{
	struct host_pattern pattern = {.wildcard = starts_with(text, "*.")};
	const char *name = text + (pattern.wildcard ? 2 : 0);
	size_t len = strcspn(name, ":");

	if (strchr(text, '/'))
		return fail(err, EINVAL, "give a host such as api.example.com, not a URL or path");
	if (text[0] == '[' || strchr(text, ':') != strrchr(text, ':'))
		return fail(err, EINVAL, "an IPv6 address cannot be a host; give its name");
	if (!host_name_normalise(name, len, pattern.name) ||
	    (pattern.wildcard && host_is_address(pattern.name)))
		return fail(err, EINVAL,
			    "not a host; write api.example.com, *.example.com or localhost:8080");
	if (name[len] && !parse_port(name + len + 1, &pattern.port))
		return fail(err, EINVAL, "a host's port is a number from 1 to 65535");
	if (starts_with(pattern.name, "169.254.") && host_is_address(pattern.name))
		return fail(err, EPERM, "link-local addresses are never reachable from a task");
	*out = pattern;
	return 0;
}

int host_pattern_check(const char *text, struct error *err)
{
	struct host_pattern pattern;
	return host_pattern_parse(text, &pattern, err);
}

bool host_pattern_names(const struct host_pattern *pattern, const char *host)
{
	if (!pattern->wildcard)
		return equal(host, pattern->name);
	size_t len = strlen(host), suffix_len = strlen(pattern->name);
	return len > suffix_len + 1 && host[len - suffix_len - 1] == '.' &&
	       ends_with(host, pattern->name) && !host_is_address(host);
}

static bool has_port(const struct host_pattern *pattern, uint16_t port)
{
	return pattern->port == port ||
	       (pattern->port == 0 && (port == HTTPS_PORT || port == HTTP_PORT));
}

bool host_pattern_matches(const struct host_pattern *pattern, const char *host, uint16_t port)
{
	return has_port(pattern, port) && host_pattern_names(pattern, host);
}

int route_check(const char *text, struct error *err)
{
	size_t method_len = text[0] == '*' ? 1 : strspn(text, CAPITALS "-");

	if (method_len == 0 || !starts_with(text + method_len, " /"))
		return fail(err, EINVAL,
			    "a route is a method in capitals or *, a space and a path, as in "
			    "'GET /repos/me/**'");
	const char *path = text + method_len + 1;
	for (const char *at = path; *at; at++) {
		if (*at <= ' ' || *at > '~' || *at == '?' || *at == '#')
			return fail(err, EINVAL,
				    "a route has no query or spaces; write other bytes as %%XX");
		if (starts_with(at, "**") && (at[-1] != '/' || (at[2] && at[2] != '/')))
			return fail(err, EINVAL, "in a route, ** stands alone between slashes");
	}
	if (strstr(path, "//") || strstr(path, "/./") || strstr(path, "/../") ||
	    ends_with(path, "/.") || ends_with(path, "/.."))
		return fail(err, EINVAL, "a route's path has no empty, . or .. segments");
	return 0;
}

/* Each argument points at a slash, or at the end. */
static const char *next_segment(const char *path)
{
	return strchrnul(path + 1, '/');
}

/* Going back only to the latest star is enough, and keeps hostile paths cheap. */
static bool segment_matches(const char *glob, const char *text)
{
	const char *glob_end = next_segment(glob), *text_end = next_segment(text);
	const char *after_star = NULL, *retry = NULL;

	while (text < text_end) {
		if (glob < glob_end && *glob == '*') {
			after_star = ++glob;
			retry = text;
		} else if (glob < glob_end && *glob == *text) {
			glob++;
			text++;
		} else if (after_star) {
			glob = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return glob + strspn(glob, "*") == glob_end;
}

static bool path_matches(const char *glob, const char *path)
{
	const char *after_stars = NULL, *retry = NULL;

	while (*path) {
		if (starts_with(glob, "/**")) {
			after_stars = glob = next_segment(glob);
			retry = path;
		} else if (*glob && segment_matches(glob, path)) {
			glob = next_segment(glob);
			path = next_segment(path);
		} else if (after_stars) {
			glob = after_stars;
			path = retry = next_segment(retry);
		} else {
			return false;
		}
	}
	while (starts_with(glob, "/**"))
		glob = next_segment(glob);
	return !*glob;
}

bool route_matches(const char *route, const char *method, const char *path)
{
	size_t len = strcspn(route, " ");

	if (!route[len] || (route[0] != '*' && (strncmp(route, method, len) != 0 || method[len])))
		return false;
	return path_matches(route + len + 1, path);
}

static const struct host_group *find_group(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if (equal(groups[i].name, name))
			return &groups[i];
	return NULL;
}

int host_or_group_check(const char *text, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings names = {0};

	if (text[0] != '@')
		return host_pattern_check(text, err);
	if (find_group(text))
		return 0;
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		strings_add(&arena, &names, groups[i].name);
	return fail(err, EINVAL, "no such host group; there are %s",
		    strings_join(&arena, &names, ", "));
}

struct strings hosts_expand(struct arena *arena, const struct strings *hosts)
{
	/* An empty list stays different from an unset one. */
	struct strings expanded = {.items = hosts->count ? NULL : hosts->items};

	FOR_EACH_STRING (host, hosts) {
		const struct host_group *group = find_group(host);
		struct strings members = strings_split(arena, group ? group->hosts : host, " ");
		FOR_EACH_STRING (member, &members)
			strings_add(arena, &expanded, member);
	}
	return expanded;
}

static bool pattern_covers(const struct host_pattern *wide, const struct host_pattern *narrow)
{
	if (!has_port(wide, narrow->port) || (narrow->wildcard && !wide->wildcard))
		return false;
	return host_pattern_names(wide, narrow->name) ||
	       (narrow->wildcard && equal(wide->name, narrow->name));
}

bool hosts_cover(const struct strings *wide, const char *narrow)
{
	struct host_pattern inner = {0}, outer = {0};
	struct error ignored;

	if (host_pattern_parse(narrow, &inner, &ignored) < 0)
		return false;
	FOR_EACH_STRING (host, wide)
		if (host_pattern_parse(host, &outer, &ignored) == 0 &&
		    pattern_covers(&outer, &inner))
			return true;
	return false;
}
