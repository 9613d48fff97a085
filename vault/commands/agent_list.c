#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/listing.h"

static const struct column columns[] = {
	{"AGENT", "agent"},
	{"STATUS", "status"},
	{"CAP", "cap_usd", format_dollars_cell},
	{"DAILY CAP", "daily_cap_usd", format_dollars_cell},
	{"SPENT TODAY", "spent_usd", format_dollars_cell},
	{0},
};

static json_t *describe(const struct agent *agent)
{
	const struct policy *policy = &agent->policy;

	return json_pack("{ss ss so so so so so}", "agent", agent->name, "status",
			 agent->revoked ? "revoked" : "active", "created",
			 json_time(agent->created), "cap_usd",
			 json_dollars(amount_or(policy->cap, DEFAULT_CAP)), "daily_cap_usd",
			 json_dollars(amount_or(policy->daily_cap, DEFAULT_DAILY_CAP)), "spent_usd",
			 json_dollars(agent->spent_today), "policy",
			 options_to_json(policy_options, policy));
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	json_auto_t *rows = json_array();
	struct agent *agents = NULL;
	size_t count = 0;

	TRY(store_open(&store, err));
	TRY(agent_list(store, call->arena, &agents, &count, err));
	for (size_t i = 0; i < count; i++)
		json_array_append_new(rows, describe(&agents[i]));
	listing_print(rows, columns, call->json,
		      "There are no agents; `vault agent add default` makes one.");
	return 0;
}

const struct command command_agent_list = {
	.name = "agent list",
	.summary = "List the agents, and what each has spent today",
	.example = "vault agent list",
	.takes_json = true,
	.run = run,
};
