/* How the broker learns a host's name: from a connection's first bytes, and from DNS queries. */
#include <arpa/nameser.h>

#include "injector/broker/parse/dns.h"
#include "injector/broker/parse/greeting.h"
#include "tests/fuzz/fuzz.h"

static void check_greeting(struct wire input, struct arena *arena)
{
	char name[HOST_NAME_SIZE], again[HOST_NAME_SIZE];
	size_t cut = take_choice(&input, 256) * input.left / 256;
	enum greeting whole = greeting_peek(input.next, input.left, name);

	REQUIRE(!*name || whole == GREETING_TLS || whole == GREETING_OTHER);
	REQUIRE(!*name || (host_name_normalise(name, strlen(name), again) && equal(name, again)));
	/* Bytes that come later never change a name that was given. */
	enum greeting early = greeting_peek(arena_copy(arena, input.next, cut), cut, again);
	REQUIRE(!*again || (early == whole && equal(name, again)));
}

static void check_query(struct wire input, struct arena *arena UNUSED)
{
	enum { RECORD_SIZE = 16 };
	struct door door = {"127.77.1.2", 5432, "db.example.com"};
	AUTO(buffer) reply = {0};
	HEADER header;

	dns_answer(&(struct network_map){.doors = &door, .door_count = 1}, input.next, input.left,
		   &reply);
	if (reply.len == 0)
		return;
	memcpy(&header, reply.bytes, sizeof header);
	REQUIRE(header.qr && memcmp(reply.bytes, input.next, NS_INT16SZ) == 0);
	REQUIRE(reply.len <= NS_PACKETSZ && reply.len <= input.left + RECORD_SIZE);
	REQUIRE(!header.ancount || reply.bytes[reply.len - NS_INADDRSZ] == 127);
}

PARSERS({'g', check_greeting}, {'d', check_query});
