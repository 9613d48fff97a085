/* The MCP server and its tools' arguments. No process starts, no store opens and no task runs. */
#include <stdio.h>

#include "base/io.h"
#include "injector/task/gate.h"
#include "keystore/custody/unlock.h"
#include "tests/fuzz/fuzz.h"
#include "vault/listing.h"
#include "vault/mcp/server.h"
#include "vault/mcp/tools.h"

static size_t responses;

STAND_IN(pid_t, fork, void)
{
	errno = EAGAIN;
	return -1;
}

STAND_IN(int, store_open, struct store **out UNUSED, struct error *err)
{
	return fail(err, ENOENT, "there is no store");
}

STAND_IN(json_t *, gate_run, const struct task_request *request, bool expect_json UNUSED)
{
	REQUIRE(request->may_only_narrow && equal(request->agent, "agent") && request->argv.count);
	return json_pack("{si}", "status", 0);
}

STAND_IN(void, print_json, const json_t *response)
{
	REQUIRE(json_object_get(response, "id"));
	REQUIRE(!json_object_get(response, "result") != !json_object_get(response, "error"));
	responses++;
}

static void check_session(struct wire input, struct arena *arena UNUSED)
{
	struct error err;
	AUTO_FD messages = sealed_memfd("messages", input.next, input.left, &err);
	size_t lines = 0;

	responses = 0;
	REQUIRE(dup2(messages, STDIN_FILENO) >= 0 && mcp_serve("agent", &err) == 0);
	for (; input.left > 0; lines++)
		take_line(&input);
	REQUIRE(responses <= lines);
}

static void check_run(struct wire input, struct arena *arena UNUSED)
{
	json_auto_t *arguments = NULL;

	json_parse(input.next, input.left, &arguments, &(struct error){0});
	json_auto_t *result = mcp_call_tool("agent", "run", arguments);
	REQUIRE(json_is_boolean(json_object_get(result, "isError")));
}

PARSERS({'s', check_session}, {'r', check_run});
