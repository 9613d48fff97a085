/* The meters, and which routes each one knows. */
#include <fnmatch.h>

#include "injector/meter/api.h"

static json_t *anthropic_error(int status, const char *message)
{
	const char *type = status >= 500 ? "api_error" : "invalid_request_error";

	if (status == 401 || status == 403)
		type = status == 401 ? "authentication_error" : "permission_error";
	return json_pack("{ss s{ss so}}", "type", "error", "error", "type", type, "message",
			 json_text(message));
}

static json_t *openai_error(int status, const char *message)
{
	return json_pack("{s{so ss sn sn}}", "error", "message", json_text(message), "type",
			 status >= 500 ? "server_error" : "invalid_request_error", "param", "code");
}

static json_t *gemini_error(int status, const char *message)
{
	const char *name = status >= 500 ? "UNAVAILABLE" : "FAILED_PRECONDITION";

	if (status == 401 || status == 403)
		name = status == 401 ? "UNAUTHENTICATED" : "PERMISSION_DENIED";
	return json_pack("{s{si so ss}}", "error", "code", status, "message", json_text(message),
			 "status", name);
}

static json_t *openrouter_error(int status, const char *message)
{
	return json_pack("{s{si so}}", "error", "code", status, "message", json_text(message));
}

#define PAID(...) ((const struct paid_route[]){__VA_ARGS__, {0}})
#define FREE(...) ((const char *const[]){"GET */models", "GET */models/*", __VA_ARGS__, NULL})

static const struct meter meters[] = {
	{
		.name = "anthropic",
		.paid = PAID({"/v1/messages", &anthropic_messages},
			     {"/chat/completions", &openai_chat}),
		.free = FREE("POST */v1/messages/count_tokens",
			     /* What Claude Code asks beside its model calls. */
			     "GET /api/hello", "HEAD /api/hello", "GET /api/claude_code/*",
			     "GET /api/claude_cli/bootstrap", "GET /api/claude_code_penguin_mode",
			     "GET /api/directory/*", "GET /api/web/domain_info",
			     "POST /api/eval/sdk-*", "POST /api/event_logging/*"),
		.error_body = anthropic_error,
	},
	{
		.name = "openai",
		.paid = PAID({"/chat/completions", &openai_chat}, {"/responses", &openai_responses},
			     {"/responses/compact", &openai_compaction},
			     {"/embeddings", &openai_embeddings}),
		.free = FREE("POST */responses/input_tokens", "POST */v1/moderations",
			     "GET */responses/resp_*", "DELETE */responses/resp_*",
			     "POST */responses/resp_*/cancel"),
		.error_body = openai_error,
	},
	{
		.name = "gemini",
		.paid = PAID({":generateContent", &gemini_generation},
			     {":streamGenerateContent", &gemini_generation},
			     {":embedContent", &gemini_embedding},
			     {":batchEmbedContents", &gemini_embedding},
			     {"/chat/completions", &openai_chat},
			     {"/embeddings", &openai_embeddings}),
		.free = FREE("POST */models/*:countTokens"),
		.error_body = gemini_error,
	},
	{
		.name = "openrouter",
		.paid = PAID({"/chat/completions", &openai_chat}, {"/responses", &openai_responses},
			     {"/embeddings", &openai_embeddings},
			     {"/v1/messages", &anthropic_messages}),
		.free = FREE("GET */v1/key", "GET */v1/credits", "GET */v1/generation",
			     "GET */v1/providers", "POST */v1/messages/count_tokens"),
		.error_body = openrouter_error,
		.reseller = true,
	},
};

const struct meter *meter_find(const char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(meters); i++)
		if (equal(meters[i].name, name))
			return &meters[i];
	return NULL;
}

void meter_error_body(const struct meter *meter, int status, const char *message,
		      struct buffer *out)
{
	/* gh and npm show "message" and "error". */
	json_auto_t *body = meter ? meter->error_body(status, message)
				  : json_pack("{so so}", "error", json_text(message), "message",
					      json_text(message));

	json_append(out, body);
	buffer_append_text(out, "\n");
}

const struct paid_route *meter_paid_route(const struct meter *meter,
					  const struct meter_request *request)
{
	for (const struct paid_route *route = meter->paid; route->ending; route++)
		if (equal(request->method, "POST") && ends_with(request->path, route->ending))
			return route;
	return NULL;
}

bool meter_resembles_paid(const struct meter *meter, const char *path)
{
	for (const struct paid_route *route = meter->paid; route->ending; route++) {
		size_t len = strlen(path), ending_len = strlen(route->ending);
		if (len >= ending_len && strcasecmp(path + len - ending_len, route->ending) == 0)
			return true;
	}
	return false;
}

enum meter_route meter_route_of(const struct meter *meter, const struct meter_request *request)
{
	/* A server may take these to end the path, and so reach another route before them. */
	if (strpbrk(request->path, ";#?"))
		return METER_UNKNOWN;
	if (meter_paid_route(meter, request))
		return METER_PAID;

	AUTO_FREE char *route = xasprintf("%s %s", request->method, request->path);
	for (const char *const *pattern = meter->free; *pattern; pattern++)
		if (fnmatch(*pattern, route, 0) == 0)
			return METER_FREE;
	return METER_UNKNOWN;
}
