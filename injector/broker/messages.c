#include "injector/broker/messages.h"

#include <endian.h>

#include "keystore/terms/scope.h"

enum { STATUS_MAX = 999, REASON_MAX = 32 };

static size_t frame_begin(struct buffer *out)
{
	wire_put_number(out, 0);
	return out->len;
}

static void frame_end(struct buffer *out, size_t start)
{
	uint64_t len = htole64(out->len - start);
	memcpy(out->bytes + start - sizeof len, &len, sizeof len);
}

bool frame_next(struct wire *stream, struct wire *frame)
{
	struct wire rest = *stream;
	size_t len = 0;
	const void *bytes = wire_bytes(&rest, &len);

	if (rest.malformed)
		return false;
	*stream = rest;
	*frame = wire_of(bytes, len);
	return true;
}

static void put_text(struct buffer *out, const char *text)
{
	size_t len = text ? strnlen(text, REPORT_TEXT_MAX) : 0;

	wire_put_number(out, text ? (int64_t)len + 1 : 0);
	buffer_append(out, text, len);
	buffer_append(out, "", text ? 1 : 0);
}

static const char *take_optional_text(struct wire *in)
{
	const char *text = wire_optional_text(in);

	in->malformed |= text && strlen(text) > REPORT_TEXT_MAX;
	return text;
}

static const char *take_text(struct wire *in)
{
	const char *text = take_optional_text(in);

	in->malformed |= !text;
	return text ?: "";
}

static int64_t take_number(struct wire *in, int64_t most)
{
	int64_t number = wire_number(in);

	in->malformed |= number < 0 || number > most;
	return in->malformed ? 0 : number;
}

static void put_summary(struct buffer *out, const struct request_summary *request)
{
	put_text(out, request->secret);
	put_text(out, request->host);
	put_text(out, request->method);
	put_text(out, request->path);
}

static void take_summary(struct wire *in, struct request_summary *request)
{
	request->secret = take_optional_text(in);
	request->host = take_text(in);
	request->method = take_optional_text(in);
	request->path = take_optional_text(in);
	in->malformed |= !request->method != !request->path;
	in->malformed |= strlen(request->host) >= HOST_NAME_SIZE;
}

static void put_admission(struct buffer *out, const struct admission *admission)
{
	put_summary(out, &admission->request);
	put_text(out, admission->model);
	wire_put_number(out, admission->wanted);
	wire_put_number(out, admission->minimum);
	wire_put_number(out, admission->unbounded);
}

static void take_admission(struct wire *in, struct admission *admission)
{
	take_summary(in, &admission->request);
	admission->model = take_optional_text(in);
	admission->wanted = take_number(in, AMOUNT_MAX);
	admission->minimum = take_number(in, admission->wanted);
	admission->unbounded = take_number(in, true);
}

static void put_settlement(struct buffer *out, const struct settlement *settlement)
{
	wire_put_number(out, settlement->reservation);
	wire_put_number(out, settlement->cost);
	wire_put_number(out, settlement->estimated);
	wire_put_number(out, settlement->status);
	wire_put_number(out, settlement->input_tokens);
	wire_put_number(out, settlement->output_tokens);
	wire_put_number(out, settlement->lowered_limit);
}

static void take_settlement(struct wire *in, struct settlement *settlement)
{
	settlement->reservation = take_number(in, INT64_MAX);
	settlement->cost = take_number(in, AMOUNT_MAX);
	settlement->estimated = take_number(in, true);
	settlement->status = (int)take_number(in, STATUS_MAX);
	settlement->input_tokens = take_number(in, AMOUNT_MAX);
	settlement->output_tokens = take_number(in, AMOUNT_MAX);
	settlement->lowered_limit = take_number(in, AMOUNT_MAX);
}

static void put_refusal(struct buffer *out, const struct refusal *refusal)
{
	put_summary(out, &refusal->request);
	put_text(out, refusal->reason);
	wire_put_number(out, refusal->routine);
}

static void take_refusal(struct wire *in, struct refusal *refusal)
{
	take_summary(in, &refusal->request);
	refusal->reason = take_text(in);
	refusal->routine = take_number(in, true);
	size_t len = strspn(refusal->reason, "abcdefghijklmnopqrstuvwxyz-");
	in->malformed |= len == 0 || len > REASON_MAX || refusal->reason[len];
}

static void put_question(struct buffer *out, const struct question *question)
{
	put_summary(out, &question->request);
	put_text(out, question->route);
	put_text(out, question->digest);
	put_text(out, question->excerpt);
}

static void take_question(struct wire *in, struct question *question)
{
	take_summary(in, &question->request);
	question->route = take_optional_text(in);
	question->digest = take_text(in);
	question->excerpt = take_text(in);
}

void report_put(struct buffer *out, const struct report *report)
{
	size_t start = frame_begin(out);

	wire_put_number(out, report->type);
	wire_put_number(out, report->id);
	if (report->type == REPORT_ADMIT)
		put_admission(out, &report->admission);
	else if (report->type == REPORT_SETTLE)
		put_settlement(out, &report->settlement);
	else if (report->type == REPORT_REFUSAL)
		put_refusal(out, &report->refusal);
	else if (report->type == REPORT_ASK)
		put_question(out, &report->question);
	else if (report->type == REPORT_FAILURE)
		put_text(out, report->failure);
	frame_end(out, start);
}

bool report_take(struct wire frame, struct report *out)
{
	*out = (struct report){.type = take_number(&frame, REPORT_FAILURE)};
	out->id = wire_number(&frame);
	if (out->type == REPORT_ADMIT)
		take_admission(&frame, &out->admission);
	else if (out->type == REPORT_SETTLE)
		take_settlement(&frame, &out->settlement);
	else if (out->type == REPORT_REFUSAL)
		take_refusal(&frame, &out->refusal);
	else if (out->type == REPORT_ASK)
		take_question(&frame, &out->question);
	else if (out->type == REPORT_FAILURE)
		out->failure = take_text(&frame);
	return wire_ended(&frame);
}

void order_put(struct buffer *out, const struct order *order)
{
	size_t start = frame_begin(out);

	wire_put_number(out, order->type);
	wire_put_number(out, order->id);
	wire_put_number(out, order->decision.verdict);
	wire_put_number(out, order->decision.reservation);
	wire_put_number(out, order->decision.granted);
	wire_put_number(out, order->decision.available);
	wire_put_number(out, order->decision.reserved);
	wire_put_number(out, order->answer.state);
	wire_put_text(out, order->answer.id);
	wire_put_bytes(out, order->bytes, order->len);
	frame_end(out, start);
}

bool order_take(struct wire frame, struct order *out)
{
	*out = (struct order){.type = take_number(&frame, ORDER_RESOLVER)};
	out->id = wire_number(&frame);
	out->decision.verdict = take_number(&frame, VERDICT_UNAVAILABLE);
	out->decision.reservation = wire_number(&frame);
	out->decision.granted = wire_number(&frame);
	out->decision.available = wire_number(&frame);
	out->decision.reserved = wire_number(&frame);
	out->answer.state = take_number(&frame, ANSWER_CROWDED);
	const char *id = wire_text(&frame);
	memcpy(out->answer.id, id, strnlen(id, sizeof out->answer.id - 1));
	out->bytes = wire_bytes(&frame, &out->len);
	return wire_ended(&frame);
}

static void put_secret(struct buffer *out, const struct secret *secret)
{
	wire_put_bytes(out, secret ? secret->bytes : NULL, secret ? secret->len : 0);
}

static struct secret *take_secret(struct wire *in)
{
	size_t len = 0;
	const void *bytes = wire_bytes(in, &len);

	return len ? secret_from(bytes, len) : NULL;
}

static void put_credential(struct buffer *out, const struct credential *credential)
{
	const struct binding *binding = &credential->binding;

	wire_put_text(out, credential->name);
	wire_put_text(out, credential->token);
	put_secret(out, binding_uses(binding, "ssh") ? NULL : credential->value);
	wire_put_strings(out, &binding->hosts);
	wire_put_strings(out, &binding->allow);
	wire_put_strings(out, &binding->ask);
	wire_put_text(out, binding->auth);
	wire_put_text(out, binding->meter);
	wire_put_number(out, binding->cost_per_request.set);
	wire_put_number(out, binding->cost_per_request.value);
}

static void take_credential(struct wire *in, struct credential *credential, struct arena *arena)
{
	struct binding *binding = &credential->binding;

	credential->name = arena_strdup(arena, wire_text(in));
	credential->token = arena_strdup(arena, wire_optional_text(in));
	credential->value = take_secret(in);
	binding->hosts = wire_strings(in, arena);
	binding->allow = wire_strings(in, arena);
	binding->ask = wire_strings(in, arena);
	binding->auth = arena_strdup(arena, wire_optional_text(in));
	binding->meter = arena_strdup(arena, wire_optional_text(in));
	binding->cost_per_request.set = wire_number(in);
	binding->cost_per_request.value = wire_number(in);
}

/* A list that is set but empty allows nothing, so that must survive. */
static void put_limit(struct buffer *out, const struct strings *list)
{
	wire_put_number(out, list->items != NULL);
	wire_put_strings(out, list);
}

static struct strings take_limit(struct wire *in, struct arena *arena)
{
	bool set = wire_number(in);
	struct strings list = wire_strings(in, arena);

	return set && !list.items ? strings_none() : list;
}

void plan_put(struct buffer *out, const struct broker_plan *plan)
{
	size_t start = frame_begin(out);

	wire_put_text(out, plan->task);
	wire_put_text(out, plan->agent);
	wire_put_strings(out, &plan->policy->allow_host);
	put_limit(out, &plan->policy->allow_route);
	put_limit(out, &plan->policy->model);
	wire_put_number(out, plan->policy->ask_hosts.value);
	wire_put_number(out, plan->policy->soft_cap.value);
	put_secret(out, plan->authority);
	put_secret(out, plan->prices);
	for (size_t i = 0; i < plan->credential_count; i++)
		put_credential(out, &plan->credentials[i]);
	frame_end(out, start);
}

int plan_take(struct wire frame, struct received_plan *out, struct error *err)
{
	struct broker_plan *plan = &out->plan;
	struct arena *arena = &out->arena;

	plan->task = arena_strdup(arena, wire_text(&frame));
	plan->agent = arena_strdup(arena, wire_text(&frame));
	out->policy.allow_host = wire_strings(&frame, arena);
	out->policy.allow_route = take_limit(&frame, arena);
	out->policy.model = take_limit(&frame, arena);
	out->policy.ask_hosts = amount_of(wire_number(&frame));
	out->policy.soft_cap = amount_of(wire_number(&frame));
	plan->policy = &out->policy;
	plan->authority = take_secret(&frame);
	plan->prices = take_secret(&frame);
	while (frame.left > 0 && !frame.malformed)
		take_credential(&frame, ARENA_PUSH(arena, out->credentials, plan->credential_count),
				arena);
	plan->credentials = out->credentials;
	if (!wire_ended(&frame) || !plan->authority)
		return fail(err, EPROTO, "its plan is malformed; install vault again");
	return 0;
}

void received_plan_cleanup(struct received_plan *received)
{
	for (size_t i = 0; i < received->plan.credential_count; i++)
		secret_free((struct secret *)received->credentials[i].value);
	secret_free((struct secret *)received->plan.authority);
	secret_free((struct secret *)received->plan.prices);
	arena_cleanup(&received->arena);
}
