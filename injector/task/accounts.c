#include "injector/task/accounts.h"

#include <sys/param.h>

#include "base/events.h"
#include "injector/meter/meter.h"
#include "injector/task/notify.h"
#include "injector/task/report.h"
#include "keystore/approvals.h"
#include "keystore/custody/unlock.h"
#include "keystore/ledger.h"
#include "keystore/notes.h"

static const struct timeval sync_delay = {.tv_usec = 900000};
static const struct timeval flush_delay = {.tv_sec = 10};

static void arm(struct event *timer, const struct timeval *delay)
{
	if (timer && !evtimer_pending(timer, NULL))
		evtimer_add(timer, delay);
}

/* store_begin(), for a task that may have outlived a change of the master key. */
static int accounts_begin(struct accounts *accounts, enum sql_access access, struct error *err)
{
	int result = store_begin(accounts->store, access, err);

	if (result != -EKEYEXPIRED)
		return result;
	if (unlock_by_slot(accounts->store, false, err) == 0)
		return store_begin(accounts->store, access, err);
	err->code = EKEYEXPIRED;
	return fail_within(err, "the store's keys were changed under the task");
}

static int begin(void *context, struct error *err)
{
	struct accounts *accounts = context;
	int result = accounts_begin(accounts, SQL_WRITE, err);

	if (result >= 0 &&
	    backlog_settle(&accounts->backlog, accounts->store, accounts->task->id, err) < 0)
		result = store_end(accounts->store, negative(err->code), err);
	accounts->in_transaction = result >= 0;
	if (result == -EKEYEXPIRED || result == -EBADMSG)
		accounts->must_end(accounts->context, err);
	return result;
}

static int commit(void *context, int result, struct error *err)
{
	struct accounts *accounts = context;

	if (!accounts->in_transaction)
		return result;
	accounts->in_transaction = false;
	result = store_end(accounts->store, result, err);
	if (result >= 0)
		backlog_cleanup(&accounts->backlog);
	if (result == -EBADMSG)
		accounts->must_end(accounts->context, err);
	accounts->requests_unsynced = true;
	arm(accounts->sync_timer, &sync_delay);
	return result;
}

static void mask_request(struct accounts *accounts, struct arena *arena,
			 struct request_summary *request)
{
	request->host = issued_mask(accounts->issued, arena, request->host);
	request->method = issued_mask(accounts->issued, arena, request->method);
	request->path = issued_mask(accounts->issued, arena, request->path);
}

static int take_new_value(struct accounts *accounts, struct credential *credential,
			  struct error *err)
{
	struct secret *value = NULL;
	int64_t version = 0;

	TRY(entry_value(accounts->store, accounts->task->agent, credential->name, &value, &version,
			err));
	issued_replace(accounts->issued, credential, value, version);
	return 0;
}

static int admit(void *context, const struct admission *asked, struct decision *out,
		 struct error *err)
{
	struct accounts *accounts = context;
	struct admission admission = *asked;
	const char *secret = admission.request.secret;
	struct credential *credential = secret ? issued_find(accounts->issued, secret) : NULL;
	AUTO(arena) arena = {0};

	if (secret && !credential)
		return fail(err, EPROTO, "the broker named a secret that the task does not have");
	mask_request(accounts, &arena, &admission.request);
	admission.model = issued_mask(accounts->issued, &arena, admission.model);
	TRY(ledger_admit(accounts->store, accounts->task->id, &admission, out, err));
	if (out->verdict == VERDICT_REVOKED)
		accounts->must_end(accounts->context, NULL);
	if (out->verdict != VERDICT_ADMITTED || !credential)
		return 0;
	/* The store has no value for these, so their versions count this task's renewals. */
	if (binding_is_dynamic(&credential->binding))
		out->secret_version = credential->version;
	return out->secret_version == credential->version
		       ? 0
		       : take_new_value(accounts, credential, err);
}

static int settle(void *context, const struct settlement *settlement, struct error *err)
{
	struct accounts *accounts = context;
	return ledger_settle(accounts->store, accounts->task->id, settlement, err);
}

static void settle_later(void *context, const struct settlement *settlement)
{
	struct accounts *accounts = context;

	backlog_add(&accounts->backlog, settlement);
	arm(accounts->sync_timer, &sync_delay);
}

static int ask(void *context, const struct question *asked, struct answer *out, struct error *err)
{
	struct accounts *accounts = context;
	struct question question = *asked;
	AUTO(arena) arena = {0};

	mask_request(accounts, &arena, &question.request);
	question.excerpt = issued_mask(accounts->issued, &arena, question.excerpt);
	int is_new = approval_ask(accounts->store, accounts->task->id, &question, out, err);
	if (is_new > 0 && out->state == ANSWER_PENDING)
		notify_owner(accounts->task->agent, question.request.host, out->id);
	return is_new < 0 ? is_new : 0;
}

static int record_tally(struct accounts *accounts, const json_t *tally, struct error *err)
{
	const struct audit_event event = {
		.kind = "request.refused",
		.agent = accounts->task->agent,
		.task = accounts->task->id,
		.secret = json_text_at(tally, "secret"),
		.detail = json_deep_copy(tally),
	};

	json_object_del(event.detail, "secret");
	return store_record(accounts->store, &event, err);
}

static int count_refusal(struct accounts *accounts, json_t *refusal, struct error *err)
{
	json_auto_t *first = refusals_count(&accounts->refusals, refusal);

	arm(accounts->flush_timer, &flush_delay);
	return first ? record_tally(accounts, first, err) : 0;
}

static int refused(void *context, const struct refusal *refusal, struct error *err)
{
	struct request_summary request = refusal->request;
	json_auto_t *described = json_object();
	AUTO(arena) arena = {0};

	mask_request(context, &arena, &request);
	const char *const fields[][2] = {
		{"reason", refusal->reason}, {"secret", request.secret}, {"host", request.host},
		{"method", request.method},  {"path", request.path},
	};
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (fields[i][1])
			json_object_set_new(described, fields[i][0], json_text(fields[i][1]));
	if (refusal->routine)
		json_object_set_new(described, "routine", json_true());
	return count_refusal(context, described, err);
}

void accounts_refuse(struct accounts *accounts, const char *reason, const char *asked)
{
	AUTO(arena) arena = {0};
	json_auto_t *refusal = json_pack("{ssso}", "reason", reason, "asked",
					 json_text(issued_mask(accounts->issued, &arena, asked)));
	struct error err;

	/* The answer is no whether or not the store takes the event. */
	if (begin(accounts, &err) == 0)
		commit(accounts, count_refusal(accounts, refusal, &err), &err);
}

static int record_repeats(struct accounts *accounts, struct error *err)
{
	json_auto_t *tallies = refusals_flush(&accounts->refusals);
	json_t *tally = NULL;
	size_t index = 0;

	json_array_foreach (tallies, index, tally)
		TRY(record_tally(accounts, tally, err));
	return 0;
}

static void on_flush_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *accounts)
{
	struct error err;

	if (begin(accounts, &err) == 0)
		commit(accounts, record_repeats(accounts, &err), &err);
}

static void on_sync_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct accounts *accounts = context;
	struct error err;

	if (accounts->backlog.count && begin(accounts, &err) == 0)
		commit(accounts, 0, &err);
	if (accounts->backlog.count)
		arm(accounts->sync_timer, &sync_delay);
	accounts->requests_unsynced = false;
	if (sql_sync(store_db(accounts->store), &err) < 0)
		accounts->must_end(accounts->context, &err);
}

static int broker_started(void *context, struct process_id process, struct secret **prices,
			  struct error *err)
{
	struct accounts *accounts = context;

	TRY(begin(accounts, err));
	int result = task_attach_broker(accounts->store, accounts->task->id, process, err);
	if (result >= 0)
		result = note_get(accounts->store, NULL, PRICES_NOTE, prices, err);
	return commit(accounts, result, err);
}

static void broker_failed(void *context, const struct error *cause)
{
	struct accounts *accounts = context;
	accounts->must_end(accounts->context, cause);
}

struct broker_handlers accounts_handlers(struct accounts *accounts)
{
	return (struct broker_handlers){
		.context = accounts,
		.begin = begin,
		.admit = admit,
		.settle = settle,
		.settle_later = settle_later,
		.refused = refused,
		.ask = ask,
		.commit = commit,
		.started = broker_started,
		.failed = broker_failed,
	};
}

static int refresh_key(void *context, const char *name, struct error *err)
{
	struct accounts *accounts = context;
	struct credential *credential = issued_find(accounts->issued, name);
	AUTO(secret) *value = NULL;
	int64_t version = 0;

	TRY(accounts_begin(accounts, SQL_READ, err));
	TRY(store_end(
		accounts->store,
		entry_value(accounts->store, accounts->task->agent, name, &value, &version, err),
		err));
	if (version != credential->version)
		issued_replace(accounts->issued, credential, TAKE(value), version);
	return 0;
}

static bool admit_signature(void *accounts, const struct request_summary *request)
{
	const struct admission admission = {.request = *request};
	struct decision decision = {.verdict = VERDICT_UNAVAILABLE};
	struct error err;

	if (begin(accounts, &err) < 0)
		return false;
	int result = admit(accounts, &admission, &decision, &err);
	if (result >= 0 && decision.verdict != VERDICT_ADMITTED)
		result = refused(accounts,
				 &(struct refusal){.request = *request, .reason = "limit"}, &err);
	return commit(accounts, result, &err) >= 0 && decision.verdict == VERDICT_ADMITTED;
}

struct ssh_handlers accounts_ssh_handlers(struct accounts *accounts)
{
	return (struct ssh_handlers){accounts, refresh_key, admit_signature};
}

void accounts_start(struct accounts *accounts, struct event_base *events)
{
	accounts->sync_timer = evtimer_new(events, on_sync_timer, accounts);
	accounts->flush_timer = evtimer_new(events, on_flush_timer, accounts);
	arm(accounts->sync_timer, &sync_delay);
}

int accounts_read(struct accounts *accounts, struct arena *arena, struct task *out,
		  struct error *err)
{
	struct store *store = accounts->store;

	TRY(accounts_begin(accounts, SQL_READ, err));
	return store_end(store, task_get(store, accounts->task->id, arena, out, err), err);
}

static int read_budget(struct accounts *accounts, json_t **out, struct error *err)
{
	AUTO(arena) arena = {0};
	struct agent agent;
	struct task own, task;

	TRY(agent_get(accounts->store, accounts->task->agent, &arena, &agent, err));
	TRY(task_get(accounts->store, accounts->task->id, &arena, &own, err));
	const struct budget today = budget_of_day(&agent),
			    budget = {own.cap, own.spent, own.reserved};
	int64_t remaining = MIN(budget_remaining(&today), budget_remaining(&budget));
	for (const char *parent = own.parent; parent; parent = task.parent) {
		TRY(task_get(accounts->store, parent, &arena, &task, err));
		remaining = MIN(remaining, budget_remaining(&(struct budget){task.cap, task.spent,
									     task.reserved}));
	}
	*out = report_budget(agent.name, &budget, remaining);
	json_object_set_new(*out, "task", json_string(own.id));
	json_object_set_new(*out, "requests", json_integer(own.requests));
	return 0;
}

int accounts_budget(struct accounts *accounts, json_t **out, struct error *err)
{
	TRY(accounts_begin(accounts, SQL_READ, err));
	return store_end(accounts->store, read_budget(accounts, out, err), err);
}

static int record_end(struct accounts *accounts, const char *reason, int status,
		      struct arena *arena, struct task *out, struct error *err)
{
	TRY(backlog_settle(&accounts->backlog, accounts->store, accounts->task->id, err));
	TRY(record_repeats(accounts, err));
	TRY(task_end(accounts->store, accounts->task->id, reason, status, err));
	return task_get(accounts->store, accounts->task->id, arena, out, err);
}

int accounts_close(struct accounts *accounts, const char *reason, int status, struct arena *arena,
		   struct task *out, struct error *err)
{
	TRY(accounts_begin(accounts, SQL_WRITE, err));
	TRY(store_end(accounts->store, record_end(accounts, reason, status, arena, out, err), err));
	/* Not SQL_WRITE_SYNCED, which would also empty the log, at the cost of five more syncs. */
	return accounts->requests_unsynced ? sql_sync(store_db(accounts->store), err) : 0;
}

void accounts_cleanup(struct accounts *accounts)
{
	event_release(&accounts->sync_timer);
	event_release(&accounts->flush_timer);
	refusals_cleanup(&accounts->refusals);
	backlog_cleanup(&accounts->backlog);
}
