// Each queue's backlog, and how full it is.

import { byID, show, tag } from "./dom.js";
import { count, nothing, percent, plural } from "./format.js";
import { bar, chart, empty, fold, line, peakOf, row, table, whyRow } from "./widgets.js";

/** @import { Queue, Status } from "../../status.js" */

const columns = [
  { title: "Queue", classes: "who" },
  { title: "Backlog over time", classes: "history" },
  { title: "Backlog", classes: "count.number" },
  { title: "Fullest stream", classes: "fullest" },
];

/**
 * @param {Status} status
 * @param {Set<string>} unfolded
 */
export function showQueues(status, unfolded) {
  const list = byID("queues-list");
  if (status.queues.length === 0) {
    show(list, empty("None.", "A queue's first worker creates it."));
    return;
  }
  const [shown, button] = fold(status.queues, 6, "queues", unfolded);
  show(list, table(columns, shown.flatMap(rowsOf)), button);
}

/** @param {Queue} queue */
function rowsOf(queue) {
  const [fullest] = Object.entries(queue.streams).sort(([, a], [, b]) => b.fullness - a.fullness);
  const main = row(columns, { key: queue.name }, [
    [line("strong", queue.name), queue.workers !== null && line("small", plural(queue.workers, "worker"))],
    [chart(queue.backlog_history, peakOf(queue.backlog_history), "Backlog over time")],
    [tag("div", fullest ? count(queue.backlog) : nothing)],
    fullest ? fullnessOf(fullest[0], fullest[1].fullness) : [nothing],
  ]);
  return [main, queue.problem && whyRow(columns, queue.name, "trouble", `Stalled: ${queue.problem}`)];
}

/**
 * @param {string} kind
 * @param {number} fullness
 */
function fullnessOf(kind, fullness) {
  return [bar("active", fullness, "Fullness"), line("small", fullness < 0.01 ? "under 1% full" : `${kind}, ${percent(fullness)} full`)];
}
