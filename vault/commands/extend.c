#include <stdio.h>

#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "keystore/tasks.h"
#include "vault/command.h"

struct options {
	struct amount cap;
};

static const struct option_spec extend_options[] = {
	{"cap", OPTION_MONEY, offsetof(struct options, cap), "USD",
	 "The task's new cap, which includes what it has spent"},
	{0},
};

static int check_limits(struct store *store, const struct task *task, int64_t cap,
			struct arena *arena, struct error *err)
{
	struct agent agent;
	struct task parent;

	TRY(agent_get(store, task->agent, arena, &agent, err));
	if (task->ended || task->revoked || agent.revoked)
		return fail(err, ESRCH, "task %s has ended; `vault ps` lists those that run",
			    task->id);
	if (cap < task->cap)
		return fail(err, EINVAL, "task %s already has a cap of %s; give the new total",
			    task->id, format_money(task->cap).text);
	if (cap > amount_or(agent.policy.cap, AMOUNT_MAX))
		return fail(
			err, EPERM,
			"agent %s allows a task at most %s; change that with `vault agent set %s "
			"--cap USD`",
			agent.name, format_money(agent.policy.cap.value).text, agent.name);
	if (!task->parent)
		return 0;
	TRY(task_get(store, task->parent, arena, &parent, err));
	if (cap > parent.cap)
		return fail(
			err, EPERM,
			"the parent task has a cap of %s; first run `vault extend %s --cap USD`",
			format_money(parent.cap).text, parent.id);
	return 0;
}

static int extend(struct store *store, const char *id, int64_t cap, struct arena *arena,
		  struct task *task, struct error *err)
{
	TRY(task_get(store, id, arena, task, err));
	TRY(check_limits(store, task, cap, arena, err));
	return task_set_cap(store, task->id, cap, err);
}

static int run(const struct invocation *call, struct error *err)
{
	const struct amount cap = ((const struct options *)call->options)->cap;
	AUTO(store) *store = NULL;
	struct task task = {0};

	if (!cap.set)
		return fail(err, EINVAL, "give the task's new cap, as in --cap 20");
	TRY(store_open(&store, err));
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store,
		      extend(store, call->operands.items[0], cap.value, call->arena, &task, err),
		      err));
	printf("Task %s may now spend %s; it has spent %s.\n", task.id,
	       format_money(cap.value).text, format_money(task.spent).text);
	return 0;
}

const struct command command_extend = {
	.name = "extend",
	.operands = "TASK",
	.summary = "Raise a running task's cap",
	.details = "The agent's own cap and daily cap, and a parent task's cap, still hold.",
	.example = "vault extend 3f9c2a71b0de --cap 20",
	.min_operands = 1,
	.max_operands = 1,
	.groups = {{extend_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
