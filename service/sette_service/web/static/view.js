// Reading an update, where JSON has left out every zero and every empty list.

import { common } from "./words/common.js";

/** @import { Hand, LegalAction, Rules, Seat, SeatView, TableView, Update } from "./messages.js" */

/**
 * The table with the viewer's own cards in place. `me` is their seat, and null for a spectator.
 * @typedef {TableView & {me: number | null, own: SeatView, legal: LegalAction[]}} View
 */

const IN_PLAY = ["PHASE_BETTING", "PHASE_STAKING", "PHASE_PLAYING", "PHASE_BANKING"];

/** @type {(update: Update) => View} */
export function readUpdate({ table, seat }) {
  /** @param {Hand[]} list */
  const hands = (list = []) =>
    list.map((hand) => ({ seat: 0, hand: 0, cards: [], faceDown: [], ...hand }));
  const [me, own] = [seat ? (seat.seat ?? 0) : null, hands(seat?.hands)];
  return {
    awaited: [],
    ...table,
    me,
    own: seat ?? {},
    legal: seat?.legalActions ?? [],
    seats: (table.seats ?? []).map((each) => ({ seat: 0, ...each })),
    hands: hands(table.hands).map(
      (hand) => own.find((mine) => mine.seat === hand.seat && mine.hand === hand.hand) ?? hand,
    ),
    offer: table.offer && { seller: 0, buyer: 0, price: "0", ...table.offer },
  };
}

/** @type {(view: View, number: number) => Seat | undefined} */
export function seatAt(view, number) {
  return view.seats.find((seat) => seat.seat === number);
}

/** @type {(view: View, number: number) => string} */
export function nameAt(view, number) {
  const seat = seatAt(view, number);
  return seat?.house ? common.house() : seat?.name || common.seat({ seat: number + 1 });
}

/** @param {View} view */
export function isSolo({ config }) {
  return Boolean(config.pool?.ownerId);
}

/** @type {(view: View, kind: string) => boolean} */
export function mayDo(view, kind) {
  return view.legal.some((legal) => kindOf(legal) === kind);
}

/** @param {LegalAction} legal Gives such as "BET". */
export function kindOf({ action }) {
  return action.kind.replace("ACTION_KIND_", "");
}

/** @param {View} view */
export function isLive(view) {
  return IN_PLAY.includes(view.phase);
}

/** @param {View} view */
export function isClosing(view) {
  return view.closing || view.phase === "PHASE_CLOSED";
}

/** @param {View} view Whether the viewer banks or has bet in a round that is not over. */
export function holdsHand(view) {
  return isLive(view) && (view.banker === view.me || view.hands.some((h) => h.seat === view.me));
}

/** @type {(rules: Rules) => bigint} How many stakes the bank sets aside for each one. */
export function topMultiple({ pairOfSevens, twoCardBonus, royalBonus }) {
  return pairOfSevens ? 3n : twoCardBonus || royalBonus ? 2n : 1n;
}

/** @param {import("./messages.js").PlayerSeat} seat */
export function heldAt({ stack, inPlay, pending }) {
  return BigInt(stack ?? 0) + BigInt(inPlay ?? 0) + BigInt(pending ?? 0);
}

/** @param {string} tableId */
export function addressOf(tableId) {
  return `#${new URLSearchParams({ table: tableId })}`;
}
