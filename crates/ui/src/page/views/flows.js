// The calls that met the flow rule, each told as its story.

import { h } from "../dom.js";
import { feeds } from "../feeds.js";
import { number } from "../format.js";
import { icon } from "../icons.js";
import { addonName, badge, command, emblem, empty, firstRows, prose, time, withActivity } from "../parts.js";
import { period } from "../state.js";

/**
 * @typedef {import("../dom.js").Content} Content
 * @typedef {import("../dom.js").View} View
 * @typedef {import("../parts.js").Tone} Tone
 * @typedef {import("../types.js").Flow} Flow
 */

const SHOWN_AT_FIRST = 10;
const ASK_FIRST = "stockade config set flow.mode ask";

/** @type {Record<string, [Tone, string]>} */
const ENDINGS = { warn: ["bad", "Not stopped"], ask: ["note", "Held for you"], block: ["good", "Blocked"] };

/** What each `flow.mode` does about a story's third step. @type {Record<string, string>} */
const MODES = {
  off: "The rule is off, so none is noticed. To be asked before the third:",
  warn: "Stockade records the third. To be asked before it goes ahead:",
  ask: "Stockade holds the third until you decide.",
  block: "Stockade blocks the third.",
};

/** @returns {Content} */
export function flows() {
  return withActivity((activity) => {
    const mode = feeds.inventory.data?.flow_mode ?? "";
    if (activity.flows.length === 0) {
      const text = `A web page can talk a model into sending out a file, in these three steps. ${MODES[mode] ?? ""}`;
      const commands = mode === "off" || mode === "warn" ? [ASK_FIRST] : [];
      const title = `No flow is on record ${period().phrase}`;
      return h("div.card", {},
        empty({ tone: mode === "off" ? "plain" : "good", icon: "shield", title, text, commands }),
        story("A page that anyone may have written", "Your files, or an account", "To a host that you did not name"));
    }
    const { shown, more } = firstRows("flows", activity.flows, SHOWN_AT_FIRST);
    return [
      shown.map((flow) => flowCard(flow, activity.sessions.find(({ id }) => id === flow.session))),
      more,
      mode === "warn" && h("div.advice", {},
        h("p.quiet", {}, "The rule only warns. To be asked before such a call goes ahead:"), command(ASK_FIRST)),
    ];
  });
}

/** @type {(flow: Flow, session: import("../types.js").Session | undefined) => View} */
function flowCard(flow, session) {
  const { addon, tool, mode, message, last, count, to } = flow;
  const [tone, ending] = ENDINGS[mode] ?? ["plain", mode];
  const where = [session?.client, session?.workspace].filter(Boolean).join(" in ");
  return h("section.card", { key: `${addon} ${tool} ${mode} ${message}` },
    h("div.card-head", {},
      h("div.beside", {}, h("h2.clip", {}, to === null ? `Out through ${addon}` : `Out to ${to}`), badge(tone, ending)),
      h("span.beside.small.quiet", {}, count > 1 && badge("plain", `${number(count)} times`), h("span.clip", {}, where), time(last))),
    h("p.card-body.sentence", {}, prose(message)),
    story(step(flow.untrusted), step(flow.private), step({ addon, tool, what: to })));
}

/** @type {(source: import("../types.js").FlowSource | null) => Content} */
function step(source) {
  if (source === null) {
    return h("span.quiet", {}, "Not known, so it is assumed");
  }
  return [
    source.what && h("code.two-lines", { title: source.what }, source.what),
    h("span.small.quiet.clip", {}, addonName(source.addon), " · ", source.tool),
  ];
}

/** @type {(cameIn: Content, wasRead: Content, goesOut: Content) => View} */
function story(cameIn, wasRead, goesOut) {
  /** @type {(sign: View, title: string, content: Content) => View} */
  const box = (sign, title, content) => h("li", {}, sign, h("div", {}, h("span.caption", {}, title), content), icon("next"));
  return h("ol.story", {},
    box(emblem("warn", "globe"), "Untrusted text came in", cameIn),
    box(emblem("note", "lock"), "Private data was read", wasRead),
    box(emblem("bad", "send"), "A call could send it out", goesOut));
}
