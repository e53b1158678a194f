/** @file Two-colours a drawn component, and finds an odd cycle in it if that fails. */

/** @import {Dot} from "./scene.js" */

/**
 * @param {Dot[]} dots A component. Its first dot gets side 0.
 * @returns {{sides: Map<Dot, number>, cycle: Dot[] | undefined}}
 */
export function twoColour(dots) {
  /** @type {Map<Dot, number>} */
  const sides = new Map();
  /** @type {Map<Dot, Dot>} */
  const parents = new Map();
  for (const root of dots) {
    if (sides.has(root)) continue;
    sides.set(root, 0);
    const queue = [root];
    for (const dot of queue) {
      for (const next of dot.neighbours) {
        if (sides.get(next) === sides.get(dot)) return { sides, cycle: closeCycle(dot, next, parents) };
        if (sides.has(next)) continue;
        sides.set(next, sides.get(dot) === 0 ? 1 : 0);
        parents.set(next, dot);
        queue.push(next);
      }
    }
  }
  return { sides, cycle: undefined };
}

/**
 * Neighbours of one side lie equally deep in a breadth-first tree, so both climb in step.
 * @param {Dot} a
 * @param {Dot} b
 * @param {Map<Dot, Dot>} parents
 */
function closeCycle(a, b, parents) {
  const up = [];
  const down = [];
  let [left, right] = [a, b];
  while (left !== right) {
    up.push(left);
    down.push(right);
    left = /** @type {Dot} */ (parents.get(left));
    right = /** @type {Dot} */ (parents.get(right));
  }
  return [...up, left, ...down.reverse()];
}

/** @param {Dot[]} cycle */
export const isIntact = (cycle) => cycle.every((dot, i) => dot.neighbours.includes(cycle[(i + 1) % cycle.length]));
