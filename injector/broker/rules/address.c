#include "injector/broker/rules/address.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"

struct network {
	unsigned char prefix[16];
	unsigned bits;
};

struct range {
	struct network network;
	enum address_kind kind;
};

/* The first match counts. Single addresses are metadata services outside link-local space. */
static const struct range ipv4_ranges[] = {
	{{{169, 254}, 16}, ADDRESS_FORBIDDEN},
	{{{100, 100, 100, 200}, 32}, ADDRESS_FORBIDDEN},
	{{{168, 63, 129, 16}, 32}, ADDRESS_FORBIDDEN},
	{{{224}, 3}, ADDRESS_FORBIDDEN},
	{{{0}, 8}, ADDRESS_PRIVATE},
	{{{10}, 8}, ADDRESS_PRIVATE},
	{{{100, 64}, 10}, ADDRESS_PRIVATE},
	{{{127}, 8}, ADDRESS_PRIVATE},
	{{{172, 16}, 12}, ADDRESS_PRIVATE},
	{{{192, 0, 0}, 24}, ADDRESS_PRIVATE},
	{{{192, 168}, 16}, ADDRESS_PRIVATE},
	{{{198, 18}, 15}, ADDRESS_PRIVATE},
	{{{0}, 0}, ADDRESS_PUBLIC},
};

static const struct range ipv6_ranges[] = {
	{{{0xfe, 0x80}, 10}, ADDRESS_FORBIDDEN},
	{{{0xfd, 0x00, 0x0e, 0xc2}, 32}, ADDRESS_FORBIDDEN},
	{{{0xfd, 0x20, 0x00, 0xce}, 32}, ADDRESS_FORBIDDEN},
	{{{0xff}, 8}, ADDRESS_FORBIDDEN},
	{{{0x20}, 3}, ADDRESS_PUBLIC},
	{{{0}, 0}, ADDRESS_PRIVATE},
};

/* IPv6 networks whose addresses hold an IPv4 one, and where. */
static const struct {
	struct network network;
	size_t offset;
} carriers[] = {
	{{{0}, 96}, 12},
	{{{[10] = 0xff, 0xff}, 96}, 12},
	{{{[8] = 0xff, 0xff}, 96}, 12},
	{{{0x00, 0x64, 0xff, 0x9b}, 32}, 12}, /* NAT64 */
	{{{0x20, 0x02}, 16}, 2},              /* 6to4 */
};

static bool holds(const struct network *network, const unsigned char *address)
{
	unsigned whole = network->bits / 8, rest = network->bits % 8;

	return memcmp(network->prefix, address, whole) == 0 &&
	       (rest == 0 || (network->prefix[whole] ^ address[whole]) >> (8 - rest) == 0);
}

static enum address_kind look_up(const struct range *range, const unsigned char *address)
{
	while (!holds(&range->network, address))
		range++;
	return range->kind;
}

enum address_kind address_kind_of(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		return look_up(
			ipv4_ranges,
			(const unsigned char *)&((const struct sockaddr_in *)address)->sin_addr);
	if (address->sa_family != AF_INET6)
		return ADDRESS_FORBIDDEN;
	const unsigned char *bytes = ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr;
	for (size_t i = 0; i < COUNT_OF(carriers); i++)
		if (holds(&carriers[i].network, bytes))
			return look_up(ipv4_ranges, bytes + carriers[i].offset);
	return look_up(ipv6_ranges, bytes);
}
