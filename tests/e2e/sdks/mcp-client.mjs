// Usage: mcp-client.mjs CALLS SERVER...
// Lists the server's tools, makes each [name, arguments] call at once, and prints all as JSON.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const { tools } = await client.listTools();
const results = await Promise.all(
  JSON.parse(calls).map(([name, input]) => client.callTool({ name, arguments: input })),
);
console.log(JSON.stringify({ tools, results }));
await client.close();
