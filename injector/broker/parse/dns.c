#include "injector/broker/parse/dns.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>

enum { TIME_TO_LIVE = 3600 };

/* Returns the size of the question, or 0 if it is malformed. Other names than hosts read as "". */
static size_t read_question(const unsigned char *bytes, size_t len, char host[HOST_NAME_SIZE])
{
	char dotted[NS_MAXCDNAME + 1] = "";
	size_t at = 0;
	bool plain = true;

	while (at < len && bytes[at] != 0) {
		size_t label = bytes[at];
		if (label > NS_MAXLABEL || at + label >= len || at + label >= NS_MAXCDNAME)
			return 0;
		plain &= !memchr(bytes + at + 1, '.', label);
		memcpy(dotted + at, bytes + at + 1, label);
		dotted[at + label] = '.';
		at += label + 1;
	}
	if (!plain || !host_name_normalise(dotted, at, host))
		host[0] = '\0';
	return at + 1 + NS_QFIXEDSZ <= len ? at + 1 + NS_QFIXEDSZ : 0;
}

static void put_address(const struct network_map *map, const char *host, struct buffer *reply)
{
	/* A pointer to the question's name, then type, class, time to live and length. */
	static const unsigned char record[] = {
		NS_CMPRSFLGS,      NS_HFIXEDSZ,         0, ns_t_a,     0, ns_c_in, 0, 0,
		TIME_TO_LIVE >> 8, TIME_TO_LIVE & 0xff, 0, NS_INADDRSZ};
	bool local = equal(host, "localhost") || ends_with(host, ".localhost");
	in_addr_t address = local ? htonl(INADDR_LOOPBACK) : inet_addr(map_address_of(map, host));

	buffer_append(reply, record, sizeof record);
	buffer_append(reply, &address, sizeof address);
}

void dns_answer(const struct network_map *map, const void *query, size_t len, struct buffer *reply)
{
	static const char type_and_class_of_address[NS_QFIXEDSZ] = {0, ns_t_a, 0, ns_c_in};
	char host[HOST_NAME_SIZE];
	HEADER asked;

	if (len < sizeof asked)
		return;
	memcpy(&asked, query, sizeof asked);
	const unsigned char *question = (const unsigned char *)query + sizeof asked;
	size_t size = read_question(question, len - sizeof asked, host);
	if (asked.qr || asked.opcode != ns_o_query || ntohs(asked.qdcount) != 1 || size == 0)
		return;

	bool answered = *host && memcmp(question + size - NS_QFIXEDSZ, type_and_class_of_address,
					NS_QFIXEDSZ) == 0;
	HEADER header = {.id = asked.id,
			 .qr = 1,
			 .aa = 1,
			 .rd = asked.rd,
			 .ra = 1,
			 .rcode = *host ? ns_r_noerror : ns_r_nxdomain,
			 .qdcount = htons(1),
			 .ancount = htons(answered)};
	buffer_append(reply, &header, sizeof header);
	buffer_append(reply, question, size);
	if (answered)
		put_address(map, host, reply);
}
