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

/** @typedef {{point: Point, children: Branch[]}} Branch */

const LINK_LENGTH = 15;
const LARGE = 200;
/** Edges for each vertex, above which a large piece would be laid out as a shapeless ball. */
const DENSE = 1.5;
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
    const density = links.length / points.length;
    // In a large piece, the same pull and push would flatten every shape into an even disc.
    const easing = Math.min(1, LARGE / points.length);
    const charge = (-14 - 9 * Math.min(3, density)) * easing ** 0.25;
    const gravity = 0.075 * easing ** (density > DENSE ? 0.25 : 0.7);
    const springs = d3.forceLink(links).distance(({ source, target }) => restLength(source, target));
    const hasCentres = points.some((point) => degree(point) > 12 * density);
    if (points.length > LARGE && density > DENSE && hasCentres) springs.strength(backbone(points));
    this.#simulation = d3
      .forceSimulation(points)
      .stop()
      .alpha(heat)
      .alphaDecay(points.length > LARGE ? 0.03 : 0.04)
      .force("springs", springs)
      .force("charge", d3.forceManyBody().strength(charge).theta(1.1))
      .force("x", d3.forceX().strength(gravity))
      .force("y", d3.forceY().strength(gravity));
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
 * Spring strengths that tie each point to its best-connected neighbour and hardly to the others,
 * so that points gather around the centres that they belong to.
 * @param {Point[]} points
 * @returns {(link: {source: Point, target: Point}) => number}
 */
function backbone(points) {
  const patrons = new Map(points.map((point) => [point, d3.greatest(point.neighbours, degree)]));
  return ({ source, target }) => {
    const [lesser, greater] = degree(source) < degree(target) ? [source, target] : [target, source];
    return patrons.get(lesser) === greater && degree(greater) > 2 * degree(lesser) ? 0.7 : 0.04 / degree(lesser);
  };
}

/** @param {Point} point */
const degree = (point) => point.neighbours.length;

/**
 * Edges between well-connected vertices are longer, which opens up dense cores.
 * @param {Point} a
 * @param {Point} b
 */
function restLength(a, b) {
  const crowd = Math.min(degree(a), degree(b));
  return LINK_LENGTH + a.radius + b.radius + Math.min(60, 2.5 * Math.max(0, crowd - 3));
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

  // Growing a large piece from a small seed would start it in a tangle.
  if (settled.length > piece.length / 10) sprout(settled);
  else fanOut(piece);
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
 * Lays a new piece out as a breadth-first tree in a disc, each branch in a wedge of its own. The
 * simulation then has little to untangle.
 * @param {Point[]} piece
 */
function fanOut(piece) {
  const root = { point: piece[0], children: /** @type {Branch[]} */ ([]) };
  const branches = new Map([[root.point, root]]);
  for (const branch of branches.values()) {
    for (const point of branch.point.neighbours) {
      if (branches.has(point)) continue;
      const child = { point, children: [] };
      branch.children.push(child);
      branches.set(point, child);
    }
  }
  const wedges = d3.partition().size([2 * Math.PI, 1])(d3.hierarchy(/** @type {unknown} */ (root)).count());
  const turn = 2 * Math.PI * random();
  wedges.descendants().forEach(({ data, x0, x1 }, rank) => {
    const distance = LINK_LENGTH * Math.sqrt(rank);
    const angle = turn + (x0 + x1) / 2;
    Object.assign(/** @type {Branch} */ (data).point, { x: distance * Math.cos(angle), y: distance * Math.sin(angle) });
  });
}

/**
 * Puts every other point of the piece beside a neighbour, facing away from the centre.
 * @param {Point[]} settled
 */
function sprout(settled) {
  const placed = new Set(settled);
  for (const point of placed) {
    const atCentre = Math.hypot(point.x, point.y) < LINK_LENGTH / 2;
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
