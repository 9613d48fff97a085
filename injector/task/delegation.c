#include "injector/task/delegation.h"

#include "injector/task/control.h"
#include "injector/task/supervisor.h"

static int describe_parent(struct supervisor *supervisor, const char *program,
			   struct letter *letter, struct error *err)
{
	struct policy given = supervisor->options;
	AUTO(arena) arena = {0};
	struct task now;

	/* The owner may have extended it. */
	TRY(accounts_read(&supervisor->accounts, &arena, &now, err));
	given.cap = amount_of(now.cap);
	issued_describe(&supervisor->issued, &arena, &given);

	const struct strings view = sandbox_view(supervisor->sandbox, &arena);
	const struct secret *key = store_master_key(supervisor->store);
	wire_put_text(&letter->fields, now.id);
	wire_put_text(&letter->fields, now.agent);
	wire_put_text(&letter->fields, issued_mask(&supervisor->issued, &arena, program));
	wire_put_number(&letter->fields, amount_or(now.expires, -1));
	wire_put_bytes(&letter->fields, key->bytes, key->len);
	wire_put_strings(&letter->fields, &view);
	wire_put_policy(&letter->fields, &given);
	return 0;
}

static int resolve_paths(const struct sandbox *sandbox, const char *flag, struct strings *paths,
			 bool writing, struct arena *arena, struct error *err)
{
	for (size_t i = 0; i < paths->count; i++)
		if (sandbox_resolve(sandbox, paths->items[i], writing, arena, &paths->items[i],
				    err) < 0)
			return fail_within(err, "%s is more than the parent task has", flag);
	return 0;
}

/* Writes the order again, with each path replaced by the host's. */
static int resolve_order(const struct sandbox *sandbox, struct task_request request,
			 const char *directory, struct buffer *out, struct error *err)
{
	AUTO(arena) arena = {0};

	TRY(resolve_paths(sandbox, "the working directory", &(struct strings){&directory, 1}, false,
			  &arena, err));
	TRY(resolve_paths(sandbox, "--read", &request.options.read, false, &arena, err));
	TRY(resolve_paths(sandbox, "--write", &request.options.write, true, &arena, err));
	order_write(out, &request, directory);
	return 0;
}

/* The slip of writing --keep-env $NAME would put the value on record among the options. */
static int check_names(const struct issued *issued, const struct strings *names, struct error *err)
{
	AUTO(arena) arena = {0};

	FOR_EACH_STRING (name, names)
		if (issued_mask(issued, &arena, name) != name)
			return fail(
				err, EINVAL,
				"--keep-env was given a secret's value; give its name, without $");
	return 0;
}

int delegation_start(struct supervisor *supervisor, const struct letter *order, pid_t *pid,
		     int *channel, struct error *err)
{
	AUTO(letter) parent = {.kind = LETTER_DELEGATION};
	AUTO(arena) arena = {0};
	AUTO(buffer) resolved = {0};
	AUTO_FD ours = -1;
	AUTO_FD theirs = -1;
	struct task_request request;
	const char *directory = NULL, *program = NULL;

	TRY(order_read(order, &arena, &request, &directory, err));
	TRY(check_names(&supervisor->issued, &request.options.keep_env, err));
	TRY(resolve_order(supervisor->sandbox, request, directory, &resolved, err));
	TRY(describe_parent(supervisor, request.argv.items[0], &parent, err));
	TRY(helper_path("vault-subtask", &arena, &program, err));
	TRY(channel_pair(&ours, &theirs, err));
	TRY(letter_send(ours, &parent, err));
	TRY(letter_send(ours, &(struct letter){LETTER_RUN, resolved, order->descriptors}, err));
	TRY(process_spawn((const char *[]){program, NULL}, (const char *const *)environ, NULL,
			  (int[]){-1, -1, -1, [DELEGATION_CHANNEL] = theirs},
			  DELEGATION_CHANNEL + 1, pid, err));
	*channel = TAKE_FD(ours);
	return 0;
}

int delegation_read(const struct letter *letter, struct arena *arena, struct delegation *out,
		    struct error *err)
{
	struct wire in = letter_fields(letter);
	size_t key_len = 0;

	out->task = arena_strdup(arena, wire_text(&in));
	out->agent = arena_strdup(arena, wire_text(&in));
	out->program = arena_strdup(arena, wire_text(&in));
	out->expires.value = wire_number(&in);
	out->expires.set = out->expires.value >= 0;
	const void *key = wire_bytes(&in, &key_len);
	out->master_key = secret_from(key, key_len);
	out->view = wire_strings(&in, arena);
	TRY(wire_policy(&in, arena, &out->policy, err));
	if (letter->kind != LETTER_DELEGATION || !wire_ended(&in))
		return fail(err, EPROTO,
			    "this program is started by `vault exec`; run that instead");
	return 0;
}

void delegation_cleanup(struct delegation *delegation)
{
	secret_free(TAKE(delegation->master_key));
}

static const struct task *find_task(const struct task *tasks, size_t count, const char *id)
{
	for (size_t i = 0; id && i < count; i++)
		if (equal(tasks[i].id, id))
			return &tasks[i];
	return NULL;
}

/* Gives the top task of its tree, and how many levels under that one it is. */
static const struct task *top_of(const struct task *tasks, size_t count, const struct task *task,
				 int *depth)
{
	const struct task *parent = NULL;

	for (*depth = 0; task && (parent = find_task(tasks, count, task->parent)); task = parent)
		++*depth;
	return task;
}

int delegation_check_tree(struct store *store, const struct delegation *parent, struct error *err)
{
	AUTO(arena) arena = {0};
	struct task *running = NULL;
	size_t count = 0;
	int depth = 0, members = 0;

	TRY(task_list(store, parent->agent, true, &arena, &running, &count, err));
	const struct task *top =
		top_of(running, count, find_task(running, count, parent->task), &depth);
	if (depth >= SUBTASK_DEPTH_MAX)
		return fail(err, EPERM, "sub-tasks nest at most %d deep; start this one higher up",
			    SUBTASK_DEPTH_MAX);
	for (size_t i = 0; i < count; i++)
		members += running[i].parent && top_of(running, count, &running[i], &depth) == top;
	if (members >= SUBTASK_TREE_MAX)
		return fail(err, EAGAIN,
			    "at most %d sub-tasks run under one task; wait for one to end",
			    SUBTASK_TREE_MAX);
	return 0;
}

static bool was_granted(const struct task *task, const struct grant *wanted)
{
	for (const struct grant *grant = task->grants; grant < task->grants + task->grant_count;
	     grant++)
		if (equal(grant->entry_id, wanted->entry_id))
			return !wanted->raw || grant->version == wanted->version;
	return false;
}

int delegation_check_grants(struct store *store, const struct delegation *parent,
			    const struct grant *grants, size_t count, struct error *err)
{
	AUTO(arena) arena = {0};
	struct task task;

	TRY(task_get(store, parent->task, &arena, &task, err));
	for (size_t i = 0; i < count; i++)
		if (!was_granted(&task, &grants[i]))
			return fail(err, EPERM,
				    "%s was replaced after the parent task got it; start the "
				    "parent again",
				    grants[i].name);
	return 0;
}
