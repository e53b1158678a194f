/** @file The connected pieces of the drawing, each laid out by itself around its own origin. */

import "../../vendor/d3.js";

/** @import {Graph} from "./worker.js" */

/**
 * @typedef {object} Point
 * @property {number} key
 * @property {number} x From its island's centre.
 * @property {number} y
 * @property {number} radius
 * @property {Point[]} neighbours
 * @property {number} signature Differs when its neighbours do.
 * @property {Island | undefined} island
 */

const LINK_LENGTH = 15;
const SHORE = 9;
const COLD = 0.01;
/** Up to this size, dragging a vertex moves its whole island. */
const PORTABLE = 60;
const random = d3.randomLcg(1);

export class Island {
  /** The centre, which is NaN until the island is packed. */
  x = NaN;
  y = NaN;
  vx = 0;
  vy = 0;
  radius = 0;
  /** Widens an island that dominates the drawing, to suit the canvas. */
  stretch = 1;
  #simulation;

  /**
   * @param {Point[]} points
   * @param {number} heat From 0 to 1: how freely they move at first.
   */
  constructor(points, heat) {
    this.points = points;
    const links = points.flatMap((source) =>
      source.neighbours.filter((target) => source.key < target.key).map((target) => ({ source, target })),
    );
    // Denser pieces need more repulsion to open up.
    const charge = -14 - 9 * Math.min(8, links.length / points.length);
    const springs = d3.forceLink(links).distance(({ source, target }) => LINK_LENGTH + source.radius + target.radius);
    this.#simulation = d3
      .forceSimulation(points)
      .stop()
      .alpha(heat)
      .alphaDecay(points.length > 200 ? 0.022 : 0.04)
      .force("springs", springs)
      .force("charge", d3.forceManyBody().strength(charge).theta(1.1))
      .force("x", d3.forceX().strength(0.075))
      .force("y", d3.forceY().strength(0.075));
    this.#measure();
  }

  get heat() {
    return this.#simulation.alpha();
  }

  /** @returns {boolean} Whether anything moved. */
  tick() {
    if (this.heat < COLD) return false;
    this.#simulation.tick();
    this.#measure();
    return true;
  }

  /**
   * @param {Point} point
   * @param {number} x
   * @param {number} y
   */
  pull(point, x, y) {
    if (this.points.length <= PORTABLE) {
      this.x = x - point.x * this.stretch;
      this.y = y - point.y;
    } else {
      point.x = (x - this.x) / this.stretch;
      point.y = y - this.y;
      this.#simulation.alpha(Math.max(this.heat, 0.1));
    }
  }

  #measure() {
    this.radius = SHORE + (d3.max(this.points, ({ x, y, radius }) => Math.hypot(x, y) + radius) ?? 0);
  }
}

/**
 * Brings the islands up to date with a graph. Those that it leaves alone stay exactly as they are.
 * @param {Map<number, Point>} before
 * @param {Graph} graph
 * @returns {{points: Map<number, Point>, islands: Island[]}} Islands come largest first.
 */
export function regroup(before, { keys, radii, links }) {
  /** @type {Map<number, Point>} */
  const points = new Map();
  keys.forEach((key, i) => {
    const point = before.get(key) ?? { key, x: 0, y: 0, radius: 0, neighbours: [], signature: -1, island: undefined };
    point.radius = radii[i];
    point.neighbours = [];
    points.set(key, point);
  });
  for (let i = 0; i < links.length; i += 2) {
    const a = /** @type {Point} */ (points.get(links[i]));
    const b = /** @type {Point} */ (points.get(links[i + 1]));
    a.neighbours.push(b);
    b.neighbours.push(a);
  }

  const islands = [];
  /** @type {Set<Point>} */
  const seen = new Set();
  for (const start of points.values()) {
    if (seen.has(start)) continue;
    const piece = new Set([start]);
    for (const point of piece) for (const next of point.neighbours) piece.add(next);
    for (const point of piece) seen.add(point);
    islands.push(islandOf([...piece]));
  }
  return { points, islands: islands.sort((a, b) => b.points.length - a.points.length) };
}

/** @param {Point[]} piece */
function islandOf(piece) {
  let changed = 0;
  for (const point of piece) {
    const signature = point.neighbours.reduce((sum, { key }) => (sum + Math.imul(key, key + 0x9e3779)) >>> 0, 0);
    if (signature !== point.signature) changed++;
    point.signature = signature;
  }
  // The largest share that comes from one old island stays put, and the rest joins it.
  const shares = [...Map.groupBy(piece, (point) => point.island)].filter(([island]) => island);
  const [home, settled] = d3.greatest(shares, ([, share]) => share.length) ?? [undefined, []];
  if (home && changed === 0) return home;

  if (!home) Object.assign(piece[0], { x: 0, y: 0 });
  sprout(home ? settled : [piece[0]]);
  const centre = { x: d3.mean(piece, (point) => point.x) ?? 0, y: d3.mean(piece, (point) => point.y) ?? 0 };
  for (const point of piece) {
    point.x -= centre.x;
    point.y -= centre.y;
  }
  const newcomers = 1 - settled.length / piece.length;
  const heat = Math.min(1, 0.03 + (0.3 * changed) / piece.length + newcomers);
  const island = new Island(piece, Math.max(heat, home?.heat ?? 0));
  if (home) Object.assign(island, { x: home.x + centre.x * home.stretch, y: home.y + centre.y, stretch: home.stretch });
  for (const point of piece) point.island = island;
  return island;
}

/**
 * Puts every other point of the piece beside a neighbour, facing away from the centre.
 * @param {Point[]} settled
 */
function sprout(settled) {
  const placed = new Set(settled);
  for (const point of placed) {
    const atCentre = point.x === 0 && point.y === 0;
    for (const next of point.neighbours) {
      if (placed.has(next)) continue;
      const angle = Math.atan2(point.y, point.x) + (random() - 0.5) * (atCentre ? 2 * Math.PI : 2);
      const length = LINK_LENGTH * (1.2 + 0.6 * random());
      next.x = point.x + length * Math.cos(angle);
      next.y = point.y + length * Math.sin(angle);
      placed.add(next);
    }
  }
}
