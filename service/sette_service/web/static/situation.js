// What is going on at the table now, in a line.

import { cardWords } from "./cards.js";
import { figure } from "./money.js";
import { rankWords } from "./outcome.js";
import { isSolo, mayDo, nameAt, seatAt, topMultiple } from "./view.js";
import { situations as words } from "./words/situations.js";

/** @import { View } from "./view.js" */

/** @param {View} view */
export function situation(view) {
  const mine = view.awaited.includes(view.me);
  if (seatAt(view, view.me)?.waitsForBank && !view.closing && !view.paused) return words.uncovered();
  if (view.offer) {
    const { seller, buyer, price } = view.offer;
    const say = seller === view.me ? words.youOffer : buyer === view.me ? words.offersYou : words.offers;
    const names = { seller: nameAt(view, seller), buyer: nameAt(view, buyer) };
    return say({ ...names, price: figure(price, view.config.currency) });
  }
  const name = nameAt(view, view.awaited[0] ?? view.banker);
  switch (view.phase) {
    case "PHASE_WAITING":
      return waitingFor(view);
    case "PHASE_STARTING":
      if (isSolo(view)) return words.bet();
      return view.banker === view.me ? words.youBank() : words.deals({ name: nameAt(view, view.banker) });
    case "PHASE_BETTING":
      return mine ? words.bet() : words.betting();
    case "PHASE_STAKING":
      return mine ? words.stake() : words.staking();
    case "PHASE_PLAYING":
    case "PHASE_BANKING":
      return mine ? ownTurn(view) : words.playing({ name });
    default:
      return words[view.phase]?.() ?? "";
  }
}

/** @param {View} view For a screen reader, when the table waits for the viewer. */
export function turnWords(view) {
  if (!view.awaited.includes(view.me)) return "";
  const own = view.hands.filter((hand) => hand.seat === view.me && hand.cards.length);
  const hand = own.find((each) => each.active) ?? (view.phase === "PHASE_STAKING" && own[0]);
  if (!hand) return `${situation(view)}.`;
  const [cards, rank] = [hand.cards.map(cardWords).join(", "), rankWords(view.config.rules, hand.cards)];
  return `${situation(view)}. ${words.holding({ cards, rank })}`;
}

/** @param {View} view */
function waitingFor(view) {
  const { minBet, rules, currency, houseBanked } = view.config;
  /** @param {import("./messages.js").Seat} seat */
  const canBet = (seat) => BigInt(seat.stack ?? 0) >= BigInt(minBet);
  const own = seatAt(view, view.me);
  if (own && !canBet(own)) return words.stackShort();
  if (own?.sittingOut) return words.sittingOut();
  const present = view.seats.filter((seat) => !seat.sittingOut);
  if (present.length < 2) return words.noPlayer();
  if (present.filter((seat) => seat.house || canBet(seat)).length < 2) return words.noBettor();
  if (houseBanked) return words.noHouse();
  if (present.every((seat) => seat.refusesBank)) return words.noBanker();
  // Where nobody queues for a bank, it must cover everyone at once.
  const covered = view.config.keepPlaying ? 1n : BigInt(present.length - 1);
  return words.noFunds({ needed: figure(BigInt(minBet) * topMultiple(rules) * covered, currency) });
}

/** @param {View} view The service says whether the hand may stand. This finds the words for why. */
function ownTurn(view) {
  const { rules } = view.config;
  const hand = view.hands.find((each) => each.active);
  if (!hand || !mayDo(view, "DRAW") || mayDo(view, "STAND")) {
    const isSplit = hand && view.hands.some((each) => each.seat === hand.seat && each.hand);
    return isSplit ? words.turnOfHand({ hand: hand.hand + 1 }) : words.turn();
  }
  if (String(hand.cards) === rules.wild) return words.loneWild();
  const banker = view.hands.at(-1);
  const ranks = { own: rankWords(rules, hand.cards), bank: rankWords(rules, banker.cards) };
  return hand.totalHalves < banker.totalHalves ? words.below(ranks) : words.level(ranks);
}
