/* One task, from its request to its report. */
#pragma once

#include "keystore/store.h"
#include "keystore/terms/policy.h"

enum { STATUS_TIMEOUT = 124, STATUS_REFUSED = 125, STATUS_SIGNALLED = 128, STATUS_KILLED = 137 };

struct task_request {
	const char *agent; /* NULL for the default one or, inside a task, the parent's */
	struct strings argv;
	struct policy options;
	const char *const *environment; /* the caller's */
	int streams[3];                 /* the caller's input, output and errors */
	/* The request comes from a model: it cannot replace even a built-in default. */
	bool may_only_narrow;
	/* A program collects the output: nothing is added to it, and its size has a limit. */
	bool is_captured;
	/* Unless 0: a signal that ends a top task at once and, unlike SIGKILL, leaves time to tidy.
	 */
	int cancel_signal;
};

enum { CAPTURED_OUTPUT_DEFAULT = 1 << 20, CAPTURED_OUTPUT_MAX = 64 << 20 };

/*
 * Runs the task to its end; inside a task, as a sub-task. A failure means that the command did
 * not start. The report is an object with task, agent, status, reason, spent_usd, cap_usd,
 * requests and refusals.
 */
int task_run(const struct task_request *asked, json_t **report, struct error *err);

static inline int report_status(const json_t *report)
{
	return (int)json_integer_value(json_object_get(report, "status"));
}
