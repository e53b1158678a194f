/** @file A small uPlot chart in the page's style, with a line of text in place of a legend. */

import uPlot from "../../vendor/uplot.js";
import { byId } from "../dom.js";
import { compact } from "../format.js";
import { colour, FONT, onThemeChange } from "../theme.js";

/** Everything charted is a count, so an axis never steps by a fraction. */
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/**
 * @param {uPlot.Axis} [overrides]
 * @returns {uPlot.Axis}
 */
export function axis(overrides) {
  return {
    stroke: () => colour("muted"),
    font: `10.5px ${FONT}`,
    size: 20,
    gap: 3,
    ticks: { show: false },
    grid: { show: false },
    values: (_, splits) => splits.map((value) => (value === null ? "" : compact(value))),
    ...overrides,
  };
}

/** @param {uPlot.Axis} [overrides] */
export const valueAxis = (overrides) =>
  axis({ size: 44, space: 24, incrs: WHOLE_STEPS, grid: { stroke: () => colour("line"), width: 1 }, ...overrides });

/** @param {number} share */
export const accent = (share) => () => colour("accent").replace(")", `, ${share})`).replace("rgb(", "rgba(");

export class Chart {
  #plot;
  #readout;
  #describe;

  /**
   * @param {string} id Of its element. The readout's is the same with `-readout`.
   * @param {Pick<uPlot.Options, "series" | "scales" | "axes">} options
   * @param {(index: number | undefined) => string} describe The point under the pointer, if any.
   */
  constructor(id, options, describe) {
    const holder = byId(id);
    this.#readout = byId(`${id}-readout`);
    this.#describe = describe;
    this.#plot = new uPlot(
      {
        width: 300,
        height: 100,
        padding: [8, 12, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
        hooks: { setCursor: [(plot) => this.#read(plot.cursor.idx)] },
        ...options,
      },
      [[], []],
      holder,
    );
    new ResizeObserver(() => {
      if (holder.clientWidth) this.#plot.setSize({ width: holder.clientWidth, height: holder.clientHeight });
    }).observe(holder);
    onThemeChange(() => this.#plot.redraw(true, true));
  }

  /**
   * @param {number[]} xs Rising.
   * @param {(number | null)[]} ys
   */
  set(xs, ys) {
    this.#plot.root.hidden = xs.length === 0;
    this.#plot.setData([xs, ys]);
    // Labels can change while the scale stays, and uPlot would keep the old ones.
    this.#plot.redraw(false, true);
    this.#read(undefined);
  }

  /** @param {number | null | undefined} index */
  #read(index) {
    this.#readout.textContent = this.#readout.title = this.#describe(index ?? undefined);
  }
}
