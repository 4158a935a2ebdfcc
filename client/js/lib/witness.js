// What a player saw of the rounds that they played, kept to hold the service to.

import { randomBytes, toBase64 } from "./bytes.js";

/** @import { TableView, Update } from "../messages.js" */

/**
 * What was seen under one commitment. It is plain JSON.
 * @typedef {object} Sighting
 * @property {string} commitment
 * @property {number} lastMs By the service's clock.
 * @property {string[]} hands Each is a seat and its cards, with spaces between.
 * @property {OwnCut} [cut]
 */

/**
 * A cut binds the service once it was accepted, and for as long as its seat is kept.
 * @typedef {{value?: string, binding?: boolean}} OwnCut
 */

/**
 * Where one player's sightings are kept. A round may have several, because a recovery uses the
 * numbers of lost rounds again.
 * @typedef {object} SightingStore
 * @property {(tableId: string, round: string) => Sighting[] | undefined} get
 * @property {(tableId: string, round: string, sightings: Sighting[]) => void} set
 */

const KEPT_ROUNDS = 1000;
const CUT_BYTES = 16;
const DEALT = ["PHASE_STAKING", "PHASE_PLAYING", "PHASE_BANKING"];

/**
 * Keeps the sightings of the last 1,000 rounds.
 * @returns {SightingStore}
 */
export function memoryStore() {
  /** @type {Map<string, Sighting[]>} */
  const kept = new Map();
  return {
    get: (tableId, round) => kept.get(`${round} ${tableId}`),
    set(tableId, round, sightings) {
      kept.set(`${round} ${tableId}`, sightings);
      const [oldest] = kept.keys();
      if (kept.size > KEPT_ROUNDS) kept.delete(oldest);
    },
  };
}

export class Witness {
  #store;
  // What the store failed to keep. A full disk must not make an answered call look failed.
  #spare = memoryStore();

  /** @param {SightingStore} store */
  constructor(store) {
    this.#store = store;
  }

  /** @param {{tableId?: string, round?: string | number | bigint}} round */
  seenOf({ tableId = "", round = 0 }) {
    try {
      const key = String(round);
      return this.#spare.get(tableId, key) ?? this.#store.get(tableId, key) ?? [];
    } catch {
      return [];
    }
  }

  /** @param {Update} update */
  see({ table, seat, changes = [] }) {
    if (!table || !seat) return;
    const hands = [...(table.hands ?? []), ...(seat.hands ?? [])];
    /** @param {Sighting} seen */
    const noteHands = (seen) => {
      const shown = hands.flatMap(({ seat = 0, cards }) => (cards ? [seat, ...cards].join(" ") : []));
      seen.hands = [...new Set([...seen.hands, ...shown])];
    };
    this.#amend(table, (seen) => {
      seen.lastMs = Math.max(seen.lastMs, Number(table.nowMs ?? 0));
      if (DEALT.includes(table.phase ?? "")) noteHands(seen);
    });
    // The view that comes with the end of a round still shows its hands.
    const latest = changes.find((change) => change.sequence === table.sequence);
    const ended = latest?.events?.find((event) => event.roundEnded)?.roundEnded;
    if (!ended || ended.void) return;
    const round = { tableId: table.tableId, round: ended.round };
    this.#amend({ ...round, commitment: this.seenOf(round).at(-1)?.commitment }, noteHands);
  }

  /**
   * The cut to send for this view's draw. It is stored first, as its answer may never come. Every
   * try sends the same one, or a service could ignore cuts until it was sent one that it liked.
   * @param {TableView} view
   */
  cutFor(view) {
    const seen = this.seenOf(view).find((each) => each.commitment === view.commitment);
    const value = seen?.cut?.value ?? toBase64(randomBytes(CUT_BYTES));
    this.noteCut(view, { value });
    return value;
  }

  /**
   * @param {TableView} view
   * @param {OwnCut} cut
   */
  noteCut(view, cut) {
    this.#amend(view, (seen) => (seen.cut = { ...seen.cut, ...cut }));
  }

  /** @type {(view: TableView, change: (seen: Sighting) => void) => void} */
  #amend({ tableId = "", round = "0", commitment }, change) {
    if (!commitment) return;
    const sightings = this.seenOf({ tableId, round });
    let seen = sightings.find((each) => each.commitment === commitment);
    if (!seen) {
      seen = { commitment, lastMs: 0, hands: [] };
      sightings.push(seen);
    }
    change(seen);
    try {
      this.#store.set(tableId, String(round), sightings);
    } catch {
      this.#spare.set(tableId, String(round), sightings);
    }
  }
}
