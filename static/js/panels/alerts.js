/** @file The feed of alerts: a row for each case, newest first, showing its latest state. */

import { byId, element, setRows } from "../dom.js";
import { clock, count, counted, monthAndDay, vertexCount } from "../format.js";
import { select } from "../place.js";

/** @import {Alert, Evidence} from "../types.js" */

const LISTED = 50;

/**
 * @typedef {object} Case
 * @property {Alert} first The one that raised it, unless that is too old to be known.
 * @property {Alert} latest
 */

/**
 * @param {Alert[]} alerts Oldest first.
 * @returns {Case[]} Newest first.
 */
export function casesOf(alerts) {
  const steps = [...Map.groupBy(alerts, (alert) => alert.case).values()];
  const cases = steps.map((list) => ({ first: list[0], latest: list[list.length - 1] }));
  return cases.sort((a, b) => b.first.case - a.first.case);
}

/** @param {Case} item */
export const isOpen = ({ latest }) => latest.state !== "cleared" && latest.state !== "merged";

/** @param {Evidence} evidence */
export function describeEvidence({ odd_cycle, path, degree, size }) {
  if (odd_cycle) return `cycle of ${count(odd_cycle.length)}`;
  if (path) return counted(path.length - 1, "step");
  if (typeof degree === "number") return `degree ${count(degree)}`;
  return size ? vertexCount(size) : "";
}

/** @param {Case[]} cases */
export function showAlerts(cases) {
  byId("alerts-note").textContent = cases.length ? `${count(cases.filter(isOpen).length)} open` : "";
  const rows = cases.slice(0, LISTED).map((item) => {
    const { first, latest } = item;
    const tone = isOpen(item) ? "raised" : "";
    const found = describeEvidence(first.evidence);
    return {
      key: `${first.case}`,
      children: [
        element("i", `dot ${tone}`),
        element("span", "name", element("b", "", first.rule), found && element("span", "tag", found)),
        element("span", `state ${tone}`, latest.state),
        element("span", "name note detail", first.subject),
        element("span", "figure note", latest.time ? `${monthAndDay(latest.time)} ${clock(latest.time)}` : ""),
      ],
      action: () => select({ alert: `${first.case}` }),
    };
  });
  setRows(byId("alerts"), rows);
}
