/* HTTP framing, decompression, and the rules that turn a task's request into the one sent. */
#include "injector/broker/aws/aws.h"
#include "injector/broker/parse/inflater.h"
#include "injector/broker/rules/refusal.h"
#include "tests/fuzz/fuzz.h"

enum { INFLATED_MAX = 256 * 1024 };

static const struct key {
	const char *host, *token, *value, *auth, *allow;
} keys[] = {
	{"api.github.com", "token0", "real-key-0", NULL, "GET /repos/me/**"},
	{"api.anthropic.com", "token1", "real-key-1"},
	{"generativelanguage.googleapis.com", "token2", "real-key-2"},
	{"query.example.com", "token3", "real-key-3", "query:k"},
	{"header.example.com", "token4", "real-key-4", "header:X-Key"},
	{"sts.amazonaws.com", "token5", "AKIAMADEUPMADEUP0005:real-key-5", "aws"},
	{"b.s3.us-east-1.amazonaws.com", "token6", "AKIAMADEUPMADEUP0006:real-key-6:session",
	 "aws"},
	{"secretsmanager.us-east-1.amazonaws.com", "token7", "AKIAMADEUPMADEUP0007:real-key-7",
	 "aws"},
};

static const struct policy policy;

static const struct network_map *map_of_keys(void)
{
	static struct credential credentials[COUNT_OF(keys)];
	static struct network_map map;
	static struct arena arena;
	const struct broker_plan plan = {"task", "agent", &policy, credentials, COUNT_OF(keys)};

	if (map.door_count)
		return &map;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		credentials[i] = (struct credential){
			"KEY", keys[i].token, secret_from(keys[i].value, strlen(keys[i].value)),
			.binding = {.hosts = strings_split(&arena, keys[i].host, ""),
				    .allow = strings_split(&arena, keys[i].allow ?: "", ""),
				    .auth = keys[i].auth}};
	REQUIRE(map_make(&plan, &arena, &map, &(struct error){0}) == 0);
	return &map;
}

struct message {
	struct http_reader reader;
	struct buffer body;
	size_t unread;
};

static void message_cleanup(struct message *message)
{
	http_reader_cleanup(&message->reader);
	buffer_cleanup(&message->body);
}

/* Reads a request, or else the reply to that method. False if it is refused or not whole. */
static bool read_message(struct wire input, size_t step, const char *method, struct message *out)
{
	struct wire piece = take_piece(&input, 0);
	int event = HTTP_HEAD_READ;
	struct error err;

	if (method)
		http_expect_reply(&out->reader, method);
	else
		http_expect_request(&out->reader);
	while (event == HTTP_HEAD_READ || (event == HTTP_MORE && piece.left + input.left > 0)) {
		if (piece.left == 0)
			piece = take_piece(&input, step);
		event = http_read(&out->reader, &piece, &out->body, &err);
	}
	out->unread = piece.left + input.left;
	return event == HTTP_END;
}

/* How the bytes arrive makes no difference to what they mean. */
static bool read_twice(struct wire input, const char *method, struct message *whole)
{
	AUTO(message) pieced = {0};
	size_t step = 1 + take_choice(&input, 64);
	bool is_read = read_message(input, SIZE_MAX, method, whole);

	if (!read_message(input, step, method, &pieced) || !is_read)
		return false;
	REQUIRE(same(bytes_of(&whole->reader.text), bytes_of(&pieced.reader.text)));
	REQUIRE(same(bytes_of(&whole->body), bytes_of(&pieced.body)));
	REQUIRE(whole->unread == pieced.unread);
	return true;
}

static void check_refusal(const struct request *request, const struct objection *objection)
{
	AUTO(buffer) sent = {0};
	AUTO(message) reply = {0};

	refusal_put(&sent, objection, request->site, request->head, false);
	REQUIRE(read_message(bytes_of(&sent), SIZE_MAX, request->head->method, &reply));
	bool for_pip = starts_with(http_header(request->head, "user-agent") ?: "", "pip/");
	REQUIRE(reply.unread == 0 && (for_pip || reply.reader.head.status == objection->status));
}

/* One request leaves, for the path and host that were checked, with no key but that host's. */
static void check_forwarded(const struct request *request, const struct key *own)
{
	AUTO(buffer) sent = {0};
	AUTO(message) seen = {0};

	request_put_head(request, request->target.path, &sent);
	http_put_framing(&sent, 0);
	if (request->head->count > HTTP_HEADERS_MAX / 2)
		return; /* the headers that are added may not fit this reader */
	REQUIRE(read_message(bytes_of(&sent), SIZE_MAX, NULL, &seen) && seen.unread == 0);

	const struct http_head *head = &seen.reader.head;
	REQUIRE(same(wire_of(head->target, strcspn(head->target, "?")),
		     wire_of(request->target.path, strlen(request->target.path))));
	REQUIRE(http_header_count(head, "host") == 1 &&
		equal(http_header(head, "host"), own->host));
	const char *key = strstr(sent.bytes + strlen(head->method) + strlen(request->target.path),
				 "real-key-");
	REQUIRE(!key || (request->placement_count && starts_with(key, own->value)));
	if (own->allow && request->placement_count)
		REQUIRE(equal(head->method, "GET") &&
			path_is_within(request->target.path, "/repos/me"));
}

static void check_request(struct wire input, struct arena *arena UNUSED)
{
	const struct key *own = &keys[take_choice(&input, COUNT_OF(keys))];
	AUTO(message) asked = {0};
	AUTO(request) request = {0};
	struct objection objection = {0};
	struct site site;

	if (holds(input, "real-key-") || !read_twice(input, NULL, &asked))
		return;
	site_find(map_of_keys(), own->host, HTTPS_PORT, &site);
	site.tls = true;
	if (request_open(&request, &site, &asked.reader.head, &objection) < 0 ||
	    request_judge(&request, &policy, &objection) < 0 ||
	    aws_take_body(&request, &asked.body, &objection) < 0)
		check_refusal(&request, &objection);
	else
		check_forwarded(&request, own);
}

static void check_reply(struct wire input, struct arena *arena UNUSED)
{
	AUTO(message) reply = {0};
	AUTO(inflater) *inflater = NULL;
	AUTO(buffer) plain = {0};
	struct error err;

	if (!read_twice(input, "GET", &reply) ||
	    inflater_open(&reply.reader.head, &inflater, &err) < 0 || !inflater)
		return;
	struct wire encoded = bytes_of(&reply.body);
	for (int more = 1; more > 0 && plain.len < INFLATED_MAX;) {
		size_t left = encoded.left, len = plain.len;
		more = inflater_run(inflater, &encoded, &plain, &err);
		REQUIRE(more <= 0 || encoded.left < left || plain.len > len);
	}
	inflater_finish(inflater, &err);
}

PARSERS({'q', check_request}, {'a', check_reply});
