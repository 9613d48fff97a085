#include "vault/command.h"
#include "vault/mcp/server.h"

static int run(const struct invocation *call, struct error *err)
{
	return mcp_serve(invocation_agent(call), err);
}

const struct command command_mcp = {
	.name = "mcp",
	.summary = "Serve list_secrets, run and budget to an agent, over MCP on stdio",
	.details = "Commands run in this directory, under the agent's policy.",
	.example = "claude mcp add vault -- vault mcp --agent coder",
	.takes_agent = true,
	.run = run,
};
