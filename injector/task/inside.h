/* What the command can do from inside a task, by way of the supervisor's socket. */
#pragma once

#include "injector/task/task.h"

bool inside_task(void);

/* See task_run(). */
int inside_run_subtask(const struct task_request *request, json_t **report, struct error *err);

/* An object with task, agent, cap_usd, spent_usd, reserved_usd, remaining_usd and requests. */
int inside_budget(json_t **budget, struct error *err);

/* Always fails, once the supervisor has recorded that the task tried this command. */
int inside_refuse(const char *command, struct error *err);
