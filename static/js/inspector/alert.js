/** @file Reports on a case, with a sketch of its evidence, which outlasts the edges themselves. */

import "../../vendor/d3.js";
import { list, Problem } from "../api.js";
import { clock, day } from "../format.js";
import { describeEvidence } from "../panels/alerts.js";
import { chips, facts } from "./parts.js";

/** @import {Case} from "../panels/alerts.js" */
/** @import {Alert, Evidence} from "../types.js" */
/** @import {Report} from "./parts.js" */

/**
 * @param {string} graph
 * @param {number} id Of the alert that raised the case.
 * @param {Case | undefined} known What the feed has said of the case.
 * @returns {Promise<Report>}
 */
export async function reportOnCase(graph, id, known) {
  /** @type {Alert | undefined} */
  const raised = known?.first.id === id ? known.first : (await list(graph, "alerts", { after: id - 1, limit: 1 }))[0];
  if (raised?.id !== id) throw new Problem(404, { detail: `The graph holds no alert ${id}.` });
  const { evidence, subject } = raised;
  const latest = known?.latest ?? raised;

  /** @type {[string, string][]} */
  const pairs = [
    ["Subject", subject],
    ["Found", describeEvidence(evidence)],
    ...[...new Set([raised, latest])].map(step),
  ];
  const members = evidence.members?.length ? evidence.members : (evidence.path ?? [subject]);
  return {
    kind: `Alert · case ${raised.case}`,
    title: raised.rule,
    data: [id, latest.id],
    render: () => [
      sketch(evidence),
      facts(pairs.filter(([, value]) => value)),
      ...chips("Odd cycle", evidence.odd_cycle, 100),
      ...chips(evidence.path ? "Path" : "Members", evidence.path ?? members, 100, evidence.size ?? undefined),
    ],
    spotlight: { members, path: evidence.path },
    live: false,
  };
}

/**
 * @param {Alert} alert
 * @returns {[string, string]}
 */
function step({ state, time, into }) {
  const name = state.charAt(0).toUpperCase() + state.slice(1);
  return [into ? `${name} into ${into}` : name, time ? `${day(time)} ${clock(time)}` : "–"];
}

/** @param {Evidence} evidence */
function sketch({ members = [], edges = [], odd_cycle, path }) {
  const route = odd_cycle ? [...odd_cycle, odd_cycle[0]] : (path ?? []);
  const traced = route.length <= 100 ? d3.pairs(route) : [];
  const ids = new Set([...members, ...edges.flat(), ...traced.flat()]);
  if (ids.size < 2) return "";
  const points = new Map([...ids].map((id) => [id, { id, x: NaN, y: NaN }]));
  const pointOf = (/** @type {string} */ id) => points.get(id) ?? { id, x: 0, y: 0 };
  const links = [...edges, ...traced].map(([a, b]) => ({ source: pointOf(a), target: pointOf(b) }));
  const all = [...points.values()];
  d3.forceSimulation(all)
    .stop()
    .alphaDecay(0.02)
    .force("springs", d3.forceLink(links).distance(18).iterations(2))
    .force("charge", d3.forceManyBody().strength(-60))
    .force("x", d3.forceX().strength(0.04))
    .force("y", d3.forceY().strength(0.1))
    .tick(200);

  const [left = 0, right = 0] = d3.extent(all, (point) => point.x);
  const [top = 0, bottom = 0] = d3.extent(all, (point) => point.y);
  const margin = 12 + (bottom - top) / 12;
  const svg = d3
    .create("svg")
    .attr("class", "evidence")
    .attr("role", "img")
    .attr("aria-label", "The match as it was when the alert was raised")
    .attr("viewBox", [left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin].join(" "));
  links.forEach(({ source, target }, i) => {
    const line = svg.append("line").classed("traced", i >= edges.length);
    line.attr("x1", source.x).attr("y1", source.y).attr("x2", target.x).attr("y2", target.y);
  });
  for (const { id, x, y } of all)
    svg.append("circle").attr("cx", x).attr("cy", y).attr("r", 3.6).append("title").text(id);
  return svg.node() ?? "";
}
