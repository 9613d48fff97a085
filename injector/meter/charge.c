/* After a call has left: what its reply says that it cost. */
#include <sys/param.h>

#include "injector/meter/call.h"

void meter_call_read(struct meter_call *call, const void *bytes, size_t len)
{
	if (len > 0)
		reply_read(&call->reply, bytes, len);
}

/* A gateway that gave up cannot tell whether the model behind it ran. */
static bool may_be_billed(int status)
{
	return status < 300 || status == 502 || status == 504 || status == 520 || status == 524;
}

static struct meter_charge price_usage(struct meter_call *call, const struct usage *usage)
{
	const struct price *asked_for = &call->demand.price;
	struct meter_charge charge = {.estimated = !usage->final || usage->pass_count == 0};

	for (size_t i = 0; i < usage->pass_count; i++) {
		const struct pass *pass = &usage->passes[i];
		struct price price = *asked_for;

		if (pass->model && !equal(pass->model, call->demand.model) &&
		    !call_find_price(call, pass->model, &price))
			charge.estimated = true;
		charge.cost = cost_sum(charge.cost, cost_of_tokens(&price, &pass->tokens));
		charge.input_tokens += tokens_input(&pass->tokens);
		charge.output_tokens += pass->tokens.of[TOKENS_OUTPUT];
	}
	charge.cost =
		cost_with_surcharges(asked_for, charge.cost, usage->priority, usage->regional);
	charge.cost = cost_sum(charge.cost, cost_of_searches(asked_for, usage->searches));
	charge.cost = amount_or(usage->cost, charge.cost);
	return charge;
}

/* The worst case, less what the reply has ruled out. */
static int64_t estimate(const struct meter_call *call, const struct usage *usage)
{
	const struct demand *demand = &call->demand;
	int64_t reserved = cost_at_worst(demand, call->limit);

	if (!usage->input_final || usage->pass_count != 1 || demand->unbounded)
		return reserved;
	struct tokens tokens = usage->passes[0].tokens;
	tokens.of[TOKENS_OUTPUT] = demand_output(demand, call->limit);
	return cost_with_surcharges(&demand->price, cost_of_tokens(&demand->price, &tokens),
				    usage->priority, usage->regional);
}

struct meter_charge meter_call_charge(struct meter_call *call, int status, bool reply_complete)
{
	struct usage usage = {
		.arena = &call->arena,
		.complete = reply_complete,
		.demand = &call->demand,
		.priority = call->demand.priority,
		.regional = call->demand.regional,
	};

	call->route->api->read_usage(&call->reply, &usage);
	if (usage.pass_count == 0 && !may_be_billed(status))
		return (struct meter_charge){0};
	/* Only a reseller's word on the cost overrides the stored prices. */
	if (!call->meter->reseller)
		usage.cost.set = false;

	struct meter_charge charge = price_usage(call, &usage);
	if (charge.estimated)
		charge.cost = MAX(charge.cost, estimate(call, &usage));
	return charge;
}
