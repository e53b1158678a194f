/** @file Reports on a vertex: its figures, its component, an odd cycle, and a path to another. */

import { get, hasStatus } from "../api.js";
import { count, counted, vertexCount } from "../format.js";
import { chips, facts, remark } from "./parts.js";

/** @import {Component, Vertex} from "../types.js" */
/** @import {Report} from "./parts.js" */

/**
 * @param {string} graph
 * @param {string} id
 * @param {string | undefined} to
 * @param {string[]} neighbours Those that are drawn, which spares the server sorting a hub's.
 * @returns {Promise<Report>}
 */
export async function reportOnVertex(graph, id, to, neighbours) {
  /** @type {Vertex} */
  const vertex = await get(graph, "vertex", { id });
  /** @type {Component} */
  const component = await get(graph, "component", { id });
  /** @type {{odd_cycle?: string[] | null}} */
  const { odd_cycle: cycle } = component.bipartite || to ? {} : await get(graph, "bipartite", { vertex: id });
  const path = to === undefined ? undefined : await findPath(graph, id, to);

  /** @param {string[] | null} path */
  const route = (path) =>
    path ? chips(`Shortest path, ${counted(path.length - 1, "step")}`, path, 60) : [remark(`No path leads to ${to}.`)];
  return {
    kind: vertex.hub ? "Hub" : "Vertex",
    title: id,
    data: [vertex, component, cycle, path, to, neighbours.slice(0, 6)],
    render: () => [
      facts([...figures(vertex, component), ...attributes(vertex)]),
      vertex.hub ? remark("A hub’s edges count in degrees, but join no components.") : "",
      ...chips(`Odd cycle of ${count(cycle?.length ?? 0)}`, cycle, 9),
      ...(path === undefined ? chips("Neighbours", neighbours, 6, neighbours.length) : route(path)),
    ],
    spotlight: { vertex: id, cycle, path },
    live: true,
  };
}

/**
 * @param {string} graph
 * @param {string} from
 * @param {string} to
 */
async function findPath(graph, from, to) {
  try {
    return /** @type {{path: string[] | null}} */ (await get(graph, "path", { from, to })).path;
  } catch (error) {
    if (hasStatus(error, 404)) return null;
    throw error;
  }
}

/**
 * @param {Vertex} vertex
 * @param {Component} component
 * @returns {[string, string][]}
 */
function figures({ degree, in_degree, out_degree, side, hub }, { label, size, edges, bipartite }) {
  const directions = typeof in_degree === "number" ? ` (${count(in_degree)} in, ${count(out_degree ?? 0)} out)` : "";
  /** @type {[string, string][]} */
  const ofComponent = [
    ["Component", label],
    ["Size", `${vertexCount(size)}, ${counted(edges, "edge")}`],
    ["Bipartite", bipartite ? `Yes, on side ${side}` : "No"],
  ];
  return [["Degree", count(degree) + directions], ...(hub ? [] : ofComponent)];
}

/**
 * @param {Vertex} vertex
 * @returns {[string, string][]}
 */
function attributes({ attrs }) {
  return Object.entries(attrs ?? {}).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
}
