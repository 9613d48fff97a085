/* How much of a budget one request may reserve. Pure. */
#pragma once

#include "keystore/terms/request.h"

struct budget {
	int64_t cap;
	int64_t spent;
	int64_t reserved;
};

/* Neither spent nor reserved; never negative. */
int64_t budget_remaining(const struct budget *budget);

/* Whether the request could be admitted once all open reservations have settled at no cost. */
bool budget_could_admit(const struct budget *budget, const struct admission *admission);

/* What to reserve now, or -1 if the request must wait. */
int64_t budget_grant(const struct budget *budget, const struct admission *admission);
