// The newest records of the audit log, in words.

import { h } from "../dom.js";
import { capitalized, count, duration, milliseconds } from "../format.js";
import { card, choices, emblem, firstRows, prose, time } from "../parts.js";
import { change, period, state } from "../state.js";

/**
 * @typedef {import("../types.js").Entry} Entry
 * @typedef {{ tone: import("../parts.js").Tone, icon: import("../icons.js").IconName, words: string }} Wording
 */

const KINDS = [{ value: "calls", label: "Calls" }, { value: "events", label: "Events" }];

/** @type {Record<string, Wording>} */
const ANSWERS = {
  once: { tone: "good", icon: "done", words: "You allowed it once" },
  session: { tone: "good", icon: "done", words: "You allowed it for the session" },
  denied: { tone: "bad", icon: "failed", words: "You denied it" },
  unanswered: { tone: "warn", icon: "clock", words: "Nobody answered, so it was refused" },
  cancelled: { tone: "plain", icon: "clock", words: "Cancelled while it waited" },
};

/** @type {Record<string, Wording>} */
const ENDINGS = {
  ok: { tone: "good", icon: "done", words: "Answered in" },
  error: { tone: "warn", icon: "failed", words: "An error after" },
  cancelled: { tone: "plain", icon: "failed", words: "Cancelled after" },
  failed: { tone: "bad", icon: "failed", words: "No answer after" },
};

/**
 * @param {import("../types.js").Activity} activity
 * @param {number} limit
 * @returns {import("../dom.js").View}
 */
export function events(activity, limit) {
  const showsCalls = state.feedKind === "calls";
  const { shown, more } = firstRows("events", showsCalls ? activity.recent_calls : activity.recent_events, limit);
  return card("Latest", choices("Records", KINDS, state.feedKind, (feedKind) => change({ feedKind })),
    shown.length === 0
      ? h("div.empty", {}, h("p", {}, `${showsCalls ? "No calls" : "No refusal, denial or change"} ${period().phrase}.`))
      : eventList(shown),
    more);
}

/** @type {(entries: Entry[]) => import("../dom.js").View} */
export function eventList(entries) {
  return h("ul.items", {}, entries.map((entry) => {
    const { tone, icon, words } = wording(entry);
    const name = entry.addon ?? (entry.tool === null ? "Stockade" : null);
    return h("li.item", { key: `${entry.time} ${entry.event} ${entry.addon} ${entry.tool}` },
      emblem(tone, icon),
      h("div.item-text", {},
        h("p.clip", {}, name && h("strong", {}, name), " ", entry.tool && h("code", {}, entry.tool)),
        h("p.small.quiet.clip", { title: words }, entry.event === "call" ? words : prose(words))),
      time(entry.time));
  }));
}

/** @type {(entry: Entry) => Wording} */
function wording(entry) {
  const { event, outcome, detail } = entry;
  const name = capitalized(event.replaceAll("_", " "));
  switch (event) {
    case "call":
      return callWording(entry);
    case "call_refused":
      return { tone: "bad", icon: "failed", words: outcome === null ? "Refused" : `Refused: ${outcome.replaceAll("_", " ")}` };
    case "call_blocked":
      return { tone: "bad", icon: "shield", words: "Blocked by this guard" };
    case "denied":
      return { tone: "warn", icon: "denied", words: capitalized(detail ?? name) };
    case "page_denied":
      return { tone: "warn", icon: "denied", words: `Its page was denied ${detail}` };
    case "flow":
      return { tone: "bad", icon: "flow", words: capitalized(detail ?? name) };
    case "approval":
      return ANSWERS[outcome ?? ""] ?? { tone: "note", icon: "clock", words: name };
    case "withheld":
      return { tone: "warn", icon: "warning", words: "Offered definitions that are not approved" };
    default:
      return { tone: "plain", icon: "pencil", words: detail === null ? name : `${name}: ${detail}` };
  }
}

/** @type {(entry: Entry) => Wording} */
function callWording({ outcome, ms, masked, client, detail }) {
  const ending = ENDINGS[outcome ?? ""] ?? ENDINGS.failed;
  const took = ms < 10_000 ? milliseconds(ms) : duration(ms / 1000);
  const facts = [`${ending.words} ${took}`, masked > 0 && `${count(masked, "secret")} masked`, client, detail];
  return { ...ending, words: facts.filter(Boolean).join(" · ") };
}
