/** @file Asks for the token. */

import { setToken, token } from "../api.js";
import { byId, onSubmit } from "../dom.js";

const dialog = byId("token-dialog", HTMLDialogElement);
const field = byId("token", HTMLInputElement);

/** @param {() => void} onGiven */
export function attachTokenDialog(onGiven) {
  onSubmit("token-form", () => {
    setToken(field.value.trim());
    field.value = "";
    dialog.close();
    onGiven();
  });
}

/** @param {string} [why] */
export function askForToken(why = token() ? "The server did not accept that token." : "") {
  if (dialog.open) return;
  byId("token-error").textContent = why;
  dialog.showModal();
}
