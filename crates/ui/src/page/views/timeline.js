// The period in detail: the chart, each session, each addon and the newest records.

import { timeAxis } from "../charts/bars.js";
import { callsByAddon, callsByOutcome } from "../charts/calls.js";
import { span, sparkBars } from "../charts/lanes.js";
import { callsOf, scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { count, moment, number } from "../format.js";
import { icon } from "../icons.js";
import { addonName, amount, badge, card, chip, choices, column, empty, firstRows, linkTo, toggle, withActivity } from "../parts.js";
import { change, period, state } from "../state.js";
import { events } from "./events.js";

/**
 * @typedef {import("../dom.js").View} View
 * @typedef {import("../types.js").Activity} Activity
 * @typedef {import("../types.js").Counts} Counts
 * @typedef {import("../charts/scale.js").Scale} Scale
 */

const SPLITS = [{ value: "outcome", label: "By outcome" }, { value: "addon", label: "By addon" }];
const ROWS_AT_FIRST = 8;
const BUSIEST = 6;
const MAX_HOSTS_IN_ROW = 6;

/** @returns {import("../dom.js").Content} */
export function timeline() {
  return withActivity((activity) => [
    callsCard(activity),
    activity.sessions.length > 0 && sessions(activity),
    activity.addons.length > 0 && addonLanes(activity),
    activity.records > 0 && events(activity, 8),
  ]);
}

/** @type {(activity: Activity) => View} */
export function callsCard(activity) {
  const { buckets } = activity.timeline;
  if (buckets.length === 0) {
    const text = "Each call through Stockade is counted here as it happens. This lists the tools that your clients get:";
    return card("Calls", null, empty({ icon: "timeline", title: `No calls ${period().phrase}`, text, commands: ["stockade tools"] }));
  }
  const split = choices("Split the bars", SPLITS, state.chartSplit, (chartSplit) => change({ chartSplit }));
  return card("Calls", split, state.chartSplit === "addon" ? callsByAddon(activity) : callsByOutcome(activity, buckets));
}

/** @type {(activity: Activity) => View} */
export function busiestAddons(activity) {
  const busiest = activity.addons.slice(0, BUSIEST);
  const most = Math.max(1, ...busiest.map(({ calls }) => calls));
  return card("Busiest addons", linkTo("/timeline", "By session"), busiest.length === 0
    ? h("div.empty", {}, h("p", {}, `No addon was used ${period().phrase}.`))
    : h("ul.items", {}, busiest.map(({ name, calls, errors }) =>
      h("li.item.share", { key: name },
        h("span.clip", {}, addonName(name)),
        h("span.meter", {}, h("span", { style: { width: `${(100 * calls) / most}%` } })),
        h("span.small", {}, count(calls, "call"), errors > 0 && h("span.quiet.clip", {}, count(errors, "error")))))));
}

/** @type {(first: string, scale: Scale) => View} */
function head(first, scale) {
  return h("thead", {}, h("tr", {},
    column(first, "lane-name"),
    h("th.optional", { scope: "col" }, h("span.for-screen-readers", {}, "When"), timeAxis(scale)),
    column("Calls", "amount"), column("Errors", "amount"), column("Refused", "amount optional"), column("Denials", "amount")));
}

/** @type {(counts: Counts) => View[]} */
function amounts({ calls, errors, refusals, denials }) {
  return [amount(calls), amount(errors, "warn"), amount(refusals, "bad", "optional"), amount(denials, "warn")];
}

/** @type {(activity: Activity) => View} */
function sessions(activity) {
  const scale = scaleOf(activity);
  const { shown, more } = firstRows("sessions", activity.sessions, ROWS_AT_FIRST);
  const listed = activity.sessions.filter(({ id }) => id !== null).length;
  const total = activity.session_count;
  const aside = listed < total ? `The latest ${listed} of ${number(total)}` : count(total, "session");
  return card("Sessions", h("span.small.quiet", {}, aside),
    h("table", {}, head("Client", scale), shown.map((session) => sessionRows(session, scale))), more);
}

/** @type {(session: import("../types.js").Session, scale: Scale) => View} */
function sessionRows(session, scale) {
  const { id, client, workspace, first, last } = session;
  const key = `session ${id}`;
  const isOpen = state.expanded.has(key);
  const isRunning = feeds.status.data?.sessions.some((live) => live.id === id) ?? false;
  const when = `${moment(first)} to ${isRunning ? "now" : moment(last)}`;
  const name = id === null ? "Without a session" : client ?? "Unnamed client";
  return h("tbody", { key },
    h("tr", {},
      h("th", { scope: "row" },
        h("button.opener", { type: "button", "aria-expanded": isOpen, onclick: () => toggle(key) },
          icon("next"),
          h("span", {},
            h("span.beside", {}, h("strong.clip", {}, name), isRunning && h("span.optional", {}, badge("good", "Running"))),
            h("span.small.quiet.clip", {}, workspace ?? "")))),
      h("td.optional", { title: when },
        span(scale, Date.parse(first), isRunning ? Date.now() : Date.parse(last), isRunning),
        h("span.for-screen-readers", {}, when)),
      amounts(session)),
    isOpen && session.addons.map((addon) =>
      h("tr.inner", { key: addon.name },
        h("th", { scope: "row" }, h("span.clip", {}, addonName(addon.name))),
        h("td.optional", {}, hosts(addon.hosts)),
        amounts(addon))),
    isOpen && id !== null && h("tr.inner.optional", { key: "all records" },
      h("td.quiet", {}, when), h("td.quiet", { colspan: 5 }, "In full: ", chip(`stockade activity --session ${id}`))));
}

/** @type {(names: string[]) => View} */
function hosts(names) {
  return h("div.row", {}, names.slice(0, MAX_HOSTS_IN_ROW).map(chip),
    names.length > MAX_HOSTS_IN_ROW && h("span.quiet", {}, "and more"));
}

/** @type {(activity: Activity) => View} */
function addonLanes(activity) {
  const scale = scaleOf(activity);
  const { shown, more } = firstRows("addon lanes", activity.addons, ROWS_AT_FIRST);
  const lanes = shown.map((use) => ({ use, values: callsOf(activity, scale, use.name) }));
  const highest = Math.max(...lanes.map(({ values }) => Math.max(...values)));
  return card("Addons", h("span.small.quiet", {}, count(activity.addons.length, "addon")),
    h("table", {}, head("Addon", scale), h("tbody", {}, lanes.map(({ use, values }) =>
      h("tr", { key: use.name },
        h("th", { scope: "row" }, h("span.clip", {}, addonName(use.name))),
        h("td.optional", {}, sparkBars(values, highest)),
        amounts(use))))),
    more);
}
