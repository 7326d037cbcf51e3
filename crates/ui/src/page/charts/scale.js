// Divides a period into the bars of a chart, and finds round places for the axes' labels.

import { clock, day } from "../format.js";

/**
 * Times are in milliseconds. `width` is that of one bar, and `offset` is the zone's from UTC.
 * @typedef {{ start: number, end: number, width: number, bars: number, offset: number }} Scale
 */

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const ROUND_LENGTHS = [
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7].map((days) => days * DAY),
];
const MAX_BARS = 100;
const MAX_TIME_LABELS = 9;

/**
 * @param {import("../types.js").Activity} activity
 * @returns {Scale}
 */
export function scaleOf({ timeline, period }) {
  const first = Date.parse(timeline.start);
  const last = Date.parse(timeline.end);
  const bucket = timeline.bucket_seconds * 1000;
  const offset = period.utc_offset_seconds * 1000;
  const width = ROUND_LENGTHS.find((length) => length % bucket === 0 && (last - first) / length <= MAX_BARS) ?? bucket;
  const start = first - ((first + offset) % width);
  const bars = Math.max(1, Math.ceil((last - start) / width));
  return { start, end: start + bars * width, width, bars, offset };
}

/**
 * Adds up values by the bar that their time falls in.
 * @param {Scale} scale
 * @param {[time: number, value: number][]} values
 * @returns {number[]}
 */
export function sumByBar(scale, values) {
  const sums = Array(scale.bars).fill(0);
  for (const [time, value] of values) {
    const bar = Math.floor((time - scale.start) / scale.width);
    sums[Math.min(Math.max(bar, 0), scale.bars - 1)] += value;
  }
  return sums;
}

/**
 * @param {import("../types.js").Activity} activity
 * @param {Scale} scale
 * @param {string} addon
 * @returns {number[]}
 */
export function callsOf({ timeline, calls_by_addon }, scale, addon) {
  const calls = Object.hasOwn(calls_by_addon, addon) ? calls_by_addon[addon] : [];
  const start = Date.parse(timeline.start);
  return sumByBar(scale, calls.map((value, index) => [start + index * timeline.bucket_seconds * 1000, value]));
}

/**
 * How far along the scale a time is, from 0 to 100.
 * @param {Scale} scale
 * @param {number} time
 * @returns {number}
 */
export function percentAt({ start, end }, time) {
  return Math.min(Math.max((100 * (time - start)) / (end - start), 0), 100);
}

/**
 * @param {Scale} scale
 * @returns {{ percent: number, text: string }[]}
 */
export function timeLabels(scale) {
  const { start, end, offset } = scale;
  const step = ROUND_LENGTHS.find((length) => (end - start) / length <= MAX_TIME_LABELS) ?? 7 * DAY;
  const labels = [];
  for (let time = Math.ceil((start + offset) / step) * step - offset; time < end; time += step) {
    // Noon names the day rightly even where summer time has begun since the period's start.
    labels.push({ percent: percentAt(scale, time), text: step >= DAY ? day(time + 12 * HOUR) : clock(time) });
  }
  return labels;
}

/**
 * The stretch of time that a bar stands for.
 * @param {Scale} scale
 * @param {number} bar
 * @returns {string}
 */
export function barName({ start, end, width }, bar) {
  const from = start + bar * width;
  if (width >= DAY) {
    return day(from + 12 * HOUR);
  }
  const hours = `${clock(from)}–${clock(from + width)}`;
  return day(start) === day(end - 1) ? hours : `${day(from)}, ${hours}`;
}

/**
 * Round values from 0 to at least `highest`.
 * @param {number} highest
 * @returns {number[]}
 */
export function valueLabels(highest) {
  const rough = Math.max(highest / 4, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.max(Math.ceil(highest / step), 1) + 1 }, (_, index) => index * step);
}
