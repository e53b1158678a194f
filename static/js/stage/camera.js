/** @file What part of the drawing is in view. It follows a subject until the user takes over. */

import "../../vendor/d3.js";

/** @import {Dot} from "../scene/scene.js" */

const CLOSEST_FIT = 2.4;
const PADDING = 28;

export class Camera {
  width = 1;
  height = 1;
  /** The width, from the left, that the inspector hides. */
  inset = 0;
  view = d3.zoomIdentity;
  /** @type {(() => Iterable<Dot>) | undefined} */
  #subject;
  #jump = false;
  #canvas;
  #zoom;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} onMove
   */
  constructor(canvas, onMove) {
    this.#canvas = d3.select(/** @type {Element} */ (canvas));
    this.#zoom = d3
      .zoom()
      .scaleExtent([0.02, 16])
      .clickDistance(4)
      .on("zoom", ({ transform, sourceEvent }) => {
        this.view = transform;
        if (sourceEvent) this.#subject = undefined;
        onMove();
      });
  }

  /** Starts to take the wheel, drags and pinches. */
  listen() {
    this.#canvas.call(this.#zoom).on("dblclick.zoom", null);
  }

  /**
   * @param {(() => Iterable<Dot>) | undefined} subject
   * @param {{jump?: boolean}} [options] `jump` goes there without gliding.
   */
  follow(subject, { jump = false } = {}) {
    this.#subject = subject;
    this.#jump ||= jump;
  }

  /** @param {number} factor */
  zoomBy(factor) {
    this.#subject = undefined;
    this.#zoom.scaleBy(this.#canvas, factor);
  }

  /**
   * @param {number} dx In pixels.
   * @param {number} dy
   */
  panBy(dx, dy) {
    this.#subject = undefined;
    this.#zoom.translateBy(this.#canvas, dx / this.view.k, dy / this.view.k);
  }

  /**
   * A dot's radius in pixels. It changes more slowly than distances do, so that dots are visible
   * from afar and leave room for labels close up.
   * @param {Dot} dot
   */
  radiusOf(dot) {
    return Math.max(1.1, dot.radius * this.view.k ** 0.62);
  }

  /** @param {number} share Of the way to the subject's frame, to go in this step. */
  glide(share) {
    const goal = this.#subject && this.#frame(this.#subject());
    if (!goal) return;
    const { k, x, y } = this.view;
    if (Math.abs(goal.k / k - 1) < 0.004 && Math.hypot(goal.x - x, goal.y - y) < 2) return;
    const t = this.#jump ? 1 : share;
    this.#jump = false;
    const next = new d3.ZoomTransform(k + (goal.k - k) * t, x + (goal.x - x) * t, y + (goal.y - y) * t);
    this.#zoom.transform(this.#canvas, next);
  }

  /** @param {Iterable<Dot>} dots */
  #frame(dots) {
    let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const { goalX, goalY, radius } of dots) {
      if (Number.isNaN(goalX)) continue;
      left = Math.min(left, goalX - radius);
      right = Math.max(right, goalX + radius);
      top = Math.min(top, goalY - radius);
      bottom = Math.max(bottom, goalY + radius);
    }
    if (left > right) return undefined;
    const width = Math.max(1, this.width - this.inset - 2 * PADDING);
    const height = Math.max(1, this.height - 2 * PADDING);
    const k = Math.min(CLOSEST_FIT, width / (right - left), height / (bottom - top));
    return { k, x: (this.width + this.inset - k * (left + right)) / 2, y: (this.height - k * (top + bottom)) / 2 };
  }
}
