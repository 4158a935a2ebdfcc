// The time left for the decision in hand, by the service's clock.

import { el } from "./dom.js";
import { service } from "./service.js";
import { isSolo } from "./view.js";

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

function limitOf(view) {
  // A solo table waits for a bet for as long as it keeps the seat.
  return isSolo(view) && view.phase === "PHASE_STARTING" ? "awayMs" : LIMITS[view.phase];
}

/** `viewNow` gives the latest view. Screen readers get one warning, not every second. */
export function timer(viewNow, signal) {
  const [bar, seconds] = [el("i"), el("span", { role: "timer" })];
  const warning = el("span.unseen", { role: "status" });
  const node = el("div.timer", el("div", bar), seconds, warning);
  const write = (part, text) => {
    if (part.textContent !== text) part.textContent = text;
  };

  const ticking = setInterval(() => {
    const view = viewNow();
    const limitMs = view?.deadlineMs && view.config.timeLimits[limitOf(view)];
    const leftMs = limitMs ? Math.max(view.deadlineMs - service.nowMs(), 0) : 0;
    const leftS = Math.ceil(leftMs / 1000);
    const mine = Boolean(limitMs) && view.awaited.includes(view.me);
    node.classList.toggle("mine", mine);
    node.classList.toggle("hurry", mine && leftS <= HURRY_S);
    bar.style.scale = `${limitMs ? Math.min(leftMs / limitMs, 1) : 0} 1`;
    write(seconds, !limitMs ? "" : leftS > 99 ? `${Math.ceil(leftS / 60)} min` : `${leftS} s`);
    write(warning, mine && leftS <= HURRY_S ? `${HURRY_S} seconds left.` : "");
  }, TICK_MS);
  signal.addEventListener("abort", () => clearInterval(ticking));
  return node;
}
