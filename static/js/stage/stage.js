/** @file The canvas: holds the scene, decides what stands out, and paints only while it changes. */

import "../../vendor/d3.js";
import { byId } from "../dom.js";
import { Layout } from "../layout/client.js";
import { Scene } from "../scene/scene.js";
import { onThemeChange, reducedMotion } from "../theme.js";
import { Camera } from "./camera.js";
import { paintLabels } from "./labels.js";
import { BIRTH_MS, MARK_MS, paint } from "./paint.js";

/** @import {Dot} from "../scene/scene.js" */
/** @import {Alert, Picture, Vertex} from "../types.js" */

/**
 * What the inspector is showing.
 * @typedef {object} Spotlight
 * @property {string} [vertex]
 * @property {string[]} [members] Of an alert's evidence.
 * @property {string[] | null} [path]
 * @property {string[] | null} [cycle]
 * @property {Vertex[]} [stops] The vertices of the path or cycle, which an excerpt may lack.
 */

/** A component larger than this is too large to outline or to frame as one thing. */
const SURVEYABLE = 150;
/** With more odd components than this, a cycle shows only while it is news. */
const FEW_CYCLES = 6;
const NEWS_MS = 10_000;
const GLIDE_MS = 140;
const CAMERA_MS = 320;
/** @type {Picture} */
const NOTHING = { vertices: [], edges: [], complete: true };

/**
 * Adds the path or cycle in the spotlight to an excerpt, so that it is drawn from end to end.
 * @param {Picture} picture
 * @param {Spotlight} spotlight
 * @returns {Picture}
 */
function withRoute(picture, { stops = [], path, cycle }) {
  if (picture.complete || stops.length === 0) return picture;
  const route = path ?? (cycle ? [...cycle, cycle[0]] : []);
  const vertices = new Map([...stops, ...picture.vertices].map((vertex) => [vertex.id, vertex]));
  return { vertices: [...vertices.values()], edges: [...picture.edges, ...d3.pairs(route)], complete: false };
}

export class Stage {
  scene = new Scene();
  canvas = byId("canvas", HTMLCanvasElement);
  layout = new Layout(() => this.repaint());
  camera = new Camera(this.canvas, () => this.repaint());
  bySide = false;
  /** @type {Dot | undefined} */
  hovered;
  /** @type {Alert[]} Those whose cases are open. */
  alerts = [];
  /** @type {Spotlight} */
  #spotlight = {};
  #picture = NOTHING;
  #context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  #scheduled = false;
  #paintedAt = 0;
  #nextPaint = 0;

  constructor() {
    new ResizeObserver(() => this.#resize()).observe(this.canvas);
    reducedMotion.addEventListener("change", () => this.#resize());
    onThemeChange(() => this.repaint());
  }

  clear() {
    this.show(NOTHING);
    this.hovered = undefined;
    this.alerts = [];
    this.fit({ jump: true });
  }

  /** @param {Picture} picture */
  show(picture) {
    this.#picture = picture;
    const happenings = this.scene.update(withRoute(picture, this.#spotlight), performance.now());
    this.layout.arrange(this.scene);
    this.repaint();
    return happenings;
  }

  /** @param {Spotlight} spotlight */
  light(spotlight) {
    const rerouted = Boolean(spotlight.stops?.length || this.#spotlight.stops?.length);
    this.#spotlight = spotlight;
    if (rerouted) this.show(this.#picture);
    this.repaint();
  }

  /** @param {{jump?: boolean}} [options] */
  fit(options) {
    this.camera.follow(() => this.scene.dots.values(), options);
    this.repaint();
  }

  /** Frames whatever is in the spotlight, and keeps it framed. */
  approach() {
    this.camera.follow(() => this.#focus() ?? this.scene.dots.values());
    this.repaint();
  }

  /** @param {[number, number]} point In pixels. */
  dotAt([x, y]) {
    const { view } = this.camera;
    let nearest;
    let least = 7;
    for (const dot of this.scene.dots.values()) {
      const gap = Math.hypot(view.applyX(dot.x) - x, view.applyY(dot.y) - y) - this.camera.radiusOf(dot);
      if (gap < least) [nearest, least] = [dot, gap];
    }
    return nearest;
  }

  repaint() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      if (performance.now() < this.#nextPaint) this.repaint();
      else this.#paint();
    });
  }

  #resize() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width || !height) return;
    Object.assign(this.camera, { width, height });
    this.layout.send({ kind: "view", aspect: width / height, still: reducedMotion.matches });
    this.repaint();
  }

  #paint() {
    const now = performance.now();
    const still = reducedMotion.matches;
    const elapsed = Math.min(200, now - this.#paintedAt);
    this.#paintedAt = now;
    const moving = this.#glide(still ? 1 : 1 - Math.exp(-elapsed / GLIDE_MS));
    this.camera.glide(still ? 1 : 1 - Math.exp(-elapsed / CAMERA_MS));

    const { scene, camera, canvas, bySide } = this;
    const [width, height] = [camera.width, camera.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    const frame = { context: this.#context, scene, camera, now, still, bySide, ...this.#emphasis(now) };
    paint(frame);
    paintLabels(frame);

    // A crowded drawing gets fewer frames, which leaves time for clicks and keys.
    this.#nextPaint = now + Math.max(3 * (performance.now() - now), scene.links.length / 120);
    if (moving || scene.marks.some((mark) => now - mark.at < MARK_MS)) this.repaint();
  }

  /**
   * @param {number} share Of the way to its goal, for each dot to go.
   * @returns {boolean} Whether any has further to go.
   */
  #glide(share) {
    const near = 0.3 / this.camera.view.k;
    const now = performance.now();
    let moving = false;
    for (const dot of this.scene.dots.values()) {
      if (Number.isNaN(dot.goalX)) continue;
      if (Number.isNaN(dot.x)) Object.assign(dot, { x: dot.goalX, y: dot.goalY, born: now });
      dot.x += (dot.goalX - dot.x) * share;
      dot.y += (dot.goalY - dot.y) * share;
      moving ||= now - dot.born < BIRTH_MS || Math.abs(dot.goalX - dot.x) + Math.abs(dot.goalY - dot.y) > near;
    }
    return moving;
  }

  /** @returns {Set<Dot> | undefined} */
  #focus() {
    const { vertex, members = [], path, cycle } = this.#spotlight;
    const dots = this.scene.find(path ?? []);
    const chosen = vertex === undefined ? undefined : this.scene.dots.get(vertex);
    const group = chosen?.group ?? this.scene.groupOfMost(members);
    if (chosen?.vertex.hub) dots.push(chosen, ...this.scene.hubLinks.filter((link) => link.includes(chosen)).flat());
    else if (group && group.dots.length <= SURVEYABLE) dots.push(...group.dots);
    else if (chosen && !path) dots.push(chosen, ...chosen.neighbours, ...this.scene.find(cycle ?? []));
    else dots.push(...this.scene.find(members));
    return dots.length ? new Set(dots) : undefined;
  }

  /** @param {number} now */
  #emphasis(now) {
    const { scene } = this;
    const { vertex, path, cycle } = this.#spotlight;
    const picked = scene.find([vertex ?? [], path?.at(-1) ?? [], this.hovered?.id ?? []].flat());
    /** A line through a part of a route would show edges that do not exist. */
    const whole = (/** @type {string[] | null | undefined} */ ids) =>
      ids?.every((id) => scene.dots.has(id)) ? scene.find(ids) : [];

    const asked = whole(cycle);
    const odd = scene.groups.filter((group) => group.cycle && group !== asked[0]?.group);
    const shown = odd.filter(
      ({ oddSince = -Infinity }) => this.bySide || odd.length <= FEW_CYCLES || now - oddSince < NEWS_MS,
    );
    const cycles = path ? [] : [asked, ...shown.map((group) => group.cycle ?? [])];

    const alerted = this.alerts.flatMap(({ rule, subject, evidence }) => {
      const dots = evidence.members?.length ? scene.groupOfMost(evidence.members)?.dots : scene.find([subject]);
      return dots?.length && dots.length <= SURVEYABLE ? [{ rule, dots }] : [];
    });
    return { focus: this.#focus(), picked, path: whole(path), cycles, alerted };
  }
}
