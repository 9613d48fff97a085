#include "vault/support/budget.h"

#include "injector/task/inside.h"
#include "vault/command.h"
#include "vault/listing.h"

static const struct column columns[] = {
	{"TASK", "task"},
	{"AGENT", "agent"},
	{"CAP", "cap_usd", format_dollars_cell},
	{"SPENT", "spent_usd", format_dollars_cell},
	{"RESERVED", "reserved_usd", format_dollars_cell},
	{"REMAINING", "remaining_usd", format_dollars_cell},
	{0},
};

static int run(const struct invocation *call, struct error *err)
{
	json_auto_t *budget = NULL;
	bool inside = inside_task();

	if (inside && call->agent)
		return fail(err, EINVAL, "a task sees only its own budget; drop --agent");
	TRY(inside ? inside_budget(&budget, err)
		   : budget_of_agent(invocation_agent(call), &budget, err));
	json_auto_t *rows = json_pack("[O]", budget);
	if (call->json)
		print_json(budget);
	else
		listing_print(rows, inside ? columns : columns + 1, false, "");
	return 0;
}

const struct command command_budget = {
	.name = "budget",
	.summary = "Show what is left to spend: today, or inside a task its own",
	.example = "vault exec --cap 2 -- vault budget",
	.takes_agent = true,
	.takes_json = true,
	.works_in_task = true,
	.run = run,
};
