// The calls that wait for a person. The page shows how to decide, and decides nothing.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { elapsed } from "../format.js";
import { CUT_MARK, indented } from "../indented.js";
import { addonName, badge, card, command, emblem, empty, failureNotice, firstRows, placeholder, prose } from "../parts.js";
import { period } from "../state.js";
import { eventList } from "./events.js";

const SHOWN_AT_FIRST = 10;
const MAX_DECIDED = 10;

/** @returns {import("../dom.js").Content} */
export function waiting() {
  const { data: status, failure } = feeds.status;
  if (status === null) {
    return failure === null ? placeholder("Asking the gateways…") : failureNotice("The gateways cannot be asked", failure);
  }
  const { shown, more } = firstRows("waiting", status.waiting, SHOWN_AT_FIRST);
  const decided = feeds.activity.data?.recent_events.filter(({ event }) => event === "approval") ?? [];
  return [
    shown.length === 0 && h("div.card", {}, empty({
      tone: "good",
      icon: "done",
      title: "No call is waiting",
      text: "Stockade can hold a call until you decide, and it then shows here with its arguments. "
        + "To be asked before a tool that says it destroys things:",
      commands: ["stockade config set tools.ask @destructive"],
    })),
    shown.map(waitingCall),
    more,
    decided.length > 0 && card(`Decided ${period().phrase}`, null, eventList(decided.slice(0, MAX_DECIDED))),
  ];
}

/** @type {(call: import("../types.js").WaitingCall) => import("../dom.js").View} */
function waitingCall({ id, client, addon, tool, arguments: json, why, via, since }) {
  return h("section.card.waiting", { key: id },
    h("div.item", {},
      emblem("note", "clock"),
      h("div.item-text", {},
        h("h2.two-lines", {}, addonName(addon), " wants to run ", h("code", {}, tool)),
        h("p.small.quiet.clip", {}, `Called by ${client ?? "an unnamed client"}`)),
      badge("note", `for ${elapsed(since)}`)),
    h("dl.facts", {},
      h("div", {}, h("dt", {}, "Why"), h("dd", {}, h("p", {}, prose(why)))),
      h("div", {}, h("dt", {}, "Arguments"), h("dd", {},
        h("pre", { tabindex: 0, role: "group", "aria-label": "Arguments" }, indented(json).map((line) => h("div", {}, line))),
        CUT_MARK.test(json) && h("p.small.ink.warn", {}, "A part is left out. Your terminal shows them whole before you decide."),
        json.includes("[REDACTED") && h("p.small.quiet", {}, "Secrets are masked on this page. Your terminal shows what will be sent."))),
      h("div", {}, h("dt", {}, "Decide"), h("dd", {},
        via === "client" && h("p", {}, "Your client is showing the question. You can also answer in your terminal:"),
        h("div.columns", {}, command(`stockade requests allow ${id}`), command(`stockade requests deny ${id}`))))));
}
