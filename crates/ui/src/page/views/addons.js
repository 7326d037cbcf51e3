// Every installed addon, with what it can reach.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { count, number } from "../format.js";
import { icon } from "../icons.js";
import { amount, choices, column, empty, matches, placeholder, searchField } from "../parts.js";
import { addressOf, change, state } from "../state.js";
import { files, labelBadge, network, secrets, stateDot, stateOf } from "./reach.js";

/**
 * @typedef {import("../dom.js").View} View
 * @typedef {import("../types.js").Addon} Addon
 * @typedef {import("./reach.js").Grant} Grant
 * @typedef {{ addon: Addon, state: string, calls: number | null, grants: Grant[][] }} Row
 */

const MAX_GRANTS_IN_CELL = 2;

/** @type {{ value: string, label: string, admits: (row: Row) => boolean }[]} */
const FILTERS = [
  { value: "all", label: "All", admits: () => true },
  { value: "running", label: "Running", admits: (row) => row.state === "running" },
  { value: "wide", label: "Wide reach", admits: (row) => row.grants.flat().some(({ isWide }) => isWide) },
  { value: "problems", label: "Problems", admits: (row) => row.addon.problem !== null || row.state === "failing" },
];
const ORDERS = [{ value: "name", label: "By name" }, { value: "calls", label: "By use" }];
const BY_NAME = new Intl.Collator("en", { numeric: true });

/** @returns {import("../dom.js").Content} */
export function addons() {
  const { data: inventory, failure } = feeds.inventory;
  if (inventory === null) {
    return failure === null && placeholder("Reading the config…");
  }
  if (inventory.addons.length === 0) {
    const text = "Confine the servers that your clients already have, or find one whose grants are worked out.";
    const commands = ["stockade import", "stockade addon search"];
    return h("div.card", {}, empty({ icon: "addon", title: "No addon is installed", text, commands }));
  }

  const filter = FILTERS.find(({ value }) => value === state.addonFilter) ?? FILTERS[0];
  const rows = allRows(inventory.addons).filter((row) => filter.admits(row) && isFound(row));
  const total = inventory.addons.length;
  const tally = rows.length === total ? count(total, "addon") : `${number(rows.length)} of ${number(total)}`;
  return [
    h("div.toolbar", {},
      searchField("Search names, paths, hosts", state.addonSearch, (addonSearch) => change({ addonSearch })),
      choices("Show", FILTERS, filter.value, (addonFilter) => change({ addonFilter })),
      h("span.last.small.quiet", { role: "status" }, tally),
      choices("Order", ORDERS, state.addonOrder, (addonOrder) => change({ addonOrder }))),
    h("div.card", {}, rows.length === 0
      ? empty({ icon: "search", title: "No addon matches", text: "Try fewer words, or show all addons." })
      : h("table.addons", {},
        h("thead", {}, h("tr", {},
          column("Addon"), column("Files"), column("Network"), column("Secrets"), column("Labels", "labels"), column("Calls", "amount"))),
        h("tbody", {}, rows.map(tableRow)))),
  ];
}

/** @type {(installed: Addon[]) => Row[]} */
function allRows(installed) {
  const activity = feeds.activity.data;
  const calls = new Map(activity?.addons.map((use) => [use.name, use.calls]));
  const rows = installed.map((addon) => ({
    addon,
    state: stateOf(addon),
    calls: activity === null ? null : calls.get(addon.name) ?? 0,
    grants: addon.reach === null ? [] : [files(addon.reach), network(addon.reach), secrets(addon.reach)],
  }));
  rows.sort((a, b) => BY_NAME.compare(a.addon.name, b.addon.name));
  return state.addonOrder === "calls" ? rows.sort((a, b) => (b.calls ?? 0) - (a.calls ?? 0)) : rows;
}

/** @type {(row: Row) => boolean} */
function isFound(row) {
  const { name, labels, reach } = row.addon;
  const granted = row.grants.flat().map(({ text }) => text);
  return matches(state.addonSearch, [name, row.state, reach?.runs ?? "", ...Object.keys(labels), ...granted]);
}

/** @type {(row: Row) => View} */
function tableRow({ addon, state: addonState, calls, grants }) {
  const { name, labels, problem, reach } = addon;
  return h("tr", { key: name },
    h("th", { scope: "row" },
      h("a.name.clip", { href: addressOf("/addons", { name }), title: name }, name),
      stateDot(addonState),
      reach?.runs === "remote" && h("span.small.quiet", {}, " · remote"),
      reach?.runs === "unconfined" && h("span.small.ink.bad", {}, " · not sandboxed")),
    reach === null ? h("td.ink.bad", { colspan: 3 }, h("span.two-lines", {}, problem)) : grants.map(grantsCell),
    h("td.labels", {}, h("div.row", {}, Object.entries(labels).map(([label, reason]) => labelBadge(label, reason)))),
    calls === null ? h("td.amount.quiet", {}, "…") : amount(calls));
}

/** @type {(grants: Grant[]) => View} */
function grantsCell(grants) {
  if (grants.length === 0) {
    return h("td.quiet.none", {}, "None");
  }
  const rest = grants.length - MAX_GRANTS_IN_CELL;
  return h("td", {},
    grants.slice(0, MAX_GRANTS_IN_CELL).map(({ icon: name, text, note, isWide }) =>
      h("div.grant", { class: isWide ? "ink warn" : "", title: `${text}: ${note}` },
        icon(name), h("span.clip", {}, text), h("span.for-screen-readers", {}, note))),
    rest > 0 && h("div.quiet", {}, `and ${number(rest)} more`));
}
