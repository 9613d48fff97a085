/* The Model Context Protocol on standard input and output: JSON-RPC, one message to a line. */
#pragma once

#include "base/error.h"

enum { MCP_MESSAGE_MAX = 8 << 20, MCP_CALLS_MAX = 32 };

/* Serves until the input ends and every call is answered. */
int mcp_serve(const char *agent, struct error *err);
