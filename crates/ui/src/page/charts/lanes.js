// Small charts that fit in a row of a table. The figures beside them say the same in text.

import { h } from "../dom.js";
import { percentAt, timeLabels } from "./scale.js";

/**
 * @typedef {import("../dom.js").View} View
 * @typedef {import("./scale.js").Scale} Scale
 */

const HEIGHT = 22;

/**
 * Bars as one path, since there may be one such chart for each of hundreds of addons.
 * @param {number[]} values
 * @param {number} highest The value that fills the height.
 * @returns {View}
 */
export function sparkBars(values, highest = Math.max(...values)) {
  const bars = values.map((value, index) => {
    const height = Math.max(2, Math.round((HEIGHT * value) / highest));
    return value === 0 ? "" : `M${index}.14 ${HEIGHT}v-${height}h.72v${height}z`;
  });
  return h("svg.spark", { viewBox: `0 0 ${values.length} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    h("path", { d: bars.join("") }));
}

/**
 * One stretch of time on the scale.
 * @param {Scale} scale
 * @param {number} from
 * @param {number} to
 * @param {boolean} isRunning
 * @returns {View}
 */
export function span(scale, from, to, isRunning) {
  const left = Math.min(percentAt(scale, from), 99);
  const style = { left: `${left}%`, width: `${Math.max(percentAt(scale, to) - left, 1)}%` };
  return h("div.lane", { "aria-hidden": true },
    timeLabels(scale).map(({ percent }) => h("span.rule", { style: { left: `${percent}%` } })),
    h("span.span", { class: isRunning ? "is-running" : "", style }));
}
