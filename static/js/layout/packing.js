/**
 * @file Keeps islands apart, inside a rectangle of the canvas's shape.
 *
 * A new island takes the roomiest spot on offer, and otherwise one moves only when it is pushed.
 */

import "../../vendor/d3.js";

/** @import {Island} from "./islands.js" */

/** The share of the rectangle that discs cover. Much more, and they jostle without end. */
const DENSITY = 0.7;
const SETTLING_TICKS = 90;
const CANDIDATES = 24;
const random = d3.randomLcg(2);

export class Packing {
  /** The canvas's width over its height. */
  aspect = 1.6;
  #area = 0;
  #halfWidth = 0;
  #halfHeight = 0;
  #ticksLeft = 0;

  disturb() {
    this.#ticksLeft = SETTLING_TICKS;
  }

  /**
   * @param {Island[]} islands Largest first.
   * @returns {boolean} Whether it has more to do.
   */
  tick(islands) {
    if (islands.length === 0 || this.#ticksLeft <= 0) return false;
    this.#ticksLeft--;
    const [largest] = islands;
    const dominant = largest.points.length > 100 && largest.points.length > d3.sum(islands, (i) => i.points.length) / 3;
    const others = dominant ? islands.slice(1) : islands;
    for (const island of others) island.stretch = 1;
    if (dominant) largest.stretch = Math.max(1, Math.min(1.6, this.aspect * 0.8));
    this.#resize(islands);
    this.#placeNew(islands);

    const collide = d3.forceCollide((/** @type {Island} */ island) => island.radius).strength(0.6);
    others.forEach((island, index) => {
      Object.assign(island, { index });
    });
    collide.initialize?.(others, random);
    collide(1);
    for (const island of others) {
      if (dominant) pushOff(island, largest);
      island.vx += 0.2 * overshoot(island.x, this.#halfWidth - island.radius);
      island.vy += 0.2 * overshoot(island.y, this.#halfHeight - island.radius);
      island.x += island.vx *= 0.5;
      island.y += island.vy *= 0.5;
    }
    if (dominant) {
      largest.x *= 0.9;
      largest.y *= 0.9;
    }
    return true;
  }

  /** @param {Island[]} islands */
  #resize(islands) {
    const needed = d3.sum(islands, ({ radius, stretch }) => Math.PI * radius ** 2 * stretch) / DENSITY;
    // The slack keeps the walls still while the graph only breathes.
    this.#area = Math.max(needed, Math.min(this.#area, needed * 1.15));
    this.#halfHeight = Math.max(Math.sqrt(this.#area / this.aspect) / 2, d3.max(islands, (i) => i.radius) ?? 0);
    this.#halfWidth = Math.max(this.#area / (4 * this.#halfHeight), d3.max(islands, (i) => i.radius * i.stretch) ?? 0);
  }

  /** @param {Island[]} islands */
  #placeNew(islands) {
    const placed = islands.filter((island) => !Number.isNaN(island.x));
    for (const island of islands) {
      if (!Number.isNaN(island.x)) continue;
      Object.assign(island, placed.length ? this.#roomiestSpot(island, placed) : { x: 0, y: 0 });
      placed.push(island);
    }
  }

  /**
   * @param {Island} island
   * @param {Island[]} placed
   */
  #roomiestSpot({ radius }, placed) {
    let best = { x: 0, y: 0 };
    let mostRoom = -Infinity;
    for (let i = 0; i < CANDIDATES; i++) {
      const x = (2 * random() - 1) * (this.#halfWidth - radius);
      const y = (2 * random() - 1) * (this.#halfHeight - radius);
      let room = Infinity;
      for (const other of placed) {
        room = Math.min(room, Math.sqrt(((x - other.x) / other.stretch) ** 2 + (y - other.y) ** 2) - other.radius);
        if (room <= mostRoom) break;
      }
      if (room > mostRoom) [best, mostRoom] = [{ x, y }, room];
    }
    return best;
  }
}

/**
 * The step that would bring a coordinate back within a distance of zero.
 * @param {number} value
 * @param {number} limit
 */
const overshoot = (value, limit) => Math.max(-limit, Math.min(limit, value)) - value;

/**
 * A stretched island is an ellipse, which d3's collision force does not know.
 * @param {Island} island
 * @param {Island} giant
 */
function pushOff(island, giant) {
  const dx = (island.x - giant.x) / (giant.radius * giant.stretch + island.radius);
  const dy = (island.y - giant.y) / (giant.radius + island.radius);
  const reach = Math.hypot(dx, dy);
  if (reach >= 1) return;
  const angle = Math.atan2(dy, dx);
  const push = 0.3 * (1 - reach) * giant.radius;
  island.vx += push * Math.cos(angle);
  island.vy += push * Math.sin(angle);
}
