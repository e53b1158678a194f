/**
 * @file Decides where the drawing's data comes from.
 *
 * A graph that has stayed small and slow is mirrored over the feed. Any other is sampled with the
 * bounded excerpt route, since following its edges would cost the server dearly. Every graph
 * starts out sampled, and goes back to that at the first sign of growth.
 */

import { get, hasStatus } from "../api.js";
import { subscribe } from "./feed.js";
import { Mirror } from "./mirror.js";
import { Poller, untilNextTime } from "./poller.js";

/** @import {Message, Picture, Settings, Stats} from "../types.js" */

/** A graph within these limits is drawn whole. */
const WHOLE = { vertices: 5000, edges: 20_000 };
/** How much of a larger one is drawn. More would be ink without meaning. */
const PART = { vertices: 2000, edges: 6000 };
/** Events a second, above which a mirror is dropped. */
const MIRROR_RATE = 2000;
/** A mirror starts only this far inside the limits, so that a graph on the line does not flap. */
const MARGIN = 0.8;
const CALM_MS = 2000;

/**
 * @param {Stats} stats
 * @param {number} [margin]
 */
export const isSmall = (stats, margin = 1) =>
  stats.vertices <= WHOLE.vertices * margin && stats.edges <= WHOLE.edges * margin;

export class Pictures {
  #graph;
  #show;
  #small = true;
  #seq = 0;
  #calmFrom = performance.now();
  /** Names what the last excerpt was taken of, to spare the server a repeat. */
  #sampled = "";
  /** @type {string | undefined} */
  #around;
  /** @type {Settings["hubs"]} */
  #hubs;
  /** @type {{copy: Mirror, close: () => void, ready: boolean} | undefined} */
  #mirror;
  #stopped = false;
  #poller = new Poller(
    () => this.#sample().catch(untilNextTime),
    () => (this.#small ? 500 : 10_000),
  );

  /**
   * @param {string} graph
   * @param {(picture: Picture) => void} show
   */
  constructor(graph, show) {
    this.#graph = graph;
    this.#show = show;
  }

  /**
   * Takes the graph's latest figures, and changes the source if they call for it.
   * @param {{seq: number, stats: Stats, rate: number, settings: Settings}} figures
   */
  observe({ seq, stats, rate, settings }) {
    const first = !this.#sampled;
    const wasSmall = this.#small;
    const newHubs = JSON.stringify(settings.hubs) !== JSON.stringify(this.#hubs);
    this.#small = isSmall(stats);
    this.#seq = seq;
    this.#hubs = settings.hubs;

    const margin = this.#mirror ? 1 : MARGIN;
    // An empty graph is often about to be loaded at full speed.
    const calm = (this.#mirror || stats.vertices > 0) && isSmall(stats, margin) && rate <= MIRROR_RATE * margin;
    if (!calm) this.#dropMirror();
    else if (!this.#mirror && performance.now() - this.#calmFrom > CALM_MS) this.#startMirror();
    else if (newHubs && this.#mirror?.ready) this.#show(this.#mirror.copy.picture(this.#hubs));
    if (first || wasSmall !== this.#small) this.#poller.now();
  }

  /** @param {string | undefined} id The vertex whose surroundings a partial drawing shows. */
  centreOn(id) {
    if (id === this.#around) return;
    this.#around = id;
    if (!this.#small) this.#poller.now();
  }

  stop() {
    this.#stopped = true;
    this.#dropMirror();
    this.#poller.stop();
  }

  async #sample() {
    const around = this.#small ? undefined : this.#around;
    const subject = JSON.stringify([this.#seq, around]);
    if (this.#mirror?.ready || subject === this.#sampled) return;
    this.#sampled = subject;
    const { vertices, edges } = this.#small ? WHOLE : PART;
    const limits = { max_vertices: vertices, max_edges: edges };
    try {
      /** @type {Picture} */
      const picture = await get(this.#graph, "excerpt", { ...limits, around }).catch((error) => {
        if (around && hasStatus(error, 404)) return get(this.#graph, "excerpt", limits);
        throw error;
      });
      if (!this.#stopped && !this.#mirror?.ready) this.#show(picture);
    } catch (error) {
      this.#sampled = "failed";
      throw error;
    }
  }

  #startMirror() {
    /** @param {Message} message */
    const receive = (message) => {
      // A message in parts is over a megabyte, and may be the start of a huge one.
      if (message.more) return this.#dropMirror(60_000);
      mirror.copy.apply(message);
      mirror.ready = true;
      this.#show(mirror.copy.picture(this.#hubs));
    };
    const close = subscribe(this.#graph, "members,degrees,edges", receive, () => this.#dropMirror());
    const mirror = { copy: new Mirror(), close, ready: false };
    this.#mirror = mirror;
  }

  /** @param {number} [penalty] Milliseconds to add to the wait for the next mirror. */
  #dropMirror(penalty = 0) {
    this.#mirror?.close();
    this.#mirror = undefined;
    this.#calmFrom = Math.max(this.#calmFrom, performance.now() + penalty);
  }
}
