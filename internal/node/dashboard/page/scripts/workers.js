// Each device: its speed, its launches, and what is wrong with it.

import { byID, element, show, tag } from "./dom.js";
import { ago, capitalised, count, countStates, milliseconds, nothing, percent, speed } from "./format.js";
import { badge, bar, chart, empty, fold, line, peakOf, row, table, whyRow } from "./widgets.js";

/** @import { Status, Worker } from "../../status.js" */
/** @import { Tone } from "./widgets.js" */

const columns = [
  { title: "State", classes: "status" },
  { title: "Machine and device", classes: "who" },
  { title: "Speed over time", classes: "history" },
  { title: "Speed", classes: "rate.number" },
  { title: "Longest launch", classes: "launch" },
  { title: "Jobs", classes: "count.number" },
  { title: "Restarts", classes: "restarts.number" },
];

const rowLimit = 12;

/** @type {Record<string, Tone>} */
const tones = { working: "active", idle: "resting", stopped: "over" };

/**
 * @param {Status} status
 * @param {Set<string>} unfolded
 * @param {string} filter
 */
export function showWorkers(status, unfolded, filter) {
  show(byID("workers-count"), countStates(status.workers));
  byID("filter").hidden = status.workers.length <= rowLimit && filter === "";
  show(byID("workers-map"), ...(status.workers.length > rowLimit ? status.workers.map(squareOf) : []));

  const list = byID("workers-list");
  if (status.workers_error) {
    show(list, empty("This user may not see the workers.", capitalised(status.workers_error)));
    return;
  }
  if (status.workers.length === 0) {
    show(list, empty("No worker has answered.", `Start one on each machine with \`fftq worker --server ${status.server}\``));
    return;
  }
  const matching = status.workers.filter((w) => matches(w, filter));
  if (matching.length === 0) {
    show(list, empty("No worker matches the filter."));
    return;
  }
  const peaks = peaksByDevice(status.workers);
  const [shown, button] = fold(matching, rowLimit, "workers", unfolded);
  show(list, table(columns, shown.flatMap((w) => rowsOf(w, peaks.get(w.device) ?? 0, status.gathered))), button);
}

/** @param {Worker} worker */
function toneOf(worker) {
  return worker.level === "well" ? (tones[worker.state] ?? "waiting") : worker.level;
}

/**
 * A fleet that is too large for the table is also shown whole, as a square for each worker.
 * @param {Worker} worker
 */
function squareOf(worker) {
  return element(`span.${toneOf(worker)}`, { "data-key": worker.id, title: `${worker.host} ${worker.label}: ${worker.state}` });
}

/**
 * @param {Worker} worker
 * @param {string} filter
 */
function matches(worker, filter) {
  const text = [worker.host, worker.label, worker.device, worker.state, worker.version, ...worker.queues].join(" ").toLowerCase();
  return filter.toLowerCase().split(" ").every((word) => text.includes(word));
}

/**
 * Devices of one model share a scale, so that a slow one stands out.
 * @param {Worker[]} workers
 */
function peaksByDevice(workers) {
  /** @type {Map<string, number>} */
  const peaks = new Map();
  for (const worker of workers) {
    peaks.set(worker.device, Math.max(peaks.get(worker.device) ?? 0, peakOf(worker.speed_history)));
  }
  return peaks;
}

/**
 * @param {Worker} worker
 * @param {number} peak
 * @param {string} now
 */
function rowsOf(worker, peak, now) {
  const tone = toneOf(worker);
  const hasFigures = worker.present && worker.state !== "broken";
  const about = [worker.device, worker.queues.join(", ")].filter(Boolean).join(" · ");
  const main = row(columns, { key: worker.id, isPast: !worker.present }, [
    [badge(tone, worker.state), !worker.present && tag("div.small", `seen ${ago(worker.seen, now)}`)],
    [tag("div.pair", line("strong", worker.host), tag("span.quiet", worker.label)), line("small", about)],
    [chart(worker.speed_history, peak, "Speed over time")],
    hasFigures ? [tag("div", speed(worker.bytes_per_second)), tag("div.small", `${percent(worker.busy_share)} busy`)] : [nothing],
    hasFigures ? launchOf(worker) : [nothing],
    [tag("div", count(worker.jobs)), worker.failed_jobs > 0 && tag("div.small", `${count(worker.failed_jobs)} failed`)],
    [count(worker.restarts)],
  ]);
  return [main, worker.why && whyRow(columns, worker.id, tone, capitalised(worker.why))];
}

/** @param {Worker} worker */
function launchOf({ longest_launch_ms: launch, launch_budget_ms: budget }) {
  const text = launch > 0 ? milliseconds(launch) : nothing;
  if (budget === 0) {
    return [tag("div", text), tag("div.small", "no budget")];
  }
  const isOver = launch > budget;
  return [
    bar(isOver ? "warning" : "active", Math.min(1, launch / budget), "The longest launch against its budget"),
    line("small", launch > 0 ? `${text}${isOver ? ", over" : " of"} ${milliseconds(budget)}` : `budget ${milliseconds(budget)}`),
  ];
}
