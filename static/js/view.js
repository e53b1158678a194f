/** @file Hands what a watch learns to the drawing and the panels, unless the view is paused. */

import { byId } from "./dom.js";
import { Inspector } from "./inspector/inspector.js";
import { Activity } from "./panels/activity.js";
import { casesOf, isOpen, showAlerts } from "./panels/alerts.js";
import { showHeadline, showScope } from "./panels/headline.js";
import { Histogram } from "./panels/histogram.js";
import { showRankings } from "./panels/rankings.js";
import { Trend } from "./panels/trend.js";
import { Windows } from "./panels/windows.js";
import { attachSearch } from "./search.js";
import { attachControls } from "./stage/controls.js";
import { Stage } from "./stage/stage.js";

/** @import {Audience, Figures} from "./live/watch.js" */
/** @import {Alert, Picture, Rankings} from "./types.js" */

/** @type {Rankings} */
const NO_RANKINGS = { components: [], degrees: [], histogram: [] };

export class View {
  #stage = new Stage();
  inspector = new Inspector(this.#stage);
  #trend = new Trend();
  #windows = new Windows();
  #histogram = new Histogram();
  #activity = new Activity();
  #rankings = NO_RANKINGS;
  /** @type {Figures | undefined} */
  #figures;
  /** @type {Map<unknown, () => void> | undefined} While paused, the latest news of each kind. */
  #held;

  /** @type {Audience} */
  audience = {
    figures: this.#unlessPaused((figures) => this.#showFigures(figures)),
    picture: this.#unlessPaused((picture) => this.#showPicture(picture)),
    rankings: this.#unlessPaused((rankings) => this.#showRankings(rankings)),
    alerts: this.#unlessPaused((alerts) => this.#showAlerts(alerts)),
    windows: this.#unlessPaused((windows) => this.#windows.show(windows)),
  };

  constructor() {
    attachControls(this.#stage);
    attachSearch(this.#stage.scene);
  }

  get paused() {
    return this.#held !== undefined;
  }

  set paused(paused) {
    const held = this.#held;
    this.#held = paused ? (held ?? new Map()) : undefined;
    if (!paused) for (const show of held?.values() ?? []) show();
    byId("pause").ariaPressed = `${paused}`;
  }

  /** Forgets the graph, to make way for another. */
  clear() {
    this.paused = false;
    this.#figures = undefined;
    for (const part of [this.#stage, this.#trend, this.#activity]) part.clear();
    this.#showRankings(NO_RANKINGS);
    this.#showAlerts([]);
    this.#windows.show(new Map());
    showScope(this.#stage.scene, undefined);
    byId("stage-empty").hidden = true;
    byId("settings").textContent = "";
  }

  /**
   * @template T
   * @param {(news: T) => void} show
   * @returns {(news: T) => void}
   */
  #unlessPaused(show) {
    return (news) => (this.#held ? this.#held.set(show, () => show(news)) : show(news));
  }

  /** @param {Figures} figures */
  #showFigures(figures) {
    this.inspector.stale ||= figures.seq !== this.#figures?.seq;
    this.#figures = figures;
    showHeadline(figures);
    showScope(this.#stage.scene, figures.stats);
    this.#trend.add(figures);
  }

  /** @param {Picture} picture */
  #showPicture(picture) {
    const { scene } = this.#stage;
    this.#activity.add(this.#stage.show(picture), picture.complete);
    this.inspector.stale = true;
    showScope(scene, this.#figures?.stats);
    showRankings(this.#rankings, scene);
  }

  /** @param {Rankings} rankings */
  #showRankings(rankings) {
    this.#rankings = rankings;
    showRankings(rankings, this.#stage.scene);
    this.#histogram.show(rankings.histogram);
  }

  /** @param {Alert[]} alerts */
  #showAlerts(alerts) {
    const cases = casesOf(alerts);
    showAlerts(cases);
    this.inspector.cases = cases;
    this.inspector.stale = true;
    this.#stage.alerts = cases.filter(isOpen).map(({ latest }) => latest);
    this.#stage.repaint();
  }
}
