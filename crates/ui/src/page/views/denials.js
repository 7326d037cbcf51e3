// What the sandbox refused, each with the line that would grant it.

import { h } from "../dom.js";
import { number } from "../format.js";
import { addonName, badge, card, command, emblem, empty, firstRows, matches, searchField, time, withActivity } from "../parts.js";
import { change, period, state } from "../state.js";

/**
 * @typedef {import("../dom.js").View} View
 * @typedef {import("../types.js").Denial} Denial
 */

const SHOWN_AT_FIRST = 25;

/** @type {(all: Denial[]) => Denial[]} */
export const openDenials = (all) => all.filter((denial) => denial.state !== "granted");

/** @returns {import("../dom.js").Content} */
export function denials() {
  return withActivity((activity) => {
    if (activity.denials.length === 0) {
      return h("div.card", {}, empty({
        tone: "good",
        icon: "shield",
        title: `No denial is on record ${period().phrase}`,
        text: "When the sandbox refuses an addon a file, a host or a socket, it shows here with the line that grants it. "
          + "To see the sandbox at work:",
        commands: ["stockade try"],
      }));
    }
    const found = activity.denials.filter(({ addon, what }) => matches(state.denialSearch, [addon, what]));
    const open = openDenials(found);
    return [
      h("div.toolbar", {}, searchField("Search addons, paths, hosts", state.denialSearch, (denialSearch) => change({ denialSearch }))),
      found.length === 0 && h("div.card", {}, empty({ icon: "search", title: "No denial matches", text: "Try fewer words." })),
      group("Suspicious", "An honest addon seldom needs these", open.filter(({ is_warning }) => is_warning)),
      group("To review", "Run a line in your own terminal to grant it", open.filter(({ is_warning }) => !is_warning)),
      group("Granted since", "", found.filter((denial) => denial.state === "granted")),
    ];
  });
}

/** @type {(title: string, about: string, members: Denial[]) => View | false} */
function group(title, about, members) {
  const { shown, more } = firstRows(title, members, SHOWN_AT_FIRST);
  return members.length > 0 && card(title, h("span.small.quiet", {}, about), denialList(shown), more);
}

/** @type {(all: Denial[]) => View} */
export function denialList(all) {
  return h("ul.items", {}, all.map(({ addon, what, is_warning, grant, state: grantState, last, count }) => {
    const isGranted = grantState === "granted";
    const sign = is_warning ? emblem("bad", "warning") : emblem("warn", "denied");
    return h("li.item.denial", { key: `${addon} ${what}` },
      isGranted ? emblem("good", "done") : sign,
      h("div.item-text", {},
        h("div.apart", {},
          h("p", {}, addonName(addon), " ", what),
          h("span.beside.small.quiet", {}, count > 1 && badge("plain", `${number(count)} times`), time(last))),
        !isGranted && (grant === null ? h("p.small.quiet", {}, "Stockade proposes no grant for this.") : command(grant))));
  }));
}
