/** @file Finds a vertex by its id, and suggests drawn ones as the user types. */

import { byId, onSubmit, setOptions } from "./dom.js";
import { select } from "./place.js";

/** @import {Scene} from "./scene/scene.js" */

const SUGGESTED = 12;

/** @param {Scene} scene */
export function attachSearch(scene) {
  const field = byId("search-id", HTMLInputElement);
  for (const input of [field, byId("path-to", HTMLInputElement)]) {
    input.addEventListener("input", () => {
      const typed = input.value.trim().toLowerCase();
      const matches = [...scene.dots.keys()].filter((id) => id.toLowerCase().includes(typed));
      setOptions(byId("drawn-ids", HTMLDataListElement), matches.slice(0, SUGGESTED));
    });
  }
  onSubmit("search", () => {
    select({ vertex: scene.dots.has(field.value) ? field.value : field.value.trim() });
    field.value = "";
  });
}
