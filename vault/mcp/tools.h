/* The tools that `vault mcp` offers a model. None of them returns a secret's value. */
#pragma once

#include <signal.h>

#include "base/json.h"

/* The result of tools/list. */
json_t *mcp_describe_tools(void);

bool mcp_has_tool(const char *name);

/* The result of tools/call; a failure is a result too. It may run a whole task. */
json_t *mcp_call_tool(const char *agent, const char *name, json_t *arguments);

/* Ends a process that is in mcp_call_tool(), once any task of its is dead and tidied up after. */
#define MCP_CANCEL_SIGNAL (SIGRTMIN + 1)
