#include "injector/ssh/packet.h"

#include <endian.h>

enum { LENGTH_SIZE = 4 };

static struct wire take(struct wire *fields, size_t len)
{
	if (len > fields->left) {
		fields->malformed = true;
		return wire_of("", 0);
	}
	fields->next += len;
	fields->left -= len;
	return wire_of(fields->next - len, len);
}

uint32_t packet_number(struct wire *fields)
{
	struct wire bytes = take(fields, sizeof(uint32_t));
	uint32_t number = 0;

	memcpy(&number, bytes.next, bytes.left);
	return be32toh(number);
}

struct wire packet_string(struct wire *fields)
{
	return take(fields, packet_number(fields));
}

ssize_t packet_missing(const struct buffer *packet)
{
	struct wire fields = wire_of(packet->bytes, packet->len);

	if (packet->len < LENGTH_SIZE)
		return (ssize_t)(LENGTH_SIZE - packet->len);
	uint32_t len = packet_number(&fields);
	return len == 0 || len > PACKET_MAX ? -1 : (ssize_t)(len - fields.left);
}

int packet_type(const struct buffer *packet)
{
	return (unsigned char)packet->bytes[LENGTH_SIZE];
}

struct wire packet_fields(const struct buffer *packet)
{
	return wire_of(packet->bytes + LENGTH_SIZE + 1, packet->len - LENGTH_SIZE - 1);
}

void packet_make(struct buffer *packet, enum packet_type type, const struct buffer *fields)
{
	uint32_t len = htobe32(1 + (fields ? (uint32_t)fields->len : 0));

	packet->len = 0;
	buffer_append(packet, &len, sizeof len);
	buffer_append(packet, &(char){(char)type}, 1);
	if (fields)
		buffer_append(packet, fields->bytes, fields->len);
}
