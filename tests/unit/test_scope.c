#include "keystore/terms/scope.h"
#include "tests/unit/unit.h"

static bool matches(const char *text, const char *host, uint16_t port)
{
	struct host_pattern pattern;
	struct error err;

	assert_ok(host_pattern_parse(text, &pattern, &err));
	return host_pattern_matches(&pattern, host, port);
}

static bool covers(const char *wide, const char *narrow)
{
	AUTO(arena) arena = {0};
	struct strings given = strings_split(&arena, wide, " ");
	struct strings hosts = hosts_expand(&arena, &given);

	return hosts_cover(&hosts, narrow);
}

TEST(a_host_matches_by_whole_labels_and_port)
{
	assert_true(matches("API.Example.com.", "api.example.com", 443));
	assert_true(matches("api.example.com", "api.example.com", 80));
	assert_false(matches("api.example.com", "api.example.com", 8443));
	assert_false(matches("api.example.com:8443", "api.example.com", 443));
	assert_true(matches("*.example.com", "a.b.example.com", 443));
	assert_false(matches("*.example.com", "example.com", 443));
	assert_false(matches("*.example.com", "badexample.com", 443));
}

TEST(a_bad_host_is_explained)
{
	struct error err;

	assert_fails(host_pattern_check("https://example.com/", &err), "not a URL");
	assert_fails(host_pattern_check("[::1]:80", &err), "IPv6");
	assert_fails(host_pattern_check("example.com:65536", &err), "port");
	assert_fails(host_pattern_check("example.com:", &err), "port");
	assert_fails(host_pattern_check("169.254.0.1", &err), "link-local");
	assert_fails(host_or_group_check("@nmp", &err), "@npm");
	const char *malformed[] = {"", "*", "*.", "a..b", "a b", "a.*.b", "127.1", "0x7f000001"};
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		assert_fails(host_pattern_check(malformed[i], &err), "not a host");
}

TEST(a_route_matches_by_segments)
{
	assert_true(route_matches("GET /repos/me/**", "GET", "/repos/me"));
	assert_true(route_matches("GET /repos/me/**", "GET", "/repos/me/a/b/"));
	assert_false(route_matches("GET /repos/me/**", "GET", "/repos/mean"));
	assert_false(route_matches("GET /repos/me/**", "GETS", "/repos/me"));
	assert_true(route_matches("* /**", "PUT", "/"));
	assert_true(route_matches("* /a/**/z", "PUT", "/a/z/b/z"));
	assert_false(route_matches("* /a/**/z", "PUT", "/a/z/b"));
	assert_true(route_matches("POST /models/*:count*", "POST", "/models/a:b:countTokens"));
	assert_false(route_matches("POST /models/*", "POST", "/models/a/b"));
	assert_false(route_matches("POST /models/*", "POST", "/models"));
}

TEST(a_bad_route_is_explained)
{
	struct error err;

	assert_ok(route_check("* /**", &err));
	assert_fails(route_check("get /a", &err), "capitals");
	assert_fails(route_check("/a", &err), "method");
	assert_fails(route_check("GET /a?b", &err), "query");
	assert_fails(route_check("GET /a**", &err), "alone");
	assert_fails(route_check("GET /a/../b", &err), "segments");
}

TEST(covering_never_widens)
{
	assert_true(covers("@npm @github", "raw.githubusercontent.com"));
	assert_true(covers("*.example.com", "*.a.example.com:443"));
	assert_true(covers("*.example.com", "*.example.com"));
	assert_false(covers("*.example.com", "example.com"));
	assert_false(covers("example.com", "*.example.com"));
	assert_false(covers("example.com:443", "example.com"));
	assert_false(covers("example.com", "example.com:22"));
}

RUN_TESTS(cmocka_unit_test(a_host_matches_by_whole_labels_and_port),
	  cmocka_unit_test(a_bad_host_is_explained), cmocka_unit_test(a_route_matches_by_segments),
	  cmocka_unit_test(a_bad_route_is_explained), cmocka_unit_test(covering_never_widens))
