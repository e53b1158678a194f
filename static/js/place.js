/** @file The graph and the selection, kept in the address bar so that a link restores them. */

/** @typedef {{vertex?: string, to?: string, alert?: string}} Selection */
/** @typedef {Selection & {graph?: string}} Place */

const KEYS = /** @type {const} */ (["graph", "vertex", "to", "alert"]);

/** @returns {Place} */
export function currentPlace() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(KEYS.map((key) => [key, fields.get(key) || undefined]));
}

/**
 * @param {Place} place
 * @param {{replace?: boolean}} [options] `replace` leaves no step in the browser's history.
 */
export function goTo(place, { replace = false } = {}) {
  const fields = new URLSearchParams();
  for (const key of KEYS) if (place[key]) fields.set(key, place[key]);
  if (replace) location.replace(`#${fields}`);
  else location.hash = `${fields}`;
}

/** @param {Selection} selection Within the current graph. */
export const select = (selection) => goTo({ graph: currentPlace().graph, ...selection });
