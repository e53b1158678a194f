/** @file Lists the latest merges, splits and odd cycles that the drawing has shown. */

import { byId, element, setRows } from "../dom.js";
import { count } from "../format.js";
import { select } from "../place.js";

/** @import {Row} from "../dom.js" */
/** @import {Happening} from "../scene/lineage.js" */

const KEPT = 4;
const NAMES = { merge: "Merge", split: "Split", odd: "Odd cycle" };

export class Activity {
  /** @type {Row[]} */
  #rows = [];
  #serial = 0;

  clear() {
    this.#rows = [];
    setRows(byId("activity"), []);
  }

  /**
   * @param {Happening[]} happenings
   * @param {boolean} exact Whether whole components are drawn, so that their sizes are known.
   */
  add(happenings, exact) {
    if (happenings.length === 0) return;
    const rows = happenings.slice(0, KEPT).map(({ kind, groups: [{ label }], sizes }) => ({
      key: `${this.#serial++}`,
      children: [
        element("span", "note", NAMES[kind]),
        " ",
        element("span", "name", label),
        " ",
        element("span", "figure note", exact || kind === "odd" ? describe(kind, sizes) : ""),
      ],
      action: () => select({ vertex: label }),
    }));
    this.#rows = [...rows, ...this.#rows].slice(0, KEPT);
    setRows(byId("activity"), this.#rows);
  }
}

/**
 * @param {Happening["kind"]} kind
 * @param {number[]} sizes
 */
function describe(kind, sizes) {
  if (kind === "odd") return `length ${count(sizes[0])}`;
  if (sizes.length > 3) return `${count(sizes.length)} parts`;
  return sizes.map(count).join(kind === "merge" ? " + " : " | ");
}
