#include "injector/broker/parse/http.h"

#include <ctype.h>
#include <inttypes.h>

static const char *const hop_headers[] = {
	"connection",
	"keep-alive",
	"proxy-connection",
	"proxy-authenticate",
	"proxy-authorization",
	"te",
	"trailer",
	"transfer-encoding",
	"upgrade",
	"content-length",
	"alt-svc",
	NULL,
};

/* The head is kept as strings that follow each other: target, name, value, name, value... */
static int on_text(llhttp_t *parser, const char *bytes, size_t len)
{
	struct http_reader *reader = parser->data;

	if (!reader->has_head)
		buffer_append(&reader->text, bytes, len);
	return 0;
}

static int on_text_end(llhttp_t *parser)
{
	struct http_reader *reader = parser->data;
	struct buffer *text = &reader->text;

	while (!reader->has_head && text->len > 0 &&
	       isblank((unsigned char)text->bytes[text->len - 1]))
		text->len--;
	return on_text(parser, "", 1);
}

static int on_head_end(llhttp_t *parser)
{
	struct http_reader *reader = parser->data;
	int status = parser->status_code;

	reader->has_head = true;
	reader->head.bodiless =
		parser->type == HTTP_RESPONSE &&
		(reader->answers_head || status < HTTP_STATUS_OK ||
		 status == HTTP_STATUS_NO_CONTENT || status == HTTP_STATUS_NOT_MODIFIED);
	if (reader->head.bodiless)
		parser->flags |= F_SKIPBODY;
	parser->upgrade = 0; /* no other protocol is ever spoken */
	return HPE_PAUSED;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t len)
{
	struct http_reader *reader = parser->data;

	buffer_append(reader->body, bytes, len);
	return 0;
}

static int on_end(llhttp_t *parser)
{
	struct http_reader *reader = parser->data;

	reader->ended = true;
	return HPE_PAUSED;
}

static void expect(struct http_reader *reader, llhttp_type_t type)
{
	static const llhttp_settings_t settings = {
		.on_url = on_text,
		.on_url_complete = on_text_end,
		.on_header_field = on_text,
		.on_header_field_complete = on_text_end,
		.on_header_value = on_text,
		.on_header_value_complete = on_text_end,
		.on_headers_complete = on_head_end,
		.on_body = on_body,
		.on_message_complete = on_end,
	};

	llhttp_init(&reader->parser, type, &settings);
	reader->parser.data = reader;
	reader->has_head = reader->ended = false;
	reader->head_size = reader->head.count = 0;
	buffer_consume(&reader->text, reader->text.len);
}

void http_expect_request(struct http_reader *reader)
{
	expect(reader, HTTP_REQUEST);
}

void http_expect_reply(struct http_reader *reader, const char *method)
{
	expect(reader, HTTP_RESPONSE);
	reader->answers_head = equal(method, "HEAD") || equal(method, "CONNECT");
	buffer_append(&reader->text, "", 1); /* in place of a target */
}

void http_reader_cleanup(struct http_reader *reader)
{
	buffer_cleanup(&reader->text);
}

static int list_headers(struct http_reader *reader, struct error *err)
{
	struct http_head *head = &reader->head;
	const char *at = buffer_text(&reader->text), *end = at + reader->text.len;

	head->target = at;
	for (at += strlen(at) + 1; at < end; head->count++) {
		if (head->count == HTTP_HEADERS_MAX)
			return fail(err, E2BIG, "it has more than %d headers", HTTP_HEADERS_MAX);
		const char *value = at + strlen(at) + 1;
		if (value >= end || !*at || strpbrk(at, " \t") || strpbrk(value, "\r\n"))
			return fail(err, EPROTO, "a header is malformed");
		head->headers[head->count] = (struct header){at, value};
		at = value + strlen(value) + 1;
	}
	return 0;
}

static int finish_head(struct http_reader *reader, struct error *err)
{
	const llhttp_t *parser = &reader->parser;
	struct http_head *head = &reader->head;

	TRY(list_headers(reader, err));
	head->method = llhttp_method_name(parser->method);
	head->status = parser->status_code;
	head->is_1_0 = parser->http_minor == 0;
	head->keep_alive = llhttp_should_keep_alive(parser);
	head->chunked = parser->flags & F_CHUNKED;
	head->length = parser->flags & F_CONTENT_LENGTH ? (int64_t)parser->content_length : -1;
	if (parser->http_major != 1)
		return fail(err, EPROTO, "it is not HTTP/1.1");

	size_t codings = http_header_count(head, "transfer-encoding");
	size_t lengths = http_header_count(head, "content-length");
	if (codings != head->chunked || lengths != (head->length >= 0) || codings + lengths > 1 ||
	    (codings &&
	     (head->is_1_0 || !header_is(http_header(head, "transfer-encoding"), "chunked"))))
		return fail(err, EPROTO, "the length of its body is ambiguous");
	return HTTP_HEAD_READ;
}

int http_read(struct http_reader *reader, struct wire *input, struct buffer *body,
	      struct error *err)
{
	const char *start = input->next ?: "";
	bool had_head = reader->has_head;
	size_t room = had_head ? SIZE_MAX : HTTP_HEAD_MAX - reader->head_size;
	size_t len = input->left < room ? input->left : room;

	if (reader->ended)
		return HTTP_END;
	reader->body = body;
	llhttp_errno_t code = llhttp_execute(&reader->parser, start, len);
	if (code != HPE_OK && code != HPE_PAUSED)
		return fail(err, EPROTO, "%s", llhttp_get_error_reason(&reader->parser));
	if (code == HPE_PAUSED) {
		len = (size_t)(llhttp_get_error_pos(&reader->parser) - start);
		llhttp_resume(&reader->parser);
	}
	*input = wire_of(start + len, input->left - len);
	if (had_head)
		return reader->ended ? HTTP_END : HTTP_MORE;
	reader->head_size += len;
	if (reader->has_head)
		return finish_head(reader, err);
	if (reader->head_size == HTTP_HEAD_MAX)
		return fail(err, E2BIG, "its headers are over %d KiB", HTTP_HEAD_MAX / 1024);
	return HTTP_MORE;
}

bool http_ends_at_close(const struct http_reader *reader)
{
	return reader->has_head && reader->head.length < 0 && !reader->head.chunked;
}

static int folded(char letter)
{
	if (letter == '_')
		return '-';
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool header_is(const char *name, const char *wanted)
{
	for (; folded(*name) == folded(*wanted); name++, wanted++)
		if (!*name)
			return true;
	return false;
}

bool header_is_any(const char *name, const char *const *wanted)
{
	for (; *wanted; wanted++)
		if (header_is(name, *wanted))
			return true;
	return false;
}

const char *http_header(const struct http_head *head, const char *name)
{
	for (size_t i = 0; i < head->count; i++)
		if (header_is(head->headers[i].name, name))
			return head->headers[i].value;
	return NULL;
}

size_t http_header_count(const struct http_head *head, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < head->count; i++)
		count += header_is(head->headers[i].name, name);
	return count;
}

static bool list_has(const char *list, const char *word)
{
	for (size_t len = 0; *(list += strspn(list, ", \t")); list += len) {
		len = strcspn(list, ", \t");
		if (strncasecmp(list, word, len) == 0 && !word[len])
			return true;
	}
	return false;
}

bool http_header_lists(const struct http_head *head, const char *name, const char *word)
{
	for (size_t i = 0; i < head->count; i++)
		if (header_is(head->headers[i].name, name) &&
		    list_has(head->headers[i].value, word))
			return true;
	return false;
}

void http_drop_header(struct http_head *head, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < head->count; i++)
		if (!header_is(head->headers[i].name, name))
			head->headers[kept++] = head->headers[i];
	head->count = kept;
}

void http_drop_hop_headers(struct http_head *head)
{
	const char *named = http_header(head, "connection") ?: "";
	size_t kept = 0;

	for (size_t i = 0; i < head->count; i++)
		if (!header_is_any(head->headers[i].name, hop_headers) &&
		    !list_has(named, head->headers[i].name))
			head->headers[kept++] = head->headers[i];
	head->count = kept;
}

static const char *status_name(int status)
{
#define TEXT_OF(number, name, words) \
	case number:                 \
		return #words;
	switch (status) {
		HTTP_STATUS_MAP(TEXT_OF)
	default:
		return "Unknown";
	}
}

void http_put_status(struct buffer *out, int status)
{
	buffer_printf(out, "HTTP/1.1 %d ", status);
	size_t start = out->len;
	buffer_append_text(out, status_name(status));
	/* llhttp spells them as constants: NOT_FOUND. */
	for (char *at = out->bytes + start + 1; status != HTTP_STATUS_OK && *at; at++)
		*at = (char)(*at == '_' ? ' ' : at[-1] == ' ' ? *at : tolower((unsigned char)*at));
	buffer_append_text(out, "\r\n");
}

void http_put_header(struct buffer *out, const char *name, const char *value)
{
	buffer_append_text(out, name);
	buffer_append_text(out, ": ");
	buffer_append_text(out, value);
	buffer_append_text(out, "\r\n");
}

void http_put_framing(struct buffer *out, int64_t length)
{
	if (length < 0)
		buffer_append_text(out, "Transfer-Encoding: chunked\r\n\r\n");
	else
		buffer_printf(out, "Content-Length: %" PRId64 "\r\n\r\n", length);
}

/* The size goes before the piece, so it has a fixed width and is filled in afterwards. */
#define CHUNK_SIZE_LINE "00000000\r\n"

size_t http_chunk_begin(struct buffer *out)
{
	buffer_append_text(out, CHUNK_SIZE_LINE);
	return out->len;
}

void http_chunk_end(struct buffer *out, size_t start)
{
	size_t size = out->len - start;

	if (size == 0) {
		out->len -= strlen(CHUNK_SIZE_LINE);
		buffer_extend(out, 0);
		return;
	}
	for (char *digit = out->bytes + start - strlen("\r\n"); size; size /= 16)
		*--digit = "0123456789abcdef"[size % 16];
	buffer_append_text(out, "\r\n");
}
