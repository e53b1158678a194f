/** @file The figures above the drawing, and the note under it of what is left out. */

import { byId, element } from "../dom.js";
import { clock, compact, count, day, describeSettings } from "../format.js";

/** @import {Child} from "../dom.js" */
/** @import {Figures} from "../live/watch.js" */
/** @import {Scene} from "../scene/scene.js" */
/** @import {Stats} from "../types.js" */

/**
 * @param {string} name
 * @param {Child} value
 * @param {string} [aside]
 */
function set(name, value, aside) {
  byId(`stat-${name}`).replaceChildren(value, aside ? element("small", "", aside) : "");
}

/** @param {number} value */
const fitted = (value) => (value < 1e7 ? count(value) : compact(value));

/** @param {Figures} figures */
export function showHeadline({ stats, rate, watermark, settings }) {
  set("vertices", fitted(stats.vertices));
  set("edges", fitted(stats.edges));
  set("components", fitted(stats.components));
  set("largest", fitted(stats.largest_component));
  set("bipartite", stats.bipartite ? "Yes" : "No", stats.bipartite ? "" : `${compact(stats.odd_components)} odd`);
  set("triangles", fitted(stats.triangles ?? 0));
  byId("stat-triangles").parentElement?.toggleAttribute("hidden", stats.triangles === null);
  set("rate", rate < 1e5 ? count(Math.ceil(rate)) : compact(rate));
  set("watermark", watermark ? clock(watermark) : "–", watermark ? day(watermark) : "");
  byId("settings").textContent = describeSettings(settings);
  byId("stage-empty").hidden = stats.vertices > 0;
}

/**
 * @param {Scene} scene
 * @param {Stats | undefined} stats
 */
export function showScope({ complete, dots, links, hubLinks }, stats) {
  const edges = links.length + hubLinks.length;
  byId("scope").textContent =
    complete || !stats
      ? ""
      : `Showing ${count(dots.size)} of ${compact(stats.vertices)} vertices, ${count(edges)} of ${compact(stats.edges)} edges`;
}
