// Moments and lengths of time, as the page's language writes them.

import { locale } from "./language.js";

export const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];

/** @param {string | number} timeMs */
export function moment(timeMs) {
  return new Date(Number(timeMs)).toLocaleString(locale(), {
    dateStyle: "medium",
    timeStyle: "short",
  });
}

/** @param {string | number} timeMs */
export function timeOfDay(timeMs) {
  return new Date(Number(timeMs)).toLocaleTimeString(locale(), { timeStyle: "short" });
}

/** @type {(count: number, unit: string) => string} Such as "30 minutes". */
export function span(count, unit) {
  return count.toLocaleString(locale(), { style: "unit", unit, unitDisplay: "long" });
}

/** @param {number} ms Given as "12 min" or "1 h 05 min", which all the languages share. */
export function elapsed(ms) {
  const minutes = Math.max(Math.floor(ms / MINUTE_MS), 0);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h ${String(minutes % 60).padStart(2, "0")} min`;
}

/** @type {(ms: number, signal: AbortSignal, work: () => unknown) => void} */
export function every(ms, signal, work) {
  if (signal.aborted) return;
  const timer = setInterval(work, ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** @type {(ms: number) => Promise<void>} */
export function sleep(ms) {
  return new Promise((over) => setTimeout(over, ms));
}
