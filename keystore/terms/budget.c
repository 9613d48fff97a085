#include "keystore/terms/budget.h"

#include <sys/param.h>

int64_t budget_remaining(const struct budget *budget)
{
	return MAX(0, budget->cap - budget->spent - budget->reserved);
}

/* A request with no bound needs only something left, since it may pass the cap anyway. */
static int64_t least_needed(const struct admission *admission)
{
	return admission->unbounded ? 1 : admission->minimum;
}

bool budget_could_admit(const struct budget *budget, const struct admission *admission)
{
	return least_needed(admission) <= MAX(0, budget->cap - budget->spent);
}

int64_t budget_grant(const struct budget *budget, const struct admission *admission)
{
	int64_t remaining = budget_remaining(budget);

	if (least_needed(admission) > remaining)
		return -1;
	if (budget->reserved == 0 && admission->wanted <= remaining)
		return admission->wanted;
	/* Agents run several calls at once, each asking for far more than it will use. */
	int64_t share = MAX(remaining / (budget->reserved ? 4 : 2), 2 * admission->minimum);
	return MAX(admission->minimum, MIN(admission->wanted, MIN(share, remaining)));
}
