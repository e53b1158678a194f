/** @file Light and dark, and the stylesheet's colours for code that paints on a canvas. */

import { byId } from "./dom.js";

const KEY = "anabranch-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export const HUES = 7;
export const FONT = '"Inter Page", system-ui, sans-serif';
export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** @type {Map<string, string>} */
const resolved = new Map();
/** @type {(() => void)[]} */
const listeners = [];

/** @param {string} name A custom property of the stylesheet, without its dashes. */
export function colour(name) {
  let value = resolved.get(name);
  if (!value) {
    // Only a property that takes a colour resolves light-dark().
    const probe = document.head;
    probe.style.color = `var(--${name})`;
    value = getComputedStyle(probe).color;
    resolved.set(name, value);
  }
  return value;
}

/** @param {() => void} listener */
export const onThemeChange = (listener) => listeners.push(listener);

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? (prefersDark.matches ? "dark" : "light");
  resolved.clear();
  for (const listener of listeners) listener();
}

export function startTheme() {
  apply();
  prefersDark.addEventListener("change", apply);
  document.fonts.ready.then(apply);
  byId("theme").addEventListener("click", () => {
    const toDark = document.documentElement.dataset.theme !== "dark";
    // Choosing the system's own theme goes back to following it.
    if (toDark === prefersDark.matches) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, toDark ? "dark" : "light");
    apply();
  });
}
