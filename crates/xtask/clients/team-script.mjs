// A project's own server, with no dependency. Its tool tells where it runs, and on which Node.
import process from "node:process";
import { createInterface } from "node:readline";

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "script", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "where", description: `Runs in ${process.cwd()}`, inputSchema: { type: "object" } }],
  }),
  "tools/call": () => ({ content: [{ type: "text", text: `${process.cwd()} ${process.execPath}` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = results[method]
    ? { result: results[method](params) }
    : { error: { code: -32601, message: "unknown method" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
}
