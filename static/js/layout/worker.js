/**
 * @file Lays the graph out, off the page's thread.
 *
 * Each connected piece is an island with a force simulation of its own, which runs only after the
 * piece has changed. Islands are packed as rigid discs. So a change moves little but its own piece.
 */

import { regroup } from "./islands.js";
import { Packing } from "./packing.js";

/** @import {Island, Point} from "./islands.js" */

/**
 * @typedef {{kind: "graph", keys: Uint32Array, radii: Float32Array, links: Uint32Array}} Graph
 * @typedef {Graph
 *   | {kind: "view", aspect: number, still: boolean}
 *   | {kind: "drag", key: number, x: number, y: number}
 *   | {kind: "drop"}} Order
 * @typedef {{keys: Uint32Array, positions: Float32Array}} Placement
 */

const FRAME_MS = 25;

const packing = new Packing();
/** @type {Map<number, Point>} */
let points = new Map();
/** @type {Island[]} */
let islands = [];
/** @type {Graph | undefined} Only the latest matters, if several arrive during a step. */
let pending;
/** @type {Extract<Order, {kind: "drag"}> | undefined} */
let drag;
/** For reduced motion: report positions now and then, not at every step. */
let still = false;
let reportedAt = 0;
let running = false;

self.onmessage = (/** @type {MessageEvent<Order>} */ { data: order }) => {
  if (order.kind === "graph") pending = order;
  else if (order.kind === "drag") drag = order;
  else if (order.kind === "drop") drag = undefined;
  else {
    packing.aspect = order.aspect;
    still = order.still;
  }
  packing.disturb();
  if (!running) setTimeout(step);
  running = true;
};

function step() {
  const began = performance.now();
  if (pending) {
    ({ points, islands } = regroup(points, pending));
    pending = undefined;
  }
  let ticks = still ? 50 : 2;
  do {
    let reshaped = false;
    for (const island of islands) reshaped = island.tick() || reshaped;
    if (reshaped) packing.disturb();
    running = packing.tick(islands);
    if (drag) hold(drag);
  } while (running && --ticks > 0 && performance.now() - began < FRAME_MS);

  if (!still || !running || drag || began - reportedAt > 1500) {
    report();
    reportedAt = began;
  }
  // Resting for as long as the step took leaves half a core to others, such as the server.
  const spent = performance.now() - began;
  if (running) setTimeout(step, Math.max(spent, FRAME_MS - spent));
}

/** @param {{key: number, x: number, y: number}} pointer */
function hold({ key, x, y }) {
  const point = points.get(key);
  point?.island?.pull(point, x, y);
}

function report() {
  const keys = new Uint32Array(points.size);
  const positions = new Float32Array(2 * points.size);
  let i = 0;
  for (const island of islands) {
    for (const point of island.points) {
      positions[2 * i] = island.x + point.x * island.stretch;
      positions[2 * i + 1] = island.y + point.y;
      keys[i++] = point.key;
    }
  }
  self.postMessage({ keys, positions }, { transfer: [keys.buffer, positions.buffer] });
}
