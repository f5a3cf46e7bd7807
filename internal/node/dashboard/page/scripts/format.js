// Figures as text.

export const nothing = "–";

/** @param {number} value */
export function count(value) {
  return value.toLocaleString("en-US");
}

/**
 * @param {number} value
 * @param {string} one
 */
export function plural(value, one, many = `${one}s`) {
  return `${count(value)} ${value === 1 ? one : many}`;
}

/**
 * Three digits at most, and no fraction above 100.
 * @param {number} value
 */
function rounded(value) {
  return value >= 100 ? count(Math.round(value)) : String(Number(value.toPrecision(value >= 1 ? 3 : 2)));
}

/** @param {number} bytesPerSecond */
export function speed(bytesPerSecond) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let value = bytesPerSecond;
  while (value >= 999.5 && units.length > 1) {
    value /= 1000;
    units.shift();
  }
  return `${value < 1 ? "0" : value.toPrecision(3)} ${units[0]}/s`;
}

/** @param {number} ms */
export function milliseconds(ms) {
  return ms >= 1000 ? `${rounded(ms / 1000)} s` : `${rounded(ms)} ms`;
}

/**
 * It rounds down, so that only what is whole is 100%.
 * @param {number} share
 */
export function percent(share) {
  return `${Math.floor(100 * share)}%`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const minutes = Math.floor(whole / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${whole} s`;
  if (minutes < 10 && whole % 60 > 0) return `${minutes} min ${whole % 60} s`;
  if (hours === 0) return `${minutes} min`;
  if (hours < 48) return `${hours} h ${minutes % 60} min`;
  return `${count(Math.round(hours / 24))} days`;
}

/**
 * Both times are the dashboard's, since the browser's clock may differ.
 * @param {string} time
 * @param {string} now
 */
export function ago(time, now) {
  const seconds = (Date.parse(now) - Date.parse(time)) / 1000;
  return `${duration(seconds < 60 ? seconds : seconds - (seconds % 60))} ago`;
}

/** @param {Date} time */
export function clock(time) {
  const isSoon = Math.abs(time.getTime() - Date.now()) < 12 * 3600e3;
  return time.toLocaleString([], { weekday: isSoon ? undefined : "short", hour: "numeric", minute: "2-digit" });
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Counts things by their state, as in "3 working, 1 idle".
 * @param {{state: string}[]} things
 */
export function countStates(things) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { state } of things) {
    counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  return [...counts].map(([state, n]) => `${count(n)} ${state}`).join(", ");
}
