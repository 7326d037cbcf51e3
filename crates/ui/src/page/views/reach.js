// An addon's grants, labels and state, as both the list and its own view show them.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { capitalized } from "../format.js";
import { badge } from "../parts.js";
import { STATE_TONES } from "./running.js";

/**
 * @typedef {import("../types.js").Addon} Addon
 * @typedef {import("../types.js").Reach} Reach
 * One thing within reach. `isWide` marks a grant that deserves a second look.
 * @typedef {{ icon: import("../icons.js").IconName, text: string, note: string, isWide?: boolean }} Grant
 */

/** @type {Record<string, import("../parts.js").Tone>} */
const LABEL_TONES = { private: "note", untrusted: "warn", outward: "bad" };

/** @type {(label: string, reason: string) => import("../dom.js").View} */
export const labelBadge = (label, reason) =>
  h("span.label", { title: capitalized(reason) }, badge(LABEL_TONES[label] ?? "plain", label));

/**
 * The whole addon's labels, and then those that only some of its tools have. Each has its reason.
 * @param {Addon} addon
 * @returns {[string, string][]}
 */
export function labelsOf({ labels, tool_labels }) {
  const all = new Map(Object.entries(labels));
  for (const { label, is_on } of tool_labels) {
    if (is_on && !all.has(label)) {
      all.set(label, "its entry says so, for some tools");
    }
  }
  return [...all];
}

/**
 * What the config says of it, unless a gateway has it in a state other than idle.
 * @param {Addon} addon
 * @returns {string}
 */
export function stateOf({ name, status }) {
  if (status !== "enabled") {
    return status;
  }
  const sessions = feeds.status.data?.sessions ?? [];
  const states = sessions.map(({ addons }) => addons.find((live) => live.name === name)?.state ?? "idle");
  return states.includes("failing") ? "failing" : states.find((state) => state !== "idle") ?? "idle";
}

/** @type {(state: string) => import("../dom.js").View} */
export const stateDot = (state) => h("span.state", { class: STATE_TONES[state] ?? "plain" }, capitalized(state));

/** @type {(reach: Reach) => Grant[]} */
export function files({ runs, reads, writes }) {
  if (runs === "unconfined") {
    return [{ icon: "warning", text: "All your files", note: "it is not sandboxed", isWide: true }];
  }
  /** @type {(icon: Grant["icon"], note: string) => (path: string) => Grant} */
  const grant = (icon, note) => (path) => path === "/"
    ? { icon, text: "The whole disk", note: `${note}, except the guarded paths`, isWide: true }
    : { icon, text: path, note, isWide: path === "~" };
  return [...writes.map(grant("pencil", "read and write")), ...reads.map(grant("folder", "read"))];
}

/** @type {(reach: Reach) => Grant[]} */
export function network({ runs, any_address, hosts, sockets, listens }) {
  /** @type {Grant[]} */
  const grants = [];
  if (any_address || runs === "unconfined") {
    grants.push({ icon: "globe", text: "Any address", note: "localhost and the LAN included", isWide: true });
  }
  if (runs === "remote") {
    grants.push({ icon: "send", text: hosts[0] ?? "A remote server", note: "it runs there, and gets all that is sent to it" });
  } else {
    for (const host of hosts) {
      grants.push(host === "public"
        ? { icon: "globe", text: "Any public address", note: "not localhost or the LAN", isWide: true }
        : { icon: "globe", text: host, note: "it may connect" });
    }
  }
  for (const socket of sockets) {
    grants.push({ icon: "socket", text: socket, note: "a Unix socket" });
  }
  for (const port of listens) {
    grants.push({ icon: "socket", text: `Port ${port}`, note: "it listens there, for this machine" });
  }
  return grants;
}

/** @type {(reach: Reach) => Grant[]} */
export function secrets({ runs, secrets, variables, all_variables }) {
  /** @type {Grant[]} */
  const grants = secrets.map(({ name, host }) => host === null
    ? { icon: "key", text: name, note: "with its real value" }
    : { icon: "lock", text: name, note: `a placeholder that works only at ${host}` });
  if (all_variables) {
    const note = runs === "unconfined" ? "it is not sandboxed" : "its manifest asks for them";
    grants.unshift({ icon: "warning", text: "All your variables", note, isWide: true });
  }
  for (const name of variables) {
    grants.push({ icon: "terminal", text: name, note: "your variable" });
  }
  return grants;
}
