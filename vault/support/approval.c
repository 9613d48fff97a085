#include "vault/support/approval.h"

#include <stdio.h>

#include "keystore/custody/unlock.h"
#include "keystore/tasks.h"

static bool shares_our_terminal(struct process_id supervisor)
{
	AUTO_FD alive = process_open(supervisor);
	int64_t ours = process_terminal(getpid());

	return alive >= 0 && ours != 0 && process_terminal(supervisor.pid) == ours;
}

/* A task draws on its terminal, so it could fake the listing there, or get a command typed. */
static int check_terminal(struct store *store, const struct approval *approval, struct arena *arena,
			  struct error *err)
{
	struct task task = {.parent = approval->task};

	while (task.parent)
		TRY(task_get(store, task.parent, arena, &task, err));
	if (!shares_our_terminal(task.processes[TASK_SUPERVISOR]))
		return 0;
	const struct audit_event event = {
		.kind = "approval.refused",
		.agent = approval->agent,
		.task = approval->task,
		.detail = json_pack("{ss ss}", "reason", "same-terminal", "approval", approval->id),
	};
	TRY(store_record(store, &event, err));
	return fail(err, EPERM, "this terminal is the task's own; approve from another one");
}

int approval_decide(const char *id, enum approval_choice choice, struct error *err)
{
	AUTO(store) *store = NULL;
	AUTO(arena) arena = {0};
	struct approval approval;

	TRY(store_open(&store, err));
	TRY(approval_get(store, id, &arena, &approval, err));
	if (choice != DENY)
		TRY(check_terminal(store, &approval, &arena, err));
	TRY(approval_answer(store, id, choice, err));
	printf("%s %s%s.\n", choice == DENY ? "Denied" : "Approved", approval.id,
	       choice == APPROVE_FOR_TASK ? ", and its like for the rest of the task" : "");
	return 0;
}
