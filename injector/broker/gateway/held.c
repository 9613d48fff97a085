#include "injector/broker/gateway/held.h"

#include <sys/param.h>

#include "injector/broker/aws/aws.h"

/* So that a few marks do not make a large body move. */
enum { ROOM_FOR_MARKS = 1024 };

bool held_is_needed(const struct request *request)
{
	return request->paid || request->ask_route || request->site->takes_prompts ||
	       aws_needs_body(request);
}

static void count_as(struct client *client, size_t body_size)
{
	const struct meter_call *call = client->exchange.call;
	size_t size = body_size + (call ? meter_call_memory(call) : 0);

	client->gateway->bodies_held += size - client->exchange.held_size;
	client->exchange.held_size = size;
}

void held_release(struct client *client)
{
	buffer_cleanup(&client->exchange.outgoing);
	count_as(client, client->exchange.body.len);
}

int held_check_size(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	struct gateway *gateway = client->gateway;
	size_t size = MAX(exchange->body.len, (size_t)MAX(client->reader.head.length, 0));

	count_as(client, MIN(size, BODY_MAX));
	if (size > BODY_MAX)
		return object(
			&exchange->objection, PAYLOAD_TOO_LARGE, "size",
			"a body that is metered, masked or approved may have at most %s; send less",
			format_limit(BODY_MAX).text);
	if (gateway->bodies_held > BODIES_MAX)
		return object(&exchange->objection, TOO_MANY_REQUESTS, "size",
			      "requests under way hold %s; try again when they end",
			      format_limit(BODIES_MAX).text);
	return 0;
}

int held_make_room(struct client *client)
{
	TRY(held_check_size(client));
	buffer_reserve(&client->exchange.body, client->exchange.held_size);
	return 0;
}

static int object_to_encoding(struct objection *objection)
{
	error_prefix(&objection->error, "the request cannot be read");
	return object_as(objection, UNSUPPORTED_MEDIA_TYPE, "encoding");
}

static int decode(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	struct objection *objection = &exchange->objection;
	AUTO(inflater) *inflater = NULL;

	if (inflater_open(exchange->request.head, &inflater, &objection->error) < 0)
		return object_to_encoding(objection);
	if (!inflater)
		return 0;
	AUTO(buffer) encoded = TAKE_LEAVING(exchange->body, (struct buffer){0});
	struct wire input = wire_of(encoded.bytes, encoded.len);
	int more = 0;

	http_drop_header(exchange->request.head, "content-encoding");
	while ((more = inflater_run(inflater, &input, &exchange->body, &objection->error)) > 0)
		TRY(held_check_size(client));
	if (more < 0 || inflater_finish(inflater, &objection->error) < 0)
		return object_to_encoding(objection);
	return held_check_size(client);
}

static void mask(struct client *client)
{
	struct buffer *body = &client->exchange.body;

	/* Nearly every prompt holds no secret. */
	if (!masker_finds(client->gateway->secrets, buffer_text(body), body->len))
		return;
	AUTO(buffer) bare = TAKE_LEAVING(*body, (struct buffer){0});
	buffer_reserve(body, bare.len + ROOM_FOR_MARKS);
	if (client->exchange.request.paid)
		masker_apply_json(client->gateway->secrets, buffer_text(&bare), bare.len, body);
	else
		masker_apply(client->gateway->secrets, buffer_text(&bare), bare.len, body);
}

static int check_model(const struct policy *policy, const char *model, struct objection *objection)
{
	if (!policy->model.items || strings_match(&policy->model, model))
		return 0;
	if (equal(model, ANY_MODEL))
		return object(objection, BAD_REQUEST, "model",
			      "the request lets the provider choose another model, which --model "
			      "forbids; name each model, or leave --model out");
	return object(objection, BAD_REQUEST, "model",
		      "this task may not use %.100s; to allow it, add --model %.100s", model,
		      model);
}

static int price(struct client *client)
{
	struct gateway *gateway = client->gateway;
	const struct secret *stored = gateway->received.plan.prices;
	const struct policy *policy = &gateway->received.policy;
	struct exchange *exchange = &client->exchange;
	struct objection *objection = &exchange->objection;

	if ((!gateway->prices &&
	     prices_load(stored ? stored->bytes : NULL, stored ? stored->len : 0, &gateway->prices,
			 &objection->error) < 0) ||
	    meter_call_open(client->site.meter, gateway->prices, &exchange->request.metered,
			    buffer_text(&exchange->body), exchange->body.len, &exchange->call,
			    &objection->error) < 0)
		return object_as(objection, BAD_REQUEST, "unpriced");

	const struct meter_bound *bound = meter_call_bound(exchange->call);
	TRY(check_model(policy, bound->model, objection));
	FOR_EACH_STRING (model, &bound->other_models)
		TRY(check_model(policy, model, objection));
	if (bound->unbounded && !policy->soft_cap.value)
		return object(objection, BAD_REQUEST, "unbounded",
			      "the cost of %s has no bound; allow it with --soft-cap",
			      bound->unbounded);
	return held_check_size(client);
}

int held_prepare(struct client *client)
{
	if (client->site.takes_prompts) {
		TRY(decode(client));
		mask(client);
		TRY(held_check_size(client));
	}
	TRY(aws_take_body(&client->exchange.request, &client->exchange.body,
			  &client->exchange.objection));
	return client->exchange.request.paid ? price(client) : 0;
}
