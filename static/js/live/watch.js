/**
 * @file Everything that the page knows of one graph, over one connection.
 *
 * The feed brings figures, alerts and summaries, which cost the server little at any size. The
 * rest is polled. A watch ends with its connection; the next one reads the recent past afresh.
 */

import { get, list } from "../api.js";
import { subscribe } from "./feed.js";
import { isSmall, Pictures } from "./pictures.js";
import { Poller, untilNextTime } from "./poller.js";

/** @import {Alert, GraphInfo, Message, Picture, Rankings, Settings, Stats, Summary} from "../types.js" */

const ALERTS_KEPT = 200;
const WINDOWS_KEPT = 90;
const RANKED = 5;

/**
 * @typedef {object} Figures
 * @property {number} seq
 * @property {Stats} stats
 * @property {string | null} watermark
 * @property {number} rate Events a second.
 * @property {Settings} settings
 */

/**
 * @typedef {object} Audience
 * @property {(figures: Figures) => void} figures
 * @property {(picture: Picture) => void} picture
 * @property {(rankings: Rankings) => void} rankings
 * @property {(alerts: Alert[]) => void} alerts The latest, oldest first.
 * @property {(windows: Map<string, Summary[]>) => void} windows By series, oldest first.
 */

export class Watch {
  #graph;
  #audience;
  #figures;
  #pictures;
  #unsubscribe;
  #stopped = false;
  #rankedSeq = -1;
  /** @type {{at: number, events: number}[]} */
  #counts = [];
  /** @type {Alert[]} */
  #alerts = [];
  /** @type {Map<string, Summary[]>} */
  #windows = new Map();
  #pastIsRead = false;
  #info = new Poller(
    () => this.#readInfo().catch(untilNextTime),
    () => 1000,
  );
  #rankings = new Poller(
    () => this.#readRankings().catch(untilNextTime),
    () => (isSmall(this.#figures.stats) ? 1000 : 10_000),
  );

  /**
   * @param {GraphInfo & {stats: Stats}} info
   * @param {Audience} audience
   * @param {{onLive: () => void, onLost: () => void}} connection
   */
  constructor({ name, seq, stats, watermark, settings = {} }, audience, { onLive, onLost }) {
    this.#graph = name;
    this.#audience = audience;
    /** @type {Figures} */
    this.#figures = { seq, stats, watermark, settings, rate: 0 };
    this.#pictures = new Pictures(name, audience.picture);
    const receive = (/** @type {Message} */ part) => {
      this.#receive(part);
      onLive();
    };
    this.#unsubscribe = subscribe(name, "stats,alerts,summaries", receive, onLost);
  }

  /** @param {string | undefined} id */
  centreOn(id) {
    this.#pictures.centreOn(id);
  }

  stop() {
    this.#stopped = true;
    this.#unsubscribe();
    for (const part of [this.#pictures, this.#info, this.#rankings]) part.stop();
  }

  /** @param {Message} message */
  #receive({ type, seq, stats, watermark = null, alerts, summaries }) {
    if (alerts) this.#addAlerts(alerts);
    if (summaries) this.#addWindows(summaries);
    const wasSmall = isSmall(this.#figures.stats);
    if (stats) this.#update({ seq, stats, watermark });
    if (type === "snapshot") {
      // Whatever came before a snapshot was not sent.
      this.#pastIsRead = false;
      this.#info.now();
    }
    if (type === "snapshot" || (stats && !wasSmall && isSmall(stats))) this.#rankings.now();
  }

  /** @param {Partial<Figures>} changes */
  #update(changes) {
    this.#figures = { ...this.#figures, ...changes };
    this.#audience.figures(this.#figures);
    this.#pictures.observe(this.#figures);
  }

  async #readInfo() {
    /** @type {GraphInfo} */
    const { events, settings = {} } = await get(this.#graph);
    if (this.#stopped) return;
    const at = performance.now();
    this.#counts = [...this.#counts.slice(-2), { at, events }];
    const [oldest] = this.#counts;
    const rate = at > oldest.at ? (Math.max(0, events - oldest.events) * 1000) / (at - oldest.at) : 0;
    const series = seriesOf(settings);
    const sameSeries = `${series}` === `${seriesOf(this.#figures.settings)}`;
    this.#update({ settings, rate });
    if (!this.#pastIsRead || !sameSeries) await this.#readPast(series);
  }

  /** @param {string[]} series */
  async #readPast(series) {
    /** @type {[Alert[], ...Summary[][]]} */
    const [alerts, ...windows] = await Promise.all([
      list(this.#graph, "alerts", { last: ALERTS_KEPT, limit: ALERTS_KEPT }),
      ...series.map((name) => list(this.#graph, `summaries/${encodeURIComponent(name)}`, { last: WINDOWS_KEPT })),
    ]);
    if (this.#stopped) return;
    this.#pastIsRead = true;
    this.#windows = new Map(series.map((name, i) => [name, withNewer(windows[i], this.#windows.get(name))]));
    this.#audience.windows(this.#windows);
    this.#addAlerts(alerts);
  }

  /** @param {Alert[]} alerts */
  #addAlerts(alerts) {
    const byId = new Map([...this.#alerts, ...alerts].map((alert) => [alert.id, alert]));
    this.#alerts = [...byId.values()].sort((a, b) => a.id - b.id).slice(-ALERTS_KEPT);
    this.#audience.alerts(this.#alerts);
  }

  /** @param {Summary[]} summaries */
  #addWindows(summaries) {
    for (const [name, fresh] of Map.groupBy(summaries, (summary) => summary.series)) {
      this.#windows.set(name, withNewer(this.#windows.get(name) ?? [], fresh));
    }
    // The chart picks its series by their lengths, which mean nothing without their past.
    if (this.#pastIsRead) this.#audience.windows(this.#windows);
  }

  async #readRankings() {
    const { seq } = this.#figures;
    if (seq === this.#rankedSeq) return;
    const [components, degrees, histogram] = await Promise.all([
      list(this.#graph, "components", { limit: RANKED }),
      list(this.#graph, "degrees", { limit: RANKED }),
      list(this.#graph, "degrees/histogram", { limit: 10_000 }),
    ]);
    this.#rankedSeq = seq;
    if (!this.#stopped) this.#audience.rankings({ components, degrees, histogram });
  }
}

/** @param {Settings} settings */
function seriesOf({ summaries, window }) {
  if (summaries) return Object.keys(summaries);
  return window?.size ? ["default"] : [];
}

/**
 * Joins two runs of a series that may overlap, as what was fetched and what the feed sent do.
 * @param {Summary[]} older
 * @param {Summary[]} [newer]
 */
function withNewer(older, newer = []) {
  const known = new Set(older.map((summary) => JSON.stringify(summary)));
  return [...older, ...newer.filter((summary) => !known.has(JSON.stringify(summary)))].slice(-WINDOWS_KEPT);
}
