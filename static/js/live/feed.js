/** @file One subscription to a graph's changes, over a WebSocket. */

import { address, token } from "../api.js";

/** @import {Message} from "../types.js" */

/** The server sends a heartbeat after 15 s of quiet, so this much silence is a dead connection. */
const SILENCE_MS = 40_000;

/**
 * @param {string} graph
 * @param {string} topics
 * @param {(message: Message) => void} onMessage Gets each part of a snapshot or of a change.
 * @param {() => void} onLost
 * @returns {() => void} Ends the subscription, without a call of `onLost`.
 */
export function subscribe(graph, topics, onMessage, onLost) {
  const url = address(graph, "changes", { topics, interval: "250ms", access_token: token() });
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  let watchdog = setTimeout(lose, SILENCE_MS);

  function close() {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    // Browsers log an error for a socket closed while it connects.
    if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
    else socket.close();
  }
  function lose() {
    close();
    onLost();
  }

  socket.onclose = lose;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, SILENCE_MS);
    /** @type {Message} */
    const message = JSON.parse(data);
    if (message.type === "snapshot" || message.type === "changes") onMessage(message);
  };
  return close;
}
