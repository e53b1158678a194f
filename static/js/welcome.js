/** @file What the page shows when there is nothing to draw: the command that sends a first edge. */

import { address, token } from "./api.js";
import { byId } from "./dom.js";

const NAME = /^\w[\w.-]{0,63}$/;

/** @param {string | undefined} graph From the address bar, so it must not reach a shell unchecked. */
export function firstCommand(graph) {
  const url = address(graph && NAME.test(graph) ? graph : "first", "events");
  const header = token() ? ` -H "Authorization: Bearer $TOKEN"` : "";
  return `curl ${url}${header} \\\n  -d '{"src":"alice","dst":"bob"}'`;
}

/** @param {string | undefined} missing The graph that was asked for, if any. */
export function showWelcome(missing) {
  const command = byId("welcome-command");
  const text = firstCommand(missing);
  // Rewriting the same text would undo the user's selection of it.
  if (command.textContent !== text) command.textContent = text;
  byId("welcome-title").textContent = missing ? `There is no graph named “${missing}” yet` : "Start with one edge";
  const copy = byId("welcome-copy");
  // Browsers offer the clipboard only on https and loopback.
  copy.hidden = !navigator.clipboard;
  copy.onclick = async () => {
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  };
}
