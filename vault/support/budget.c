#include "vault/support/budget.h"

#include "injector/task/report.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"

int budget_of_agent(const char *name, json_t **out, struct error *err)
{
	AUTO(store) *store = NULL;
	AUTO(arena) arena = {0};
	struct agent agent;

	TRY(store_open(&store, err));
	TRY(agent_get(store, name, &arena, &agent, err));
	const struct budget today = budget_of_day(&agent);
	*out = report_budget(agent.name, &today, budget_remaining(&today));
	json_object_set_new(*out, "task_cap_usd",
			    json_dollars(amount_or(agent.policy.cap, DEFAULT_CAP)));
	return 0;
}
