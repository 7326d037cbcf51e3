// Hosts an MCP App with the official bridge, and prints what its page is given.
// Usage: app.mjs legacy|modern TOOL PAGES_TOOL COMMAND [ARGUMENT...]
// TOOL has the page, and the page calls PAGES_TOOL, which may be empty. No page is run.
import { createHash } from "node:crypto";
import process from "node:process";

import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { App } from "@modelcontextprotocol/ext-apps";
import { AppBridge, RESOURCE_MIME_TYPE, getToolUiResourceUri } from "@modelcontextprotocol/ext-apps/app-bridge";

const [era, toolName, pagesTool, command, ...args] = process.argv.slice(2);
const info = { name: "e2e", version: "1" };
const client = new Client(info, {
  capabilities: { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } },
  versionNegotiation: { mode: era === "modern" ? "auto" : "legacy" },
});
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const { tools } = await client.listTools();
const uri = getToolUiResourceUri(tools.find(({ name }) => name === toolName));
const [page] = (await client.readResource({ uri })).contents;
const shown = await client.callTool({ name: toolName, arguments: {} });
const report = {
  page: { mimeType: page.mimeType, sha256: createHash("sha256").update(page.text).digest("hex") },
  csp: page._meta?.ui?.csp,
  failed: shown.isError ?? false,
};

if (pagesTool) {
  const [hostSide, pageSide] = InMemoryTransport.createLinkedPair();
  await new AppBridge(client, info, { serverTools: {}, serverResources: {} }).connect(hostSide);
  const app = new App(info, {}, { autoResize: false });
  await app.connect(pageSide);
  const result = await app.callServerTool({ name: pagesTool, arguments: {} });
  report.pageGot = Object.keys(result.structuredContent);
  report.visibility = tools.find(({ name }) => name === pagesTool)._meta.ui.visibility;
}
await client.close();
process.stdout.write(JSON.stringify(report));
