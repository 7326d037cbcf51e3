// Every installed addon and plugin, with what it can reach.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { count, number } from "../format.js";
import { icon } from "../icons.js";
import { amount, card, choices, column, empty, matches, placeholder, searchField } from "../parts.js";
import { addressOf, change, state } from "../state.js";
import { files, labelBadge, labelsOf, network, secrets, stateDot, stateOf } from "./reach.js";

/**
 * @typedef {import("../dom.js").View} View
 * @typedef {import("../types.js").Addon} Addon
 * @typedef {import("../types.js").Plugin} Plugin
 * @typedef {import("./reach.js").Grant} Grant
 * @typedef {{ extension: Addon | Plugin, address: string | null, state: string, labels: [string, string][],
 *   calls: number | null, grants: Grant[][] }} Row
 */

const MAX_GRANTS_IN_CELL = 2;

/** @type {{ value: string, label: string, admits: (row: Row) => boolean }[]} */
const FILTERS = [
  { value: "all", label: "All", admits: () => true },
  { value: "running", label: "Running", admits: (row) => row.state === "running" },
  { value: "wide", label: "Wide reach", admits: (row) => row.grants.flat().some(({ isWide }) => isWide) },
  { value: "problems", label: "Problems", admits: (row) => row.extension.problem !== null || row.state === "failing" },
];
const ORDERS = [{ value: "name", label: "By name" }, { value: "calls", label: "By use" }];
const BY_NAME = new Intl.Collator("en", { numeric: true });

/** @returns {import("../dom.js").Content} */
export function addons() {
  const { data: inventory, failure } = feeds.inventory;
  if (inventory === null) {
    return failure === null && placeholder("Reading the config…");
  }
  if (inventory.addons.length === 0 && inventory.plugins.length === 0) {
    const text = "Confine the servers that your clients already have, or find one whose grants are worked out.";
    const commands = ["stockade import", "stockade addon search"];
    return h("div.card", {}, empty({ icon: "addon", title: "No addon is installed", text, commands }));
  }

  const filter = FILTERS.find(({ value }) => value === state.addonFilter) ?? FILTERS[0];
  /** @type {(all: Row[]) => Row[]} */
  const shown = (all) => sorted(all.filter((row) => filter.admits(row) && isFound(row)));
  const rows = shown(inventory.addons.map(addonRow));
  const plugins = shown(inventory.plugins.map(pluginRow));
  const total = inventory.addons.length;
  const tally = rows.length === total ? count(total, "addon") : `${number(rows.length)} of ${number(total)}`;
  return [
    h("div.toolbar", {},
      searchField("Search names, paths, hosts", state.addonSearch, (addonSearch) => change({ addonSearch })),
      choices("Show", FILTERS, filter.value, (addonFilter) => change({ addonFilter })),
      h("span.last.small.quiet", { role: "status" }, tally),
      choices("Order", ORDERS, state.addonOrder, (addonOrder) => change({ addonOrder }))),
    rows.length > 0 && h("div.card", {}, table("Addon", rows)),
    plugins.length > 0 && card("Plugins", null, table("Plugin", plugins)),
    rows.length + plugins.length === 0
      && h("div.card", {}, empty({ icon: "search", title: "No addon matches", text: "Try fewer words, or show all addons." })),
  ];
}

/** @type {(addon: Addon) => Row} */
const addonRow = (addon) =>
  ({ ...commonCells(addon), address: addressOf("/addons", { name: addon.name }), state: stateOf(addon), labels: labelsOf(addon) });

/** @type {(plugin: Plugin) => Row} */
const pluginRow = (plugin) =>
  ({ ...commonCells(plugin), address: null, state: plugin.status, labels: Object.entries(plugin.labels) });

/** @type {(extension: Addon | Plugin) => Pick<Row, "extension" | "calls" | "grants">} */
function commonCells(extension) {
  const { name, reach } = extension;
  const activity = feeds.activity.data;
  return {
    extension,
    calls: activity === null ? null : activity.addons.find((use) => use.name === name)?.calls ?? 0,
    grants: reach === null ? [] : [files(reach), network(reach), secrets(reach)],
  };
}

/** @type {(rows: Row[]) => Row[]} */
function sorted(rows) {
  rows.sort((a, b) => BY_NAME.compare(a.extension.name, b.extension.name));
  return state.addonOrder === "calls" ? rows.sort((a, b) => (b.calls ?? 0) - (a.calls ?? 0)) : rows;
}

/** @type {(row: Row) => boolean} */
function isFound(row) {
  const { name, reach } = row.extension;
  const granted = row.grants.flat().map(({ text }) => text);
  return matches(state.addonSearch, [name, row.state, reach?.runs ?? "", ...row.labels.map(([label]) => label), ...granted]);
}

/** @type {(kind: string, rows: Row[]) => View} */
function table(kind, rows) {
  return h("table.addons", {},
    h("thead", {}, h("tr", {},
      column(kind), column("Files"), column("Network"), column("Secrets"), column("Labels", "labels"), column("Calls", "amount"))),
    h("tbody", {}, rows.map(tableRow)));
}

/** @type {(row: Row) => View} */
function tableRow({ extension, address, state: shownState, labels, calls, grants }) {
  const { name, problem, reach } = extension;
  return h("tr", { key: name },
    h("th", { scope: "row" },
      address === null ? h("div.name.clip", { title: name }, name) : h("a.name.clip", { href: address, title: name }, name),
      stateDot(shownState),
      reach?.runs === "remote" && h("span.small.quiet", {}, " · remote"),
      reach?.runs === "unconfined" && h("span.small.ink.bad", {}, " · not sandboxed")),
    reach === null ? h("td.ink.bad", { colspan: 3 }, h("span.two-lines", {}, problem)) : grants.map(grantsCell),
    labels.length === 0
      ? h("td.labels.quiet.none", {}, reach !== null && "None")
      : h("td.labels", {}, h("div.row", {}, labels.map(([label, reason]) => labelBadge(label, reason)))),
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
