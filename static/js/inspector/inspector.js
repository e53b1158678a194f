/** @file The card that reports on the selection, and keeps its report up to date. */

import { address, hasStatus, Problem, request } from "../api.js";
import { byId, onSubmit } from "../dom.js";
import { reason } from "../format.js";
import { Poller } from "../live/poller.js";
import { select } from "../place.js";
import { reportOnCase } from "./alert.js";
import { remark } from "./parts.js";
import { reportOnVertex } from "./vertex.js";

/** @import {Case} from "../panels/alerts.js" */
/** @import {Place} from "../place.js" */
/** @import {Stage} from "../stage/stage.js" */
/** @import {Report} from "./parts.js" */

export class Inspector {
  /** @type {Case[]} */
  cases = [];
  /** Set when the graph has changed since the last report. */
  stale = false;
  #stage;
  /** @type {Place} */
  #place = {};
  /** @type {Poller | undefined} */
  #poller;
  #shown = "";
  #card = byId("inspector");

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    byId("inspector-close").onclick = () => select({});
    onSubmit("path-form", () =>
      select({ vertex: this.#place.vertex, to: byId("path-to", HTMLInputElement).value.trim() }),
    );
    onSubmit("export-form", () => this.#download());
  }

  /** @param {Place} place */
  open(place) {
    this.#place = place;
    this.#poller?.stop();
    this.#shown = "";
    byId("path-to", HTMLInputElement).value = place.to ?? "";
    byId("export-error").textContent = "";
    if (!place.vertex && !place.alert) {
      this.#card.hidden = true;
      this.#stage.camera.inset = 0;
      this.#stage.light({});
      this.#stage.fit();
      return;
    }
    this.stale = true;
    this.#poller = new Poller(
      () => this.#refresh(place),
      () => (this.#stage.scene.complete ? 1000 : 5000),
    );
    this.#poller.now();
  }

  /** @param {Place} place */
  async #refresh(place) {
    if (!this.stale) return;
    this.stale = false;
    const report = await this.#report(place).catch((error) => {
      if (!(error instanceof Problem)) throw error;
      this.stale ||= !hasStatus(error, 404);
      return apology(place, error);
    });
    if (place === this.#place) this.#show(report);
  }

  /** @param {Place} place */
  #report({ graph = "", vertex, to, alert }) {
    if (vertex === undefined) {
      const id = Number(alert);
      return reportOnCase(
        graph,
        id,
        this.cases.find(({ first }) => first.case === id),
      );
    }
    return reportOnVertex(graph, vertex, to, this.#stage.scene);
  }

  /** @param {Report} report */
  #show({ kind, title, data, render, spotlight, live }) {
    const first = !this.#shown;
    const content = JSON.stringify(data);
    if (content === this.#shown) return;
    this.#shown = content;
    this.#card.hidden = false;
    byId("inspector-kind").textContent = kind;
    byId("inspector-title").textContent = title;
    byId("inspector-actions").hidden = !live;
    const body = byId("inspector-body");
    const focused = [...body.querySelectorAll("button")].find((button) => button === document.activeElement);
    body.replaceChildren(...render());
    [...body.querySelectorAll("button")].find((button) => button.value === focused?.value)?.focus();

    const { camera } = this.#stage;
    const right = this.#card.offsetLeft + this.#card.offsetWidth;
    camera.inset = right < camera.width / 2 ? right : 0;
    this.#stage.light(spotlight);
    if (first) this.#stage.approach();
  }

  async #download() {
    const { graph = "", vertex = "" } = this.#place;
    const format = byId("export-format", HTMLSelectElement).value;
    try {
      // A plain link could not carry the token.
      const response = await request(address(graph, "export", { format, component: vertex }));
      const link = document.createElement("a");
      link.href = URL.createObjectURL(await response.blob());
      link.download = `${graph}-${vertex.replace(/[^\w.-]+/g, "_").slice(0, 60)}.${format.replace("-", ".")}`;
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    } catch (error) {
      byId("export-error").textContent = reason(error);
    }
  }
}

/**
 * @param {Place} place
 * @param {Problem} problem
 * @returns {Report}
 */
function apology({ vertex, alert }, problem) {
  const gone = vertex && problem.status === 404;
  const text = gone ? "This vertex is not in the graph. Its edges may have expired or been removed." : problem.message;
  const kind = vertex ? "Vertex" : "Alert";
  return {
    kind,
    title: vertex ?? `Case ${alert}`,
    data: text,
    render: () => [remark(text)],
    spotlight: {},
    live: false,
  };
}
