/* The broker's readers of hostile bytes. */
#include <arpa/inet.h>

#include "injector/broker/parse/dns.h"
#include "injector/broker/parse/greeting.h"
#include "injector/broker/parse/http.h"
#include "injector/broker/parse/proxy.h"
#include "injector/broker/parse/target.h"
#include "injector/broker/rules/address.h"
#include "tests/unit/unit.h"

static const char chunked_request[] = "POST /a?b HTTP/1.1\r\nHost: Example.com:80 \r\nEmpty:\r\n"
				      "Transfer-Encoding: chunked\r\n\r\n"
				      "2\r\nab\r\n1;x=y\r\nc\r\n0\r\nTrailer: x\r\n\r\n";

static const char query[] = "\x12\x34\1\0\0\1\0\0\0\0\0\0\2DB\7example\3com\0\0\1\0\1";

/* Feeds the request in pieces of random size, and gives the last event. */
static int read_request(struct http_reader *reader, const char *text, size_t len, uint64_t *seed,
			struct buffer *body, struct error *err)
{
	int event = HTTP_MORE;

	http_expect_request(reader);
	while (event == HTTP_HEAD_READ || (event == HTTP_MORE && len > 0)) {
		size_t size = len ? 1 + random_below(seed, len < 9 ? len : 9) : 0;
		struct wire input = wire_of(text, size);
		event = http_read(reader, &input, body, err);
		text += size - input.left;
		len -= size - input.left;
	}
	return event;
}

TEST(a_request_reads_the_same_in_any_pieces)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		AUTO(http_reader) reader = {0};
		AUTO(buffer) body = {0};
		struct error err;

		assert_int_equal(read_request(&reader, chunked_request, strlen(chunked_request),
					      &seed, &body, &err),
				 HTTP_END);
		assert_string_equal(reader.head.target, "/a?b");
		assert_int_equal(reader.head.count, 3);
		assert_string_equal(http_header(&reader.head, "HOST"), "Example.com:80");
		assert_string_equal(http_header(&reader.head, "empty"), "");
		assert_string_equal(buffer_text(&body), "abc");
	}
}

TEST(doubtful_framing_is_refused)
{
	static const char *const requests[] = {
		"GET /\r\n\r\n",
		"GET / HTTP/2.0\r\n\r\n",
		"POST / HTTP/1.1\r\nContent-Length: +1\r\n\r\na",
		"POST / HTTP/1.1\r\nContent-Length: 1, 1\r\n\r\na",
		"POST / HTTP/1.1\r\nContent-Length : 1\r\n\r\na",
		"POST / HTTP/1.1\r\nContent_Length: 1\r\n\r\na",
		"POST / HTTP/1.1\r\nContent-Length: 18446744073709551615\r\n\r\na",
		"POST / HTTP/1.1\r\nTransfer-Encoding: identity\r\n\r\n",
		"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nabc\r\n0\r\n\r\n",
		"GET / HTTP/1.1\r\nA: b\rC: d\r\n\r\n",
	};
	uint64_t seed = 2;

	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		AUTO(http_reader) reader = {0};
		AUTO(buffer) body = {0};
		struct error err;
		if (read_request(&reader, requests[i], strlen(requests[i]), &seed, &body, &err) >=
		    0)
			fail_test("request %zu was accepted", i);
	}
}

TEST(a_path_has_one_normal_form_and_no_way_up)
{
	static const char *const tricks[] = {
		"/a/..",      "/a/./b", "/a/%2E%2e/b", "/%25252e./b", "/a/..;x/b", "/a%5c..%5cb",
		"/a/%%32e./", "/a\\b",  "/a%00",       "/a%4",        "/a#b",      "*",
	};
	AUTO(arena) arena = {0};
	struct target target;
	struct error err;

	assert_ok(target_parse("/%41//b%2fc;v=1/..d/?q=%2f", &arena, &target, &err));
	assert_string_equal(target.path, "/A//b%2Fc;v=1/..d/");
	assert_string_equal(target.loose, "/a/b/c/..d");
	assert_string_equal(target.query, "q=%2f");
	for (size_t i = 0; i < COUNT_OF(tricks); i++)
		if (target_parse(tricks[i], &arena, &target, &err) == 0)
			fail_test("%s was accepted", tricks[i]);
}

/* A ClientHello that names a.example so many times, in records of the given size. */
static void put_hello(struct buffer *out, int names, size_t record_size)
{
	static const char extension[] = "\0\0\0\x0e\0\x0c\0\0\x09"
					"A.example";
	size_t size = (size_t)names * (sizeof extension - 1);
	char start[4 + 34 + 9] = {
		1, 0, 0, (char)(43 + size), [40] = 2, [43] = 1, [46] = (char)size};
	AUTO(buffer) hello = {0};

	buffer_append(&hello, start, sizeof start);
	while (names-- > 0)
		buffer_append(&hello, extension, sizeof extension - 1);
	for (size_t at = 0; at < hello.len; at += record_size) {
		size_t len = hello.len - at < record_size ? hello.len - at : record_size;
		buffer_append(out, (char[]){22, 3, 1, 0, (char)len}, 5);
		buffer_append(out, hello.bytes + at, len);
	}
}

TEST(a_greeting_gives_one_name_or_none)
{
	AUTO(buffer) nameless = {0}, twice = {0};
	char name[HOST_NAME_SIZE];

	for (size_t record_size = 1; record_size < 100; record_size += 7) {
		AUTO(buffer) hello = {0};
		put_hello(&hello, 1, record_size);
		for (size_t len = 0; len < hello.len; len++)
			assert_int_equal(greeting_peek(hello.bytes, len, name), GREETING_PARTIAL);
		assert_int_equal(greeting_peek(hello.bytes, hello.len, name), GREETING_TLS);
		assert_string_equal(name, "a.example");
	}
	put_hello(&nameless, 0, 100);
	assert_int_equal(greeting_peek(nameless.bytes, nameless.len, name), GREETING_TLS);
	assert_string_equal(name, "");
	put_hello(&twice, 2, 100);
	assert_int_equal(greeting_peek(twice.bytes, twice.len, name), GREETING_BAD_TLS);
	assert_int_equal(greeting_peek(chunked_request, strlen(chunked_request), name),
			 GREETING_OTHER);
	assert_string_equal(name, "example.com");
}

TEST(a_lookup_is_answered_from_the_map)
{
	const struct network_map map = {
		.doors = &(struct door){"127.77.1.2", 5432, "db.example.com"}, .door_count = 1};
	AUTO(buffer) own = {0}, shared = {0}, none = {0};

	dns_answer(&map, query, sizeof query - 1, &own);
	assert_memory_equal(own.bytes, "\x12\x34\x85\x80\0\1\0\1", 8);
	assert_memory_equal(own.bytes + own.len - 4, "\x7f\x4d\1\2", 4);
	dns_answer(&(struct network_map){0}, query, sizeof query - 1, &shared);
	assert_memory_equal(shared.bytes + shared.len - 4, "\x7f\x4d\0\1", 4);
	for (size_t len = 0; len < sizeof query - 1; len++)
		dns_answer(&map, query, len, &none);
	dns_answer(&map, own.bytes, own.len, &none);
	assert_int_equal(none.len, 0);
}

static enum address_kind kind_of(const char *text)
{
	struct sockaddr_in ipv4 = {.sin_family = AF_INET};
	struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6};

	if (inet_pton(AF_INET, text, &ipv4.sin_addr) == 1)
		return address_kind_of((struct sockaddr *)&ipv4);
	assert_int_equal(inet_pton(AF_INET6, text, &ipv6.sin6_addr), 1);
	return address_kind_of((struct sockaddr *)&ipv6);
}

TEST(an_address_is_known_in_each_of_its_forms)
{
	static const char *const kinds[] = {
		[ADDRESS_PUBLIC] = "203.0.113.7 172.32.0.1 2001:db8::1 ::ffff:203.0.113.7",
		[ADDRESS_PRIVATE] = "0.0.0.0 127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 100.64.0.1 "
				    ":: ::1 fd12::1 ::ffff:10.0.0.1",
		[ADDRESS_FORBIDDEN] =
			"169.254.1.1 ::ffff:169.254.1.1 ::169.254.1.1 fe80::1 febf::1 "
			"64:ff9b::169.254.1.1 2002:a9fe:101:: 224.0.0.1 ff02::1",
	};
	AUTO(arena) arena = {0};

	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
		struct strings addresses = strings_split(&arena, kinds[kind], " ");
		FOR_EACH_STRING (address, &addresses)
			if (kind_of(address) != kind)
				fail_test("%s is misjudged", address);
	}
}

TEST(proxy_settings_read_as_curl_reads_them)
{
	AUTO(arena) arena = {0};
	struct proxy proxy;
	struct error err;

	assert_ok(proxy_parse("HTTP://a:b%40@Proxy.example:3128/", &arena, &proxy, &err));
	assert_string_equal(proxy.host, "proxy.example");
	assert_int_equal(proxy.port, 3128);
	assert_string_equal(proxy.authorization, "Basic YTpiQA==");
	assert_fails(proxy_parse("socks5://proxy.example", &arena, &proxy, &err), "http://");
	assert_true(proxy_is_bypassed("a, .example.com", "example.com", 443));
	assert_true(proxy_is_bypassed("example.com:443", "a.example.com", 443));
	assert_true(proxy_is_bypassed("10.0.0.0/8", "10.1.2.3", 443));
	assert_true(proxy_is_bypassed("*", "example.com", 443));
	assert_false(proxy_is_bypassed("ample.com,example.com:80,10.0.0.0/8", "example.com", 443));
}

/* An exact copy with a few bytes changed, so that a sanitizer sees any read past its end. */
static char *damaged(const char *bytes, size_t len, uint64_t *seed)
{
	char *copy = memcpy(xzalloc(len), bytes, len);

	for (size_t left = 1 + random_below(seed, 3); len && left > 0; left--)
		copy[random_below(seed, len)] = (char)random_below(seed, 256);
	return copy;
}

TEST(damaged_input_never_yields_a_malformed_name_or_header)
{
	AUTO(buffer) hello = {0};
	char name[HOST_NAME_SIZE], normal[HOST_NAME_SIZE];
	struct error err;

	put_hello(&hello, 1, 30);
	for (uint64_t round = 0, seed = 3; round < 20000; round++) {
		AUTO_FREE char *greeting = damaged(buffer_text(&hello), hello.len, &seed);
		AUTO_FREE char *lookup = damaged(query, sizeof query - 1, &seed);
		AUTO_FREE char *request = damaged(chunked_request, strlen(chunked_request), &seed);
		AUTO(http_reader) reader = {0};
		AUTO(buffer) reply = {0}, body = {0};

		greeting_peek(greeting, hello.len, name);
		assert_true(!*name || host_name_normalise(name, strlen(name), normal));
		dns_answer(&(struct network_map){0}, lookup, sizeof query - 1, &reply);
		assert_in_range(reply.len, 0, sizeof query + 16);
		if (read_request(&reader, request, strlen(chunked_request), &seed, &body, &err) < 0)
			continue;
		for (size_t i = 0; i < reader.head.count; i++) {
			assert_null(strpbrk(reader.head.headers[i].name, " :\r\n"));
			assert_null(strpbrk(reader.head.headers[i].value, "\r\n"));
		}
	}
}

RUN_TESTS(cmocka_unit_test(a_request_reads_the_same_in_any_pieces),
	  cmocka_unit_test(doubtful_framing_is_refused),
	  cmocka_unit_test(a_path_has_one_normal_form_and_no_way_up),
	  cmocka_unit_test(a_greeting_gives_one_name_or_none),
	  cmocka_unit_test(a_lookup_is_answered_from_the_map),
	  cmocka_unit_test(an_address_is_known_in_each_of_its_forms),
	  cmocka_unit_test(proxy_settings_read_as_curl_reads_them),
	  cmocka_unit_test(damaged_input_never_yields_a_malformed_name_or_header))
