/* What an agent may still spend. */
#pragma once

#include "base/json.h"

/* An object with agent, cap_usd, spent_usd, reserved_usd and remaining_usd for today, and
 * task_cap_usd. */
int budget_of_agent(const char *name, json_t **out, struct error *err);
