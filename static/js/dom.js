/** @file Builds elements. Strings always become text nodes, so no data is ever read as markup. */

/** @typedef {Node | string} Child */

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`the page lacks #${id}`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} formId
 * @param {() => unknown} action
 */
export function onSubmit(formId, action) {
  byId(formId).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/**
 * Leaves the options alone if they are the same, since rewriting them closes an open menu.
 * @param {HTMLSelectElement | HTMLDataListElement} list
 * @param {string[]} values
 */
export function setOptions(list, values) {
  const held = [...list.options];
  if (held.length === values.length && held.every(({ value }, i) => value === values[i])) return;
  list.replaceChildren(...values.map((value) => new Option(value, value)));
}

/** @typedef {{key: string, children: Child[], action: () => void}} Row */

/**
 * Shows one button for each row. A key keeps its button, so focus survives an update.
 * @param {HTMLElement} list
 * @param {Row[]} rows
 */
export function setRows(list, rows) {
  const focused = document.activeElement;
  const held = new Map([...list.querySelectorAll("button")].map((row) => [row.value, row]));
  const wanted = new Set(rows.map((row) => row.key));
  for (const [key, button] of held) if (!wanted.has(key)) button.remove();
  rows.forEach(({ key, children, action }, i) => {
    const button = held.get(key) ?? element("button", "");
    button.value = key;
    button.onclick = action;
    button.replaceChildren(...children);
    if (list.children[i] !== button) list.insertBefore(button, list.children[i] ?? null);
  });
  if (focused instanceof HTMLElement && list.contains(focused)) focused.focus({ preventScroll: true });
}
