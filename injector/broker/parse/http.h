/* Reads HTTP/1.1 messages with llhttp, and refuses framing that two readers could take apart. */
#pragma once

#include <llhttp.h>

#include "base/wire.h"

enum { HTTP_HEAD_MAX = 64 * 1024, HTTP_HEADERS_MAX = 128 };

struct header {
	const char *name;
	const char *value;
};

struct http_head {
	const char *method;
	const char *target;
	int status;
	bool is_1_0;
	bool keep_alive;
	bool chunked;
	bool bodiless;  /* a reply that has no body, whatever its headers say */
	int64_t length; /* -1 without Content-Length */
	size_t count;
	struct header headers[HTTP_HEADERS_MAX];
};

enum http_event { HTTP_MORE, HTTP_HEAD_READ, HTTP_END };

/* Starts as {0}, and does not move. The head is valid from HTTP_HEAD_READ to the next start. */
struct http_reader {
	struct http_head head;
	bool has_head;
	bool ended;
	bool answers_head;
	llhttp_t parser;
	size_t head_size;
	struct buffer text;
	struct buffer *body;
};

void http_reader_cleanup(struct http_reader *reader);
void http_expect_request(struct http_reader *reader);
void http_expect_reply(struct http_reader *reader, const char *method);

/*
 * Takes bytes from *input up to the next event, and appends those of the body. Trailers are
 * dropped. Fails with E2BIG past a limit. body may be NULL until the head has been read.
 */
int http_read(struct http_reader *reader, struct wire *input, struct buffer *body,
	      struct error *err);
/* Whether the end of the connection is the proper end of the message. */
bool http_ends_at_close(const struct http_reader *reader);

/* Ignores case, and takes _ for - as some servers do. */
bool header_is(const char *name, const char *wanted);
/* The list ends with NULL. */
bool header_is_any(const char *name, const char *const *wanted);

/* The first value, or NULL. */
const char *http_header(const struct http_head *head, const char *name);
size_t http_header_count(const struct http_head *head, const char *name);
/* Whether the word is in the comma-separated values of the header. */
bool http_header_lists(const struct http_head *head, const char *name, const char *word);
void http_drop_header(struct http_head *head, const char *name);
/* Drops the headers that concern only one connection, and Content-Length. */
void http_drop_hop_headers(struct http_head *head);

/* With the usual words for it: a server's own are not passed on. */
void http_put_status(struct buffer *out, int status);
void http_put_header(struct buffer *out, const char *name, const char *value);
/* Ends a head with its framing: Content-Length, or chunks for a length of -1. */
void http_put_framing(struct buffer *out, int64_t length);
/* What is appended between these two becomes one chunk, or nothing if it is empty. */
size_t http_chunk_begin(struct buffer *out);
void http_chunk_end(struct buffer *out, size_t start);
