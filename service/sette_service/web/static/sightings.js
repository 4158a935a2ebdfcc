// Keeps what this browser saw of its rounds, for Verify. Without storage, it lasts until a reload.

import { memoryStore } from "./lib/index.js";
import { claims } from "./session.js";

const PREFIX = "sette/2/seen/";
const KEPT_ROUNDS = 1000;

const unsaved = memoryStore();

/** @type {(tableId: string, round: string) => string} */
function keyOf(tableId, round) {
  const { sub, brand } = claims();
  // The same subject in two brands is two players.
  return PREFIX + JSON.stringify([sub, tableId, round, ...(brand ? [brand] : [])]);
}

/** @type {import("./lib/witness.js").SightingStore} */
export const sightings = {
  get(tableId, round) {
    const key = keyOf(tableId, round);
    try {
      return unsaved.get(key, round) ?? JSON.parse(localStorage.getItem(key))?.sightings;
    } catch {
      return undefined;
    }
  },
  set(tableId, round, seen) {
    const key = keyOf(tableId, round);
    try {
      localStorage.setItem(key, JSON.stringify({ atMs: Date.now(), sightings: seen }));
    } catch {
      unsaved.set(key, round, seen);
    }
  },
};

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
