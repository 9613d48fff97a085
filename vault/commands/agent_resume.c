#include "base/text.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(store_open(&store, err));
	TRY(agent_resume(store, invocation_named_agent(call), err));
	notice("agent %s can start tasks again", invocation_named_agent(call));
	return 0;
}

const struct command command_agent_resume = {
	.name = "agent resume",
	.operands = "[NAME]",
	.summary = "Lift an agent's revocation",
	.details = "Secrets that were exposed to it stay withheld until they are rotated.",
	.example = "vault agent resume reviewer",
	.max_operands = 1,
	.run = run,
};
