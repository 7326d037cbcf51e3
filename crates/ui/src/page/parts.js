// The parts that several views use.

/* global clearTimeout, getSelection, HTMLElement, HTMLInputElement, navigator, setTimeout */

import { h, visible } from "./dom.js";
import { feeds } from "./feeds.js";
import { capitalized, moment, number } from "./format.js";
import { icon } from "./icons.js";
import { addressOf, change, state } from "./state.js";

/**
 * @typedef {import("./dom.js").View} View
 * @typedef {import("./dom.js").Content} Content
 * @typedef {import("./icons.js").IconName} IconName
 * @typedef {"plain" | "good" | "warn" | "bad" | "note"} Tone
 */

const COPIED_MS = 2000;
let copiedTimer = 0;

/** @type {(title: string, aside: Content, ...content: Content[]) => View} */
export const card = (title, aside, ...content) =>
  h("section.card", { key: title }, h("div.card-head", {}, h("h2", {}, title), aside), content);

/** @type {(tone: Tone, ...content: Content[]) => View} */
export const badge = (tone, ...content) => h("span.badge", { class: tone }, content);

/** @type {(tone: Tone, name: IconName) => View} */
export const emblem = (tone, name) => h("span.emblem", { class: tone }, icon(name));

/** @type {(text: string) => View} */
export const chip = (text) => h("code.chip", {}, text);

/** @type {(when: string) => View} */
export const time = (when) => h("time", { datetime: when, title: new Date(when).toLocaleString() }, moment(when));

/** @type {(path: string, text: string) => View} */
export const linkTo = (path, text) => h("a.link", { href: addressOf(path) }, text, icon("next"));

/** @type {(text: string) => View} */
export const placeholder = (text) => h("div.placeholder", { role: "status" }, text);

/** @type {(value: number, tone?: Tone, more?: string) => View} */
export const amount = (value, tone = "plain", more = "") =>
  h("td.amount", { class: `${value === 0 ? "quiet" : `ink ${tone}`} ${more}` }, number(value));

/** @type {(text: string, more?: string) => View} */
export const column = (text, more = "") => h("th", { scope: "col", class: more }, text);

/**
 * Sets the parts of one of Stockade's messages that are between backticks as code.
 * @param {string} message
 * @returns {Content}
 */
export function prose(message) {
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? h("code.quoted", {}, part) : part));
}

/**
 * An addon's name, which leads to its view if it is installed.
 * @param {string} name
 * @returns {View}
 */
export function addonName(name) {
  const isInstalled = feeds.inventory.data?.addons.some((addon) => addon.name === name);
  return isInstalled ? h("a.name", { href: addressOf("/addons", { name }) }, name) : h("strong", {}, name);
}

/**
 * Says that there is nothing here, and what to type next.
 * @param {{ tone?: Tone, icon: IconName, title: string, text: string, commands?: string[] }} words
 * @returns {View}
 */
export function empty({ tone = "plain", icon: name, title, text, commands = [] }) {
  return h("div.empty", {}, emblem(tone, name), h("p.title", {}, title), h("p", {}, text), commands.map(command));
}

/** @type {(tone: Tone, title: string, ...content: Content[]) => View} */
export const notice = (tone, title, ...content) =>
  h("div.notice", { key: title, class: tone, role: "status" }, icon("warning"), h("div", {}, h("strong", {}, title), content));

/** @type {(title: string, failure: { error: string, hint?: string | null }) => View} */
export const failureNotice = (title, { error, hint }) =>
  notice("bad", title, h("p", {}, prose(error)), hint && h("p", {}, prose(capitalized(hint))), command("stockade doctor"));

/**
 * A line for the user's terminal, with a button that copies it.
 * @param {string} line
 * @returns {View}
 */
export function command(line) {
  const isCopied = state.copied === line;
  /** @type {(event: Event) => Promise<void>} */
  const onclick = (event) => copy(line, event.currentTarget);
  return h("div.command", {},
    h("code", {}, line),
    h("button.button", { type: "button", "aria-label": `${isCopied ? "Copied" : "Copy"} ${line}`, onclick },
      icon(isCopied ? "check" : "copy"), isCopied ? "Copied" : "Copy"));
}

/**
 * @param {string} line
 * @param {EventTarget | null} button
 * @returns {Promise<void>}
 */
async function copy(line, button) {
  try {
    // What is pasted must be what was read, so a hidden line end is not copied as one.
    await navigator.clipboard.writeText(visible(line));
    change({ copied: line, announcement: "Copied" });
    clearTimeout(copiedTimer);
    copiedTimer = setTimeout(() => change({ copied: null, announcement: "" }), COPIED_MS);
  } catch {
    if (button instanceof HTMLElement && button.previousElementSibling !== null) {
      getSelection()?.selectAllChildren(button.previousElementSibling);
      change({ announcement: "The browser refused to copy, so the line is selected" });
    }
  }
}

/**
 * A row of buttons, of which one is chosen.
 * @param {string} name
 * @param {{ value: string, label: string, icon?: IconName }[]} options
 * @param {string} chosen
 * @param {(value: string) => void} choose
 * @returns {View}
 */
export function choices(name, options, chosen, choose) {
  return h("div.choices", { role: "group", "aria-label": name }, options.map((option) => {
    const attributes = { type: "button", "aria-pressed": option.value === chosen, onclick: () => choose(option.value) };
    if (option.icon === undefined) {
      return h("button", attributes, option.label);
    }
    return h("button", { ...attributes, "aria-label": option.label, title: option.label }, icon(option.icon));
  }));
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(typed: string) => void} typed
 * @returns {View}
 */
export function searchField(label, value, typed) {
  /** @type {(event: Event) => void} */
  const oninput = ({ target }) => typed(target instanceof HTMLInputElement ? target.value : "");
  const attributes = { type: "search", name: "search", placeholder: label, "aria-label": label, spellcheck: false };
  return h("label.field", {}, icon("search"), h("input", { ...attributes, value, oninput }), h("kbd", { "aria-hidden": true }, "/"));
}

/** @type {(search: string, texts: (string | null)[]) => boolean} */
export function matches(search, texts) {
  const all = texts.join(" ").toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) => all.includes(word));
}

/**
 * The first rows of a list, and a button that shows the rest.
 * @template Row
 * @param {string} key
 * @param {Row[]} rows
 * @param {number} limit
 * @returns {{ shown: Row[], more: Content }}
 */
export function firstRows(key, rows, limit) {
  // The button would take the place of one row.
  if (rows.length <= limit + 1) {
    return { shown: rows, more: null };
  }
  const isExpanded = state.expanded.has(key);
  const button = h("button.link", { type: "button", "aria-expanded": isExpanded, onclick: () => toggle(key) },
    isExpanded ? "Show fewer" : `Show ${number(rows.length - limit)} more`);
  return { shown: isExpanded ? rows : rows.slice(0, limit), more: h("div.card-foot", { key: "more" }, button) };
}

/**
 * @param {string} key
 * @returns {void}
 */
export function toggle(key) {
  if (!state.expanded.delete(key)) {
    state.expanded.add(key);
  }
  change({});
}

/**
 * Draws from the period's activity, once that has been read.
 * @param {(activity: import("./types.js").Activity) => Content} view
 * @returns {Content}
 */
export function withActivity(view) {
  const { data, failure } = feeds.activity;
  if (failure !== null) {
    return failureNotice("The audit log cannot be read", failure);
  }
  return data === null ? placeholder("Reading the audit log…") : view(data);
}
