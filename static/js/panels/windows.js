/** @file Charts the closed windows of one series of summaries, a bar for each. */

import uPlot from "../../vendor/uplot.js";
import { byId, setOptions } from "../dom.js";
import { clock, compact, counted, day, monthAndDay, shorten, vertexCount } from "../format.js";
import { accent, axis, Chart, valueAxis } from "./chart.js";

/** @import {Summary} from "../types.js" */

/** @type {uPlot.Scale} */
const FROM_ZERO = { range: (_, _min, max) => [0, Math.max(2, max * 1.08)] };
const DAY_MS = 86_400_000;
/** Room for this many bars is kept, so that the first few are not slabs. */
const FEWEST_BARS = 24;

/** @param {string} time */
const minute = (time) => clock(time).replace(/:00$/, "");

export class Windows {
  /** @type {Map<string, Summary[]>} */
  #bySeries = new Map();
  #series = byId("windows-series", HTMLSelectElement);
  #chart = new Chart(
    "windows",
    {
      scales: { x: { time: false, range: (_, _min, max) => [-0.6, Math.max(max, FEWEST_BARS) + 0.6] }, y: FROM_ZERO },
      axes: [
        axis({ space: 60, incrs: [1, 2, 3, 6, 12, 24, 48], values: (_, at) => at.map((i) => this.#startOf(i)) }),
        valueAxis(),
      ],
      series: [
        {},
        { fill: accent(0.8), width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.7, 14] }) },
      ],
    },
    (index) => this.#describe(index),
  );

  constructor() {
    this.#series.onchange = () => this.show(this.#bySeries);
  }

  /** @param {Map<string, Summary[]>} bySeries */
  show(bySeries) {
    this.#bySeries = bySeries;
    // The series with the most windows comes first, and so is shown until the user picks another.
    const names = [...bySeries].sort(([, a], [, b]) => b.length - a.length).map(([name]) => name);
    const listed = [...this.#series.options].map(({ value }) => value);
    if (`${names.toSorted()}` !== `${listed.sort()}`) setOptions(this.#series, names);
    this.#series.hidden = bySeries.size === 0;
    const windows = this.#windows();
    this.#chart.set(
      [...windows.keys()],
      windows.map((summary) => summary.events),
    );
  }

  #windows() {
    return this.#bySeries.get(this.#series.value) ?? [];
  }

  /** @param {number} index */
  #startOf(index) {
    const windows = this.#windows();
    const start = windows[index]?.start;
    if (!start || index === 0) return "";
    const span = Date.parse(windows[windows.length - 1].end) - Date.parse(windows[0].start);
    if (span > 300 * DAY_MS) return start.slice(0, 7);
    return span > 2 * DAY_MS ? monthAndDay(start) : minute(start);
  }

  /** @param {number | undefined} index */
  #describe(index) {
    if (this.#bySeries.size === 0) return "This graph keeps no summaries; its settings can ask for them.";
    const windows = this.#windows();
    const at = index ?? windows.length - 1;
    if (!windows[at]) return "No window has closed yet.";
    const { start, end, events, distinct_vertices, weight, top_vertices } = windows[at];
    const wholeDays = [start, end].every((time) => Date.parse(time) % DAY_MS === 0);
    const parts = [
      wholeDays ? day(start) : `${monthAndDay(start)} ${minute(start)}`,
      counted(events, "event"),
      `≈${vertexCount(distinct_vertices)}`,
    ];
    if (weight) parts.push(`weight ${compact(weight.sum)}`);
    if (top_vertices.length) parts.push(`busiest ${shorten(top_vertices[0].id)}`);
    return parts.join(" · ");
  }
}
