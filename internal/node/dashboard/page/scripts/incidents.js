// Recent failures and flagged arrays, with their causes.

import { byID, element, show, tag } from "./dom.js";
import { ago, capitalised, plural } from "./format.js";
import { empty, fold, icon } from "./widgets.js";

/** @import { Incident, Status } from "../../status.js" */

// A worker reports only its last few incidents, so a count this high may have missed some.
const reportedAtOnce = 5;

/**
 * @param {Status} status
 * @param {Set<string>} unfolded
 */
export function showIncidents(status, unfolded) {
  const list = byID("incidents-list");
  if (status.incidents.length === 0) {
    show(list, empty(status.workers_error ? "Only the workers know these, and this user may not ask them." : "None."));
    return;
  }
  const [shown, button] = fold(status.incidents, 5, "incidents", unfolded);
  show(list, tag("ul", ...shown.map((incident) => itemOf(incident, status.gathered))), button);
}

/**
 * @param {Incident} incident
 * @param {string} now
 */
function itemOf(incident, now) {
  const where = `${incident.host} ${incident.label}`;
  return element("li", { "data-key": `${where} ${incident.code} ${incident.cause}` },
    icon(incident.code === "flagged" ? "warning" : "trouble"),
    tag("div", tag("div", tag("span.strong", titleOf(incident)), tag("span.quiet", ` on ${where}`)), tag("div.small", capitalised(incident.cause))),
    tag("span.small", ago(incident.time, now)));
}

/** @param {Incident} incident */
function titleOf({ code, count, arrays }) {
  const atLeast = count >= reportedAtOnce ? "At least " : "";
  const times = count > 1 ? ` ${count} times` : "";
  switch (code) {
    case "flagged":
      return `${atLeast}${plural(arrays ?? 0, "array")} flagged`;
    case "worker_lost":
      return `Worker lost${times}`;
    case "worker_ended":
      return `Worker ended${times}`;
    default:
      return `${atLeast}${plural(count, "job")} failed as ${code}`;
  }
}
