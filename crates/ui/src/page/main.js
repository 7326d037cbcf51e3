// Starts the page, and moves between its views.

/* global document, Element, history, HTMLInputElement, scrollTo, URLSearchParams, window */

import { draw } from "./dom.js";
import { connection, feeds, refreshAll } from "./feeds.js";
import { change, chosenAddon, drawWith, period } from "./state.js";
import { recallTheme } from "./theme.js";
import { currentToken, findToken } from "./token.js";
import { door } from "./views/door.js";
import { frame, windowTitle } from "./views/frame.js";

const page = /** @type {HTMLElement} */ (document.querySelector("#page"));

/** @returns {void} */
function drawPage() {
  if (currentToken() === "" || connection.state === "refused") {
    draw(page, door());
    return;
  }
  followFeeds();
  draw(page, frame());
  document.title = windowTitle();
}

/** @returns {void} */
function followFeeds() {
  const name = chosenAddon();
  const query = new URLSearchParams({ period: period().value, ...(name === null ? {} : { addon: name }) });
  const hasEntry = feeds.inventory.data?.addons.some((addon) => addon.name === name && addon.reach !== null);
  feeds.status.follow("/api/status");
  feeds.inventory.follow("/api/addons");
  feeds.activity.follow(`/api/activity?${query}`, period().value);
  feeds.particulars.follow(name !== null && hasEntry ? `/api/addon?${new URLSearchParams({ name })}` : null);
}

/**
 * @param {MouseEvent} event
 * @returns {void}
 */
function followLink(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (link === null || event.ctrlKey || event.metaKey || event.shiftKey) {
    return;
  }
  event.preventDefault();
  if (link.hash === "") {
    history.pushState(null, "", link.href);
    change({ pointedBar: null });
    scrollTo(0, 0);
  }
  // A screen reader then names the new view, and Tab goes on from there.
  document.querySelector("h1")?.focus({ preventScroll: true });
}

/**
 * @param {KeyboardEvent} event
 * @returns {void}
 */
function focusSearch(event) {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search instanceof HTMLInputElement && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
}

recallTheme();
findToken().then(() => {
  drawWith(drawPage);
  drawPage();
  document.addEventListener("click", followLink);
  document.addEventListener("keydown", focusSearch);
  document.addEventListener("visibilitychange", refreshAll);
  window.addEventListener("popstate", () => change({ pointedBar: null }));
});
