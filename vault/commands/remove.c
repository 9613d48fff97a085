#include "base/text.h"
#include "keystore/custody/unlock.h"
#include "keystore/entries.h"
#include "vault/command.h"

static int run(const struct invocation *call, struct error *err)
{
	const char *name = call->operands.items[0], *agent = invocation_agent(call);
	AUTO(store) *store = NULL;
	struct entry entry;

	TRY(store_open(&store, err));
	TRY(entry_get(store, agent, name, call->arena, &entry, err));
	TRY(entry_remove(store, agent, name, err));
	if (entry.holders.count > 1)
		notice("%s is removed from %s; the agents that share it keep it", name, agent);
	else
		notice("%s is removed", name);
	return 0;
}

const struct command command_remove = {
	.name = "remove",
	.operands = "NAME",
	.summary = "Destroy a secret",
	.details = "Running tasks can no longer use its token. The key itself still works at its "
		   "provider.",
	.example = "vault remove OLD_API_KEY",
	.min_operands = 1,
	.max_operands = 1,
	.takes_agent = true,
	.run = run,
};
