/* How a task ended: as data, and as a line or two for a terminal. */
#pragma once

#include "injector/task/refusals.h"
#include "keystore/agents.h"
#include "keystore/tasks.h"
#include "keystore/terms/budget.h"

/* See task_run(). message is why vault ended the task, or NULL. */
json_t *report_make(const struct task *ended, const struct refusals *refusals, const char *message);

/* For a task that did not start. */
json_t *report_refused(const struct error *cause);

/* The reverse: fails with the report's message if the task did not start. */
int report_as_failure(const json_t *report, struct error *err);

struct budget budget_of_day(const struct agent *agent);

/* remaining may be less than this budget leaves, where another cap is tighter. */
json_t *report_budget(const char *agent, const struct budget *budget, int64_t remaining);

/* Prints the message and, on a terminal, what was spent and refused. */
void report_tell(const json_t *report);
