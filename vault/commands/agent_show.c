#include <stdio.h>

#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/listing.h"

static const struct column columns[] = {{"OPTION", "option"}, {"VALUE", "value"}, {0}};

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	struct agent agent;
	const char *name = NULL;
	json_t *value = NULL;

	TRY(store_open(&store, err));
	TRY(agent_get(store, invocation_named_agent(call), call->arena, &agent, err));
	json_auto_t *policy = options_to_json(policy_options, &agent.policy);
	if (call->json) {
		print_json(policy);
		return 0;
	}
	json_auto_t *rows = json_array();
	json_object_foreach (policy, name, value)
		json_array_append_new(rows, json_pack("{ss sO}", "option", name, "value", value));
	printf("Agent %s is %s, and has spent %s of %s today.\n", agent.name,
	       agent.revoked ? "revoked" : "active", format_money(agent.spent_today).text,
	       format_money(amount_or(agent.policy.daily_cap, DEFAULT_DAILY_CAP)).text);
	listing_print(rows, columns, false, "Its policy sets no option.");
	return 0;
}

const struct command command_agent_show = {
	.name = "agent show",
	.operands = "[NAME]",
	.summary = "Show an agent's policy",
	.details = "With --json it prints what `vault agent set --policy` reads.",
	.example = "vault agent show reviewer --json > policy.json",
	.max_operands = 1,
	.takes_json = true,
	.run = run,
};
