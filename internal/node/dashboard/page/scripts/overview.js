// The top of the page: whether the fleet is well, and how fast it goes.

import { byID, show, tag } from "./dom.js";
import { capitalised, count, duration, nothing, plural, speed } from "./format.js";
import { chart, fold, icon, peakOf, sentence } from "./widgets.js";

/** @import { Health, Status } from "../../status.js" */

/**
 * @param {Health} health
 * @param {string[]} notes
 * @param {Set<string>} unfolded
 */
export function showHealth(health, notes, unfolded) {
  document.title = `${health.summary} · fftq`;
  byID("health").className = `card ${health.level}`;
  show(byID("verdict"), icon(health.level), health.summary);
  const items = [
    ...health.problems.map((problem) => tag("li", icon(problem.level), sentence(problem.text))),
    ...notes.map((note) => tag("li.quiet", icon("unknown"), sentence(capitalised(note)))),
  ];
  const [shown, button] = fold(items, 4, "problems", unfolded);
  show(byID("problems"), tag("ul", ...shown), button);
}

/** @param {Status} status */
export function showTotals(status) {
  const ready = status.workers.filter((w) => w.present && w.ready);
  const machines = new Set(ready.map((w) => w.host)).size;
  const running = status.batches.filter((b) => b.state === "running").length;
  const backlog = status.queues.reduce((sum, q) => sum + q.backlog, 0);
  const where = machines > 0 ? ` on ${plural(machines, "machine")}` : "";
  show(byID("totals"),
    total(status.workers_error ? null : ready.length, `worker${where}`, `workers${where}`),
    total(status.batches_error ? null : running, "batch running", "batches running"),
    total(backlog, "job queued", "jobs queued"));
}

/**
 * @param {number | null} value null if it is not known
 * @param {string} one
 * @param {string} many
 */
function total(value, one, many) {
  return tag("div", tag("div.headline", value === null ? nothing : count(value)), tag("div.small", value === 1 ? one : many));
}

/**
 * @param {Status} status
 * @param {boolean} isLive
 */
export function showSpeed(status, isLive) {
  const history = status.speed_history;
  const now = history.at(-1) ?? null;
  const isKnown = isLive && now !== null;
  const peak = peakOf(history);
  show(byID("speed"),
    tag("div.ends",
      tag("div", tag("span.headline", isKnown ? speed(now) : nothing), tag("span.quiet", isKnown ? " of input" : " speed not known")),
      tag("span.small", peak > 0 && `peak ${speed(peak)}`)),
    chart(history, peak, "The speed of all workers over time"),
    tag("div.ends.small", tag("span", `${duration(status.history_seconds)} ${isLive ? "ago" : "before"}`), tag("span", isLive ? "now" : "last reading")));
}
