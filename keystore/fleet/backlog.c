#include "keystore/fleet/backlog.h"

enum { BACKLOG_MAX = 4096 };

void backlog_add(struct backlog *backlog, const struct settlement *settlement)
{
	if (backlog->count == BACKLOG_MAX)
		return;
	backlog->settlements =
		xreallocarray(backlog->settlements, backlog->count + 1, sizeof *settlement);
	backlog->settlements[backlog->count++] = *settlement;
}

int backlog_settle(const struct backlog *backlog, struct store *store, const char *task,
		   struct error *err)
{
	for (size_t i = 0; i < backlog->count; i++) {
		int result = ledger_settle(store, task, &backlog->settlements[i], err);
		/* One that is refused must not hold up the rest for ever. */
		if (result < 0 && result != -ENOENT && result != -EINVAL)
			return result;
	}
	return 0;
}

void backlog_cleanup(struct backlog *backlog)
{
	free(TAKE(backlog->settlements));
	backlog->count = 0;
}
