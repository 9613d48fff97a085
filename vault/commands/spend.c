#include <stdio.h>

#include "keystore/custody/unlock.h"
#include "keystore/fleet/machines.h"
#include "keystore/ledger.h"
#include "vault/listing.h"
#include "vault/support/audit_options.h"

struct options {
	const char *by;
	const char *since;
};

static const struct option_spec spend_options[] = {
	{"by", OPTION_TEXT, offsetof(struct options, by), "WHAT",
	 "One row for each task (the default), agent, model or UTC day"},
	{"since", OPTION_TEXT, offsetof(struct options, since), "WHEN",
	 "From that UTC day on: 7d, 2030-01-31"},
	{0},
};

#define TOTALS                                                                                    \
	{"REQUESTS", "requests"}, {"TOKENS IN", "input_tokens"}, {"TOKENS OUT", "output_tokens"}, \
		{"SPENT", "spent_usd", format_dollars_cell},                                      \
	{                                                                                         \
		"OF IT ESTIMATED", "estimated_usd", format_dollars_cell                           \
	}

/* Rows are grouped by the first column. */
static const struct column *const views[] = {
	(const struct column[]){{"TASK", "task"}, {"AGENT", "agent"}, {"DAY", "day"}, TOTALS, {0}},
	(const struct column[]){{"AGENT", "agent"}, TOTALS, {0}},
	(const struct column[]){{"MODEL", "model"}, TOTALS, {0}},
	(const struct column[]){{"DAY", "day"}, TOTALS, {0}},
};

static const struct column *find_view(const char *by)
{
	for (size_t i = 0; i < COUNT_OF(views); i++)
		if (!by || equal(by, views[i]->key))
			return views[i];
	return NULL;
}

static json_t *spending_json(const struct spending *spending)
{
	struct formatted day = format_time(spending->day);

	day.text[strcspn(day.text, "T")] = '\0';
	return json_pack("{so so so ss sI sI sI so so}", "task", json_text(spending->task), "agent",
			 json_text(spending->agent), "model", json_text(spending->model), "day",
			 day.text, "requests", (json_int_t)spending->requests, "input_tokens",
			 (json_int_t)spending->input_tokens, "output_tokens",
			 (json_int_t)spending->output_tokens, "spent_usd",
			 json_dollars(spending->spent), "estimated_usd",
			 json_dollars(spending->estimated));
}

static void add(struct spending *total, const struct spending *part)
{
	total->requests += part->requests;
	total->input_tokens += part->input_tokens;
	total->output_tokens += part->output_tokens;
	total->spent += part->spent;
	total->estimated += part->estimated;
}

/* Sums each group into its first member, in whole units, and gives their rows. */
static json_t *group(struct spending *all, size_t count, const struct column *view)
{
	json_auto_t *firsts = json_object();
	json_t *rows = json_array(), *first = NULL;
	const char *key = NULL;

	for (size_t i = 0; i < count; i++) {
		json_auto_t *row = spending_json(&all[i]);
		key = json_text_at(row, view->key);
		if ((first = json_object_get(firsts, key ? key : "")))
			add(&all[json_integer_value(first)], &all[i]);
		else
			json_object_set_new(firsts, key ? key : "", json_integer((json_int_t)i));
	}
	json_object_foreach (firsts, key, first) {
		json_auto_t *whole = spending_json(&all[json_integer_value(first)]);
		json_t *row = json_object();
		for (const struct column *column = view; column->title; column++)
			json_object_set(row, column->key, json_object_get(whole, column->key));
		json_array_append_new(rows, row);
	}
	return rows;
}

static void print_total(int64_t total)
{
	json_auto_t *dollars = json_dollars(total);
	AUTO(buffer) text = {0};

	format_dollars_cell(&text, dollars, NULL);
	printf("Total: %s\n", text.bytes);
}

static int run(const struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	const struct column *view = find_view(options->by);
	AUTO(store) *store = NULL;
	struct spending *all = NULL;
	size_t count = 0, kept = 0;
	int64_t since = 0, total = 0;

	if (!view)
		return fail(err, EINVAL, "--by takes task, agent, model or day");
	if (options->since && parse_moment(options->since, &since, err) < 0)
		return fail_within(err, "--since");
	TRY(store_open(&store, err));
	TRY(fleet_reap(store, err));
	TRY(ledger_list(store, call->agent, call->arena, &all, &count, err));
	for (size_t i = 0; i < count; i++)
		if (all[i].day + DAY > since) {
			total += all[i].spent;
			all[kept++] = all[i];
		}

	json_auto_t *rows = group(all, kept, view);
	listing_print(rows, view, call->json, "Nothing has been spent.");
	if (!call->json && json_array_size(rows) > 1)
		print_total(total);
	return 0;
}

const struct command command_spend = {
	.name = "spend",
	.summary = "Show what was spent",
	.details = "A task's row leaves out its sub-tasks, so the rows add up to the bill.",
	.example = "vault spend --by model --since 7d",
	.takes_agent = true,
	.takes_json = true,
	.groups = {{spend_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
