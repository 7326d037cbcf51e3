// A chart of stacked bars over time, with a read-out for the pointer and the keyboard, and a table.

/* global Element */

import { h } from "../dom.js";
import { compact, duration, number } from "../format.js";
import { amount, column, toggle } from "../parts.js";
import { change, state } from "../state.js";
import { barName, timeLabels, valueLabels } from "./scale.js";

/**
 * @typedef {import("../dom.js").View} View
 * @typedef {import("./scale.js").Scale} Scale
 * `colour` is a class, and `values` has a number for each bar.
 * @typedef {{ name: string, colour: string, values: number[] }} Series
 * `marks` are counted apart from the bars, and drawn as a sign above them.
 * @typedef {{ scale: Scale, series: Series[], marks: Series[] }} Chart
 */

const TABLE = "chart as a table";
/** The share of a bar's place that the bar fills. */
const FILL = 0.72;

/** @type {(values: number[]) => number} */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * @param {Chart} chart
 * @returns {View}
 */
export function barChart(chart) {
  const { scale, series } = chart;
  const totals = Array.from({ length: scale.bars }, (_, bar) => sum(series.map(({ values }) => values[bar])));
  const levels = valueLabels(Math.max(...totals));
  const top = levels[levels.length - 1];
  const pointed = state.pointedBar === null ? null : Math.min(state.pointedBar, scale.bars - 1);
  const showsTable = state.expanded.has(TABLE);

  return h("div.chart", {},
    h("div.plot", controls(chart, pointed),
      h("svg.drawing", { "aria-hidden": true },
        pointed !== null && h("rect.pointed", { x: `${(100 * pointed) / scale.bars}%`, width: `${100 / scale.bars}%`, height: "100%" }),
        levels.map((level) => gridLine(level, top)),
        totals.map((_, bar) => stack(chart, bar, top))),
      marks(chart),
      pointed !== null && readOut(chart, pointed)),
    timeAxis(scale),
    h("div.chart-foot", {},
      h("ul.legend", {}, [...series, ...chart.marks].map((one) => h("li", {}, swatch(one), h("span.clip", {}, one.name)))),
      h("span.quiet", {}, `Each bar is ${duration(scale.width / 1000)}`),
      h("button.link", { type: "button", "aria-expanded": showsTable, onclick: () => toggle(TABLE) },
        showsTable ? "Hide the table" : "Show as a table")),
    showsTable && table(chart));
}

/**
 * @param {Scale} scale
 * @returns {View}
 */
export function timeAxis(scale) {
  const labels = timeLabels(scale).filter(({ percent }) => percent < 98);
  return h("div.time-axis", { "aria-hidden": true },
    labels.map(({ percent, text }) => h("span", { style: { left: `${percent}%` } }, text)));
}

/**
 * To a screen reader the plot is a slider over time, whose value is the read-out.
 * @param {Chart} chart
 * @param {number | null} pointed
 * @returns {import("../dom.js").Attributes}
 */
function controls({ scale, series, marks }, pointed) {
  const last = scale.bars - 1;
  const bar = pointed ?? last;
  const figures = [...series, ...marks].map(({ name, values }) => `${name} ${values[bar]}`);
  /** @type {(wanted: number) => void} */
  const point = (wanted) => change({ pointedBar: Math.min(Math.max(wanted, 0), last) });
  const leave = () => change({ pointedBar: null });
  /** @type {Record<string, number>} */
  const targets = {
    ArrowLeft: bar - 1, ArrowDown: bar - 1, ArrowRight: bar + 1, ArrowUp: bar + 1,
    PageDown: bar - 10, PageUp: bar + 10, Home: 0, End: last,
  };
  return {
    role: "slider",
    tabindex: 0,
    "aria-label": "Calls over time",
    "aria-valuemin": 0,
    "aria-valuemax": last,
    "aria-valuenow": bar,
    "aria-valuetext": `${barName(scale, bar)}: ${figures.join(", ")}`,
    onfocus: () => point(bar),
    // An update that removes the chart blurs it, and must not start another.
    onblur: () => Promise.resolve().then(leave),
    onpointerleave: leave,
    onpointermove: (/** @type {PointerEvent} */ { currentTarget, clientX }) => {
      if (currentTarget instanceof Element) {
        const { left, width } = currentTarget.getBoundingClientRect();
        point(Math.floor((scale.bars * (clientX - left)) / width));
      }
    },
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key === "Escape") {
        leave();
      } else if (event.key in targets && !event.altKey) {
        event.preventDefault();
        point(targets[event.key]);
      }
    },
  };
}

/** @type {(level: number, top: number) => View} */
function gridLine(level, top) {
  const y = `${100 - (100 * level) / top}%`;
  return h("g.level", {}, h("line", { x2: "100%", y1: y, y2: y }), h("text", { x: -10, y, dy: 4 }, compact(level)));
}

/** @type {(chart: Chart, bar: number, top: number) => View} */
function stack({ scale, series }, bar, top) {
  const x = `${(100 * (bar + (1 - FILL) / 2)) / scale.bars}%`;
  const width = `${(100 * FILL) / scale.bars}%`;
  const pieces = [];
  let below = 0;
  for (const { colour, values } of series) {
    if (values[bar] > 0) {
      // One error among thousands of calls must still show.
      const height = Math.max((100 * values[bar]) / top, 1.5);
      below += height;
      pieces.push(h("rect.piece", { class: colour, x, width, y: `${100 - below}%`, height: `${height}%`, rx: 2 }));
    }
  }
  return h("g.stack", {}, pieces);
}

/** @type {(chart: Chart) => View} */
function marks({ scale, marks }) {
  const groups = [];
  for (let bar = 0; bar < scale.bars; bar += 1) {
    const present = marks.filter(({ values }) => values[bar] > 0);
    if (present.length > 0) {
      groups.push(h("span.marks", { style: { left: `${(100 * (bar + 0.5)) / scale.bars}%` } }, present.map(swatch)));
    }
  }
  return h("div.all-marks", {}, groups);
}

/** @type {(series: Series) => View} */
const swatch = ({ colour }) => h("span.swatch", { class: colour });

/** @type {(chart: Chart, bar: number) => View} */
function readOut({ scale, series, marks }, bar) {
  const percent = (100 * (bar + 0.5)) / scale.bars;
  const rows = [...series, ...marks.filter(({ values }) => values[bar] > 0)];
  return h("div.read-out", { class: percent > 50 ? "to-the-left" : "", style: { "--at": `${percent}%` } },
    h("strong", {}, barName(scale, bar)),
    rows.map((one) => h("div", {}, swatch(one), h("span.clip", {}, one.name), h("strong", {}, number(one.values[bar])))));
}

/** @type {(chart: Chart) => View} */
function table({ scale, series, marks }) {
  const all = [...series, ...marks];
  const bars = [...Array(scale.bars).keys()].filter((bar) => all.some(({ values }) => values[bar] > 0));
  return h("div.chart-table", { tabindex: 0, role: "group", "aria-label": "The chart as a table" },
    h("table", {},
      h("thead", {}, h("tr", {}, column("Time"), all.map(({ name }) => column(name, "amount")))),
      h("tbody", {}, bars.map((bar) =>
        h("tr", {}, h("th", { scope: "row" }, barName(scale, bar)), all.map(({ values }) => amount(values[bar])))))));
}
