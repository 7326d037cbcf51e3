// Calls a tool through an official client once for each answer, and prints what was asked and got.
// Usage: asking.mjs legacy|modern COMMAND [ARGUMENT...]
import process from "node:process";

const [era, command, ...args] = process.argv.slice(2);
const isModern = era === "modern";
const library = `@modelcontextprotocol/${isModern ? "client" : "sdk/client"}`;
const { Client } = await import(library);
const { StdioClientTransport } = await import(`${library}/${isModern ? "stdio" : "stdio.js"}`);
const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");

const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } };
const client = new Client({ name: "e2e", version: "1" }, options);
const answers = [{ action: "decline" }, { action: "accept" }, { action: "accept", content: { allow: "session" } }];
const report = { asked: [], results: [] };
client.setRequestHandler(isModern ? "elicitation/create" : ElicitRequestSchema, ({ params }) => {
  report.asked.push(params.message);
  return answers.shift();
});
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
for (const message of ["a", "b", "c", "d"]) {
  const result = await client.callTool({ name: "e__echo", arguments: { message } });
  report.results.push(result.content[0].text);
}
await client.close();
process.stdout.write(JSON.stringify(report));
