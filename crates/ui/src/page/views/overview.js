// The day at a glance.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { count, number } from "../format.js";
import { card, command, withActivity } from "../parts.js";
import { attention } from "./attention.js";
import { events } from "./events.js";
import { running } from "./running.js";
import { busiestAddons, callsCard } from "./timeline.js";

/** @typedef {import("../dom.js").View} View */

const FIRST_STEPS = [
  ["Find an addon", "It runs confined, with only what you grant.", "stockade addon search"],
  ["Or bring your own", "Confine the servers that your clients have.", "stockade import"],
  ["Connect a client", "Its calls appear here as they happen.", "stockade connect cursor"],
];

/** @returns {import("../dom.js").Content} */
export function overview() {
  return [
    feeds.inventory.data?.addons.length === 0 && firstSteps(),
    h("div.columns.wide-first", { key: "now" }, attention(), running()),
    withActivity((activity) => [
      figures(activity.totals, `in ${count(activity.session_count, "session")}`),
      callsCard(activity),
      activity.records > 0 && h("div.columns", { key: "lists" }, busiestAddons(activity), events(activity, 6)),
    ]),
  ];
}

/** @returns {View} */
function firstSteps() {
  return card("Get started", null, h("div.steps", {}, FIRST_STEPS.map(([title, text, line]) =>
    h("div", {}, h("h3", {}, title), h("p.quiet", {}, text), command(line)))));
}

/**
 * @param {import("../types.js").Counts} counts
 * @param {string} aboutCalls
 * @returns {View}
 */
export function figures({ calls, errors, refusals, denials, masked, approvals }, aboutCalls) {
  const share = calls === 0 ? 0 : (100 * errors) / calls;
  /** @type {[string, number, string][]} */
  const all = [
    ["Calls", calls, aboutCalls],
    ["Errors", errors, `${errors > 0 && share < 0.1 ? "under 0.1" : Number(share.toFixed(1))}% of calls`],
    ["Refused calls", refusals, "at the gateway"],
    ["Denials", denials, "by the sandbox"],
    ["Secrets masked", masked, "in answers"],
    ["Decided by you", approvals.allowed + approvals.denied, `${number(approvals.allowed)} allowed, ${number(approvals.denied)} denied`],
  ];
  return h("dl.figures.card", {}, all.map(([name, value, note]) =>
    h("div", {}, h("dt", {}, name), h("dd.figure", {}, number(value)), h("dd.quiet", {}, note))));
}
