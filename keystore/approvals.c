#include "keystore/approvals.h"

#include "keystore/sealed/task_records.h"

struct stored_approval {
	struct approval approval;
	int state; /* an enum answer_state */
};

static void approval_layout(struct codec *codec, void *fields)
{
	struct stored_approval *stored = fields;
	struct question *question = &stored->approval.question;

	codec_text(codec, &stored->approval.id);
	codec_text(codec, &stored->approval.task);
	codec_text(codec, &stored->approval.agent);
	codec_number(codec, &stored->approval.asked);
	codec_int(codec, &stored->state);
	codec_optional_text(codec, &question->request.secret);
	codec_text(codec, &question->request.host);
	codec_optional_text(codec, &question->request.method);
	codec_optional_text(codec, &question->request.path);
	codec_optional_text(codec, &question->route);
	codec_text(codec, &question->digest);
	codec_text(codec, &question->excerpt);
}

/* One for each request, and one for each approval that stands for the rest of its task. */
static const struct record_type approval_type = {TREE_AGENTS, "approval/", approval_layout};

static const char *request_name(struct arena *arena, const char *task,
				const struct question *question)
{
	return arena_printf(arena, "%s/request %s", task, question->digest);
}

static const char *standing_name(struct arena *arena, const char *task,
				 const struct question *question)
{
	const struct request_summary *request = &question->request;

	return arena_printf(arena, "%s/standing %s %s %s", task, request->host,
			    request->secret ? request->secret : "",
			    question->route ? question->route : "");
}

/* The excerpt is part of a body, so it stays out of the log. */
static int record(struct store *store, const char *kind, const struct approval *approval,
		  struct error *err)
{
	const struct request_summary *request = &approval->question.request;
	json_t *detail = json_pack("{ss so so so}", "approval", approval->id, "host",
				   json_text(request->host), "method", json_text(request->method),
				   "path", json_text(request->path));

	return store_record(store,
			    &(struct audit_event){kind, approval->agent, approval->task,
						  request->secret, detail},
			    err);
}

static int by_age(const void *first, const void *second)
{
	const struct approval *a = first, *b = second;

	return (a->asked > b->asked) - (a->asked < b->asked);
}

static int list_pending(struct store *store, const char *task_prefix, struct arena *arena,
			struct approval **out, size_t *count, struct error *err)
{
	struct strings names = {0};

	TRY(record_names(store, &approval_type, task_prefix, arena, &names, err));
	*out = arena_alloc(arena, names.count, sizeof **out);
	*count = 0;
	FOR_EACH_STRING (name, &names) {
		struct stored_approval stored;
		TRY(record_require(store, &approval_type, name, arena, &stored, err));
		if (stored.state == ANSWER_PENDING)
			(*out)[(*count)++] = stored.approval;
	}
	qsort(*out, *count, sizeof **out, by_age);
	return 0;
}

static int file_question(struct store *store, const char *task, const struct question *question,
			 struct answer *out, struct error *err)
{
	AUTO(arena) arena = {0};
	struct approval *pending = NULL;
	struct task asking;
	size_t count = 0;

	TRY(task_get(store, task, &arena, &asking, err));
	TRY(list_pending(store, task, &arena, &pending, &count, err));
	*out = (struct answer){.state = asking.ended ? ANSWER_DENIED : ANSWER_CROWDED};
	random_hex(out->id, sizeof out->id);
	if (asking.ended || count >= PENDING_APPROVALS_MAX)
		return 0;
	out->state = ANSWER_PENDING;

	const struct stored_approval stored = {
		{out->id, task, asking.agent, *question, sql_now(store_db(store))}, ANSWER_PENDING};
	TRY(record_put(store, &approval_type, request_name(&arena, task, question), &stored, err));
	TRY(record(store, "approval.ask", &stored.approval, err));
	return 1;
}

static int ask(struct store *store, const char *task, const struct question *question,
	       struct answer *out, struct error *err)
{
	AUTO(arena) arena = {0};
	const char *name = request_name(&arena, task, question);
	struct stored_approval stored = {0};
	int asked_before = record_get(store, &approval_type, name, &arena, &stored, err);
	int found = asked_before;

	if (found == 0 || (found > 0 && stored.state == ANSWER_PENDING))
		found = record_get(store, &approval_type, standing_name(&arena, task, question),
				   &arena, &stored, err);
	TRY(found);
	if (!found && !asked_before)
		return file_question(store, task, question, out, err);
	*out = (struct answer){.state = (enum answer_state)stored.state};
	memccpy(out->id, stored.approval.id, '\0', sizeof out->id - 1);
	if (out->state != ANSWER_APPROVED)
		return 0;
	stored.approval.question = *question;
	TRY(record_remove(store, &approval_type, name, err));
	return record(store, "approval.use", &stored.approval, err);
}

int approval_ask(struct store *store, const char *task, const struct question *question,
		 struct answer *out, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE, ask(store, task, question, out, err));
}

int approval_list(struct store *store, struct arena *arena, struct approval **out, size_t *count,
		  struct error *err)
{
	TRY(tasks_reap(store, err));
	RETURN_IN_TRANSACTION(SQL_READ, list_pending(store, "", arena, out, count, err));
}

static int find(struct store *store, const char *id, struct arena *arena, struct approval *out,
		struct error *err)
{
	struct approval *pending = NULL;
	size_t count = 0;

	TRY(list_pending(store, "", arena, &pending, &count, err));
	for (size_t i = 0; i < count; i++)
		if (equal(pending[i].id, id)) {
			*out = pending[i];
			return 0;
		}
	return fail(err, ENOENT, "no request with that id is waiting; `vault approve` lists them");
}

int approval_get(struct store *store, const char *id, struct arena *arena, struct approval *out,
		 struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, find(store, id, arena, out, err));
}

static int answer(struct store *store, const char *id, enum approval_choice choice,
		  struct error *err)
{
	static const char *const kinds[] = {[APPROVE_ONCE] = "approval.approve",
					    [APPROVE_FOR_TASK] = "approval.approve-for-task",
					    [DENY] = "approval.deny"};
	AUTO(arena) arena = {0};
	struct stored_approval stored = {.state = choice == DENY ? ANSWER_DENIED : ANSWER_APPROVED};
	const struct approval *approval = &stored.approval;

	TRY(find(store, id, &arena, &stored.approval, err));
	TRY(record_put(store, &approval_type,
		       request_name(&arena, approval->task, &approval->question), &stored, err));
	if (choice == APPROVE_FOR_TASK)
		TRY(record_put(store, &approval_type,
			       standing_name(&arena, approval->task, &approval->question), &stored,
			       err));
	return record(store, kinds[choice], approval, err);
}

int approval_answer(struct store *store, const char *id, enum approval_choice choice,
		    struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, answer(store, id, choice, err));
}

int approvals_close(struct store *store, const char *task, struct error *err)
{
	return records_remove(store, &approval_type, task, err);
}
