#include "injector/broker/rules/question.h"

#include <sodium.h>

enum { EXCERPT_MAX = 1024 };

/* Clients change these when they try again. They say nothing about what the request does. */
static const char *const retry_headers[] = {
	"x-stainless-retry-count",
	"x-stainless-timeout",
	"x-stripe-client-telemetry",
	"idempotency-key",
	"x-request-id",
	"x-client-request-id",
	"traceparent",
	"tracestate",
	"sentry-trace",
	"baggage",
	"date",
	"x-amz-date",
	"amz-sdk-request",
	"amz-sdk-invocation-id",
	NULL,
};

static const char *digest_of(struct request *request, const struct buffer *body)
{
	const struct http_head *head = request->head;
	unsigned char digest[crypto_generichash_BYTES];
	crypto_generichash_state state;
	AUTO(buffer) fields = {0};

	wire_put_text(&fields, site_authority(request->site).text);
	wire_put_text(&fields, head->method);
	wire_put_text(&fields, request->target.path);
	wire_put_text(&fields, request->target.query);
	for (size_t i = 0; i < head->count; i++) {
		if (header_is_any(head->headers[i].name, retry_headers))
			continue;
		wire_put_text(&fields, head->headers[i].name);
		wire_put_text(&fields, head->headers[i].value);
	}
	wire_put_text(&fields, NULL);
	crypto_generichash_init(&state, NULL, 0, sizeof digest);
	crypto_generichash_update(&state, (const unsigned char *)fields.bytes, fields.len);
	crypto_generichash_update(&state, (const unsigned char *)buffer_text(body), body->len);
	crypto_generichash_final(&state, digest, sizeof digest);
	return sodium_bin2hex(arena_alloc(&request->arena, 2 * sizeof digest + 1, 1),
			      2 * sizeof digest + 1, digest, sizeof digest);
}

/* Masks before it cuts, so that no part of a secret is left at the end. Says what is not shown. */
static void put_excerpt(struct buffer *out, const char *bytes, size_t len, struct masker *secrets)
{
	AUTO(mask_stream) *stream = mask_stream_new(secrets);
	size_t shown = len < EXCERPT_MAX ? len : EXCERPT_MAX;

	mask_stream_write(stream, bytes, shown, out);
	if (shown == len)
		mask_stream_finish(stream, out);
	else
		buffer_printf(out, "... (%zu more bytes)", len - shown);
}

static const char *excerpt_of(struct request *request, const struct buffer *body,
			      struct masker *secrets)
{
	const char *query = request->target.query;
	AUTO(buffer) excerpt = {0};

	if (query) {
		buffer_append_text(&excerpt, "?");
		put_excerpt(&excerpt, query, strlen(query), secrets);
		buffer_append_text(&excerpt, body->len ? " " : "");
	}
	put_excerpt(&excerpt, buffer_text(body), body->len, secrets);
	/* A NUL byte would hide what follows it. */
	for (size_t i = 0; i < excerpt.len; i++)
		if (!excerpt.bytes[i])
			excerpt.bytes[i] = '?';
	return arena_copy(&request->arena, excerpt.bytes, excerpt.len);
}

struct question question_about(struct request *request, const struct buffer *body,
			       struct masker *secrets)
{
	struct question question = {.request = request_summary_of(request),
				    .route = request->ask_route,
				    .digest = digest_of(request, body),
				    .excerpt = excerpt_of(request, body, secrets)};

	question.request.secret = request->ask_key->name;
	return question;
}
