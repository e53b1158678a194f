/** @file The pieces that the inspector's reports are made of. */

import { element } from "../dom.js";
import { count } from "../format.js";
import { select } from "../place.js";

/** @import {Spotlight} from "../stage/stage.js" */

/**
 * @typedef {object} Report
 * @property {string} kind
 * @property {string} title
 * @property {unknown} data All that `render` shows, to tell whether anything has changed.
 * @property {() => (Element | string)[]} render
 * @property {Spotlight} spotlight
 * @property {boolean} live Whether it is of a vertex that is in the graph.
 */

/** @param {[string, string][]} pairs */
export const facts = (pairs) =>
  element("dl", "facts", ...pairs.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));

/** @param {string} text */
export const remark = (text) => element("p", "remark", text);

/**
 * A heading, and a button for each of the first few vertices.
 * @param {string} heading
 * @param {string[] | null | undefined} ids
 * @param {number} most
 * @param {number} [total] How many there are, if `ids` is not all.
 */
export function chips(heading, ids, most, total = ids?.length ?? 0) {
  if (!ids?.length) return [];
  const buttons = ids.slice(0, most).map((id) => {
    const button = element("button", "", id);
    button.value = `${heading} ${id}`;
    button.onclick = () => select({ vertex: id });
    return button;
  });
  const rest = total - buttons.length;
  const more = rest > 0 ? element("span", "note", `and ${count(rest)} more`) : "";
  return [element("h3", "", heading), element("div", "chips", ...buttons, more)];
}
