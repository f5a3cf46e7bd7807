// Who is running what, and when it will end.

import { byID, show, tag } from "./dom.js";
import { ago, clock, countStates, duration, nothing, percent, plural } from "./format.js";
import { badge, bar, empty, fold, line, row, table, whyRow } from "./widgets.js";

/** @import { Batch, Status } from "../../status.js" */
/** @import { Tone } from "./widgets.js" */

const columns = [
  { title: "State", classes: "status" },
  { title: "Owner and id", classes: "who" },
  { title: "Work", classes: "what" },
  { title: "Progress", classes: "progress" },
  { title: "Time left", classes: "left.number" },
];

/** @type {Record<string, Tone>} */
const tones = { running: "active", storing: "active", waiting: "waiting", done: "well", incomplete: "warning", abandoned: "warning" };

/** @type {Record<string, string>} */
const explanations = {
  waiting: "its queue has no worker",
  storing: "its jobs are being sent",
  done: "ready to collect",
  incomplete: "some jobs have no good result",
  abandoned: "its producer is gone",
};

/**
 * @param {Status} status
 * @param {Set<string>} unfolded
 */
export function showBatches(status, unfolded) {
  const isUnderWay = (/** @type {Batch} */ b) => ["running", "storing", "waiting"].includes(b.state);
  const batches = [...status.batches.filter(isUnderWay), ...status.batches.filter((b) => !isUnderWay(b))];
  show(byID("batches-count"), countStates(batches));

  const list = byID("batches-list");
  const failure = status.batches_error && empty("Not all batches can be shown.", status.batches_error);
  if (batches.length === 0) {
    show(list, failure || empty("No batch is running.", "Send one with `fftq submit FILE`, or from Python."));
    return;
  }
  const [shown, button] = fold(batches, 6, "batches", unfolded);
  show(list, table(columns, shown.flatMap((b) => rowsOf(b, status.gathered))), button, failure);
}

/**
 * @param {Batch} batch
 * @param {string} now
 */
function rowsOf(batch, now) {
  const tone = tones[batch.state] ?? "over";
  const how = [batch.queues.join(", "), batch.priority !== "normal" && `${batch.priority} priority`, batch.detached && "detached"];
  const main = row(columns, { key: batch.id, isPast: batch.state === "ended" }, [
    [badge(tone, batch.state)],
    [line("strong", batch.owner || nothing), tag("div.cut.small", tag("code.id", batch.id))],
    [line("", [batch.op, batch.input].filter(Boolean).join(" · ") || nothing), line("small", how.filter(Boolean).join(" · "))],
    progressOf(batch, tone, now),
    timeLeftOf(batch, now),
  ]);
  const faults = [batch.failed > 0 && `${plural(batch.failed, "part")} failed`, batch.flagged > 0 && `${plural(batch.flagged, "part")} flagged`];
  const counts = faults.filter(Boolean).join(", ");
  return [main, counts && whyRow(columns, batch.id, "warning", batch.cause ? `${counts}: ${batch.cause}` : counts)];
}

/**
 * @param {Batch} batch
 * @param {Tone} tone
 * @param {string} now
 */
function progressOf(batch, tone, now) {
  if (batch.ended) {
    return [line("small", `ended ${ago(batch.ended, now)}`)];
  }
  const age = batch.seconds !== null && `started ${duration(batch.seconds)} ago`;
  const words = [batch.progress !== null && percent(batch.progress), explanations[batch.state] ?? age];
  return [batch.progress !== null && bar(tone, batch.progress, "Progress"), line("small", words.filter(Boolean).join(" · "))];
}

/**
 * @param {Batch} batch
 * @param {string} now
 */
function timeLeftOf(batch, now) {
  if (batch.state !== "running" || batch.seconds_left === null) {
    return [];
  }
  const isThisWeek = batch.seconds_left < 6 * 24 * 3600;
  const end = new Date(Date.parse(now) + 1000 * batch.seconds_left);
  return [tag("div", duration(Math.ceil(batch.seconds_left))), isThisWeek && tag("div.small", `at ${clock(end)}`)];
}
