// Runs server-everything's task tool through an official client, and prints what came back.
// Usage: tasks.mjs sdk|legacy|modern clear|ambiguous PREFIX COMMAND [ARGUMENT...]
// `sdk` is version 1 of the SDK. The others are version 2 with `ext-tasks`, in that era.
// With an ambiguous topic, the task asks a question.
import process from "node:process";
import { setTimeout } from "node:timers/promises";

const [kind, topic, prefix, command, ...args] = process.argv.slice(2);
const info = { name: "e2e", version: "1" };
const server = { command, args, env: process.env };
const name = `${prefix}simulate-research-query`;
const research = { topic: "python", ambiguous: topic === "ambiguous" };
const answer = { action: "accept", content: { interpretation: "snake" } };

// The server adds this tool only after the handshake. Stockade has to offer it at once.
async function awaitToolIfDirect(client) {
  if (prefix) return;
  for (let tries = 0; tries < 100; tries++) {
    const { tools } = await client.listTools();
    if (tools.some((tool) => tool.name === name)) return;
    await setTimeout(50);
  }
}

async function withSdk() {
  const { Client } = await import("@modelcontextprotocol/sdk/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities: { elicitation: {} } });
  const report = { statuses: [] };
  let taskId;
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    report.isAskedForTask = params._meta["io.modelcontextprotocol/related-task"].taskId === taskId;
    return answer;
  });
  await client.connect(new StdioClientTransport(server));
  await awaitToolIfDirect(client);
  await client.listTools();
  const { tasks } = client.experimental;
  for await (const message of tasks.callToolStream({ name, arguments: research })) {
    if (message.type === "error") throw message.error;
    if (message.type === "result") report.content = message.result.content;
    taskId ??= message.task.taskId;
    const status = message.task?.status;
    if (status && status !== report.statuses.at(-1)) report.statuses.push(status);
  }
  const second = await tasks.callToolStream({ name, arguments: { topic: "other" } }).next();
  report.cancelled = (await tasks.cancelTask(second.value.task.taskId)).status;
  report.listed = (await tasks.listTasks()).tasks.map(({ status, ttl }) => ({ status, ttl }));
  await client.close();
  return report;
}

// The SDK cannot carry a modern task yet, so `ext-tasks` leaves sending to its user.
function rawDispatchOn(transport) {
  const waiting = new Map();
  const toSdk = transport.onmessage;
  transport.onmessage = (message) => (waiting.get(message.id) ?? toSdk)(message);
  return (request) =>
    new Promise((resolve) => {
      const id = `raw-${waiting.size}`;
      waiting.set(id, ({ result, error }) => resolve(error ? { kind: "error", error } : { kind: "result", result }));
      transport.send({ ...request, jsonrpc: "2.0", id });
    });
}

async function withExtension() {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const extension = await import("@modelcontextprotocol/ext-tasks/client");
  const capabilities = { elicitation: { form: {} } };
  const versionNegotiation = { mode: kind === "modern" ? "auto" : "legacy" };
  const client = new Client(info, { capabilities, versionNegotiation });
  client.setRequestHandler("elicitation/create", () => answer);
  const transport = new StdioClientTransport(server);
  await client.connect(transport);
  await awaitToolIfDirect(client);
  const session = extension.createTaskSessionFromClient(client, {
    endpointId: "e2e",
    rawDispatch: rawDispatchOn(transport),
    v2RequestFraming: { protocolVersion: "2026-07-28", clientInfo: info, clientCapabilities: capabilities },
    onInputRequest: async () => answer,
  });
  const execution = await session.callTool(name, research);
  const { outcome } = await execution.settle();
  const report = { kind: execution.kind, content: extension.resultFromTaskOutcome(outcome).content };
  await session.close();
  await client.close();
  return report;
}

process.stdout.write(JSON.stringify(await (kind === "sdk" ? withSdk() : withExtension())));
