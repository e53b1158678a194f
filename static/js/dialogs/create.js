/** @file Makes a graph. */

import { address, hasStatus, request, token } from "../api.js";
import { byId, onSubmit } from "../dom.js";
import { reason } from "../format.js";
import { goTo } from "../place.js";
import { askForToken } from "./token.js";

export function attachCreateDialog() {
  const dialog = byId("create-dialog", HTMLDialogElement);
  byId("create-cancel").onclick = () => dialog.close();
  byId("open-create").onclick = () => {
    byId("create-form", HTMLFormElement).reset();
    byId("create-error").textContent = "";
    dialog.showModal();
  };
  onSubmit("create-form", async () => {
    const graph = byId("create-name", HTMLInputElement).value.trim();
    const size = byId("create-window", HTMLInputElement).value.trim();
    const settings = {
      directed: byId("create-directed", HTMLInputElement).checked,
      window: size ? { size } : undefined,
    };
    try {
      await request(address(graph), { method: "PUT", body: JSON.stringify(settings) });
      dialog.close();
      goTo({ graph });
    } catch (error) {
      byId("create-error").textContent = reason(error);
      if (hasStatus(error, 403) && token()) askForToken("Making a graph needs the write token.");
    }
  });
}
