// One addon: what it can reach, what is enforced, and what it did.

import { callsByOutcome } from "../charts/calls.js";
import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { capitalized, count, milliseconds } from "../format.js";
import { icon } from "../icons.js";
import { amount, badge, card, chip, column, command, empty, firstRows, notice, placeholder, prose, withActivity } from "../parts.js";
import { addressOf, period } from "../state.js";
import { denialList } from "./denials.js";
import { figures } from "./overview.js";
import { files, labelBadge, network, secrets, stateDot, stateOf } from "./reach.js";

/**
 * @typedef {import("../dom.js").Content} Content
 * @typedef {import("../dom.js").View} View
 * @typedef {import("../parts.js").Tone} Tone
 * @typedef {import("../types.js").Addon} Addon
 * @typedef {import("../types.js").Use} Use
 * @typedef {import("./reach.js").Grant} Grant
 */

/** @type {Record<string, Tone>} */
const TONES = { enforced: "good", declared: "warn", unavailable: "bad", info: "plain", warn: "warn", danger: "bad" };
/** @type {Record<string, string>} */
const HOSTS_UNSEEN = {
  addresses: "It has the whole network, so only the addresses of its TCP connections are seen.",
  none: "Stockade does not see where it connects.",
};
const ROWS_AT_FIRST = 8;

/** @type {(name: string) => Addon | undefined} */
const installed = (name) => feeds.inventory.data?.addons.find((one) => one.name === name);

/** @type {(activity: import("../types.js").Activity, name: string) => Use | undefined} */
const useOf = (activity, name) => activity.addons.find((one) => one.name === name);

/** @type {(name: string) => View} */
export function addonHeading(name) {
  const found = installed(name);
  const facts = [found?.version, typeof found?.tools === "number" && count(found.tools, "tool"), feeds.particulars.data?.description];
  return h("div", {},
    h("a.link", { href: addressOf("/addons") }, icon("back"), "All addons"),
    h("div.beside", {}, h("h1.clip", { tabindex: -1 }, name), found && stateDot(stateOf(found))),
    h("p.two-lines", {}, facts.filter(Boolean).join(" · ")));
}

/** @type {(name: string) => Content} */
export function addon(name) {
  const found = installed(name);
  if (feeds.inventory.data === null) {
    return feeds.inventory.failure === null && placeholder("Reading the config…");
  }
  if (found === undefined) {
    const text = "It may have been removed. This lists the ones that are:";
    return h("div.card", {}, empty({ icon: "addon", title: "No such addon is installed", text, commands: ["stockade addon list"] }));
  }
  const { status, problem, reach } = found;
  return [
    problem !== null && notice("bad", `It is ${status}, so no client gets its tools`, h("p", {}, prose(problem))),
    status === "disabled" && notice("plain", "It is disabled, so no client gets its tools", command(`stockade addon enable ${name}`)),
    reach !== null && h("div.columns", {},
      h("div.stack", {}, reachCard(reach), labelsCard(found), withActivity((activity) => hostsCard(useOf(activity, name)))),
      enforcementCard(reach)),
    withActivity((activity) => useCards(activity, name)),
  ];
}

/** @type {(reach: import("../types.js").Reach) => View} */
function reachCard(reach) {
  /** @type {Grant[]} */
  const readOnly = reach.read_only.length === 0 ? [] : [{ icon: "lock", text: reach.read_only.join(", "), note: "kept read-only" }];
  /** @type {Grant[]} */
  const sets = reach.sets.map((text) => ({ icon: "terminal", text, note: "set by its entry" }));
  /** @type {[string, Grant[], string][]} */
  const groups = [
    ["Files", [...files(reach), ...readOnly], reach.runs === "remote" ? "None on this machine" : "None of yours"],
    ["Network", network(reach), "None"],
    ["Secrets", [...secrets(reach), ...sets], "None"],
  ];
  /** @type {(grant: Grant) => View} */
  const line = ({ icon: name, text, note, isWide }) =>
    h("div.grant", { class: isWide ? "ink warn" : "" }, icon(name), h("div", {}, h("strong", {}, text), h("p.small.quiet", {}, capitalized(note))));
  return card("What it can reach", null, h("dl.facts", {}, groups.map(([title, grants, ifNone]) =>
    h("div", {}, h("dt", {}, title), h("dd", {}, grants.length === 0 ? h("span.quiet", {}, ifNone) : grants.map(line))))));
}

/** @type {(addon: Addon) => View} */
function labelsCard({ labels, tool_labels }) {
  const entries = Object.entries(labels);
  for (const { tools, label, is_on } of tool_labels) {
    entries.push([is_on ? label : `not ${label}`, `for \`${tools}\`, as its entry says`]);
  }
  return card("Labels for the flow rule", null, entries.length === 0
    ? h("p.card-body.quiet", {}, "None. It counts as neither private, untrusted nor outward.")
    : h("dl.facts", {}, entries.map(([label, reason]) =>
      h("div", {}, h("dt", {}, labelBadge(label, reason)), h("dd", {}, h("p", {}, prose(capitalized(reason))))))));
}

/** @type {(reach: import("../types.js").Reach) => View} */
function enforcementCard({ runs }) {
  const { data, failure } = feeds.particulars;
  if (data === null) {
    return card("What is enforced", null, h("div.empty", {}, h("p", {}, failure?.error ?? "Not known yet")));
  }
  const controls = runs === "remote" ? [] : data.enforcement.controls;
  const remarks = [...data.findings, ...data.enforcement.notes.map((message) => ({ severity: "info", message }))];
  return card("What is enforced", null,
    runs === "remote" && h("p.card-body.quiet", {}, "It runs on another machine, where no sandbox of Stockade's reaches."),
    h("dl.facts.controls", {},
      controls.map(({ control, state, detail }) =>
        h("div", {}, h("dt", {}, capitalized(control)), h("dd.quiet", {}, h("p", {}, prose(detail))), h("dd", {}, badge(TONES[state], state)))),
      remarks.map(({ severity, message }) =>
        h("div", {}, h("dt", {}, "Note"), h("dd.quiet", {}, h("p", {}, prose(message))), h("dd", {}, badge(TONES[severity], severity))))));
}

/** @type {(activity: import("../types.js").Activity, name: string) => Content} */
function useCards(activity, name) {
  const use = useOf(activity, name);
  const denials = firstRows("its denials", activity.denials.filter((denial) => denial.addon === name), ROWS_AT_FIRST);
  return [
    use && figures(use, period().phrase),
    use && use.buckets.length > 0 && card("Calls", null, callsByOutcome(activity, use.buckets)),
    denials.shown.length > 0 && card("Denials", null, denialList(denials.shown), denials.more),
    toolsCard(use),
  ];
}

/** @type {(use: Use | undefined) => View} */
function toolsCard(use) {
  const called = use?.tools ?? [];
  const names = new Set(called.map(({ name }) => name));
  const unused = (feeds.particulars.data?.tools ?? []).filter((name) => !names.has(name));
  const all = [...called, ...unused.map((name) => ({ name, calls: 0, errors: 0, ms: 0 }))];
  const { shown, more } = firstRows("tools", all, ROWS_AT_FIRST);
  if (shown.length === 0) {
    return card("Tools", null, h("p.card-body.quiet", {}, "None is known. They are learnt when it first starts."));
  }
  return card("Tools", null,
    h("table", {},
      h("thead", {}, h("tr", {}, column("Tool"), column("Calls", "amount"), column("Errors", "amount"), column("Average", "amount time"))),
      h("tbody", {}, shown.map(({ name, calls, errors, ms }) =>
        h("tr", { key: name },
          h("th", { scope: "row" }, h("code.clip", { title: name }, name)),
          amount(calls), amount(errors, "warn"),
          h("td.amount.time.quiet", {}, calls === 0 ? "–" : milliseconds(ms / calls)))))),
    more);
}

/** @type {(use: Use | undefined) => View} */
function hostsCard(use) {
  const hosts = use?.hosts ?? [];
  const unseen = HOSTS_UNSEEN[use?.hosts_seen ?? ""];
  return card("Hosts reached", null, h("div.card-body", {},
    hosts.length === 0 ? h("p.quiet", {}, `None is on record ${period().phrase}.`) : h("div.row", {}, hosts.map(chip)),
    use?.has_more_hosts && h("p.small.quiet", {}, "It reached more than are listed."),
    unseen && h("p.small.quiet", {}, unseen)));
}
