#include <stdio.h>

#include "injector/redact/relay.h"
#include "injector/task/gate.h"
#include "injector/task/report.h"
#include "vault/command.h"
#include "vault/listing.h"

struct exec_options {
	struct policy policy;
	bool no_secrets;
	bool expect_json;
};

static const struct option_spec exec_options[] = {
	{"no-secrets", OPTION_FLAG, offsetof(struct exec_options, no_secrets), NULL,
	 "Give no secret and no token"},
	{"expect-json", OPTION_FLAG, offsetof(struct exec_options, expect_json), NULL,
	 "Pass output on only if it is one JSON value"},
	{0},
};

static void pass_on(const json_t *report, const char *key, FILE *stream)
{
	const json_t *text = json_object_get(report, key);

	if (text)
		fwrite(json_string_value(text), 1, json_string_length(text), stream);
}

static int run(const struct invocation *call, struct error *err)
{
	const struct exec_options *options = call->options;
	json_auto_t *report = NULL;
	struct task_request request = {
		.agent = call->agent,
		.argv = call->operands,
		.options = options->policy,
		.environment = (const char *const *)environ,
		.streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
	};

	if (options->no_secrets && (request.options.env.items || request.options.memfd.items))
		return fail(err, EINVAL, "--no-secrets contradicts --env and --memfd; drop one");
	if (options->no_secrets)
		request.options.env = strings_none();
	if (call->json || options->expect_json)
		report = gate_run(&request, options->expect_json);
	else
		TRY(task_run(&request, &report, err));

	if (call->json) {
		print_json(report);
	} else {
		pass_on(report, "stdout", stdout);
		pass_on(report, "stderr", stderr);
		report_tell(report);
	}
	relay_die_if_interrupted(report_status(report));
	return report_status(report);
}

const struct command command_exec = {
	.name = "exec",
	.operands = "-- COMMAND...",
	.summary = "Run a command in a sandbox, on tokens instead of keys",
	.example = "vault exec --cap 5 -- claude",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.takes_agent = true,
	.takes_json = true,
	.works_in_task = true,
	.wraps_command = true,
	.groups = {{policy_options, offsetof(struct exec_options, policy)}, {exec_options}},
	.options_size = sizeof(struct exec_options),
	.run = run,
};
