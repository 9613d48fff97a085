/* One request, from its head to its admission, or to its refusal. */
#include "injector/broker/gateway/held.h"
#include "injector/broker/gateway/link.h"
#include "injector/broker/rules/question.h"
#include "injector/broker/rules/refusal.h"

static bool refuse(struct client *client)
{
	return client_go(client, exchange_refuse);
}

void exchange_settle(struct client *client, bool reply_complete)
{
	struct exchange *exchange = &client->exchange;
	struct settlement *settlement = &exchange->settlement;

	if (!settlement->reservation)
		return;
	if (exchange->has_left && exchange->call) {
		struct meter_charge charge =
			meter_call_charge(exchange->call, settlement->status, reply_complete);
		settlement->cost = charge.cost;
		settlement->estimated = charge.estimated;
		settlement->input_tokens = charge.input_tokens;
		settlement->output_tokens = charge.output_tokens;
	} else if (exchange->has_left) {
		settlement->cost = exchange->request.flat_cost;
	}
	link_report(client->gateway, &(struct report){REPORT_SETTLE, .settlement = *settlement});
	settlement->reservation = 0;
}

void exchange_cleanup(struct client *client)
{
	struct exchange *exchange = &client->exchange;

	exchange_settle(client, false);
	upstream_free(TAKE(client->upstream));
	client->gateway->bodies_held -= exchange->held_size;
	client->waiting_since = 0;
	meter_call_free(exchange->call);
	inflater_free(exchange->inflater);
	mask_stream_free(exchange->mask);
	buffer_cleanup(&exchange->body);
	buffer_cleanup(&exchange->outgoing);
	buffer_cleanup(&exchange->reply_head);
	buffer_cleanup(&exchange->count_reply);
	request_cleanup(&exchange->request);
	*exchange = (struct exchange){0};
}

static int object_to_framing(struct client *client)
{
	struct objection *objection = &client->exchange.objection;
	bool too_large = objection->error.code == E2BIG;

	client->must_close = true;
	error_prefix(&objection->error, "the request is malformed");
	return too_large ? object_as(objection, REQUEST_HEADER_FIELDS_TOO_LARGE, "size")
			 : object_as(objection, BAD_REQUEST, "malformed");
}

/* Reads up to the next event. A client that stops midway is a failure too. */
static int read_request(struct client *client, struct buffer *body)
{
	struct stream *stream = &client->stream;
	struct error *err = &client->exchange.objection.error;

	if (stream->in.len == 0 && !client->reader.ended)
		stream_fill(stream);
	struct wire input = stream_input(stream);
	int event = http_read(&client->reader, &input, body, err);
	stream_consume(stream, input);
	if (event == HTTP_MORE && stream->ended)
		event = fail(err, EPIPE, "it stops in the middle");
	return event < 0 ? object_to_framing(client) : event;
}

int exchange_read_body(struct client *client, struct buffer *body)
{
	if (TAKE_LEAVING(client->exchange.request.expects_continue, false)) {
		buffer_append_text(&client->stream.out, "HTTP/1.1 100 Continue\r\n\r\n");
		stream_flush(&client->stream);
	}
	return read_request(client, body);
}

/* Skips what is left of the request's body, and goes on to the next request. */
bool exchange_end(struct client *client)
{
	AUTO(buffer) unwanted = {0};

	if (client->must_close || client->stream.broken) {
		exchange_cleanup(client);
		return client_go(client, client_close);
	}
	bool flushed = stream_flush(&client->stream);
	int event = read_request(client, &unwanted);
	if (event == HTTP_MORE)
		return client->stream.may_read;
	if (event > 0 && !flushed)
		return false;
	exchange_cleanup(client);
	return client_go(client, event < 0 ? client_close : exchange_begin);
}

bool exchange_refuse(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	const struct objection *objection = &exchange->objection;

	exchange_settle(client, false);
	upstream_free(TAKE(client->upstream));
	buffer_cleanup(&exchange->body);
	held_release(client);
	link_refusal(client->gateway,
		     exchange->request.site ? request_summary_of(&exchange->request)
					    : (struct request_summary){.host = client->site.host},
		     objection->reason);
	/* A client that waits for leave to send its body would otherwise never send it. */
	client->must_close |= exchange->request.expects_continue;
	refusal_put(&client->stream.out, objection, &client->site, exchange->request.head,
		    client->must_close);
	return client_go(client, exchange_end);
}

static bool is_about_money(enum verdict verdict)
{
	return verdict == VERDICT_WAIT || verdict == VERDICT_OVER_CAP ||
	       verdict == VERDICT_OVER_PARENT_CAP || verdict == VERDICT_OVER_DAILY_CAP;
}

static bool has_more_keys(const struct exchange *exchange)
{
	return exchange->keys_admitted + 1 < exchange->request.placement_count;
}

static bool await_decision(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	const struct decision *decision = &client->order.decision;

	if (!client->has_order)
		return false;
	if (decision->verdict == VERDICT_ADMITTED && has_more_keys(exchange)) {
		exchange->keys_admitted++;
		return client_go(client, exchange_admit);
	}
	if (decision->verdict == VERDICT_ADMITTED) {
		exchange->settlement.reservation = decision->reservation;
		return client_go(client, forward_begin);
	}
	if (is_about_money(decision->verdict) && exchange->call && !exchange->was_counted &&
	    meter_call_bound(exchange->call)->countable) {
		exchange->is_counting = exchange->was_counted = true;
		return client_go(client, exchange_admit);
	}
	if (decision->verdict == VERDICT_WAIT && client_may_wait(client))
		return client_go(client, exchange_admit);
	object_to_verdict(&exchange->objection, &client->gateway->received.plan,
			  &exchange->admission, decision);
	return refuse(client);
}

static struct admission next_admission(struct exchange *exchange)
{
	struct request *request = &exchange->request;
	struct admission admission = {request_summary_of(request)};

	if (has_more_keys(exchange)) {
		admission.request.secret =
			request->placements[exchange->keys_admitted + 1].key->name;
	} else if (exchange->is_counting) {
		AUTO(buffer) path = {0}, body = {0};
		meter_call_count_request(exchange->call, &path, &body);
		admission.request.path = arena_strdup(&request->arena, path.bytes);
	} else if (exchange->call) {
		const struct meter_bound *bound = meter_call_bound(exchange->call);
		admission.model = bound->model;
		admission.wanted = bound->wanted;
		admission.minimum = bound->minimum;
		admission.unbounded = bound->unbounded;
	} else {
		admission.wanted = admission.minimum = request->flat_cost;
	}
	return admission;
}

static bool abandon(struct client *client)
{
	client->must_close = true;
	return client_go(client, exchange_end);
}

bool exchange_admit(struct client *client)
{
	struct exchange *exchange = &client->exchange;

	if (client->waiting_since && client_has_given_up(client))
		return abandon(client);
	if (client_is_pausing(client))
		return false;
	exchange->admission = next_admission(exchange);
	link_ask(client, (struct report){REPORT_ADMIT, .admission = exchange->admission});
	return client_go(client, await_decision);
}

static client_step ask_owner;

static bool await_answer(struct client *client)
{
	const struct answer *answer = &client->order.answer;

	if (!client->has_order)
		return false;
	if (answer->state == ANSWER_APPROVED)
		return client_go(client, exchange_admit);
	if (answer->state == ANSWER_PENDING && client_may_wait(client))
		return client_go(client, ask_owner);
	client_object_to_answer(&client->exchange.objection, answer);
	return refuse(client);
}

static bool ask_owner(struct client *client)
{
	struct exchange *exchange = &client->exchange;

	if (client_has_given_up(client))
		return abandon(client);
	if (client_is_pausing(client))
		return false;
	if (!exchange->question.digest)
		exchange->question = question_about(&exchange->request, &exchange->body,
						    client->gateway->secrets);
	link_ask(client, (struct report){REPORT_ASK, .question = exchange->question});
	return client_go(client, await_answer);
}

static bool collect(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	int event = exchange_read_body(client, &exchange->body);

	if (event < 0 || held_check_size(client) < 0)
		return refuse(client);
	if (event == HTTP_MORE)
		return client->stream.may_read;
	exchange->is_held = true;
	if (held_prepare(client) < 0)
		return refuse(client);
	return client_go(client, exchange->request.ask_route ? ask_owner : exchange_admit);
}

static bool read_head(struct client *client)
{
	struct exchange *exchange = &client->exchange;
	struct request *request = &exchange->request;
	struct http_head *head = &client->reader.head;
	int event = read_request(client, NULL);

	if (event == HTTP_MORE)
		return client->stream.may_read;
	if (event < 0)
		return client->reader.head_size == 0 && client->stream.ended ? abandon(client)
									     : refuse(client);
	client->must_close = !head->keep_alive || head->is_1_0;
	if (request_open(request, &client->site, head, &exchange->objection) < 0)
		return refuse(client);
	if (client->barred.reason) {
		exchange->objection = client->barred;
		client->must_close = true;
		return refuse(client);
	}
	if (request_judge(request, &client->gateway->received.policy, &exchange->objection) < 0)
		return refuse(client);
	if (!held_is_needed(request))
		return client_go(client, exchange_admit);
	return held_make_room(client) < 0 ? refuse(client) : client_go(client, collect);
}

bool exchange_begin(struct client *client)
{
	client->waiting_since = 0;
	http_expect_request(&client->reader);
	return client_go(client, read_head);
}
