// The player as the service knows them, and what they are told while they may not play.

import { el } from "./dom.js";
import { refusals, service } from "./service.js";
import { MINUTE_MS, every, moment } from "./times.js";
import { care as words } from "./words/care.js";

/** @import { Player } from "./messages.js" */

/** Has a `change` whenever the player has been read. */
export const standing = new EventTarget();
/** @type {Player} */
let known = {};
let [asked, told] = [0, 0];

export function knownPlayer() {
  return known;
}

/** @param {AbortSignal} signal Ends with the sign-in. */
export function followStanding(signal) {
  [known, told] = [{}, asked];
  // A token that may only watch is no player's.
  const read = () => readPlayer().catch(() => {});
  // Reading also keeps the reality check's interval running.
  every(MINUTE_MS, signal, read);
  refusals.addEventListener("PLAYER_BARRED", read, { signal });
  read();
}

export function readPlayer() {
  return askAbout(service.call("GetPlayer"));
}

/** @type {(call: Promise<{player?: Player}>) => Promise<Player>} Any call that gives the player. */
export async function askAbout(call) {
  const number = ++asked;
  const { player } = await call;
  if (number > told) {
    [known, told] = [player, number];
    standing.dispatchEvent(new Event("change"));
  }
  return player;
}

/** @returns {Promise<HTMLElement | null>} Asks the service afresh. */
export async function barredNotice() {
  return barring(await readPlayer().catch(() => known));
}

/** @type {(player: Player) => HTMLElement | null} What happened, until when, and where the money is. */
export function barring({ restriction, untilMs }) {
  if (!restriction) return null;
  const [title, timed, open] =
    restriction === "RESTRICTION_EXCLUDED"
      ? [words.excluded, words.excludedUntil, words.excludedOpen]
      : [words.onBreak, words.breakUntil, words.breakOpen];
  const hasEnd = Number(untilMs) > service.nowMs();
  return el(
    "div.barred",
    { role: "status" },
    el("h2", title()),
    el("p", hasEnd ? timed({ time: moment(untilMs) }) : open()),
    el("p", words.moneyGoesBack()),
  );
}
