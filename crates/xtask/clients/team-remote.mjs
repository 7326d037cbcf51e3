// A server from the official SDK over Streamable HTTP, which wants a header. Prints its port.
import http from "node:http";
import process from "node:process";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const listener = http.createServer(async (request, response) => {
  if (request.headers["x-team"] !== "blue") return response.writeHead(400).end();
  const server = new McpServer({ name: "tracker", version: "1" });
  server.registerTool("tickets", {}, () => ({ content: [{ type: "text", text: "no tickets" }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
listener.listen(0, "127.0.0.1", () => process.stdout.write(`${listener.address().port}\n`));
process.stdin.on("end", () => process.exit()).resume();
