#include "keystore/ledger.h"

#include <sys/param.h>

#include "keystore/sealed/books.h"
#include "keystore/sealed/holdings.h"
#include "keystore/terms/budget.h"

static bool costs_money(const struct admission *admission)
{
	return admission->wanted > 0 || admission->unbounded;
}

static enum verdict check_token(const struct books *books, int64_t now)
{
	for (const struct account *at = books->accounts; at < books->accounts + books->count;
	     at++) {
		if (now >= amount_or(at->expires, INT64_MAX))
			return VERDICT_EXPIRED;
		if (at->requests >= amount_or(at->max_requests, INT64_MAX))
			return VERDICT_OVER_REQUESTS;
	}
	return VERDICT_ADMITTED;
}

static int check_secret(struct store *store, const struct books *books, const char *name,
			struct arena *arena, struct decision *decision, struct error *err)
{
	const struct account *own = books->accounts;
	struct holding holding;
	int found = holding_find(store, own->agent, name, arena, &holding, err);

	TRY(found);
	/* One that was set again under the same name may be meant for other hosts. */
	if (!found || holding.entry.withheld || holding.since >= own->since)
		decision->verdict = VERDICT_WITHDRAWN;
	else
		decision->verdict = check_token(books, sql_now(store_db(store)));
	decision->secret_version = holding.entry.version;
	return 0;
}

static void check_budgets(const struct books *books, const struct admission *admission,
			  struct decision *decision)
{
	decision->granted = decision->available = INT64_MAX;
	for (size_t i = 0; i <= books->count; i++) {
		const struct account *account = i < books->count ? &books->accounts[i] : NULL;
		const struct budget budget =
			account ? (struct budget){account->cap, account->spent, account->reserved}
				: (struct budget){books->day.cap, books->day.spent,
						  books->day.reserved};
		bool hopeless = !budget_could_admit(&budget, admission);
		bool must_queue = admission->unbounded && account && account->unbounded;

		if (hopeless || budget_remaining(&budget) < decision->available) {
			decision->available = budget_remaining(&budget);
			decision->reserved = budget.reserved;
		}
		if (hopeless) {
			decision->verdict = !account ? VERDICT_OVER_DAILY_CAP
					    : i      ? VERDICT_OVER_PARENT_CAP
						     : VERDICT_OVER_CAP;
			return;
		}
		decision->granted =
			MIN(decision->granted, must_queue ? -1 : budget_grant(&budget, admission));
	}
	if (decision->granted < 0)
		decision->verdict = VERDICT_WAIT;
}

static void change_reserved(struct books *books, const struct reservation *reservation, int sign)
{
	for (size_t i = 0; i < books->count; i++) {
		books->accounts[i].reserved += sign * reservation->amount;
		books->accounts[i].unbounded += sign * reservation->unbounded;
	}
	books->day.reserved += sign * reservation->amount;
}

static int record_admission(struct store *store, const struct account *own,
			    const struct admission *admission, const struct decision *decision,
			    struct error *err)
{
	const struct request_summary *request = &admission->request;
	const char *const texts[][2] = {
		{"host", request->host},
		{"method", request->method},
		{"path", request->path},
		{"model", admission->model},
	};
	json_t *detail = json_object();

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i][1])
			json_object_set_new_nocheck(detail, texts[i][0], json_text(texts[i][1]));
	if (decision->reservation) {
		json_object_set_new_nocheck(detail, "reservation",
					    json_integer(decision->reservation));
		json_object_set_new_nocheck(detail, "reserved_usd",
					    json_dollars(decision->granted));
	}
	return store_record(store,
			    &(struct audit_event){AUDIT_ADMITTED, own->agent, own->task,
						  request->secret, detail},
			    err);
}

static int reserve(struct store *store, struct books *books, const struct admission *admission,
		   struct decision *decision, struct error *err)
{
	AUTO(arena) arena = {0};
	const struct reservation reservation = {
		.amount = decision->granted,
		.unbounded = admission->unbounded,
		.model = admission->model ? admission->model : admission->request.host,
	};

	/* It is known by the number of the event that records it. */
	decision->reservation = store->chain.head.sequence + 1;
	change_reserved(books, &reservation, 1);
	return record_put(store, &reservation_type,
			  reservation_name(&arena, books->accounts->task, decision->reservation),
			  &reservation, err);
}

static int admit(struct store *store, const char *task, const struct admission *admission,
		 struct decision *decision, struct error *err)
{
	const char *secret = admission->request.secret;
	AUTO(arena) arena = {0};
	struct books books;
	int running = books_open(store, task, &arena, &books, err);

	TRY(running);
	*decision = (struct decision){.verdict = running && !books.revoked ? VERDICT_ADMITTED
									   : VERDICT_REVOKED};
	if (decision->verdict == VERDICT_ADMITTED && secret)
		TRY(check_secret(store, &books, secret, &arena, decision, err));
	if (decision->verdict == VERDICT_ADMITTED && costs_money(admission))
		check_budgets(&books, admission, decision);
	if (decision->verdict != VERDICT_ADMITTED) {
		decision->granted = 0;
		return 0;
	}
	if (costs_money(admission))
		TRY(reserve(store, &books, admission, decision, err));
	for (size_t i = 0; secret && i < books.count; i++)
		books.accounts[i].requests++;
	TRY(books_save(store, &books, err));
	return record_admission(store, books.accounts, admission, decision, err);
}

static bool is_amount(int64_t number)
{
	return number >= 0 && number <= REQUEST_COST_MAX;
}

int ledger_admit(struct store *store, const char *task, const struct admission *admission,
		 struct decision *out, struct error *err)
{
	if (!is_amount(admission->minimum) || admission->minimum > admission->wanted)
		return fail(err, EINVAL, "a request's cost is out of range");
	RETURN_IN_TRANSACTION(SQL_WRITE, admit(store, task, admission, out, err));
}

static int add_spending(struct store *store, const struct books *books, const char *model,
			const struct settlement *settlement, struct error *err)
{
	const struct account *own = books->accounts;
	AUTO(arena) arena = {0};
	const char *name =
		arena_printf(&arena, "%s/%lld/%s", own->task, (long long)books->day.day, model);
	struct spending spending = {books->day.day, own->agent, own->task, model};

	TRY(record_get(store, &live_spending_type, name, &arena, &spending, err));
	spending.requests++;
	spending.input_tokens += settlement->input_tokens;
	spending.output_tokens += settlement->output_tokens;
	spending.spent += settlement->cost;
	spending.estimated += settlement->estimated ? settlement->cost : 0;
	return record_put(store, &live_spending_type, name, &spending, err);
}

static int record_settlement(struct store *store, const struct account *own,
			     const struct settlement *settlement, struct error *err)
{
	json_t *detail = json_pack(
		"{sI so sb si sI sI}", "reservation", (json_int_t)settlement->reservation,
		"cost_usd", json_dollars(settlement->cost), "estimated", settlement->estimated,
		"status", settlement->status, "input_tokens", (json_int_t)settlement->input_tokens,
		"output_tokens", (json_int_t)settlement->output_tokens);

	if (settlement->lowered_limit)
		json_object_set_new(detail, "lowered_limit",
				    json_integer(settlement->lowered_limit));
	return store_record(
		store,
		&(struct audit_event){"request.settled", own->agent, own->task, .detail = detail},
		err);
}

/* With in_full, the cost is whatever was reserved. */
static int settle(struct store *store, const char *task, struct settlement settlement, bool in_full,
		  struct error *err)
{
	AUTO(arena) arena = {0};
	const char *name = reservation_name(&arena, task, settlement.reservation);
	struct reservation reservation;
	struct books books;
	int found = record_get(store, &reservation_type, name, &arena, &reservation, err);

	if (found > 0)
		found = books_open(store, task, &arena, &books, err);
	if (found <= 0)
		return found < 0 ? found : fail(err, ENOENT, "that reservation is not open");
	if (in_full)
		settlement.cost = reservation.amount;
	change_reserved(&books, &reservation, -1);
	for (size_t i = 0; i < books.count; i++) {
		books.accounts[i].spent += settlement.cost;
		books.accounts[i].estimated += settlement.estimated ? settlement.cost : 0;
	}
	books.day.spent += settlement.cost;
	TRY(record_remove(store, &reservation_type, name, err));
	TRY(books_save(store, &books, err));
	TRY(add_spending(store, &books, reservation.model, &settlement, err));
	return record_settlement(store, books.accounts, &settlement, err);
}

int ledger_settle(struct store *store, const char *task, const struct settlement *settlement,
		  struct error *err)
{
	if (!is_amount(settlement->cost) || !is_amount(settlement->input_tokens) ||
	    !is_amount(settlement->output_tokens))
		return fail(err, EINVAL, "a request's cost is out of range");
	RETURN_IN_TRANSACTION(SQL_WRITE, settle(store, task, *settlement, false, err));
}

int ledger_close(struct store *store, const char *task, int64_t started, struct error *err)
{
	AUTO(arena) arena = {0};
	const char *prefix = arena_printf(&arena, "%s/", task);
	struct strings open = {0}, spent = {0};

	TRY(record_names(store, &reservation_type, prefix, &arena, &open, err));
	FOR_EACH_STRING (name, &open) {
		struct settlement unknown = {strtoll(name + strlen(prefix), NULL, 10),
					     .estimated = true};
		TRY(settle(store, task, unknown, true, err));
	}
	TRY(record_names(store, &live_spending_type, prefix, &arena, &spent, err));
	FOR_EACH_STRING (name, &spent) {
		struct spending spending;
		TRY(record_require(store, &live_spending_type, name, &arena, &spending, err));
		TRY(record_remove(store, &live_spending_type, name, err));
		TRY(record_put(store, &spending_type,
			       arena_printf(&arena, "%014lld/%s", (long long)started, name),
			       &spending, err));
	}
	return 0;
}

static int list(struct store *store, const char *agent, struct arena *arena, struct spending **out,
		size_t *count, struct error *err)
{
	const struct record_type *const types[] = {&spending_type, &live_spending_type};

	*out = NULL;
	*count = 0;
	if (agent)
		TRY(agent_load(store, agent, arena, &(struct stored_agent){0}, err));
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		struct strings names = {0};
		TRY(record_names(store, types[i], "", arena, &names, err));
		FOR_EACH_STRING (name, &names) {
			struct spending spending;
			TRY(record_require(store, types[i], name, arena, &spending, err));
			if (!agent || equal(agent, spending.agent))
				*ARENA_PUSH(arena, *out, *count) = spending;
		}
	}
	return 0;
}

int ledger_list(struct store *store, const char *agent, struct arena *arena, struct spending **out,
		size_t *count, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, list(store, agent, arena, out, count, err));
}
