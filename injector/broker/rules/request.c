#include "injector/broker/rules/request.h"

#include <ctype.h>

#include "injector/broker/aws/aws.h"
#include "injector/broker/rules/keys.h"
#include "injector/broker/rules/routes.h"

/* With these, a server would act on another method, path or host than the one that was checked. */
static const char *const override_headers[] = {
	"x-http-method-override", "x-http-method",  "x-method-override",
	"x-original-method",      "x-original-url", "x-rewrite-url",
	"x-forwarded-host",       "x-host",         NULL,
};

static const char *const override_parameters[] = {"_method", "$httpMethod", "$httpHeaders", NULL};

void request_cleanup(struct request *request)
{
	arena_cleanup(&request->arena);
}

int request_open(struct request *request, const struct site *site, struct http_head *head,
		 struct objection *objection)
{
	request->site = site;
	request->head = head;
	request->expects_continue =
		http_header_lists(head, "expect", "100-continue") && !head->is_1_0;
	if (target_parse(head->target, &request->arena, &request->target, &objection->error) == 0)
		return 0;
	error_prefix(&objection->error, "the request is refused");
	return object_as(objection, BAD_REQUEST, "path");
}

struct request_summary request_summary_of(const struct request *request)
{
	return (struct request_summary){
		.secret = request->placement_count ? request->placements[0].key->name : NULL,
		.host = request->site->host,
		.method = request->target.path ? request->head->method : NULL,
		.path = request->target.path,
	};
}

static int check_host(const struct request *request, struct objection *objection)
{
	const struct site *site = request->site;
	struct host_pattern named;

	if (http_header_count(request->head, "host") == 1 &&
	    host_pattern_parse(http_header(request->head, "host"), &named, &objection->error) ==
		    0 &&
	    !named.wildcard && site_is_called(site, named.name) &&
	    (!named.port || named.port == site->port))
		return 0;
	return object(objection, MISDIRECTED_REQUEST, "name",
		      "this connection is to %s; send one Host header that says so",
		      site_authority(site).text);
}

/* The name of a header or query parameter that overrides what was checked, or NULL. */
static const char *find_override(struct request *request)
{
	const struct http_head *head = request->head;
	struct strings parameters =
		strings_split(&request->arena, request->target.query ?: "", "&;");

	for (size_t i = 0; i < head->count; i++)
		if (header_is_any(head->headers[i].name, override_headers))
			return head->headers[i].name;
	FOR_EACH_STRING (parameter, &parameters) {
		char *name = arena_strdup(&request->arena, parameter);
		percent_decode(name, strcspn(name, "="));
		if (header_is_any(name, override_parameters))
			return name;
	}
	return NULL;
}

static int check_form(struct request *request, struct objection *objection)
{
	const struct http_head *head = request->head;
	const char *override = find_override(request);

	if (equal(head->method, "TRACE") || equal(head->method, "CONNECT"))
		return object(objection, METHOD_NOT_ALLOWED, "method", "%s is never passed on",
			      head->method);
	if (override)
		return object(objection, BAD_REQUEST, "override",
			      "%s would change what the request does; leave it out", override);
	if (http_header_lists(head, "upgrade", "websocket"))
		return object(
			objection, UPGRADE_REQUIRED, "websocket",
			"a WebSocket to %s cannot be checked or metered; use plain HTTPS requests",
			request->site->host);
	return 0;
}

static enum meter_route ask_meter(struct request *request)
{
	const struct http_head *head = request->head;
	struct strings *lines = &request->metered_headers;

	for (size_t i = 0; i < head->count; i++) {
		char *line = arena_printf(&request->arena, "%s: %s", head->headers[i].name,
					  head->headers[i].value);
		for (char *at = line; *at != ':'; at++)
			*at = (char)tolower((unsigned char)*at);
		*ARENA_PUSH(&request->arena, lines->items, lines->count) = line;
	}
	request->metered =
		(struct meter_request){request->site->host, head->method, request->target.path,
				       request->target.query ?: "", lines};
	return meter_route_of(request->site->meter, &request->metered);
}

/* A forgiving server would run it, and it would be charged only the key's flat price. */
static bool may_pass_for_model_call(const struct request *request)
{
	return equal(request->head->method, "POST") &&
	       (strchr(request->target.path, ';') ||
		meter_resembles_paid(request->site->meter, request->target.loose));
}

static int find_price(struct request *request, const struct policy *policy,
		      struct objection *objection)
{
	const struct site *site = request->site;
	enum meter_route route = site->meter ? ask_meter(request) : METER_UNKNOWN;

	request->paid = route == METER_PAID;
	if (route != METER_UNKNOWN)
		return 0;
	if (site->meter && may_pass_for_model_call(request))
		return object(
			objection, BAD_REQUEST, "path",
			"%.200s could be read as a model call; spell the path as the provider "
			"documents it",
			request->target.path);
	request->flat_cost = site->flat_cost.value;
	if (site->meter && !site->flat_cost.set)
		return object(
			objection, BAD_REQUEST, "unpriced",
			"the cost of %s %.200s on %s is not known; to allow it, store the key "
			"with --cost-per-request USD",
			request->head->method, request->target.path, site->host);
	if (site->takes_prompts && policy->model.items)
		return object(objection, BAD_REQUEST, "model",
			      "the model of %s %.200s cannot be read; run the task without --model",
			      request->head->method, request->target.path);
	return 0;
}

int request_judge(struct request *request, const struct policy *policy, struct objection *objection)
{
	TRY(check_host(request, objection));
	TRY(check_form(request, objection));
	http_drop_hop_headers(request->head);
	http_drop_header(request->head, "host");
	http_drop_header(request->head, "expect");
	http_drop_header(request->head, "accept-encoding");
	TRY(aws_claim_take(request, objection));
	TRY(keys_find(request, objection));
	TRY(routes_check(request, policy, objection));
	return find_price(request, policy, objection);
}

void request_put_head(const struct request *request, const char *path, struct buffer *out)
{
	buffer_append_text(out, request->head->method);
	buffer_append_text(out, " ");
	buffer_append_text(out, path);
	keys_put_query(request, out);
	buffer_append_text(out, " HTTP/1.1\r\n");
	http_put_header(out, "Host", site_authority(request->site).text);
	for (size_t i = 0; i < request->head->count; i++)
		keys_put_header(request, &request->head->headers[i], out);
	aws_put_signature(request, out);
	/* A reply must be readable, to be searched for the key. */
	http_put_header(out, "Accept-Encoding", "identity");
}
