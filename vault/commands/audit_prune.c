#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "keystore/custody/unlock.h"
#include "keystore/tasks.h"
#include "vault/support/audit_options.h"

struct options {
	const char *before;
};

static const struct option_spec prune_options[] = {
	{"before", OPTION_TEXT, offsetof(struct options, before), "WHEN",
	 "Drop the events before then: 90d, 2030-01-31"},
	{0},
};

/* Running tasks keep their events, since a trace of them needs their start. */
static int plan(struct store *store, int64_t before, struct arena *arena, struct audit_check *check,
		struct audit_head *cut, struct error *err)
{
	struct task *running = NULL;
	size_t count = 0;

	TRY(audit_verify_aloud(store, check, err));
	TRY(task_list(store, NULL, true, arena, &running, &count, err));
	for (size_t i = 0; i < count; i++)
		before = MIN(before, running[i].started);
	return audit_find_cut(store_chain(store), before, cut, err);
}

static int run(const struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	AUTO(store) *store = NULL;
	struct audit_check check = {0};
	struct audit_head cut = {0};
	int64_t before = 0;

	if (!options->before)
		return fail(err, EINVAL, "say how far to prune, as in --before 90d");
	if (parse_moment(options->before, &before, err) < 0)
		return fail_within(err, "--before");
	TRY(store_open(&store, err));
	TRY(tasks_reap(store, err));
	/* The long check takes no lock, so tasks carry on meanwhile. */
	TRY(store_begin(store, SQL_READ, err));
	TRY(store_end(store, plan(store, before, call->arena, &check, &cut, err), err));
	if (cut.sequence == 0)
		return puts("No events are that old.") < 0;

	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store, audit_prune(store_chain(store), &cut, err), err));
	printf("Pruned events %" PRId64 " to %" PRId64 ".\n", check.pruned + 1, cut.sequence);
	return 0;
}

const struct command command_audit_prune = {
	.name = "audit prune",
	.summary = "Drop old events, leaving the rest verifiable",
	.details = "Nothing since the start of a running task is dropped. Spend is kept.",
	.example = "vault audit prune --before 90d",
	.groups = {{prune_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
