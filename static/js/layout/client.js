/** @file The page's end of the layout worker. */

/** @import {Dot, Scene} from "../scene/scene.js" */
/** @import {Order, Placement} from "./worker.js" */

/** A hub keeps components this far away, which sets it apart and leaves room for its label. */
const HUB_CLEARING = 36;

/** The content security policy takes a script's address only from this named policy. */
function workerAddress() {
  const url = new URL("./worker.js", import.meta.url).href;
  return window.trustedTypes?.createPolicy("layout-worker", { createScriptURL: () => url }).createScriptURL("") ?? url;
}

export class Layout {
  #worker = new Worker(workerAddress(), { type: "module" });
  /** @type {Map<number, Dot>} */
  #dots = new Map();

  /** @param {() => void} onMove Called when dots have new goals. */
  constructor(onMove) {
    this.#worker.onmessage = (/** @type {MessageEvent<Placement>} */ { data: { keys, positions } }) => {
      keys.forEach((key, i) => {
        const dot = this.#dots.get(key);
        if (!dot) return;
        dot.goalX = positions[2 * i];
        dot.goalY = positions[2 * i + 1];
      });
      onMove();
    };
  }

  /** @param {Scene} scene */
  arrange(scene) {
    const dots = [...scene.dots.values()];
    this.#dots = new Map(dots.map((dot) => [dot.key, dot]));
    this.send({
      kind: "graph",
      keys: Uint32Array.from(dots, (dot) => dot.key),
      radii: Float32Array.from(dots, (dot) => (dot.vertex.hub ? HUB_CLEARING : dot.radius)),
      links: Uint32Array.from(scene.links.flatMap(([a, b]) => (a === b ? [] : [a.key, b.key]))),
    });
  }

  /** @param {Order} order */
  send(order) {
    this.#worker.postMessage(order);
  }
}
