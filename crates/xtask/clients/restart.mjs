// Calls `server-everything` from an official client while the server restarts, directly and through
// Stockade, and prints each call's outcome. Usage: restart.mjs STOCKADE streamableHttp|sse
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, URL } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [stockade, form] = process.argv.slice(2);
const program = fileURLToPath(new URL("node_modules/.bin/mcp-server-everything", import.meta.url));
// The check has a network of its own, so the server's usual port is free.
const url = new URL(form === "sse" ? "/sse" : "/mcp", "http://127.0.0.1:3001");

let server;
async function start() {
  server = spawn(process.execPath, [program, form], { stdio: ["ignore", "ignore", "pipe"] });
  await new Promise((resolve) => server.stderr.on("data", (text) => text.includes("3001") && resolve()));
}
async function stop() {
  server.kill("SIGKILL");
  await once(server, "exit");
}
process.on("exit", () => server.kill("SIGKILL"));

async function connect(transport) {
  const client = new Client({ name: "e2e", version: "1" });
  await client.connect(transport);
  return client;
}

function call(client, name, args, options) {
  const outcome = (result) => (result.isError ? `failed: ${result.content[0].text}` : "ok");
  return client.callTool({ name, arguments: args }, undefined, options).then(outcome, (error) => `failed: ${error}`);
}
const echo = (client, options) => call(client, "echo", { message: "hello" }, options);
const echoes = (client) => Promise.all(Array.from({ length: 5 }, () => echo(client)));

await start();
execFileSync(stockade, ["addon", "add", url.href, "--name", "far", "-y"]);
const direct = await connect(form === "sse" ? new SSEClientTransport(url) : new StreamableHTTPClientTransport(url));
const served = await connect(new StdioClientTransport({ command: stockade, args: ["serve", "--only", "far"], env: process.env }));
const report = { directBefore: await echo(direct), calls: [await echo(served)] };

await stop();
await start();
report.calls.push(...(await echoes(served)));
report.directAfter = await echo(direct, { timeout: 1000 });

await stop();
await sleep(100);
const whileDown = echoes(served);
await start();
report.calls.push(...(await whileDown));

// The call would end well if it were sent again.
let begun;
const hasBegun = new Promise((resolve) => (begun = resolve));
const long = call(served, "trigger-long-running-operation", { duration: 3, steps: 30 }, { onprogress: () => begun() });
await hasBegun;
await stop();
await start();
report.interrupted = await long;
report.calls.push(await echo(served));

process.stdout.write(JSON.stringify(report));
await served.close();
process.exit();
