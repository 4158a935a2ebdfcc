// The reality check. The service holds the next bet while one is due, and this shows it.

import { dialog, el, refill } from "./dom.js";
import { leaveAll } from "./exits.js";
import { explain } from "./notices.js";
import { refusals, service } from "./service.js";
import { askAbout, knownPlayer, readPlayer } from "./standing.js";
import { noteRound, tallied } from "./tally.js";
import { every, sleep } from "./times.js";
import { care as words } from "./words/care.js";

// Time to see how the hand ended.
const AFTER_HAND_MS = 3000;

let quietUntilMs = 0;
// The service can know of a check that this page does not, if it was set on another device.
let wasRefused = false;
let isLooking = false;
/** @type {{box: HTMLDialogElement, closed: Promise<void>} | null} */
let shown = null;

/** @param {AbortSignal} signal Ends with the sign-in. */
export function watchReality(signal) {
  wasRefused = false;
  refusals.addEventListener("REALITY_CHECK", () => (wasRefused = true), { signal });
  const mayInterrupt = () => isDue() && !shown && performance.now() >= quietUntilMs;
  every(1000, signal, async () => {
    if (isLooking || !mayInterrupt()) return;
    isLooking = true;
    // Another tab may have acknowledged it, or have a hand in play.
    const isFree = await Promise.all([service.call("GetSeats"), readPlayer()]).then(
      ([{ seats = [] }]) => !seats.some((seat) => seat.inPlay),
      () => false,
    );
    if (isFree && mayInterrupt() && !signal.aborted) show();
    await sleep(AFTER_HAND_MS);
    isLooking = false;
  });
}

/** @param {boolean} inPlay Whether the player has a hand, or the bank, in a live round. */
export function noteHand(inPlay) {
  if (inPlay) shown?.box.close();
  if (inPlay) quietUntilMs = Number.POSITIVE_INFINITY;
  else quietUntilMs = Math.min(quietUntilMs || Infinity, performance.now() + AFTER_HAND_MS);
}

/** @returns {Promise<boolean>} Whether a check was shown, after which the player decides afresh. */
export async function checkBeforeBetting() {
  if (!isDue()) return false;
  await (shown ?? show()).closed;
  return true;
}

function isDue() {
  const { restriction, realityCheck } = knownPlayer();
  return !restriction && (wasRefused || Number(realityCheck?.dueMs) <= service.nowMs());
}

function show() {
  const [facts, trouble] = [el("dl.figures"), el("p.failed", { role: "alert" })];
  const choices = el(
    "div.ways-out",
    el("button", { onclick: answer(true) }, words.stop()),
    el("button", { onclick: answer(false) }, words.goOn()),
  );
  const box = dialog(words.check(), facts, el("p.faint", words.sinceSignIn()), choices, trouble);
  // A key or a click that was meant for the table must not answer.
  box.querySelector(".heading button").remove();
  box.addEventListener("cancel", (event) => event.preventDefault());
  box.classList.add("question");
  box.tabIndex = -1;
  box.focus();

  function draw() {
    const { time, net } = tallied();
    refill(facts, el("dt", words.timePlayed()), el("dd", time));
    facts.append(el("dt", words.netResult()), el("dd", net));
  }

  /** @type {(stops: boolean) => () => Promise<void>} */
  function answer(stops) {
    return async () => {
      choices.inert = true;
      try {
        if (stops) await leaveAll((await service.call("GetSeats")).seats ?? []);
        await askAbout(service.call("AcknowledgeRealityCheck"));
        wasRefused = false;
        box.close();
        if (stops) location.hash = "";
      } catch (error) {
        trouble.textContent = explain(error);
      }
      choices.inert = false;
    };
  }

  draw();
  noteRound().then(draw);
  /** @type {Promise<void>} */
  const closed = new Promise((over) => {
    box.addEventListener("close", () => {
      shown = null;
      over();
    });
  });
  shown = { box, closed };
  return shown;
}
