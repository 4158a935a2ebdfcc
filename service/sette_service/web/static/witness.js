// What this browser itself saw of the rounds that it played, kept for Verify to hold the service to.

import { randomBytes, toBase64 } from "./bytes.js";
import { claims } from "./session.js";

const PREFIX = "sette/2/seen/";
const KEPT_ROUNDS = 1000;
const CUT_BYTES = 16;
const DEALT = ["PHASE_STAKING", "PHASE_PLAYING", "PHASE_BANKING"];

const keyOf = (tableId, round) => PREFIX + JSON.stringify([claims().sub, tableId, String(round)]);

/**
 * A sighting, `{commitment, lastMs, hands, cut}`, for each commitment shown under this number.
 * A recovery uses the numbers of lost rounds again. `lastMs` is by the service's clock.
 */
export function seenOf(tableId, round) {
  try {
    return JSON.parse(localStorage.getItem(keyOf(tableId, round))).sightings;
  } catch {
    return [];
  }
}

export function see({ table, seat, changes = [] }) {
  if (!seat) return;
  const hands = [...(table.hands ?? []), ...(seat.hands ?? [])].filter((hand) => hand.cards);
  const noteHands = (seen) => {
    for (const hand of hands) addOnce(seen.hands, [hand.seat ?? 0, ...hand.cards].join(" "));
  };
  if (table.commitment) {
    amend(table.tableId, table.round, table.commitment, (seen) => {
      seen.lastMs = Math.max(seen.lastMs, Number(table.nowMs ?? 0));
      if (DEALT.includes(table.phase)) noteHands(seen);
    });
  }
  // The view that comes with the end of a round still shows its hands.
  const latest = changes.find((change) => change.sequence === table.sequence);
  const ended = latest?.events?.find((event) => event.roundEnded)?.roundEnded;
  const played = ended && !ended.void && seenOf(table.tableId, ended.round).at(-1);
  if (played) amend(table.tableId, ended.round, played.commitment, noteHands);
}

/**
 * The cut to send for this view's draw. It is stored first, as its answer may never come. Every
 * try sends the same one, or a service could ignore cuts until it was sent one that it liked.
 */
export function cutFor(view) {
  const seen = seenOf(view.tableId, view.round).find((each) => each.commitment === view.commitment);
  const value = seen?.cut?.value ?? toBase64(randomBytes(CUT_BYTES));
  noteCut(view, { value });
  return value;
}

/** A cut binds the service once it was accepted, and for as long as its seat is kept. */
export function noteCut({ tableId, round, commitment }, cut) {
  if (commitment) amend(tableId, round, commitment, (seen) => (seen.cut = { ...seen.cut, ...cut }));
}

export function forgetOldRounds() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    const dated = keys.map((key) => [JSON.parse(localStorage.getItem(key)).atMs, key]);
    dated.sort(([a], [b]) => b - a);
    for (const [, key] of dated.slice(KEPT_ROUNDS)) localStorage.removeItem(key);
  } catch {
    // Storage is switched off.
  }
}

function amend(tableId, round, commitment, change) {
  const sightings = seenOf(tableId, round);
  let seen = sightings.find((each) => each.commitment === commitment);
  if (!seen) {
    seen = { commitment, lastMs: 0, hands: [] };
    sightings.push(seen);
  }
  change(seen);
  try {
    localStorage.setItem(keyOf(tableId, round), JSON.stringify({ atMs: Date.now(), sightings }));
  } catch {
    // Storage is full or switched off. Verify will say what it could not check.
  }
}

function addOnce(list, item) {
  if (!list.includes(item)) list.push(item);
}
