// Uses every feature of server-everything through an official client, and prints what came back.
// Usage: everything.mjs legacy|modern COMMAND [ARGUMENT...]
import process from "node:process";

const [era, command, ...args] = process.argv.slice(2);
const isModern = era === "modern";
const library = `@modelcontextprotocol/${isModern ? "client" : "sdk/client"}`;
const { Client } = await import(library);
const { StdioClientTransport } = await import(`${library}/${isModern ? "stdio" : "stdio.js"}`);
const schemas = await import("@modelcontextprotocol/sdk/types.js");

const client = new Client(
  { name: "e2e", version: "1" },
  { capabilities: { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} }, versionNegotiation: { mode: "auto" } },
);
const report = { asked: [], progress: [] };
for (const [method, schema, answer] of [
  ["elicitation/create", schemas.ElicitRequestSchema, { action: "accept", content: { name: "N" } }],
  ["sampling/createMessage", schemas.CreateMessageRequestSchema, { role: "assistant", model: "m", content: { type: "text", text: "S" } }],
]) {
  client.setRequestHandler(isModern ? method : schema, ({ params }) => {
    report.asked.push({ ...params, message: params.message?.replace(/^\[addon \w+\] /, "") });
    return answer;
  });
}
client.setRequestHandler(isModern ? "roots/list" : schemas.ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///a", name: "A" }] }));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

report.instructions = client.getInstructions();
for (const [name, parameters] of [
  ["echo", { message: "é \u2028 \u{1F600}" }],
  ["get-sum", { a: 1.5, b: 2 }],
  ["get-sum", { a: "no number" }],
  ["get-tiny-image", {}],
  ["get-annotated-message", { messageType: "error", includeImage: true }],
  ["get-resource-links", { count: 2 }],
  ["get-structured-content", { location: "Chicago" }],
  ["trigger-elicitation-request", {}],
  ["trigger-sampling-request", { prompt: "P" }],
  ["get-roots-list", {}],
]) {
  report[`${name} ${JSON.stringify(parameters)}`] = await client.callTool({ name, arguments: parameters });
}
const slow = { name: "trigger-long-running-operation", arguments: { duration: 0.6, steps: 3 } };
// The last report races the answer inside the client.
const options = { onprogress: ({ progress, total }) => progress < total && report.progress.push(progress) };
report.slow = await (isModern ? client.callTool(slow, options) : client.callTool(slow, undefined, options));
report.tools = (await client.listTools()).tools;
report.prompts = (await client.listPrompts()).prompts;
report.prompt = await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } });
report.resources = (await client.listResources()).resources;
report.templates = (await client.listResourceTemplates()).resourceTemplates;
report.read = (await client.readResource({ uri: report.resources[0].uri })).contents;
report.completed = await client.complete({ ref: { type: "ref/prompt", name: "completable-prompt" }, argument: { name: "department", value: "E" } });
await client.close();

// These say which revision was spoken, and by whom. The modern one has no `execution`.
const envelope = ["_meta", "resultType", ...(isModern ? ["execution"] : [])];
process.stdout.write(JSON.stringify(report, (key, value) => (envelope.includes(key) ? undefined : value)));
