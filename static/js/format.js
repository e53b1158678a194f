/** @file Numbers, times and settings as people read them. */

/** @import {Settings} from "./types.js" */

const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const calendar = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {number} value */
export const count = (value) => exact.format(value);

/** @param {number} value */
export const compact = (value) => short.format(value);

/**
 * @param {number} value
 * @param {string} one
 * @param {string} [many]
 */
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** @param {number} value */
export const vertexCount = (value) => counted(value, "vertex", "vertices");

/** @param {string} time RFC 3339, in UTC. */
export const day = (time) => time.slice(0, 10);

/** @param {string} time RFC 3339, in UTC. */
export const clock = (time) => time.slice(11, 19);

/** @param {string} time RFC 3339. */
export const monthAndDay = (time) => calendar.format(Date.parse(time));

/** @param {string} id */
export function shorten(id) {
  const letters = [...id];
  return letters.length > 30 ? `${letters.slice(0, 19).join("")}…${letters.slice(-8).join("")}` : id;
}

/** @param {Settings} settings */
export function describeSettings({ window, directed, hubs }) {
  const parts = [];
  if (window?.size) parts.push(`${window.size} window`);
  else if (window?.count) parts.push(`Last ${counted(window.count, "edge")}`);
  else parts.push("No window");
  if (directed) parts.push("directed");
  if (hubs?.degree) parts.push(`hubs above degree ${count(hubs.degree)}`);
  return parts.join(" · ");
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
