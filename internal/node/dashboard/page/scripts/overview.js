// The top of the page: whether the fleet is well, and how fast it goes.

import { byID, show, tag } from "./dom.js";
import { capitalised, duration, nothing, plural, speed } from "./format.js";
import { chart, icon, peakOf, sentence } from "./widgets.js";

/** @import { Health, Status } from "../../status.js" */

/**
 * @param {Health} health
 * @param {string} overview
 * @param {string[]} notes
 */
export function showHealth(health, overview, notes) {
  document.title = `${health.summary} · fftq`;
  byID("health").className = `card ${health.level}`;
  show(byID("verdict"), icon(health.level), health.summary);
  show(byID("overview"), overview);
  show(byID("problems"),
    ...health.problems.map((problem) => tag("li", icon(problem.level), sentence(problem.text))),
    ...notes.map((note) => tag("li.quiet", icon("unknown"), sentence(capitalised(note)))));
}

/** @param {Status} status */
export function overviewOf(status) {
  const ready = status.workers.filter((w) => w.present && w.ready);
  const machines = new Set(ready.map((w) => w.host)).size;
  const running = status.batches.filter((b) => b.state === "running").length;
  const backlog = status.queues.reduce((sum, q) => sum + q.backlog, 0);
  return [
    ready.length > 0 && `${plural(ready.length, "worker")} on ${plural(machines, "machine")}`,
    !status.batches_error && `${plural(running, "batch", "batches")} running`,
    status.queues.length > 0 && `${plural(backlog, "job")} queued`,
  ].filter(Boolean).join(" · ");
}

/**
 * @param {Status} status
 * @param {boolean} isLive
 */
export function showSpeed(status, isLive) {
  const history = status.speed_history;
  const now = history.at(-1) ?? null;
  const peak = peakOf(history);
  show(byID("speed"),
    tag("div.ends",
      tag("div", tag("span.headline", isLive && now !== null ? speed(now) : nothing), tag("span.quiet", " of input, on all workers")),
      tag("span.small", peak > 0 && `peak ${speed(peak)}`)),
    chart(history, peak, "The speed of all workers over time"),
    tag("div.ends.small", tag("span", `${duration(status.history_seconds)} ${isLive ? "ago" : "before"}`), tag("span", isLive ? "now" : "last reading")));
}
