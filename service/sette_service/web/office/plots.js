// Rounds and revenue, as a bar for each period.

import { el } from "../dom.js";
import { money } from "../money.js";
import { DAY_MS, moment, timeOfDay } from "../times.js";

/** @import { GetOverviewResponse, Takings } from "../messages.js" */

/** @type {(overview: GetOverviewResponse, span: {periodMs: number, periodCount: number}) => unknown[]} */
export function plots({ takings = [], nowMs, takingsFromMs, takingsBehindMs }, span) {
  const { periodMs, periodCount } = span;
  if (!takingsFromMs) return [el("p.faint", "These come from the archive, which has none to give.")];
  const firstMs = (Math.floor(Number(nowMs) / periodMs) + 1 - periodCount) * periodMs;
  /** @type {(pick: (each: Takings) => string | false) => bigint[]} */
  function series(pick) {
    const values = Array(periodCount).fill(0n);
    for (const each of takings) {
      const index = (Number(each.fromMs) - firstMs) / periodMs;
      if (index < periodCount) values[index] += BigInt(pick(each) || 0);
    }
    return values;
  }
  /** @param {number} index Days begin at midnight UTC. */
  function timeAt(index) {
    const timeMs = firstMs + index * periodMs;
    if (periodMs < DAY_MS) return timeOfDay(timeMs);
    return new Date(timeMs).toLocaleDateString("en", { timeZone: "UTC", dateStyle: "medium" });
  }
  const currencies = [...new Set(takings.map(({ currency }) => currency))].sort();
  const revenues = currencies.map((currency) => {
    const values = series((each) => each.currency === currency && each.revenue);
    return plot("Revenue", values, (amount) => money(amount, currency), timeAt);
  });
  const rounds = series((each) => each.roundCount);
  return [
    el("div.plots", plot("Rounds", rounds, (count) => count.toLocaleString("en"), timeAt), revenues),
    Number(takingsFromMs) > firstMs && el("small", `They are counted from ${moment(takingsFromMs)}.`),
    takingsBehindMs && el("small", `Rounds since ${moment(takingsBehindMs)} are still being counted.`),
  ];
}

/**
 * @param {string} title
 * @param {bigint[]} values
 * @param {(value: bigint) => string} spell
 * @param {(index: number) => string} timeAt
 */
function plot(title, values, spell, timeAt) {
  const sorted = [0n, ...values].sort((a, b) => Number(a - b));
  const [least, most] = [sorted[0], sorted.at(-1)];
  /** @param {bigint} size */
  const percent = (size) => `${(100 * Number(size)) / (Number(most - least) || 1)}%`;
  const bars = values.map((value, index) => {
    const bar = el("i", { class: [value < 0n && "below"] });
    bar.style.height = percent(value < 0n ? -value : value);
    bar.style.bottom = percent((value < 0n ? value : 0n) - least);
    return el("span", { title: `${timeAt(index)}: ${spell(value)}` }, bar);
  });
  const zero = el("hr");
  zero.style.bottom = percent(-least);
  const total = spell(values.reduce((sum, value) => sum + value, 0n));
  const range = `from ${spell(least)} to ${spell(most)}`;
  return el(
    "figure",
    el("figcaption", el("span", `${title} `, el("b", total)), el("small", `Bars ${range}`)),
    el("div.bars", { role: "img", "aria-label": `${title} in each period, ${range}` }, bars, zero),
    el("div.axis", el("small", timeAt(0)), el("small", timeAt(values.length - 1))),
  );
}
