/** @file Requests to the server's public API, with the token if there is one. */

/** @typedef {Record<string, string | number | undefined>} Query */

const TOKEN_KEY = "anabranch-token";

/** A refusal by the server, or with status 0, a failure to reach it. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {{detail?: string, line?: number, accepted?: number} | null} body
   */
  constructor(status, body) {
    super(body?.detail ?? `the server answered with status ${status}`);
    this.status = status;
    this.line = body?.line;
    this.accepted = body?.accepted;
  }
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export const hasStatus = (error, status) => error instanceof Problem && error.status === status;

/** @returns {never} */
function unreachable() {
  throw new Problem(0, { detail: "The server does not answer." });
}

export const token = () => sessionStorage.getItem(TOKEN_KEY) ?? undefined;

/** @param {string} value */
export const setToken = (value) => sessionStorage.setItem(TOKEN_KEY, value);

/** @returns {Record<string, string>} */
const authorization = () => (token() ? { Authorization: `Bearer ${token()}` } : {});

/**
 * The address is relative to the page, so that a proxy may serve both under a prefix.
 * @param {string} graph Empty for the list of graphs.
 * @param {string} [route]
 * @param {Query} [query]
 */
export function address(graph, route = "", query = {}) {
  const path = ["v1/graphs", encodeURIComponent(graph), route].filter(Boolean).join("/");
  const url = new URL(path, document.baseURI);
  for (const [key, value] of Object.entries(query)) {
    if (value !== undefined) url.searchParams.set(key, String(value));
  }
  return url;
}

/**
 * @param {URL} url
 * @param {RequestInit} [options]
 */
export async function request(url, options = {}) {
  const headers = authorization();
  const response = await fetch(url, { ...options, headers, cache: "no-store" }).catch(unreachable);
  if (!response.ok) throw new Problem(response.status, await response.json().catch(() => null));
  return response;
}

/**
 * @template T
 * @param {string} graph
 * @param {string} [route]
 * @param {Query} [query]
 * @returns {Promise<T>}
 */
export async function get(graph, route, query) {
  // A connection can die in silence, and a poll that never ends would never be repeated.
  const signal = AbortSignal.timeout(30_000);
  return (await request(address(graph, route, query), { signal })).json().catch(unreachable);
}

/**
 * @template T
 * @param {string} graph
 * @param {string} route
 * @param {Query} query
 * @returns {Promise<T[]>}
 */
export async function list(graph, route, query) {
  return /** @type {{items: T[]}} */ (await get(graph, route, query)).items;
}

/**
 * @typedef {object} Receipt
 * @property {number} accepted
 * @property {number} late
 * @property {number} skipped
 * @property {{line: number, detail: string}[]} [errors]
 * @property {string[]} [warnings]
 * @property {{columns?: (string | null)[]} | null} [read_as]
 */

/**
 * Posts a file. Unlike `fetch`, XMLHttpRequest reports how much has been sent.
 * @param {URL} url
 * @param {File} file
 * @param {(share: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<Receipt>}
 */
export function upload(url, file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const post = new XMLHttpRequest();
    post.open("POST", url);
    post.responseType = "json";
    for (const [name, value] of Object.entries(authorization())) post.setRequestHeader(name, value);
    post.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    post.onload = () => (post.status < 300 ? resolve(post.response) : reject(new Problem(post.status, post.response)));
    post.onerror = () => reject(new Error("The connection broke; part of the file may have been loaded."));
    post.onabort = () => reject(new Error("Stopped; part of the file may have been loaded."));
    signal.addEventListener("abort", () => post.abort());
    post.send(file);
  });
}
