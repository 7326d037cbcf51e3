// The icons, each one stroked path on a grid of 24.

import { h } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const SHIELD = "M12 3 5 6v5.5c0 4.3 2.8 7.7 7 9.5 4.2-1.8 7-5.2 7-9.5V6z";

const PATHS = {
  overview: "M4 4h6.5v9H4zM13.5 4H20v5h-6.5zM13.5 12H20v8h-6.5zM4 16h6.5v4H4z",
  timeline: "M3 12h4l3-7 4 14 3-7h4",
  addon: "M12 3 4 7.5v9l8 4.5 8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  denied: `${RING}M5.7 5.7l12.6 12.6`,
  flow: "M4 6h4c4 0 2 6 7 6h5M4 18h4c4 0 2-6 7-6M16.5 8.5 20 12l-3.5 3.5",
  clock: `${RING}M12 7.5V12l3 2`,
  warning: "M12 4 2.8 19.5h18.4zM12 10v4.5M12 17.2v.1",
  info: `${RING}M12 11v5.5M12 7.8v.1`,
  done: `${RING}M8.3 12.3l2.6 2.6 4.8-5.3`,
  failed: `${RING}M9 9l6 6M15 9l-6 6`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  shield: `${SHIELD}M9 12l2.2 2.2L15 10`,
  folder: "M3.5 5.5h6l2 2.5h9v10.5h-17z",
  pencil: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  key: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM11.3 12.2 19.5 4M16 7.5l3 3",
  lock: "M5.5 11h13v9h-13zM8.5 11V7.5a3.5 3.5 0 0 1 7 0V11",
  socket: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  terminal: "M3.5 5h17v14h-17zM7.5 9.5l3 2.5-3 2.5M13 15h3.5",
  send: "M5 15v4.5h14V15M12 15V4M7.5 8.5 12 4l4.5 4.5",
  play: "M7 4.5v15l12-7.5z",
  copy: "M9 9h11v11H9zM15 5.5V4H4v11h1.5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.3 15.3 20 20",
  next: "M9.5 6l6 6-6 6",
  back: "M14.5 6l-6 6 6 6",
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  screen: "M3.5 4.5h17V16h-17zM8.5 20h7M12 16v4",
};

/** @typedef {keyof typeof PATHS} IconName */

/**
 * An icon only adorns the text beside it, so a screen reader skips it.
 * @param {IconName} name
 * @returns {import("./dom.js").View}
 */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: PATHS[name] }));
}
