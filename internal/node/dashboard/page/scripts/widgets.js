// The small parts that several sections use.

import { element, tag } from "./dom.js";
import { capitalised, count } from "./format.js";

/** @import { Child } from "./dom.js" */
/** @import { History } from "../../status.js" */

const circle = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13";
const dot = "M8 4.5a3.5 3.5 0 1 0 0 7a3.5 3.5 0 1 0 0-7";

// Each tone has a shape as well as a colour.
const shapes = {
  well: `${circle}M5.2 8.2l2 2l3.6-4`,
  unknown: `${circle}M8 7.5v3.5M8 5v.1`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  trouble: "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8h-5.4l-3.8-3.8v-5.4zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
  active: dot,
  resting: dot,
  waiting: `${circle}M8 4.5v3.5l2.2 1.5`,
  over: "M4.5 4.5h7v7h-7z",
};

/** @typedef {keyof typeof shapes} Tone */

/** @param {Tone} tone */
export function icon(tone) {
  return element(`svg.icon.${tone}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, element("path", { d: shapes[tone] }));
}

/**
 * @param {Tone} tone
 * @param {string} word
 */
export function badge(tone, word) {
  return tag(`span.state.${tone}`, icon(tone), capitalised(word));
}

/**
 * @param {Tone} tone
 * @param {number} share from 0 to 1
 * @param {string} label
 */
export function bar(tone, share, label) {
  return element(`progress.${tone}`, { value: share.toFixed(3), max: 1, "aria-label": label });
}

/** @param {History} history */
export function peakOf(history) {
  return Math.max(0, ...history.map((value) => value ?? 0));
}

/**
 * Draws a history from 0 up to a peak, with a gap wherever there was no reading.
 * @param {History} history
 * @param {number} peak
 * @param {string} label
 */
export function chart(history, peak, label) {
  const width = Math.max(1, history.length - 1);
  let line = "";
  let area = "";
  history.forEach((value, x) => {
    if (value === null) return;
    const y = (100 - (100 * value) / (peak || 1)).toFixed(1);
    const isFirst = (history[x - 1] ?? null) === null;
    const isLast = (history[x + 1] ?? null) === null;
    line += `${isFirst ? `M${x} ${y}` : ""}L${x} ${y}`;
    area += `${isFirst ? `M${x} 100` : ""}L${x} ${y}${isLast ? "V100z" : ""}`;
  });
  return element("svg.chart", { viewBox: `0 0 ${width} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    element("path.axis", { d: `M0 100H${width}` }), element("path.area", { d: area }), element("path.line", { d: line }));
}

/**
 * One line that is cut short if it does not fit. Its tooltip has all of it.
 * @param {string} classes
 * @param {string} text
 */
export function line(classes, text) {
  return element(`div.cut.${classes}`, { title: text }, text);
}

/**
 * A sentence in which fftq's commands stand between backticks.
 * @param {string} text
 */
export function sentence(text) {
  return tag("p", ...text.split(/`(fftq [^`]*)`/).map((piece, i) => (i % 2 === 1 ? tag("code", piece) : piece)));
}

/** @param {string[]} sentences */
export function empty(...sentences) {
  return tag("div.empty", ...sentences.map(sentence));
}

/** @typedef {{title: string, classes: string}} Column */

/**
 * @param {Column[]} columns
 * @param {Child[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map((column) => tag(`th.${column.classes}`, column.title));
  return tag("table", tag("thead", tag("tr", ...titles)), tag("tbody", ...rows));
}

/**
 * @param {Column[]} columns
 * @param {{key: string, isPast?: boolean}} about
 * @param {Child[][]} cells the content of each
 */
export function row(columns, { key, isPast }, cells) {
  const made = columns.map((column, i) => element(`td.${column.classes}`, { "data-title": column.title }, ...cells[i]));
  return element(isPast ? "tr.past" : "tr", { "data-key": key }, ...made);
}

/**
 * A line under a row, which says what is wrong with it.
 * @param {Column[]} columns
 * @param {string} key
 * @param {Tone} tone
 * @param {string} text
 */
export function whyRow(columns, key, tone, text) {
  return element(`tr.why.${tone}`, { "data-key": `why ${key}` }, tag("td.indent"), element("td", { colspan: columns.length - 1 }, text));
}

/**
 * Cuts a long list short, unless the viewer has unfolded it. It also returns the button for that.
 * @template T
 * @param {T[]} items
 * @param {number} limit
 * @param {string} name
 * @param {Set<string>} unfolded the names of the lists to show whole
 * @returns {[T[], Child]}
 */
export function fold(items, limit, name, unfolded) {
  if (items.length <= limit) return [items, null];
  const isWhole = unfolded.has(name);
  const button = element("button", { "data-fold": name }, isWhole ? "Show fewer" : `Show all ${count(items.length)}`);
  return [isWhole ? items : items.slice(0, limit), button];
}
