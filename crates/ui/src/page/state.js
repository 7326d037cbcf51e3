// What the user has chosen. The view, the period and the addon are in the address, so that a
// reload and the Back button keep them.

/* global history, location, requestAnimationFrame, URLSearchParams */

/** Each period's name in the address, on its button and in a sentence. */
export const PERIODS = [
  { value: "1h", label: "Hour", phrase: "in the last hour" },
  { value: "today", label: "Today", phrase: "today" },
  { value: "24h", label: "24 hours", phrase: "in the last 24 hours" },
  { value: "7d", label: "7 days", phrase: "in the last 7 days" },
  { value: "30d", label: "30 days", phrase: "in the last 30 days" },
];

export const state = {
  addonSearch: "",
  addonFilter: "all",
  addonOrder: "name",
  denialSearch: "",
  chartSplit: "outcome",
  feedKind: "calls",
  /** The bar that the pointer or the keyboard is on. @type {number | null} */
  pointedBar: null,
  /** The keys of the lists that show all their rows. @type {Set<string>} */
  expanded: new Set(),
  /** The command that has just been copied. @type {string | null} */
  copied: null,
  /** What a screen reader is told next. */
  announcement: "",
};

/** @type {() => void} */
let drawPage = () => {};
let isDrawPending = false;

/**
 * @param {() => void} draw
 * @returns {void}
 */
export function drawWith(draw) {
  drawPage = draw;
}

/**
 * Draws the page again before the next frame, however often it is called until then.
 * @returns {void}
 */
export function redraw() {
  if (!isDrawPending) {
    isDrawPending = true;
    requestAnimationFrame(() => {
      isDrawPending = false;
      drawPage();
    });
  }
}

/**
 * Draws at once, so that a field never lags behind what is typed in it.
 * @param {Partial<typeof state>} changes
 * @returns {void}
 */
export function change(changes) {
  Object.assign(state, changes);
  drawPage();
}

/** @returns {(typeof PERIODS)[number]} */
export function period() {
  const wanted = new URLSearchParams(location.search).get("period");
  return PERIODS.find(({ value }) => value === wanted) ?? PERIODS[1];
}

/** @returns {string | null} The addon whose own view is open. */
export function chosenAddon() {
  return location.pathname === "/addons" ? new URLSearchParams(location.search).get("name") : null;
}

/**
 * The address of a view, in the present period.
 * @param {string} path
 * @param {Record<string, string>} parameters
 * @returns {string}
 */
export function addressOf(path, parameters = {}) {
  const query = new URLSearchParams({ period: period().value, ...parameters });
  if (query.get("period") === "today") {
    query.delete("period");
  }
  return query.size === 0 ? path : `${path}?${query}`;
}

/**
 * @param {string} value
 * @returns {void}
 */
export function choosePeriod(value) {
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  history.replaceState(null, "", addressOf(location.pathname, { ...parameters, period: value }));
  change({ pointedBar: null });
}
