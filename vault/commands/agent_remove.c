#include "base/text.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"

static int run(const struct invocation *call, struct error *err)
{
	const char *name = call->operands.items[0];
	AUTO(store) *store = NULL;

	TRY(store_open(&store, err));
	TRY(agent_remove(store, name, err));
	notice("agent %s is removed", name);
	return 0;
}

const struct command command_agent_remove = {
	.name = "agent remove",
	.operands = "NAME",
	.summary = "Destroy an agent, its kept homes and the secrets that it alone holds",
	.details =
		"Its spend and its audit events stay. To stop it and keep all, use `vault revoke`.",
	.example = "vault agent remove reviewer",
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
