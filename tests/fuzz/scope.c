/* Request targets, routes, host patterns and proxy settings. */
#include "keystore/terms/scope.h"

#include <fnmatch.h>

#include "injector/broker/parse/proxy.h"
#include "injector/broker/parse/target.h"
#include "tests/fuzz/fuzz.h"

static void check_target(struct wire input, struct arena *arena)
{
	struct target target, again;
	struct error err;

	if (target_parse(text_of(input, arena), arena, &target, &err) < 0)
		return;
	REQUIRE(target_parse(target.path, arena, &again, &err) == 0);
	REQUIRE(equal(again.path, target.path) && equal(again.loose, target.loose) && !again.query);

	/* However often a server decodes it, it does not climb. */
	char *decoded = arena_printf(arena, "%s/", target.path);
	for (size_t len = SIZE_MAX; len != strlen(decoded);) {
		REQUIRE(!strstr(decoded, "/../") && !strstr(decoded, "/..;"));
		len = strlen(decoded);
		percent_decode(decoded, len);
	}
}

/* Where there is no double star, libc has a second opinion. */
static void check_route(struct wire input, struct arena *arena)
{
	const char *route = text_of(take_line(&input), arena);
	struct target target;
	struct error err;

	if (route_check(route, &err) < 0 ||
	    target_parse(text_of(input, arena), arena, &target, &err) < 0)
		return;
	const char *glob = strchr(route, ' ') + 1;
	bool for_get = starts_with(route, "GET ") || *route == '*';
	bool matches = route_matches(route, "GET", target.path);

	REQUIRE(!matches || (for_get && strncmp(glob, target.path, strcspn(glob, "*") - 1) == 0));
	if (for_get && !strstr(glob, "**") && !strpbrk(glob, "[\\"))
		REQUIRE(matches == (fnmatch(glob, target.path, FNM_PATHNAME) == 0));
}

/* A pattern that covers another allows all that the other does. */
static void check_hosts(struct wire input, struct arena *arena)
{
	const char *wide = text_of(take_line(&input), arena);
	const char *narrow = text_of(take_line(&input), arena);
	struct host_pattern outer, inner;
	char host[HOST_NAME_SIZE];
	struct error err;

	if (host_or_group_check(wide, &err) < 0 || host_pattern_parse(wide, &outer, &err) < 0 ||
	    host_pattern_parse(narrow, &inner, &err) < 0 ||
	    !host_name_normalise(input.next, input.left, host))
		return;
	const struct strings list = strings_split(arena, wide, "");
	const uint16_t ports[] = {HTTP_PORT, HTTPS_PORT, inner.port ?: 1};

	REQUIRE(hosts_cover(&list, wide));
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (hosts_cover(&list, narrow) && host_pattern_matches(&inner, host, ports[i]))
			REQUIRE(host_pattern_matches(&outer, host, ports[i]));
}

static void check_proxy(struct wire input, struct arena *arena)
{
	const char *setting = text_of(take_line(&input), arena);
	struct proxy proxy;
	struct error err;

	if (proxy_parse(setting, arena, &proxy, &err) < 0)
		return;
	REQUIRE(proxy.port && !strpbrk(proxy.authorization ?: "", "\r\n"));
	proxy_is_bypassed(text_of(input, arena), proxy.host, proxy.port);
}

PARSERS({'t', check_target}, {'r', check_route}, {'h', check_hosts}, {'p', check_proxy});
