/* How a task ended: as data, and as a line or two for a terminal. */
#pragma once

#include "injector/task/refusals.h"
#include "keystore/tasks.h"

/* See task_run(). message is why vault ended the task, or NULL. */
json_t *report_make(const struct task *ended, const struct refusals *refusals, const char *message);

/* For a task that did not start. */
json_t *report_refused(const struct error *cause);

/* Prints the message and, on a terminal, what was spent and refused. */
void report_tell(const json_t *report);
