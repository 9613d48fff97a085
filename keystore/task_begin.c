/* The checks and records without which no task starts. */
#include "keystore/tasks.h"

#include <sys/utsname.h>

#include "keystore/sealed/holdings.h"
#include "keystore/sealed/presence.h"
#include "keystore/sealed/task_records.h"

/* How exact last_used is: most tasks then leave their secrets' records unwritten. */
#define USE_PRECISION MINUTE

static int count_task(struct store *store, const char *name, struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_agent agent;
	struct agent_day day;

	TRY(agent_load(store, name, &arena, &agent, err));
	TRY(agent_day_load(store, name, &day, err));
	if (agent.revoked)
		return fail(err, EKEYREVOKED,
			    "agent %s is revoked; `vault agent resume %s` lifts that", name, name);
	if (day.tasks++ >= amount_or(day.most_tasks, INT64_MAX))
		return fail(err, EDQUOT,
			    "agent %s has started its %lld tasks for this UTC day; raise that with "
			    "`vault agent set %s --daily-tasks N`",
			    name, (long long)day.most_tasks.value, name);
	return record_put(store, &agent_day_type, name, &day, err);
}

static int count_child(struct store *store, const struct task *task, struct error *err)
{
	AUTO(arena) arena = {0};
	struct books parent;
	int running = books_open(store, task->parent, &arena, &parent, err);

	TRY(running);
	if (!running || parent.revoked || !equal(parent.accounts->agent, task->agent))
		return fail(err, EKEYREVOKED, "the parent task has ended or was revoked");
	parent.accounts->children++;
	return books_save(store, &parent, err);
}

static int release(struct store *store, const struct task *task, const struct grant *grant,
		   struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;
	struct entry *entry = &holding.entry;

	TRY(holding_load(store, task->agent, grant->name, &arena, &holding, err));
	/* A brokered key's new version reaches the task with its first request. */
	if (entry->withheld || !equal(entry->id, grant->entry_id) ||
	    (grant->raw && entry->version != grant->version))
		return fail(err, EAGAIN, "%s changed while the task was starting; run it again",
			    grant->name);
	if (task->started - entry->last_used >= USE_PRECISION ||
	    grant->raw > entry->delivered_raw) {
		entry->last_used = task->started;
		entry->delivered_raw |= grant->raw;
		TRY(holding_save_for_all(store, &holding, err));
	}
	json_t *detail = json_pack("{ss sI sb}", "id", entry->id, "version",
				   (json_int_t)grant->version, "raw", grant->raw);
	return store_record(
		store,
		&(struct audit_event){"secret.release", task->agent, task->id, grant->name, detail},
		err);
}

static json_t *describe(const struct task *task, const struct policy *options)
{
	return json_pack("{ss* so so so so so so so}", "parent", task->parent, "program",
			 json_text(task->program), "workspace", json_text(task->workspace),
			 "writable", json_strings(&task->writable), "readable",
			 json_strings(&task->readable), "cap_usd", json_dollars(task->cap),
			 "machine", json_text(task->machine), "options", policy_changes(options));
}

static int begin(struct store *store, struct stored_task stored, const struct policy *options,
		 struct error *err)
{
	struct task *task = &stored.task;
	struct utsname system;

	uname(&system);
	task->machine = system.nodename;
	task->started = sql_now(store_db(store));
	TRY(tasks_reap(store, err));
	TRY(count_task(store, task->agent, err));
	if (task->parent)
		TRY(count_child(store, task, err));
	TRY(presence_claim(store, task->id, err));
	TRY(presence_place(store, &stored.place, err));
	TRY(task_record(store, "task.start", task, describe(task, options), err));
	for (size_t i = 0; i < task->grant_count; i++)
		TRY(release(store, task, &task->grants[i], err));

	const struct account account = {
		.agent = task->agent,
		.parent = task->parent,
		.since = store->chain.head.sequence,
		.cap = task->cap,
		.max_requests = task->max_requests,
		.expires = task->expires,
	};
	TRY(record_put(store, &account_type, task->id, &account, err));
	return record_put(store, &running_task_type, task->id, &stored, err);
}

int task_begin(struct store *store, const struct task *task, const struct policy *options,
	       struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE, begin(store, (struct stored_task){*task}, options, err));
}
