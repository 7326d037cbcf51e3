// The clients that are connected now, and their addons.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { bytes, count, duration, moment } from "../format.js";
import { card, emblem, empty, firstRows } from "../parts.js";

/** @typedef {import("../dom.js").View} View */

const SESSIONS_AT_FIRST = 3;
const MAX_ADDONS_EACH = 8;
const MAX_OPEN_CALLS_EACH = 3;

/** @type {Record<string, import("../parts.js").Tone>} */
export const STATE_TONES = {
  running: "good", starting: "good", failing: "bad", paused: "warn", withheld: "bad", revoked: "bad", invalid: "bad",
  unapproved: "warn",
};

/** @returns {View} */
export function running() {
  const status = feeds.status.data;
  if (status === null) {
    return card("Running now", null, h("div.empty", {}, h("p", {}, feeds.status.failure?.error ?? "Not known yet")));
  }
  if (status.sessions.length === 0) {
    const text = "A client that uses Stockade shows here.";
    return card("Running now", null, empty({ icon: "terminal", title: "No client is connected", text }));
  }
  const { shown, more } = firstRows("running", status.sessions, SESSIONS_AT_FIRST);
  const memory = status.memory_bytes === null ? "" : ` · ${bytes(status.memory_bytes)}`;
  const aside = h("span.small.quiet", {}, count(status.sessions.length, "session") + memory);
  return card("Running now", aside, h("ul.items", {}, shown.map(session)), more);
}

/** @type {(session: import("../types.js").LiveSession) => View} */
function session({ id, client, workspace, started, gateways, addons }) {
  const active = addons.filter(({ state }) => state !== "idle");
  const unnamed = addons.length - Math.min(active.length, MAX_ADDONS_EACH);
  const calls = addons.flatMap(({ name, open_calls }) => open_calls.map((call) => ({ name, ...call })));
  const outage = gateways.find((gateway) => gateway.outage !== null)?.outage;
  return h("li.item.live-session", { key: id },
    emblem("good", "terminal"),
    h("div.item-text", {},
      h("div.apart", {}, h("strong.clip", {}, client ?? "Unnamed client"), h("span.small.quiet", {}, `since ${moment(started)}`)),
      h("p.small.quiet.clip", { title: workspace }, workspace),
      h("div.row", {},
        active.slice(0, MAX_ADDONS_EACH).map(addon),
        unnamed > 0 && h("span.small.quiet", {}, `${unnamed} ${active.length > MAX_ADDONS_EACH ? "more" : "idle"}`)),
      calls.slice(0, MAX_OPEN_CALLS_EACH).map(({ name, tool, seconds }) =>
        h("p.small.quiet.clip", {}, `${name} is running `, h("code", {}, tool), ` · ${duration(seconds)}`)),
      calls.length > MAX_OPEN_CALLS_EACH && h("p.small.quiet", {}, count(calls.length - MAX_OPEN_CALLS_EACH, "more open call")),
      outage && h("p.small.ink.bad", {}, `It takes no new call: ${outage}`)));
}

/** @type {(addon: import("../types.js").LiveAddon) => View} */
function addon({ name, state, problem, memory_bytes }) {
  const title = problem ?? (memory_bytes === null ? state : `${state}, ${bytes(memory_bytes)}`);
  return h("span.state", { key: name, class: STATE_TONES[state] ?? "plain", title },
    h("span.clip", {}, state === "running" ? name : `${name} (${state})`));
}
