// Takes an official TypeScript client through many sessions, and prints each step's outcome.
// Usage: quirks.mjs v1|v2|v2-auto SESSIONS_FILE
import { readFileSync } from "node:fs";
import process from "node:process";
import { clearTimeout, setTimeout } from "node:timers";
import { URL } from "node:url";

const SESSIONS_AT_ONCE = 6;
const MAX_PAGES = 5;
const [version, file] = process.argv.slice(2);
const isV1 = version === "v1";
const modules = isV1
  ? ["index", "stdio", "streamableHttp", "sse"].map((name) => `sdk/client/${name}.js`)
  : ["client", "client/stdio"];
const sdk = {};
for (const name of modules) Object.assign(sdk, await import(`@modelcontextprotocol/${name}`));

function transportFor({ command, env, cwd, url }) {
  if (command) {
    const [program, ...args] = command;
    return new sdk.StdioClientTransport({ command: program, args, env, cwd, stderr: "ignore" });
  }
  const Transport = url.includes("/sse/") ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
  return new Transport(new URL(url));
}

async function outcome(seconds, step) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, seconds * 1000, "no answer")));
  const failure = (error) =>
    /^(Mcp|Protocol)Error$/.test(error.name) ? `error ${error.code}` : "refused";
  const result = await Promise.race([step().catch(failure), late]);
  clearTimeout(timer);
  return result;
}

async function list(client, method, key, field) {
  const names = [];
  let cursor;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client[method](cursor ? { cursor } : undefined);
    names.push(...page[key].map((item) => item[field]));
    cursor = page.nextCursor;
    if (!cursor) return `[${names.join(" ")}]`;
  }
  return "endless";
}

async function call(client, name) {
  const result = await client.callTool({ name, arguments: {} });
  return result.isError ? "failed" : `text ${result.content[0]?.text ?? ""}`.toWellFormed();
}

async function complete(client, name) {
  const params = { ref: { type: "ref/prompt", name }, argument: { name: "a", value: "" } };
  return `[${(await client.complete(params)).completion.values.join(" ")}]`;
}

async function run(session) {
  const options = version === "v2-auto" ? { versionNegotiation: { mode: "auto" } } : {};
  const client = new sdk.Client({ name: "quirks", version: "1" }, options);
  const { prefix, seconds } = session;
  const steps = {
    connect: () => client.connect(transportFor(session)).then(() => "done"),
    tools: () => list(client, "listTools", "tools", "name"),
    call: () => call(client, `${prefix}t`),
    next_call: () => call(client, `${prefix}ok`),
    prompts: () => list(client, "listPrompts", "prompts", "name"),
    resources: () => list(client, "listResources", "resources", "uri"),
    templates: () => list(client, "listResourceTemplates", "resourceTemplates", "uriTemplate"),
    complete: () => complete(client, `${prefix}ok`),
  };
  if (prefix) steps.neighbour = () => call(client, "well__t");
  const outcomes = {};
  for (const [name, step] of Object.entries(steps)) {
    outcomes[name] = await outcome(seconds, step);
    if (outcomes.connect !== "done") break;
  }
  await outcome(seconds, () => client.close());
  return outcomes;
}

const sessions = JSON.parse(readFileSync(file, "utf8"));
const waiting = sessions.entries();
const results = [];
const work = async () => {
  for (const [index, session] of waiting) results[index] = await run(session);
};
// The clients write their remarks with `console.debug`, which would end up in the report.
globalThis.console.debug = () => {};
await Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, work));
process.stdout.write(JSON.stringify(results), () => process.exit(0));
