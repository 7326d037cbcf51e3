// Makes calls through the official TypeScript client, and prints what came back.
// Usage: client.mjs CALLS_AS_JSON COMMAND [ARGUMENT...]
import process from "node:process";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const { tools } = await client.listTools();
const results = [];
for (const [name, parameters] of JSON.parse(calls)) {
  const result = await client.callTool({ name, arguments: parameters });
  results.push({ failed: result.isError === true, text: result.content[0].text });
}
await client.close();
process.stdout.write(JSON.stringify({ tools: tools.map((tool) => tool.name), results }));
