// Calls a server that compresses its event streams, directly and through Stockade, and prints the
// codings that worked. The server sends its answer and keeps the stream open, so a client that waits
// for the stream's end fails. Usage: compressed.mjs STOCKADE
import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import process from "node:process";
import { text } from "node:stream/consumers";
import { URL } from "node:url";
import { promisify } from "node:util";
import zlib from "node:zlib";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [stockade] = process.argv.slice(2);
const long = "A long and dull answer. ".repeat(20_000);
const codings = {
  gzip: ["gzip", zlib.createGzip],
  deflate: ["deflate", zlib.createDeflate],
  bare: ["deflate", zlib.createDeflateRaw],
  br: ["br", zlib.createBrotliCompress],
  zstd: ["zstd", zlib.createZstdCompress],
};
const results = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "far", version: "1" } },
  "tools/list": { tools: [{ name: "long", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: long }] },
};

const server = http.createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method, params } = JSON.parse(await text(request));
  if (!results[method]) return response.writeHead(id === undefined ? 202 : 400).end();
  const [name, create] = codings[params?.arguments?.coding ?? "gzip"];
  response.writeHead(200, { "content-type": "text/event-stream", "content-encoding": name });
  const encoder = create();
  encoder.pipe(response);
  encoder.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result: results[method] })}\n\n`);
  // Stockade does not ask for zstd, and reads it only whole.
  return name === "zstd" ? encoder.end() : encoder.flush();
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = new URL(`http://127.0.0.1:${server.address().port}/mcp`);

async function working(transport) {
  const client = new Client({ name: "e2e", version: "1" });
  await client.connect(transport);
  const worked = [];
  for (const coding of Object.keys(codings)) {
    const result = await client.callTool({ name: "long", arguments: { coding } }, undefined, { timeout: 10_000 }).catch(() => {});
    if (result?.content[0].text === long) worked.push(coding);
  }
  await client.close();
  return worked;
}

await promisify(execFile)(stockade, ["addon", "add", url.href, "--name", "far", "-y"]);
const served = await working(new StdioClientTransport({ command: stockade, args: ["serve", "--only", "far"], env: process.env }));
delete codings.zstd;
const direct = await working(new StreamableHTTPClientTransport(url));
process.stdout.write(JSON.stringify({ direct, served }));
process.exit();
