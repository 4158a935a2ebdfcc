// Deals a recomputed pack again, move by move as a round's records tell it, and compares.

import { fromBase64 } from "./bytes.js";
import { HIDDEN, cardName } from "./cards.js";
import { packOf, reshuffleOf } from "./shuffle.js";
import { decode } from "./wire.js";

// The fields of record.proto and event.proto that move a card.
const SEAT = { 1: ["seat", "int"] };
const HAND = { ...SEAT, 2: ["hand", "int"] };
const CARD = { ...HAND, 3: ["card", "text"] };
const EVENT = {
  16: ["roundStarted", { 3: ["seats", [SEAT]] }],
  18: ["passed", SEAT],
  19: ["cardDealt", CARD],
  20: ["handShown", { ...HAND, 3: ["cards", ["text"]] }],
  22: ["handSplit", HAND],
  23: ["fourExchanged", CARD],
  26: ["handSettled", { ...HAND, 3: ["result", "int"] }],
};
const RECORD = { 11: ["events", [EVENT]] };
const RESULT_BUST = 3;

export class Mismatch extends Error {}

/**
 * @typedef {object} Deal
 * @property {Map<number, string[][]>} hands By seat.
 * @property {number} dealt How many cards were dealt.
 * @property {{seat: number, cards: string[]}[]} everHeld Every hand that a seat ever held.
 */

/**
 * @param {import("./shuffle.js").Draw} draw
 * @param {import("../messages.js").StoredRecord[]} records
 * @returns {Promise<Deal>}
 */
export async function redeal(draw, records) {
  const events = records.flatMap(({ body }) => decode(fromBase64(body), RECORD).events ?? []);
  /** @type {Deal} */
  const deal = { hands: new Map(), dealt: 0, everHeld: [] };
  /** @type {string[]} */
  const discards = [];
  /** @type {{seat?: number}[]} The seats that still wait for their first card. */
  let due = [];
  let [pack, reshuffles] = [await packOf(draw), 0];

  for (const [kind, fields] of events.flatMap(Object.entries)) {
    const { seat = 0, hand = 0, card, cards = [], seats = [], result } = fields;
    const own = deal.hands.get(seat) ?? [[]];
    const held = own[kind === "handSplit" ? hand - 1 : hand];
    if (!held) throw new Mismatch(`Seat ${seat + 1} played a hand that it never had.`);
    switch (kind) {
      case "roundStarted":
        due = seats;
        break;
      case "passed":
        due = due.filter((each) => (each.seat ?? 0) !== seat);
        break;
      case "cardDealt":
        if (due.length && (due.shift()?.seat ?? 0) !== seat) {
          throw new Mismatch(`Seat ${seat + 1} was dealt its first card out of turn.`);
        }
        if (!pack.length) pack = await reshuffleOf(draw, ++reshuffles, discards.splice(0));
        if (!pack.length) throw new Mismatch("A card was dealt when none was left.");
        compare(seat, [pack[0]], [card]);
        held.push(...pack.splice(0, 1));
        deal.hands.set(seat, own);
        deal.dealt++;
        break;
      case "handShown":
        compare(seat, held, cards);
        break;
      case "handSplit":
        own.splice(hand, 0, held.splice(1));
        break;
      case "fourExchanged":
        compare(seat, held.slice(0, 1), [card]);
        discards.push(...held.splice(0, 1));
        break;
      case "handSettled":
        if (result === RESULT_BUST) discards.push(...held);
    }
    deal.everHeld.push(...own.map((each) => ({ seat, cards: [...each] })));
  }
  return deal;
}

/** @type {(held: string[], shown: string[]) => boolean} */
export function fits(held, shown) {
  return held.length === shown.length && shown.every((c, i) => c === HIDDEN || c === held[i]);
}

/** @type {(seat: number, held: string[], shown: string[]) => void} */
function compare(seat, held, shown) {
  if (fits(held, shown)) return;
  const [expected, found] = [held, shown].map((cards) => cards.map(cardName).join(", "));
  throw new Mismatch(`The pack gives seat ${seat + 1}: ${expected}. It was dealt: ${found}.`);
}
