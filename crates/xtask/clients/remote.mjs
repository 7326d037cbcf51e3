// Stockade as the conformance suite's client: it adds the suite's server, logs in when it is told
// to, and uses all that the server offers. Usage: remote.mjs STOCKADE URL
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import process from "node:process";

import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

// Stockade addresses a server in its client's era, so the client has to be of the suite's.
const isModern = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION >= "2026-07-28";
const library = `@modelcontextprotocol/${isModern ? "client" : "sdk/client"}`;
const { Client } = await import(library);
const { StdioClientTransport } = await import(`${library}/${isModern ? "stdio" : "stdio.js"}`);

const [stockade, url] = process.argv.slice(2);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const env = {
  HOME: mkdtempSync(`${process.env.HOME}/scenario-`),
  // Without the check's own bus, Stockade would find the keyring of whoever runs the check.
  DBUS_SESSION_BUS_ADDRESS: process.env.DBUS_SESSION_BUS_ADDRESS,
  SECRET: context.client_secret ?? "",
};

async function logIn() {
  const flags = ["--no-browser"];
  if (process.env.MCP_CONFORMANCE_SCENARIO === "auth/basic-cimd") {
    flags.push("--client-id", "https://conformance-test.local/client-metadata.json");
  } else if (context.client_id) {
    flags.push("--client-id", context.client_id, "--client-secret-env", "SECRET");
  }
  const login = spawn(stockade, ["addon", "login", "far", ...flags], { env, stdio: ["ignore", "pipe", "inherit"] });
  // The suite's issuer sends the browser straight back.
  login.stdout.once("data", (address) => globalThis.fetch(String(address).trim()).catch(() => {}));
  return (await once(login, "exit"))[0] === 0;
}

function example({ properties = {} }) {
  const values = { number: 2, integer: 2, boolean: true, string: "text" };
  return Object.fromEntries(Object.entries(properties).map(([key, { type }]) => [key, values[type]]));
}

// Returns everything that came back, as text.
async function useAll() {
  const capabilities = { elicitation: { form: { applyDefaults: true } } };
  const client = new Client({ name: "e2e", version: "1" }, { capabilities, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler(isModern ? "elicitation/create" : ElicitRequestSchema, () => ({ action: "accept", content: {} }));
  const transport = new StdioClientTransport({ command: stockade, args: ["serve", "--only", "far"], env, stderr: "pipe" });
  let heard = "";
  transport.stderr.on("data", (text) => (heard += text));
  const attempt = async (request) => {
    const answer = await request.catch((error) => ({ error: error.message }));
    heard += JSON.stringify(answer);
    return answer;
  };
  await client.connect(transport);
  const { tools = [] } = await attempt(client.listTools());
  const calls = context.toolCalls ?? tools.map(({ name, inputSchema }) => ({ name, arguments: example(inputSchema) }));
  for (const call of calls) await attempt(client.callTool(call));
  const offered = client.getServerCapabilities();
  const { resources = [] } = offered.resources ? await attempt(client.listResources()) : {};
  for (const { uri } of resources) await attempt(client.readResource({ uri }));
  const { prompts = [] } = offered.prompts ? await attempt(client.listPrompts()) : {};
  for (const { name } of prompts) await attempt(client.getPrompt({ name }));
  await client.close();
  process.stderr.write(`${heard}\n`);
  return heard;
}

execFileSync(stockade, ["addon", "add", url, "--name", "far", "-y"], { env });
let logins = 0;
while ((await useAll()).includes("stockade addon login") && logins++ < 2 && (await logIn()));
