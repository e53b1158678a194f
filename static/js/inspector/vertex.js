/** @file Reports on a vertex: its figures, its component, an odd cycle, and a path to another. */

import { get, hasStatus } from "../api.js";
import { count, counted } from "../format.js";
import { chips, facts, remark } from "./parts.js";

/** @import {Scene} from "../scene/scene.js" */
/** @import {Component, Vertex} from "../types.js" */
/** @import {Report} from "./parts.js" */

/** A longer path or cycle is not fetched to be added to an excerpt. */
const MOST_STOPS = 60;

/**
 * @param {string} graph
 * @param {string} id
 * @param {string | undefined} to
 * @param {Scene} scene
 * @returns {Promise<Report>}
 */
export async function reportOnVertex(graph, id, to, scene) {
  /** @type {Vertex} */
  const vertex = await get(graph, "vertex", { id });
  /** @type {Component} */
  const component = await get(graph, "component", { id });
  /** @type {{odd_cycle?: string[] | null}} */
  const { odd_cycle: cycle } = component.bipartite || to ? {} : await get(graph, "bipartite", { vertex: id });
  const path = to === undefined ? undefined : await findPath(graph, id, to);
  const stops = scene.complete ? [] : await stopsOf(graph, path ?? cycle ?? [], scene);
  // Listing those that are drawn spares the server sorting the neighbours of a hub.
  const ends = [...scene.links, ...scene.hubLinks].filter(([a, b]) => a.id === id || b.id === id);
  const neighbours = [...new Set(ends.map(([a, b]) => (a.id === id ? b.id : a.id)))].sort();

  /** @param {string[] | null} path */
  const route = (path) =>
    path ? chips(`Shortest path, ${counted(path.length - 1, "step")}`, path, 60) : [remark(`No path leads to ${to}.`)];
  return {
    kind: vertex.hub ? "Hub" : "Vertex",
    title: id,
    data: [vertex, component, cycle, path, to, neighbours.slice(0, 6), neighbours.length],
    render: () => [
      facts([...figures(vertex, component), ...attributes(vertex)]),
      vertex.hub ? remark("A hub’s edges count in degrees, but join no components.") : "",
      ...chips(`Odd cycle of ${count(cycle?.length ?? 0)}`, cycle, 9),
      ...(path === undefined ? chips(scene.complete ? "Neighbours" : "Neighbours drawn", neighbours, 6) : route(path)),
    ],
    spotlight: { vertex: id, cycle, path, stops },
    live: true,
  };
}

/**
 * @param {string} graph
 * @param {string[]} route
 * @param {Scene} scene
 * @returns {Promise<Vertex[]>}
 */
async function stopsOf(graph, route, scene) {
  if (route.length > MOST_STOPS) return [];
  try {
    return await Promise.all(route.map((id) => scene.dots.get(id)?.vertex ?? get(graph, "vertex", { id })));
  } catch (error) {
    // One of them has expired since the route was found.
    if (hasStatus(error, 404)) return [];
    throw error;
  }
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
    ["Its vertices", count(size)],
    ["Its edges", count(edges)],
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
