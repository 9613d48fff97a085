#include "vault/mcp/tools.h"

#include "base/io.h"
#include "base/text.h"
#include "injector/task/gate.h"
#include "injector/task/plan.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "vault/support/budget.h"

struct tool {
	const char *name;
	const char *description;
	bool read_only;
	json_t *(*schema)(void);
	/* *out is an object. If it is set when the call fails, it describes the failure. */
	int (*call)(const char *agent, json_t *arguments, json_t **out, struct error *err);
};

static json_t *no_arguments(void)
{
	return json_pack("{ss s{}}", "type", "object", "properties");
}

static json_t *describe_secret(const struct entry *entry)
{
	const struct binding *binding = &entry->binding;

	return json_pack("{ss ss so so so}", "name", entry->name, "kind",
			 binding_kind_name(binding), "hosts", json_strings(&binding->hosts),
			 "allow", json_strings(&binding->allow), "ask",
			 json_strings(&binding->ask));
}

/* Lists what `run` could be given. */
static int list_secrets(const char *agent_name, json_t *arguments UNUSED, json_t **out,
			struct error *err)
{
	AUTO(store) *store = NULL;
	AUTO(arena) arena = {0};
	struct agent agent;
	struct entry *entries = NULL;
	size_t count = 0;

	TRY(store_open(&store, err));
	TRY(agent_get(store, agent_name, &arena, &agent, err));
	TRY(entry_list(store, agent_name, &arena, &entries, &count, err));

	const struct task_request request = {.may_only_narrow = true};
	const struct bounds bounds = {.agent = agent_name, .policy = &agent.policy};
	const struct policy everything = {.memfd = strings_split(&arena, "*", "")};
	json_t *secrets = json_array();
	for (size_t i = 0; i < count; i++)
		if (plan_entry(&request, &bounds, &everything, &entries[i], err) > 0)
			json_array_append_new(secrets, describe_secret(&entries[i]));
	*out = json_pack("{so}", "secrets", secrets);
	return 0;
}

static int budget(const char *agent, json_t *arguments UNUSED, json_t **out, struct error *err)
{
	return budget_of_agent(agent, out, err);
}

/* What `run` takes beside the task options. */
struct run_arguments {
	struct strings command;
	const char *input;
	bool expect_json;
};

static const struct option_spec run_options[] = {
	{"command", OPTION_LIST, offsetof(struct run_arguments, command), "WORD",
	 "The program and its arguments. No shell reads them: for $VARIABLES use sh -c"},
	{"stdin", OPTION_TEXT, offsetof(struct run_arguments, input), "TEXT", "Its standard input"},
	{"expect-json", OPTION_FLAG, offsetof(struct run_arguments, expect_json), NULL,
	 "Return the output only if it is one JSON value"},
	{0},
};

static json_t *option_schema(const struct option_spec *option)
{
	static const char *const types[] = {
		[OPTION_FLAG] = "boolean",    [OPTION_TEXT] = "string",   [OPTION_LIST] = "array",
		[OPTION_SWITCH] = "boolean",  [OPTION_COUNT] = "integer", [OPTION_MONEY] = "number",
		[OPTION_DURATION] = "string", [OPTION_SIZE] = "string",
	};
	json_t *schema =
		json_pack("{ss ss}", "type", types[option->type], "description", option->help);

	if (option->type == OPTION_LIST)
		json_object_set_new(schema, "items", json_pack("{ss}", "type", "string"));
	return schema;
}

static json_t *run_schema(void)
{
	const struct option_spec *const tables[] = {run_options, policy_options};
	json_t *properties = json_object();

	for (size_t i = 0; i < COUNT_OF(tables); i++)
		for (const struct option_spec *option = tables[i]; option->name; option++)
			if (policy_option_is_for_tasks(option))
				json_object_set_new(properties, option->name,
						    option_schema(option));
	return json_pack("{ss so s[s] sb}", "type", "object", "properties", properties, "required",
			 "command", "additionalProperties", false);
}

static int read_run_arguments(json_t *arguments, struct arena *arena, struct run_arguments *run,
			      struct policy *options, struct error *err)
{
	json_auto_t *own = json_object();
	json_auto_t *rest = json_copy(arguments);

	for (const struct option_spec *option = run_options; option->name; option++) {
		json_object_set(own, option->name, json_object_get(arguments, option->name));
		json_object_del(rest, option->name);
	}
	if (json_array_size(json_object_get(own, "command")) == 0)
		return fail(err, EINVAL,
			    "command must be an array: the program, then its arguments");
	TRY(options_from_json(run_options, run, own, arena, err));
	return options_from_json(policy_options, options, rest, arena, err);
}

static int run(const char *agent, json_t *arguments, json_t **out, struct error *err)
{
	AUTO(arena) arena = {0};
	struct run_arguments own = {0};
	struct task_request request = {
		.agent = agent,
		.environment = (const char *const *)environ,
		.may_only_narrow = true,
		.cancel_signal = MCP_CANCEL_SIGNAL,
	};

	TRY(read_run_arguments(arguments, &arena, &own, &request.options, err));
	AUTO_FD input =
		sealed_memfd("vault-stdin", own.input, own.input ? strlen(own.input) : 0, err);
	TRY(input);
	request.argv = own.command;
	request.streams[STDIN_FILENO] = input;
	*out = gate_run(&request, own.expect_json);
	return report_status(*out) == 0 ? 0 : -ECANCELED;
}

static const struct tool tools[] = {
	{"list_secrets", "List the secrets that run can use: names and scopes, never values.", true,
	 no_arguments, list_secrets},
	{"run",
	 "Run a command in a sandbox. For each brokered secret, $NAME holds a token that works "
	 "only on that secret's hosts. Options can only narrow the agent's policy. Secrets are "
	 "masked in the output.",
	 false, run_schema, run},
	{"budget", "Show the agent's spend today, what is left, and the cap of one task.", true,
	 no_arguments, budget},
};

json_t *mcp_describe_tools(void)
{
	json_t *list = json_array();

	for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++)
		json_array_append_new(list, json_pack("{ss ss so s{sb}}", "name", tool->name,
						      "description", tool->description,
						      "inputSchema", tool->schema(), "annotations",
						      "readOnlyHint", tool->read_only));
	return json_pack("{so}", "tools", list);
}

static const struct tool *find_tool(const char *name)
{
	for (const struct tool *tool = tools; name && tool < tools + COUNT_OF(tools); tool++)
		if (equal(tool->name, name))
			return tool;
	return NULL;
}

bool mcp_has_tool(const char *name)
{
	return find_tool(name) != NULL;
}

json_t *mcp_call_tool(const char *agent, const char *name, json_t *arguments)
{
	AUTO(buffer) text = {0};
	json_t *data = NULL;
	struct error err = {0};
	bool failed = find_tool(name)->call(agent, arguments, &data, &err) < 0;
	AUTO_FREE char *cause = text_with_command_name(err.message);

	if (data)
		json_append(&text, data);
	return json_pack("{s[{ss so}] so* sb}", "content", "type", "text", "text",
			 json_text(data ? text.bytes : cause), "structuredContent", data, "isError",
			 failed);
}
