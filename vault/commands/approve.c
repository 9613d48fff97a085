#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/listing.h"
#include "vault/support/approval.h"

static const struct option_spec options[] = {
	{"for-task", OPTION_FLAG, 0, NULL, "Also the task's later requests on that host and route"},
	{0},
};

static const struct column columns[] = {
	{"ID", "id"},     {"AGENT", "agent"}, {"TASK", "task"},       {"METHOD", "method"},
	{"HOST", "host"}, {"PATH", "path"},   {"EXCERPT", "excerpt"}, {0},
};

static json_t *describe(const struct approval *approval)
{
	const struct question *question = &approval->question;
	const struct request_summary *request = &question->request;

	return json_pack("{ss ss ss so so so so so so so}", "id", approval->id, "agent",
			 approval->agent, "task", approval->task, "asked",
			 json_time(approval->asked), "secret", json_text(request->secret), "method",
			 json_text(request->method), "host", json_text(request->host), "path",
			 json_text(request->path), "route", json_text(question->route), "excerpt",
			 json_text(question->excerpt));
}

static int list_waiting(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	json_auto_t *rows = json_array();
	struct approval *waiting = NULL;
	size_t count = 0;

	TRY(store_open(&store, err));
	TRY(approval_list(store, call->arena, &waiting, &count, err));
	for (size_t i = 0; i < count; i++)
		json_array_append_new(rows, describe(&waiting[i]));
	listing_print(rows, columns, call->json, "Nothing is waiting.");
	return 0;
}

static int run(const struct invocation *call, struct error *err)
{
	const bool *for_task = call->options;

	if (call->operands.count > 0)
		return approval_decide(call->operands.items[0],
				       *for_task ? APPROVE_FOR_TASK : APPROVE_ONCE, err);
	if (*for_task)
		return fail(err, EINVAL, "--for-task needs an ID; `vault approve` lists them");
	return list_waiting(call, err);
}

const struct command command_approve = {
	.name = "approve",
	.operands = "[ID]",
	.summary = "List the requests that wait for you, or let one through",
	.details = "An approval covers exactly the request shown, once.",
	.example = "vault approve 3f9c01ab",
	.max_operands = 1,
	.takes_json = true,
	.groups = {{options}},
	.options_size = sizeof(bool),
	.run = run,
};
