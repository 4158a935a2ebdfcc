// What this browser itself saw of the rounds that it played, kept for Verify to hold the service to.

import { claims } from "./session.js";

const PREFIX = "sette/1/seen/";
const KEPT_ROUNDS = 1000;
const DEALT = ["PHASE_STAKING", "PHASE_PLAYING", "PHASE_BANKING"];

const keyOf = (tableId, round) => PREFIX + JSON.stringify([claims().sub, tableId, String(round)]);

/** `{commitments, hands, cut}`, or null if this browser was not there. */
export function seenOf(tableId, round) {
  try {
    return JSON.parse(localStorage.getItem(keyOf(tableId, round)));
  } catch {
    return null;
  }
}

export function see({ table, seat, changes = [] }) {
  if (!seat) return;
  const hands = [...(table.hands ?? []), ...(seat.hands ?? [])].filter((hand) => hand.cards);
  const noteHands = (seen) => {
    for (const hand of hands) addOnce(seen.hands, [hand.seat ?? 0, ...hand.cards].join(" "));
  };
  if (table.commitment) {
    amend(table.tableId, table.round, (seen) => {
      addOnce(seen.commitments, table.commitment);
      if (DEALT.includes(table.phase)) noteHands(seen);
    });
  }
  // The view that comes with the end of a round still shows its hands.
  const latest = changes.find((change) => change.sequence === table.sequence);
  const ended = latest?.events?.find((event) => event.roundEnded)?.roundEnded;
  if (ended && !ended.void) amend(table.tableId, ended.round, noteHands);
}

/** A cut binds the service once it was accepted, and for as long as its seat is kept. */
export function noteCut(table, cut) {
  amend(table.tableId, table.round, (seen) => (seen.cut = { ...seen.cut, ...cut }));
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

function amend(tableId, round, change) {
  const seen = seenOf(tableId, round) ?? { atMs: Date.now(), commitments: [], hands: [] };
  change(seen);
  try {
    localStorage.setItem(keyOf(tableId, round), JSON.stringify(seen));
  } catch {
    // Storage is full or switched off. Verify will say what it could not check.
  }
}

function addOnce(list, item) {
  if (!list.includes(item)) list.push(item);
}
