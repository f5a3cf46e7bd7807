// Asks the dashboard for its status while the page is visible, and shows it.

import { showBatches } from "./batches.js";
import { byID, show } from "./dom.js";
import { clock } from "./format.js";
import { showIncidents } from "./incidents.js";
import { showHealth, showSpeed, showTotals } from "./overview.js";
import { showQueues } from "./queues.js";
import { badge } from "./widgets.js";
import { showWorkers } from "./workers.js";

/** @import { Status } from "../../status.js" */

const pauseMS = 1000;
// With no answer for so long, the figures are shown as old.
const freshMS = 6000;
const requestLimitMS = 30000;

const filter = /** @type {HTMLInputElement} */ (byID("filter"));
/** @type {Set<string>} */
const unfolded = new Set();

/** @type {Status | null} */
let status = null;
let answeredAt = 0;
// Why the last request failed, or "" if it did not.
let failure = "";

function isFresh() {
  return failure === "" && Date.now() - answeredAt < freshMS;
}

function draw() {
  const isLive = isFresh() && status?.connected === true;
  const asOf = status?.gathered && clock(new Date(status.gathered));
  const oldFigures = asOf ? `The figures below are from ${asOf}. This page keeps trying.` : "This page keeps trying.";
  document.body.classList.toggle("stale", !isLive);
  show(byID("freshness"), isLive ? badge("active", "live") : badge("waiting", asOf ? `as of ${asOf}` : "not live"));
  show(byID("staleness"), !isLive && oldFigures);

  if (failure) {
    const problem = { level: /** @type {const} */ ("trouble"), text: failure };
    showHealth({ level: "trouble", summary: "The dashboard does not answer", problems: [problem] }, [], unfolded);
  } else if (!status || !isFresh()) {
    showHealth({ level: "unknown", summary: "Waiting for new figures", problems: [] }, [], unfolded);
  } else if (!status.connected) {
    showHealth(status.health, status.gathered ? [] : ["`fftq server` starts one"], unfolded);
  } else {
    showHealth(status.health, status.notes, unfolded);
  }
  if (!status) return;

  show(byID("server"), status.server);
  show(byID("version"), `fftq ${status.version}`);
  showSpeed(status, isLive);
  if (!status.gathered) return;
  showTotals(status);
  showBatches(status, unfolded);
  showWorkers(status, unfolded, filter.value);
  showQueues(status, unfolded);
  showIncidents(status, unfolded);
}

async function refresh() {
  try {
    // A page that was opened as http://user:password@host has those in its base, and fetch refuses them there.
    const url = new URL("api/status", location.origin + location.pathname);
    const response = await fetch(url, { signal: AbortSignal.timeout(requestLimitMS) });
    if (response.ok) {
      status = await response.json();
      answeredAt = Date.now();
      failure = "";
    } else {
      failure = `The request for its status got HTTP ${response.status}. Reloading the page may say more.`;
    }
  } catch {
    failure = "`fftq dashboard` has ended, or the network to it is down. The fleet works without it.";
  }
  draw();
}

filter.addEventListener("input", draw);
document.addEventListener("visibilitychange", draw);
document.addEventListener("click", (event) => {
  const name = event.target instanceof HTMLElement && event.target.dataset.fold;
  if (!name) return;
  if (!unfolded.delete(name)) unfolded.add(name);
  draw();
});
setInterval(() => {
  if (!isFresh()) draw();
}, pauseMS);

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, pauseMS));
}
