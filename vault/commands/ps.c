#include <stdio.h>

#include "keystore/custody/unlock.h"
#include "keystore/fleet/machines.h"
#include "vault/command.h"
#include "vault/listing.h"
#include "vault/support/kill.h"

enum { BAR_WIDTH = 20 };

struct options {
	bool watch;
};

static const struct option_spec ps_options[] = {
	{"watch", OPTION_FLAG, offsetof(struct options, watch), NULL, "Show it again every second"},
	{0},
};

static void format_branch(struct buffer *cell, const json_t *id, const json_t *row)
{
	int depth = (int)json_integer_value(json_object_get(row, "depth"));

	if (depth)
		buffer_printf(cell, "%*s`- ", 3 * (depth - 1), "");
	buffer_append_text(cell, json_string_value(id));
}

static void format_age(struct buffer *cell, const json_t *value, const json_t *row UNUSED)
{
	long long seconds = json_integer_value(value);

	buffer_printf(cell, "%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

/* '#' is spent and '+' is reserved. */
static void format_bar(struct buffer *cell, const json_t *cap, const json_t *row)
{
	double spent = json_number_value(json_object_get(row, "spent_usd"));
	double held = spent + json_number_value(json_object_get(row, "reserved_usd"));

	buffer_append_text(cell, "[");
	for (int i = 0; i < BAR_WIDTH; i++) {
		double middle = json_number_value(cap) * (i + 0.5) / BAR_WIDTH;
		buffer_append_text(cell, middle < spent ? "#" : middle < held ? "+" : ".");
	}
	buffer_append_text(cell, "]");
}

#define COLUMNS                                                                              \
	{"TASK", "task", format_branch}, {"AGENT", "agent"}, {"MACHINE", "machine"},         \
		{"PROGRAM", "program"}, {"STATE", "state"}, {"TIME", "seconds", format_age}, \
		{"REQUESTS", "requests"}, {"SPENT", "spent_usd", format_dollars_cell},       \
	{                                                                                    \
		"CAP", "cap_usd", format_dollars_cell                                        \
	}

static const struct column columns[] = {COLUMNS, {0}};
static const struct column watch_columns[] = {COLUMNS, {"BUDGET", "cap_usd", format_bar}, {0}};

static json_t *task_row(const struct task *task, int64_t now)
{
	bool expired = task->expires.set && task->expires.value <= now;
	json_t *secrets = json_array();

	for (size_t i = 0; i < task->grant_count; i++)
		json_array_append_new(secrets, json_text(task->grants[i].name));
	return json_pack(
		"{ss ss so so si so so ss so sI so sI so so so}", "task", task->id, "agent",
		task->agent, "parent", json_text(task->parent), "machine", json_text(task->machine),
		"pid", (int)task->processes[TASK_SUPERVISOR].pid, "program",
		json_text(task->program), "workspace", json_text(task->workspace), "state",
		task->revoked ? "revoked"
		: expired     ? "expired"
			      : "running",
		"started", json_time(task->started), "seconds",
		(json_int_t)((now - task->started) / SECOND), "secrets", secrets, "requests",
		(json_int_t)task->requests, "spent_usd", json_dollars(task->spent), "reserved_usd",
		json_dollars(task->reserved), "cap_usd", json_dollars(task->cap));
}

/* Appends the rows whose parent is that one, each followed by its own sub-tasks. */
static void append_tree(json_t *rows, json_t *by_id, const json_t *parent, int depth)
{
	const char *id = NULL;
	json_t *row = NULL;

	json_object_foreach (by_id, id, row)
		if (json_object_get(by_id, json_text_at(row, "parent")) == parent) {
			json_object_set_new(row, "depth", json_integer(depth));
			json_array_append(rows, row);
			append_tree(rows, by_id, row, depth + 1);
		}
}

static int list_running(struct store *store, const char *agent, json_t *rows, struct error *err)
{
	AUTO(arena) arena = {0};
	json_auto_t *by_id = json_object();
	struct task *tasks = NULL;
	size_t count = 0;

	TRY(fleet_reap(store, err));
	TRY(task_list(store, agent, true, &arena, &tasks, &count, err));
	for (size_t i = 0; i < count; i++)
		/* A stopped supervisor records its killed task's end only when it is resumed. */
		if (!tasks[i].revoked || !tasks[i].local || !task_is_dead(&tasks[i], 0))
			json_object_set_new(by_id, tasks[i].id,
					    task_row(&tasks[i], sql_now(store_db(store))));
	append_tree(rows, by_id, NULL, 0);
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	bool watch = ((const struct options *)call->options)->watch;
	AUTO(store) *store = NULL;

	TRY(store_open(&store, err));
	do {
		json_auto_t *rows = json_array();
		TRY(list_running(store, call->agent, rows, err));
		if (watch && !call->json && isatty(STDOUT_FILENO))
			fputs("\033[H\033[J", stdout);
		listing_print(rows, watch ? watch_columns : columns, call->json,
			      "No tasks are running.");
	} while (watch && fflush(stdout) == 0 && sleep(1) == 0);
	return 0;
}

const struct command command_ps = {
	.name = "ps",
	.summary = "Show the running tasks, each above its sub-tasks",
	.details = "In the budget bar of --watch, # is spent and + is reserved for requests under "
		   "way.",
	.example = "vault ps --watch",
	.takes_agent = true,
	.takes_json = true,
	.groups = {{ps_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
