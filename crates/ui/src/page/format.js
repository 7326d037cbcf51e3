// Numbers, sizes and times as people read them. Times are in the browser's zone.

const NUMBER = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat("en", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/** @type {(value: number) => string} */
export const number = (value) => NUMBER.format(value);

/** @type {(value: number) => string} */
export const compact = (value) => COMPACT.format(value);

/** @type {(amount: number, noun: string) => string} */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @type {(ms: number) => string} */
export const milliseconds = (ms) => `${ms < 1 ? "under 1" : number(Math.round(ms))} ms`;

/** @type {(time: number) => string} */
export const clock = (time) => CLOCK.format(time);

/** @type {(time: number) => string} */
export const day = (time) => DAY.format(time);

/**
 * The time of day, after the date unless that is today's.
 * @param {string | number} when
 * @returns {string}
 */
export function moment(when) {
  const date = new Date(when);
  if (Number.isNaN(date.getTime())) {
    return "";
  }
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? CLOCK.format(date) : `${DAY.format(date)}, ${CLOCK.format(date)}`;
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) {
    return count(Math.floor(hours / 24), "day");
  }
  if (hours >= 1) {
    return minutes % 60 === 0 ? `${hours} h` : `${hours} h ${minutes % 60} min`;
  }
  return minutes >= 1 ? `${minutes} min` : `${Math.max(0, Math.floor(seconds))} s`;
}

/** @type {(when: string) => string} */
export const elapsed = (when) => duration((Date.now() - Date.parse(when)) / 1000);

/**
 * @param {number} amount
 * @returns {string}
 */
export function bytes(amount) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), units.length - 1);
  const scaled = amount / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${units[power]}`;
}

/** @type {(text: string) => string} */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
