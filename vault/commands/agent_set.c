#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/policy_edit.h"

static int edit(struct store *store, const struct invocation *call, struct error *err)
{
	struct agent agent;

	TRY(agent_get(store, invocation_named_agent(call), call->arena, &agent, err));
	policy_edit_apply(call->options, &agent.policy);
	return agent_set_policy(store, agent.name, &agent.policy, err);
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(policy_edit_prepare(call->options, call->arena, err));
	TRY(store_open(&store, err));
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	return store_end(store, edit(store, call, err), err);
}

const struct command command_agent_set = {
	.name = "agent set",
	.operands = "[NAME]",
	.summary = "Change an agent's policy",
	.details =
		"Daily limits apply at once, and the rest to new tasks. A list is replaced whole.",
	.example = "vault agent set reviewer --allow-host @npm --unset ttl",
	.max_operands = 1,
	.groups = {{policy_options, offsetof(struct policy_edit, flags)}, {policy_edit_options}},
	.options_size = sizeof(struct policy_edit),
	.run = run,
};
