// What surrounds every view: the navigation, the heading, and notices about the server and the config.

/* global location */

import { h, visible } from "../dom.js";
import { connection, feeds } from "../feeds.js";
import { compact, count, moment } from "../format.js";
import { icon } from "../icons.js";
import { badge, choices, command, failureNotice, notice } from "../parts.js";
import { addressOf, change, choosePeriod, chosenAddon, period, PERIODS, state } from "../state.js";
import { chooseTheme, currentTheme } from "../theme.js";
import { addon, addonHeading } from "./addon.js";
import { addons } from "./addons.js";
import { denials, openDenials } from "./denials.js";
import { flows } from "./flows.js";
import { overview } from "./overview.js";
import { timeline } from "./timeline.js";
import { waiting } from "./waiting.js";

/**
 * @typedef {import("../dom.js").Content} Content
 * @typedef {import("../dom.js").View} View
 * @typedef {{ path: string, title: string, about: string, icon: import("../icons.js").IconName, draw: () => Content,
 *   tone?: import("../parts.js").Tone, count?: () => number | undefined }} Place
 */

/** @type {Place[]} */
const PLACES = [
  { path: "/overview", title: "Overview", icon: "overview", draw: overview, about: "What your agents did, and what needs you." },
  { path: "/timeline", title: "Timeline", icon: "timeline", draw: timeline, about: "Calls over time, by session and by addon." },
  {
    path: "/addons", title: "Addons", icon: "addon", draw: addons, about: "Each addon, and what it can reach.",
    tone: "plain", count: () => feeds.inventory.data?.addons.length,
  },
  {
    path: "/denials", title: "Denials", icon: "denied", draw: denials,
    about: "What the sandbox refused. An addon chooses what it tries, so grant only what it needs.",
    tone: "warn", count: () => openDenials(feeds.activity.data?.denials ?? []).length,
  },
  {
    path: "/flows", title: "Flows", icon: "flow", draw: flows,
    about: "Calls that could carry private data out, after untrusted text came in.",
    tone: "bad", count: () => feeds.activity.data?.flows.length,
  },
  {
    path: "/waiting", title: "Waiting", icon: "clock", draw: waiting,
    about: "Calls that wait for a person. You decide in your client or your terminal, never on this page.",
    tone: "note", count: () => feeds.status.data?.waiting.length,
  },
];

/** @type {{ value: string, label: string, icon: import("../icons.js").IconName }[]} */
const THEMES = [
  { value: "light", label: "Light", icon: "sun" },
  { value: "system", label: "As the system", icon: "screen" },
  { value: "dark", label: "Dark", icon: "moon" },
];

/** @type {() => Place} */
const currentPlace = () => PLACES.find(({ path }) => path === location.pathname) ?? PLACES[0];

/** @type {() => View} */
export const brand = () => h("div.brand", {}, h("img", { src: "/logo.svg", alt: "", width: 28, height: 28 }), "Stockade");

/** @returns {string} */
export function windowTitle() {
  const waitingCount = feeds.status.data?.waiting.length ?? 0;
  return visible(`${waitingCount > 0 ? `(${waitingCount}) ` : ""}${chosenAddon() ?? currentPlace().title} · Stockade`);
}

/** @returns {View} */
export function frame() {
  const place = currentPlace();
  const name = chosenAddon();
  const waitingCount = feeds.status.data?.waiting.length ?? 0;
  return h("div.frame", {},
    side(place),
    h("main", { id: "content", key: `${place.path} ${name}` },
      h("div.heading", {},
        name === null ? h("div", {}, h("h1", { tabindex: -1 }, place.title), h("p", {}, place.about)) : addonHeading(name),
        place.draw !== waiting && choices("Period", PERIODS, period().value, choosePeriod)),
      notices(),
      name === null ? place.draw() : addon(name)),
    h("div.for-screen-readers", { role: "status" }, state.announcement),
    h("div.for-screen-readers", { role: "status" }, waitingCount > 0 && `${count(waitingCount, "call")} waiting`));
}

/**
 * @param {Place} current
 * @returns {View}
 */
function side(current) {
  const isLive = connection.state === "live";
  const links = PLACES.map((place) => {
    const amount = place.count?.() ?? 0;
    return h("a", { href: addressOf(place.path), "aria-current": place === current ? "page" : null },
      icon(place.icon), place.title, amount > 0 && badge(place.tone ?? "plain", compact(amount)));
  });
  return h("header.side", {},
    h("a.skip", { href: "#content" }, "Skip to the content"),
    h("div.side-content", {},
      brand(),
      h("nav", { "aria-label": "Views" }, links),
      h("div.side-foot", {},
        h("span.state", { class: isLive ? "good" : "bad" }, isLive ? "Live" : "Offline"),
        choices("Theme", THEMES, currentTheme(), (theme) => {
          chooseTheme(theme);
          change({});
        }))));
}

/** @returns {Content} */
function notices() {
  const { data: inventory, failure } = feeds.inventory;
  const keptSince = feeds.activity.data?.period.kept_since;
  return [
    connection.state === "lost" && notice("bad", "The server does not answer",
      h("p", {}, "What you see is out of date. If you have ended it, start it again and open the address that it prints."),
      command("stockade ui")),
    failure && failureNotice("The config or a policy cannot be read", failure),
    inventory?.gateway_enabled === false && inventory.addons.length > 0 && notice("warn", "The gateway is switched off, so clients get no tools",
      command("stockade config set gateway.enabled true")),
    keptSince && notice("plain", `The log goes back only to ${moment(keptSince)}, since older records were rotated out`),
  ];
}
