/** @file Charts how many vertices have each degree. */

import { count, vertexCount } from "../format.js";
import { accent, axis, Chart, valueAxis } from "./chart.js";

/** @import uPlot from "../../vendor/uplot.js" */
/** @import {Rankings} from "../types.js" */

/** @type {uPlot.Scale} */
const LOGARITHMIC = { time: false, distr: 3, range: (_, _min, max) => [0.8, Math.max(10, max) * 1.3] };

/** @type {uPlot.Axis} */
const DECADES = {
  splits: (_, _axis, _min, max) => {
    const powers = Array.from({ length: Math.floor(Math.log10(max)) + 1 }, (_, power) => 10 ** power);
    return powers.length > 5 ? powers.filter((_, power) => power % 2 === 0) : powers;
  },
  filter: (_, splits) => splits,
};

export class Histogram {
  /** @type {Rankings["histogram"]} */
  #bins = [];
  #chart = new Chart(
    "histogram",
    {
      scales: { x: LOGARITHMIC, y: LOGARITHMIC },
      axes: [axis(DECADES), valueAxis(DECADES)],
      series: [{}, { paths: () => null, points: { show: true, size: 4, width: 0, fill: accent(0.85) } }],
    },
    (index) => this.#describe(index),
  );

  /** @param {Rankings["histogram"]} bins */
  show(bins) {
    // A logarithmic axis has no place for degree 0.
    this.#bins = bins.filter((bin) => bin.degree > 0);
    this.#chart.set(
      this.#bins.map((bin) => bin.degree),
      this.#bins.map((bin) => bin.vertices),
    );
  }

  /** @param {number | undefined} index */
  #describe(index) {
    const bins = this.#bins;
    if (bins.length === 0) return "No edges yet.";
    if (index !== undefined && bins[index]) {
      return `${vertexCount(bins[index].vertices)} of degree ${count(bins[index].degree)}`;
    }
    let rest = bins.reduce((sum, bin) => sum + bin.vertices, 0) / 2;
    const median = bins.find((bin) => {
      rest -= bin.vertices;
      return rest <= 0;
    });
    return `median ${count(median?.degree ?? 0)} · highest ${count(bins[bins.length - 1].degree)}`;
  }
}
