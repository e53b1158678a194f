/**
 * @file Starts the page, and keeps it connected to the graph that the address bar names.
 *
 * One poll of the list of graphs does it all: it fills the picker, notices a first or a deleted
 * graph, asks for the token, and starts a watch whenever there is none.
 */

import { get, hasStatus, list, Problem } from "./api.js";
import { attachCreateDialog } from "./dialogs/create.js";
import { attachLoadDialog } from "./dialogs/load.js";
import { askForToken, attachTokenDialog } from "./dialogs/token.js";
import { byId, setOptions } from "./dom.js";
import { Poller } from "./live/poller.js";
import { Watch } from "./live/watch.js";
import { currentPlace, goTo } from "./place.js";
import { startTheme } from "./theme.js";
import { View } from "./view.js";
import { firstCommand, showWelcome } from "./welcome.js";

/** @import {GraphInfo} from "./types.js" */

const STATES = {
  connecting: "Connecting",
  ready: "Connected",
  live: "Live",
  paused: "Paused",
  locked: "Needs a token",
  unavailable: "Graph unavailable",
  offline: "Disconnected, retrying",
};

startTheme();
const view = new View();
const picker = byId("graph-picker", HTMLSelectElement);
/** @type {string | undefined} */
let graph;
/** @type {Watch | undefined} */
let watch;
const connection = new Poller(
  () => connect().catch(onFailure),
  () => (watch ? 5000 : 1000),
);

/**
 * @param {keyof typeof STATES} state
 * @param {string} [detail]
 */
function setStatus(state, detail = "") {
  const status = byId("status");
  status.title = detail;
  if (status.dataset.state === state) return;
  status.dataset.state = state;
  status.textContent = STATES[state];
}

/** @param {"view" | "welcome"} screen */
function showScreen(screen) {
  byId("welcome").hidden = screen !== "welcome";
  byId("view").hidden = byId("search").hidden = screen !== "view";
}

function disconnect() {
  watch?.stop();
  watch = undefined;
}

async function connect() {
  const wanted = graph;
  /** @type {GraphInfo[]} */
  const graphs = await list("", "", { limit: 10_000 });
  if (wanted !== graph) return;
  const names = graphs.map(({ name }) => name);
  setOptions(picker, names);
  setOptions(byId("graph-names", HTMLDataListElement), names);
  picker.hidden = names.length === 0;
  picker.value = wanted ?? "";

  if (!wanted && graphs.length) return goTo({ graph: busiest(graphs) }, { replace: true });
  if (!wanted || !names.includes(wanted)) {
    disconnect();
    view.clear();
    showWelcome(wanted);
    showScreen("welcome");
    return setStatus("ready");
  }
  if (watch) return;
  /** @type {ConstructorParameters<typeof Watch>[0]} */
  const info = await get(wanted);
  if (wanted !== graph) return;
  watch = new Watch(info, view.audience, { onLive, onLost });
  watch.centreOn(currentPlace().vertex);
  byId("stage-command").textContent = firstCommand(wanted);
  showScreen("view");
}

/** @param {GraphInfo[]} graphs */
function busiest(graphs) {
  const edges = (/** @type {GraphInfo} */ info) => info.stats?.edges ?? 0;
  return graphs.toSorted((a, b) => b.events - a.events || edges(b) - edges(a))[0].name;
}

function onLive() {
  setStatus(view.paused ? "paused" : "live");
}

function onLost() {
  disconnect();
  setStatus("offline");
  // The pause keeps a socket that is always refused, as by a proxy, from being retried in a spin.
  setTimeout(() => connection.now(), 500);
}

/** @param {unknown} error */
function onFailure(error) {
  if (!(error instanceof Problem)) throw error;
  disconnect();
  if (hasStatus(error, 401)) {
    setStatus("locked");
    askForToken();
  } else {
    setStatus(hasStatus(error, 503) ? "unavailable" : "offline", error.message);
  }
}

function navigate() {
  const place = currentPlace();
  if (place.graph !== graph || !graph) {
    graph = place.graph;
    document.title = graph ? `${graph} · anabranch` : "anabranch";
    disconnect();
    view.clear();
    connection.now();
  }
  watch?.centreOn(place.vertex);
  view.inspector.open(place);
}

picker.onchange = () => goTo({ graph: picker.value });
byId("pause").onclick = () => {
  view.paused = !view.paused;
  if (watch) onLive();
};
attachTokenDialog(() => connection.now());
attachCreateDialog();
attachLoadDialog();
addEventListener("hashchange", navigate);
navigate();
