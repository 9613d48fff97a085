#include "injector/broker/batch.h"

#include "injector/broker/messages.h"
#include "keystore/terms/scope.h"

enum { BATCH_MAX = 128 };

struct item {
	struct report report;
	ptrdiff_t key; /* the index of the credential that it names, or -1 */
	struct decision decision;
	struct answer answer;
};

static bool is_bound_to(const struct credential *credential, const char *host)
{
	struct host_pattern pattern;
	struct error ignored;

	FOR_EACH_STRING (text, &credential->binding.hosts)
		if (host_pattern_parse(text, &pattern, &ignored) == 0 &&
		    host_pattern_names(&pattern, host))
			return true;
	return false;
}

static const struct request_summary *summary_of(const struct report *report)
{
	if (report->type == REPORT_ADMIT)
		return &report->admission.request;
	if (report->type == REPORT_REFUSAL)
		return &report->refusal.request;
	return report->type == REPORT_ASK ? &report->question.request : NULL;
}

/* The process may name only this task's keys, and ask to use each only on its own hosts. */
static bool find_key(const struct broker_plan *plan, struct item *item)
{
	const struct request_summary *request = summary_of(&item->report);

	item->key = -1;
	if (!request || !request->secret)
		return true;
	for (size_t i = 0; i < plan->credential_count; i++) {
		const struct credential *credential = &plan->credentials[i];
		if (!credential->token || !equal(credential->name, request->secret))
			continue;
		item->key = (ptrdiff_t)i;
		return item->report.type == REPORT_REFUSAL ||
		       is_bound_to(credential, request->host);
	}
	return false;
}

static bool is_owed_an_answer(const struct batch_state *state, const struct report *report)
{
	if (report->type == REPORT_ASK)
		return !state->task_ended;
	if (report->type != REPORT_ADMIT)
		return false;
	const struct request_summary *request = &report->admission.request;
	return !state->task_ended || (!request->secret && !request->method);
}

static int handle(const struct batch_state *state, struct item *item, struct error *err)
{
	const struct broker_handlers *handlers = &state->handlers;
	const struct report *report = &item->report;

	if (report->type == REPORT_SETTLE)
		return handlers->settle(handlers->context, &report->settlement, err);
	if (report->type == REPORT_REFUSAL)
		return handlers->refused(handlers->context, &report->refusal, err);
	if (!is_owed_an_answer(state, report))
		return 0;
	if (report->type == REPORT_ASK)
		return handlers->ask(handlers->context, &report->question, &item->answer, err);
	return handlers->admit(handlers->context, &report->admission, &item->decision, err);
}

static bool commit_all(const struct batch_state *state, struct item *items, size_t count)
{
	const struct broker_handlers *handlers = &state->handlers;
	struct error err;
	int result = 0;

	if (handlers->begin(handlers->context, &err) < 0)
		return false;
	for (size_t i = 0; i < count && result >= 0; i++)
		result = handle(state, &items[i], &err);
	return handlers->commit(handlers->context, result, &err) >= 0 && result >= 0;
}

static void send_new_key(struct batch_state *state, ptrdiff_t index, struct buffer *orders)
{
	const struct credential *credential = &state->plan->credentials[index];

	if (state->versions[index] == credential->version)
		return;
	state->versions[index] = credential->version;
	order_put(orders, &(struct order){.type = ORDER_KEY,
					  .id = index,
					  .bytes = credential->value->bytes,
					  .len = credential->value->len});
}

/* A commit that failed may have gone through, and reserved for a request that is never sent. */
static void hand_back(const struct broker_handlers *handlers, const struct item *item)
{
	if (item->report.type == REPORT_SETTLE)
		handlers->settle_later(handlers->context, &item->report.settlement);
	else if (item->decision.reservation)
		handlers->settle_later(handlers->context,
				       &(struct settlement){item->decision.reservation});
}

static void answer(struct batch_state *state, const struct item *item, bool committed,
		   struct buffer *orders)
{
	struct order order = {.id = item->report.id, .decision.verdict = VERDICT_UNAVAILABLE};

	if (committed) {
		order.decision = item->decision;
		order.answer = item->answer;
	}
	if (!committed)
		hand_back(&state->handlers, item);
	if (item->report.type == REPORT_SETTLE && state->open_reservations > 0)
		state->open_reservations--;
	if (!is_owed_an_answer(state, &item->report))
		return;
	if (order.decision.verdict == VERDICT_ADMITTED && item->key >= 0)
		send_new_key(state, item->key, orders);
	state->open_reservations += order.decision.reservation != 0;
	order.type = item->report.type == REPORT_ASK ? ORDER_ANSWER : ORDER_DECISION;
	order_put(orders, &order);
}

static int take_item(const struct batch_state *state, struct wire frame, struct item *item,
		     struct error *err)
{
	*item = (struct item){.decision.verdict = VERDICT_REVOKED, .answer.state = ANSWER_DENIED};
	if (!report_take(frame, &item->report) || !find_key(state->plan, item))
		return fail(err, EPROTO, "the broker asked for something that it may not");
	if (item->report.type == REPORT_FAILURE)
		return fail(err, EIO, "the broker cannot start: %s", item->report.failure);
	return 0;
}

int batch_handle(struct batch_state *state, struct wire *reports, struct buffer *orders,
		 struct error *err)
{
	struct item items[BATCH_MAX];
	struct wire frame;

	for (size_t count = BATCH_MAX; count == BATCH_MAX;) {
		for (count = 0; count < BATCH_MAX && frame_next(reports, &frame);) {
			TRY(take_item(state, frame, &items[count], err));
			if (items[count].report.type == REPORT_DELIVERED)
				state->open_deliveries = 0;
			else
				count++;
		}
		bool committed = count > 0 && commit_all(state, items, count);
		for (size_t i = 0; i < count; i++)
			answer(state, &items[i], committed, orders);
	}
	if (reports->left > REPORT_MAX)
		return fail(err, EPROTO, "the broker sent a message that is too long");
	return 0;
}
