#include "base/text.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/policy_edit.h"

static int run(const struct invocation *call, struct error *err)
{
	const char *name = call->operands.items[0];
	AUTO(store) *store = NULL;
	struct policy policy = {0};

	TRY(policy_edit_prepare(call->options, call->arena, err));
	policy_edit_apply(call->options, &policy);
	TRY(store_open(&store, err));
	TRY(agent_add(store, name, &policy, err));
	notice("agent %s is added; give it secrets with `vault set NAME --agent %s`", name, name);
	return 0;
}

const struct command command_agent_add = {
	.name = "agent add",
	.operands = "NAME",
	.summary = "Add an agent, with its own key, secrets, policy and budget",
	.details = "An option in its policy is its tasks' default, which they can only narrow.",
	.example = "vault agent add reviewer --cap 2 --daily-cap 20",
	.min_operands = 1,
	.max_operands = 1,
	.groups = {{policy_options, offsetof(struct policy_edit, flags)}, {policy_edit_options}},
	.options_size = sizeof(struct policy_edit),
	.run = run,
};
