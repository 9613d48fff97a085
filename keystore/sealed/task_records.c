#include "keystore/sealed/task_records.h"

#include "keystore/sealed/presence.h"

static void grants_layout(struct codec *codec, struct task *task)
{
	codec_count(codec, &task->grant_count);
	if (!codec->out)
		task->grants = arena_alloc(codec->arena, task->grant_count, sizeof *task->grants);
	for (size_t i = 0; i < task->grant_count; i++) {
		codec_text(codec, &task->grants[i].name);
		codec_text(codec, &task->grants[i].entry_id);
		codec_number(codec, &task->grants[i].version);
		codec_flag(codec, &task->grants[i].raw);
	}
}

static void description_layout(struct codec *codec, struct task *task)
{
	codec_text(codec, &task->id);
	codec_text(codec, &task->agent);
	codec_optional_text(codec, &task->parent);
	codec_text(codec, &task->program);
	codec_text(codec, &task->workspace);
	grants_layout(codec, task);
	codec_text(codec, &task->machine);
	codec_number(codec, &task->started);
}

static void running_layout(struct codec *codec, void *fields)
{
	struct stored_task *stored = fields;

	description_layout(codec, &stored->task);
	codec_strings(codec, &stored->task.writable);
	codec_text(codec, &stored->place);
	for (size_t i = 0; i < TASK_PROCESS_COUNT; i++) {
		codec_int(codec, &stored->task.processes[i].pid);
		codec_number(codec, &stored->task.processes[i].started);
	}
}

static void ended_layout(struct codec *codec, void *fields)
{
	struct task *task = fields;

	description_layout(codec, task);
	codec_number(codec, &task->ended);
	codec_text(codec, &task->reason);
	codec_int(codec, &task->status);
	codec_flag(codec, &task->revoked);
	codec_number(codec, &task->cap);
	codec_number(codec, &task->spent);
	codec_number(codec, &task->estimated);
	codec_number(codec, &task->requests);
}

const struct record_type running_task_type = {TREE_PUBLIC, "task/", running_layout};
const struct record_type ended_task_type = {TREE_HISTORY, "task/", ended_layout};

static int add_account(struct store *store, struct arena *arena, struct task *task,
		       struct error *err)
{
	struct books books;
	int running = books_open(store, task->id, arena, &books, err);

	if (running <= 0)
		return running < 0 ? running : fail_damaged(err, "a task has no account");
	const struct account *account = books.accounts;
	task->revoked = books.revoked;
	task->cap = account->cap;
	task->max_requests = account->max_requests;
	task->expires = account->expires;
	task->spent = account->spent;
	task->estimated = account->estimated;
	task->reserved = account->reserved;
	task->requests = account->requests;
	return 0;
}

int task_load(struct store *store, const char *id, struct arena *arena, struct stored_task *out,
	      struct error *err)
{
	const char *here = NULL;

	*out = (struct stored_task){0};
	int found = record_get(store, &running_task_type, id, arena, out, err);
	if (found > 0) {
		TRY(presence_place(store, &here, err));
		out->task.local = equal(out->place, here);
		return store->master_key ? add_account(store, arena, &out->task, err) : 0;
	}
	if (found == 0)
		found = record_get(store, &ended_task_type, id, arena, &out->task, err);
	if (found == 0)
		return fail(err, ENOENT,
			    "there is no task with that id; `vault ps` lists those that run");
	return found < 0 ? found : 0;
}

int task_record(struct store *store, const char *kind, const struct task *task, json_t *detail,
		struct error *err)
{
	return store_record(
		store, &(struct audit_event){kind, task->agent, task->id, .detail = detail}, err);
}
