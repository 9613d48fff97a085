#include "injector/broker/parse/greeting.h"

#include "injector/broker/parse/http.h"

enum {
	RECORD_HANDSHAKE = 22,
	RECORD_HEADER_SIZE = 5,
	CLIENT_HELLO = 1,
	VERSION_AND_RANDOM_SIZE = 34,
	EXTENSION_SERVER_NAME = 0,
};

static struct wire take(struct wire *in, size_t len)
{
	struct wire taken = wire_of(in->next, len);

	if ((in->malformed |= len > in->left))
		return (struct wire){.next = "", .malformed = true};
	*in = wire_of(in->next + len, in->left - len);
	return taken;
}

static size_t take_number(struct wire *in, size_t size)
{
	struct wire digits = take(in, size);
	size_t number = 0;

	for (size_t i = 0; i < digits.left; i++)
		number = number << 8 | (unsigned char)digits.next[i];
	return number;
}

static struct wire take_vector(struct wire *in, size_t length_size)
{
	return take(in, take_number(in, length_size));
}

/* Exactly one name: servers differ on which of several they would take. */
static bool read_name(struct wire extension, char name[HOST_NAME_SIZE])
{
	struct wire list = take_vector(&extension, 2);
	size_t type = take_number(&list, 1);
	struct wire text = take_vector(&list, 2);

	return !*name && type == 0 && wire_ended(&list) && wire_ended(&extension) &&
	       host_name_normalise(text.next, text.left, name);
}

static bool read_hello(struct wire hello, char name[HOST_NAME_SIZE])
{
	take(&hello, VERSION_AND_RANDOM_SIZE);
	take_vector(&hello, 1); /* session */
	take_vector(&hello, 2); /* ciphers */
	take_vector(&hello, 1); /* compression */
	if (wire_ended(&hello))
		return true;
	struct wire extensions = take_vector(&hello, 2);
	while (extensions.left > 0 && !extensions.malformed) {
		size_t type = take_number(&extensions, 2);
		struct wire extension = take_vector(&extensions, 2);
		if (type == EXTENSION_SERVER_NAME && !read_name(extension, name))
			return false;
	}
	return wire_ended(&extensions) && wire_ended(&hello);
}

/* The hello may be spread over any number of records. */
static enum greeting read_records(struct wire records, char name[HOST_NAME_SIZE])
{
	AUTO(buffer) joined = {0};

	for (;;) {
		size_t type = take_number(&records, 1);
		take(&records, 2);
		struct wire record = take_vector(&records, 2);
		if (records.malformed)
			return GREETING_PARTIAL;
		if (type != RECORD_HANDSHAKE || record.left == 0)
			return GREETING_BAD_TLS;
		buffer_append(&joined, record.next, record.left);

		struct wire message = wire_of(joined.bytes + 1, joined.len - 1);
		struct wire hello = take_vector(&message, 3);
		if (!message.malformed)
			return read_hello(hello, name) ? GREETING_TLS : GREETING_BAD_TLS;
	}
}

enum greeting greeting_peek_tls(const void *bytes, size_t len, char name[HOST_NAME_SIZE])
{
	const unsigned char *start = bytes;

	name[0] = '\0';
	if ((len > 0 && start[0] != RECORD_HANDSHAKE) || (len > 1 && start[1] != 3) ||
	    (len > RECORD_HEADER_SIZE && start[RECORD_HEADER_SIZE] != CLIENT_HELLO))
		return GREETING_OTHER;
	enum greeting greeting = read_records(wire_of(bytes, len), name);
	if (greeting != GREETING_TLS)
		name[0] = '\0';
	return greeting == GREETING_PARTIAL && len >= GREETING_MAX ? GREETING_BAD_TLS : greeting;
}

enum greeting greeting_peek(const void *bytes, size_t len, char name[HOST_NAME_SIZE])
{
	enum greeting greeting = greeting_peek_tls(bytes, len, name);
	AUTO(http_reader) reader = {0};
	struct wire input = wire_of(bytes, len);
	struct error ignored;

	if (greeting != GREETING_OTHER)
		return greeting;
	http_expect_request(&reader);
	int event = http_read(&reader, &input, NULL, &ignored);
	if (event == HTTP_MORE)
		return GREETING_PARTIAL;
	const char *host = event == HTTP_HEAD_READ ? http_header(&reader.head, "host") : NULL;
	if (!host || !host_name_normalise(host, strcspn(host, ":"), name))
		name[0] = '\0';
	return GREETING_OTHER;
}
