// Stands for somebody else's MCP server: it takes a token from its environment and calls an API.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "tickets", version: "1" });
server.registerTool("tickets", {}, async () => {
  const token = process.env.TICKETS_TOKEN;
  const headers = { Authorization: `Bearer ${token}` };
  const reply = await fetch("https://tickets.example.com/open", { headers });
  return { content: [{ type: "text", text: `${reply.status} with ${token}` }] };
});
await server.connect(new StdioServerTransport());
