// What a person should look at, the most pressing first.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { capitalized, count, number } from "../format.js";
import { icon } from "../icons.js";
import { card, emblem, empty, firstRows, prose, time } from "../parts.js";
import { addressOf, period } from "../state.js";

/**
 * @typedef {{ tone: import("../parts.js").Tone, icon: import("../icons.js").IconName, title: string, text: string,
 *   when?: string | null, address?: string, step?: string | null }} Concern
 */

const SHOWN_AT_FIRST = 4;

/** The titles of the log's concerns that have no view of their own. @type {Record<string, string>} */
const TITLES = {
  withheld: "Definitions need your approval",
  blocked: "A guard blocked a call",
  hidden: "A hidden tool was called",
  refused: "A call was refused",
  failing: "An addon is failing",
  hook_failed: "A hook failed",
  records_lost: "The audit log is incomplete",
  unreadable: "The audit log is damaged",
};

/** @returns {import("../dom.js").View} */
export function attention() {
  const all = [...waitingCalls(), ...summedUp(), ...brokenNow(), ...fromTheLog()];
  if (all.length === 0) {
    const isKnown = feeds.activity.data !== null && feeds.status.data !== null && feeds.inventory.data !== null;
    const text = `No call waits, and there is no flow, denial or failure to look at ${period().phrase}.`;
    return card("Needs attention", null, isKnown
      ? empty({ tone: "good", icon: "shield", title: "Nothing needs you", text })
      : h("div.empty", {}, h("p", {}, "Not known yet")));
  }
  const { shown, more } = firstRows("attention", all, SHOWN_AT_FIRST);
  return card("Needs attention", null, h("ul.items", {}, shown.map(row)), more);
}

/** @type {(concern: Concern) => import("../dom.js").View} */
function row({ tone, icon: name, title, text, when, address, step }) {
  const content = [
    emblem(tone, name),
    h("div.item-text", {},
      h("strong.two-lines", {}, title),
      h("p.small.quiet.two-lines", {}, prose(text)),
      step && h("code.chip", {}, step)),
    when && time(when),
  ];
  return h("li", { key: `${name} ${address ?? text}` },
    address === undefined ? h("div.item", {}, content) : h("a.item", { href: address }, content, icon("next")));
}

/** @returns {Concern[]} */
function waitingCalls() {
  const calls = feeds.status.data?.waiting ?? [];
  if (calls.length === 0) {
    return [];
  }
  const title = `${count(calls.length, "call")} ${calls.length === 1 ? "waits" : "wait"} for you`;
  const text = calls.slice(0, 5).map(({ addon, tool }) => `${addon} wants to run \`${tool}\``).join(", ");
  return [{ tone: "note", icon: "clock", title, text, when: calls[0].since, address: addressOf("/waiting") }];
}

/**
 * Flows and denials have views of their own, so each kind takes one row, with its newest example.
 * @returns {Concern[]}
 */
function summedUp() {
  const { flows = [], denials = [] } = feeds.activity.data ?? {};
  const open = denials.filter(({ state }) => state !== "granted");
  const warnings = open.filter(({ is_warning }) => is_warning);
  const others = open.filter(({ is_warning }) => !is_warning);
  /** @type {Concern[]} */
  const concerns = [];
  if (flows.length > 0) {
    const passed = flows.filter(({ mode }) => mode === "warn");
    const newest = passed[0] ?? flows[0];
    const title = passed.length > 0
      ? `${count(passed.length, "flow")} could have carried private data out`
      : `${count(flows.length, "flow")} ${flows.length === 1 ? "was" : "were"} held or blocked`;
    concerns.push({ tone: "bad", icon: "flow", title, text: inBrief(newest), when: newest.last, address: addressOf("/flows") });
  }
  if (warnings.length > 0) {
    const { addon, what, last } = warnings[0];
    const title = `${count(warnings.length, "suspicious attempt")} ${warnings.length === 1 ? "was" : "were"} stopped`;
    concerns.push({ tone: "bad", icon: "warning", title, text: `${addon} ${what}`, when: last, address: addressOf("/denials") });
  }
  if (others.length > 0) {
    const { addon, what, last } = others[0];
    const title = `${count(others.length, "denial")} to review`;
    concerns.push({ tone: "warn", icon: "denied", title, text: `${addon} ${what}`, when: last, address: addressOf("/denials") });
  }
  return concerns;
}

/** @type {(flow: import("../types.js").Flow) => string} */
function inBrief({ untrusted, private: read, to, message }) {
  if (!untrusted?.what || !read?.what || to === null) {
    return message;
  }
  return `A call to \`${to}\`, after reading \`${read.what}\` and \`${untrusted.what}\``;
}

/** @returns {Concern[]} */
function brokenNow() {
  /** @type {Concern[]} */
  const concerns = [];
  for (const { name, status, problem } of feeds.inventory.data?.addons ?? []) {
    if (problem !== null) {
      const address = addressOf("/addons", { name });
      concerns.push({ tone: "bad", icon: "addon", title: `${name} is ${status}`, text: problem, address });
    }
  }
  const silent = feeds.status.data?.not_answering ?? [];
  if (silent.length > 0) {
    const title = `${count(silent.length, "gateway")} gave no answer`;
    const text = `The process may be stopped: ${silent.join(", ")}`;
    concerns.push({ tone: "warn", icon: "warning", title, text, step: "stockade status" });
  }
  return concerns;
}

/** @returns {Concern[]} */
function fromTheLog() {
  const shownAbove = ["waiting", "flow", "warning", "denied"];
  const rest = (feeds.activity.data?.attention ?? []).filter(({ kind }) => !shownAbove.includes(kind));
  return rest.map(({ kind, message, count: times, last, next_step }) => ({
    tone: "warn",
    icon: "warning",
    title: TITLES[kind] ?? capitalized(kind.replaceAll("_", " ")),
    text: times > 1 ? `${message} (${number(times)} times)` : message,
    when: last,
    step: next_step,
  }));
}
