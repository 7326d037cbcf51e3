// A server from the official SDK on the transport of 2024-11-05, behind TLS, and a proxy that is the
// only way to its name. Prints the proxy's port. Usage: far.mjs KEY CERTIFICATE
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import process from "node:process";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";

const [key, cert] = process.argv.slice(2).map((path) => readFileSync(path));
const sessions = new Map();
const far = https.createServer({ key, cert }, async (request, response) => {
  const session = sessions.get(request.url.split("sessionId=")[1]);
  if (request.headers["x-team"] !== "blue") return response.writeHead(400).end();
  if (session) return session.handlePostMessage(request, response);
  if (request.method !== "GET") return response.writeHead(405).end();
  const transport = new SSEServerTransport("/messages", response);
  sessions.set(transport.sessionId, transport);
  const server = new McpServer({ name: "far", version: "1" });
  server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "from afar" }] }));
  await server.connect(transport);
});

const proxy = http.createServer().on("connect", (_, socket) => {
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  far.emit("connection", socket);
});
proxy.listen(0, "127.0.0.1", () => process.stdout.write(`${proxy.address().port}\n`));
process.stdin.on("end", () => process.exit()).resume();
