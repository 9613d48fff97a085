/* The output gate: a task's output as data for a calling program, or not at all. */
#pragma once

#include "injector/task/task.h"

/*
 * Runs the task with its output collected, and returns its report with stdout and stderr added as
 * text. It does not fail: a task that did not start has the reason "refused". With expect_json,
 * unless stdout is one whole JSON value, the report has neither text and says why.
 */
json_t *gate_run(const struct task_request *request, bool expect_json);
