// The chart of calls, split by how they ended or by addon.

import { barChart } from "./bars.js";
import { callsOf, scaleOf, sumByBar } from "./scale.js";

/**
 * @typedef {import("../types.js").Activity} Activity
 * @typedef {import("../types.js").Bucket} Bucket
 * @typedef {import("./bars.js").Series} Series
 * @typedef {import("./scale.js").Scale} Scale
 */

const MAX_NAMED_ADDONS = 5;

/**
 * @param {Activity} activity
 * @param {Bucket[]} buckets The whole timeline's, or one addon's.
 * @returns {import("../dom.js").View}
 */
export function callsByOutcome(activity, buckets) {
  const scale = scaleOf(activity);
  const series = [
    { name: "No error", colour: "mark-good", values: values(scale, buckets, ({ calls, errors }) => calls - errors) },
    { name: "Errors", colour: "mark-warn", values: values(scale, buckets, ({ errors }) => errors) },
    { name: "Refused", colour: "mark-bad", values: values(scale, buckets, ({ refusals }) => refusals) },
  ];
  return barChart({ scale, series, marks: marks(scale, buckets) });
}

/**
 * @param {Activity} activity
 * @returns {import("../dom.js").View}
 */
export function callsByAddon(activity) {
  const scale = scaleOf(activity);
  const { buckets } = activity.timeline;
  const named = activity.addons.filter(({ calls }) => calls > 0).slice(0, MAX_NAMED_ADDONS);
  const series = named.map(({ name }, index) => ({ name, colour: `series-${index}`, values: callsOf(activity, scale, name) }));
  const rest = values(scale, buckets, ({ calls }) => calls)
    .map((all, bar) => series.reduce((left, one) => left - one.values[bar], all));
  if (rest.some((calls) => calls > 0)) {
    series.push({ name: "All others", colour: `series-${MAX_NAMED_ADDONS}`, values: rest });
  }
  return barChart({ scale, series, marks: marks(scale, buckets) });
}

/** @type {(scale: Scale, buckets: Bucket[]) => Series[]} */
function marks(scale, buckets) {
  return [
    { name: "Denials", colour: "mark-denial", values: values(scale, buckets, ({ denials }) => denials) },
    { name: "Flows", colour: "mark-flow", values: values(scale, buckets, ({ flows }) => flows) },
  ].filter((series) => series.values.some((value) => value > 0));
}

/** @type {(scale: Scale, buckets: Bucket[], pick: (bucket: Bucket) => number) => number[]} */
function values(scale, buckets, pick) {
  return sumByBar(scale, buckets.map((bucket) => [Date.parse(bucket.start), pick(bucket)]));
}
