// The time left for the decision in hand, by the service's clock.

import { el } from "./dom.js";
import { write } from "./keyed.js";
import { service } from "./service.js";
import { isSolo } from "./view.js";
import { table as words } from "./words/table.js";

/** @import { View } from "./view.js" */

const TICK_MS = 200;
const HURRY_S = 5;
const LIMITS = {
  PHASE_LOTS: "cutMs",
  PHASE_STARTING: "startMs",
  PHASE_BETTING: "betMs",
  PHASE_STAKING: "betMs",
  PHASE_PLAYING: "turnMs",
  PHASE_BANKING: "turnMs",
};

/** @param {View} view */
function limitOf(view) {
  if (view.phase !== "PHASE_STARTING" || !view.config.houseBanked) return LIMITS[view.phase];
  // A solo table waits for a bet as long as it keeps the seat. Elsewhere the house waits for cuts.
  return isSolo(view) ? "awayMs" : "cutMs";
}

/**
 * Screen readers get one warning, not every second.
 * @param {() => View | null} viewNow
 * @param {AbortSignal} signal
 */
export function timer(viewNow, signal) {
  const [bar, seconds] = [el("i"), el("span", { role: "timer" })];
  const warning = el("span.unseen", { role: "status" });
  const node = el("div.timer", el("div", bar), seconds, warning);

  const ticking = setInterval(() => {
    const view = viewNow();
    const limitMs = view?.deadlineMs && view.config.timeLimits[limitOf(view)];
    const leftMs = limitMs ? Math.max(Number(view.deadlineMs) - service.nowMs(), 0) : 0;
    const leftS = Math.ceil(leftMs / 1000);
    const mine = Boolean(limitMs) && view.awaited.includes(view.me);
    node.classList.toggle("mine", mine);
    node.classList.toggle("hurry", mine && leftS <= HURRY_S);
    bar.style.scale = `${limitMs ? Math.min(leftMs / limitMs, 1) : 0} 1`;
    const [unit, count] = leftS > 99 ? [words.minutes, Math.ceil(leftS / 60)] : [words.seconds, leftS];
    write(seconds, limitMs ? unit({ count }) : "");
    write(warning, mine && leftS <= HURRY_S ? words.hurry({ count: HURRY_S }) : "");
  }, TICK_MS);
  signal.addEventListener("abort", () => clearInterval(ticking));
  return node;
}
