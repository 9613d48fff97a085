#include "keystore/tasks.h"

#include "keystore/sealed/presence.h"
#include "keystore/sealed/task_records.h"

static int attach_broker(struct store *store, const char *id, struct process_id broker,
			 struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_task stored;

	TRY(task_load(store, id, &arena, &stored, err));
	if (stored.task.ended || stored.task.revoked)
		return fail(err, EKEYREVOKED, "task %s was revoked", id);
	stored.task.processes[TASK_BROKER] = broker;
	return record_put(store, &running_task_type, id, &stored, err);
}

int task_attach_broker(struct store *store, const char *id, struct process_id broker,
		       struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE, attach_broker(store, id, broker, err));
}

/* A sub-task cannot outlive its parent, so one that is still on record has died unseen. */
static int end_children(struct store *store, const char *parent, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings running = {0};

	TRY(record_names(store, &account_type, "", &arena, &running, err));
	FOR_EACH_STRING (id, &running) {
		struct account account = {0};
		TRY(record_get(store, &account_type, id, &arena, &account, err));
		if (account.parent && equal(account.parent, parent))
			TRY(task_end(store, id, "lost", TASK_STATUS_UNKNOWN, err));
	}
	return 0;
}

static int close_books(struct store *store, const struct task *task, struct error *err)
{
	AUTO(arena) arena = {0};
	struct account account;

	TRY(record_require(store, &account_type, task->id, &arena, &account, err));
	if (account.children)
		TRY(end_children(store, task->id, err));
	TRY(ledger_close(store, task->id, task->started, err));
	if (!task->parent)
		return 0;
	TRY(record_require(store, &account_type, task->parent, &arena, &account, err));
	account.children--;
	return record_put(store, &account_type, task->parent, &account, err);
}

static int end(struct store *store, const char *id, const char *reason, int status,
	       struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_task stored;
	struct task *task = &stored.task;

	TRY(task_load(store, id, &arena, &stored, err));
	if (task->ended)
		return 0;
	TRY(close_books(store, task, err));
	TRY(approvals_close(store, id, err));
	TRY(task_load(store, id, &arena, &stored, err));
	task->ended = sql_now(store_db(store));
	task->reason = task->revoked ? "revoked" : reason;
	task->status = task->revoked && status != TASK_STATUS_UNKNOWN ? TASK_STATUS_KILLED : status;
	TRY(record_remove(store, &account_type, id, err));
	TRY(record_remove(store, &running_task_type, id, err));
	TRY(record_put(store, &ended_task_type, id, task, err));
	return task_record(store, "task.end", task,
			   json_pack("{ss si so}", "reason", task->reason, "status", task->status,
				     "spent_usd", json_dollars(task->spent)),
			   err);
}

int task_end(struct store *store, const char *id, const char *reason, int status, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE, end(store, id, reason, status, err));
}

static int reap(struct store *store, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings running = {0};

	TRY(record_names(store, &account_type, "", &arena, &running, err));
	FOR_EACH_STRING (id, &running) {
		struct stored_task stored;
		int alive = presence_is_claimed(store, id, err);

		TRY(alive);
		if (alive)
			continue;
		TRY(task_load(store, id, &arena, &stored, err));
		/* Another machine's supervisors hold their locks there. */
		if (stored.task.local || !sql_is_shared(store_db(store)))
			TRY(end(store, id, "lost", TASK_STATUS_UNKNOWN, err));
	}
	return 0;
}

int tasks_reap(struct store *store, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE, reap(store, err));
}

static int get(struct store *store, const char *id, struct arena *arena, struct task *out,
	       struct error *err)
{
	struct stored_task stored;

	TRY(task_load(store, id, arena, &stored, err));
	*out = stored.task;
	return 0;
}

int task_get(struct store *store, const char *id, struct arena *arena, struct task *out,
	     struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, get(store, id, arena, out, err));
}

static int by_start(const void *first, const void *second)
{
	const struct task *a = first, *b = second;

	return (a->started > b->started) - (a->started < b->started);
}

static int list(struct store *store, const char *agent, bool running_only, struct arena *arena,
		struct task **out, size_t *count, struct error *err)
{
	struct strings ids = {0};

	TRY(record_names(store, &running_task_type, "", arena, &ids, err));
	if (!running_only)
		TRY(record_names(store, &ended_task_type, "", arena, &ids, err));
	*out = arena_alloc(arena, ids.count, sizeof **out);
	*count = 0;
	FOR_EACH_STRING (id, &ids) {
		struct task *task = &(*out)[*count];
		TRY(get(store, id, arena, task, err));
		*count += !agent || equal(task->agent, agent);
	}
	qsort(*out, *count, sizeof **out, by_start);
	return 0;
}

int task_list(struct store *store, const char *agent, bool running_only, struct arena *arena,
	      struct task **out, size_t *count, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, list(store, agent, running_only, arena, out, count, err));
}

static int list_local(struct store *store, struct arena *arena, struct task **out, size_t *count,
		      struct error *err)
{
	struct strings ids = {0};

	TRY(record_names(store, &running_task_type, "", arena, &ids, err));
	*out = arena_alloc(arena, ids.count, sizeof **out);
	*count = 0;
	FOR_EACH_STRING (id, &ids) {
		struct task *task = &(*out)[*count];
		int result = get(store, id, arena, task, err);

		/* One damaged row must not save the other tasks. */
		if (result == -EBADMSG)
			continue;
		TRY(result);
		*count += task->local;
	}
	return 0;
}

int task_list_unverified(struct store *store, struct arena *arena, struct task **out, size_t *count,
			 struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, list_local(store, arena, out, count, err));
}

static int revoke_task(struct store *store, const char *id, struct error *err)
{
	AUTO(arena) arena = {0};
	struct account account;
	struct task task;

	TRY(get(store, id, &arena, &task, err));
	task.revoked = true;
	if (task.ended) {
		TRY(record_put(store, &ended_task_type, id, &task, err));
	} else {
		TRY(record_require(store, &account_type, id, &arena, &account, err));
		account.revoked = true;
		TRY(record_put(store, &account_type, id, &account, err));
	}
	return task_record(store, "task.revoke", &task, NULL, err);
}

int task_revoke(struct store *store, const char *id, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, revoke_task(store, id, err));
}

static int set_cap(struct store *store, const char *id, int64_t cap, struct error *err)
{
	AUTO(arena) arena = {0};
	struct account account;
	int running = record_get(store, &account_type, id, &arena, &account, err);

	if (running <= 0)
		return running < 0 ? running
				   : fail(err, ENOENT, "no such task is running; see `vault ps`");
	account.cap = cap;
	TRY(record_put(store, &account_type, id, &account, err));
	return task_record(store, "task.extend", &(struct task){id, account.agent},
			   json_pack("{so}", "cap_usd", json_dollars(cap)), err);
}

int task_set_cap(struct store *store, const char *id, int64_t cap, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, set_cap(store, id, cap, err));
}
