// Why a button is missing or a range is low, when the seat will go, and what would cure it.

import { isRaise } from "./actions.js";
import { figure } from "./money.js";
import { isPicture } from "./score.js";
import { knownPlayer } from "./standing.js";
import { timeOfDay } from "./times.js";
import { holdsHand, isLive, kindOf, mayDo, seatAt, topMultiple } from "./view.js";
import { hints as words } from "./words/hints.js";

/** @import { View } from "./view.js" */
/** @typedef {{text: string, cure?: "topUp" | "welcome"}} Hint */

const IDLE_WARNING_ROUNDS = 3;

/** @type {(view: View, pauseReason: string) => Hint[]} */
export function hintsFor(view, pauseReason) {
  const ofSeat = view.me === null ? [] : [seatHint(view), moveHint(view), saleHint(view)];
  return [tableHint(view, pauseReason), ...ofSeat].filter(Boolean);
}

/** @param {View} view Others can read a table's records, so it is seldom the table that knows. */
function isBarred(view) {
  return Boolean(view.own.barred || knownPlayer().restriction);
}

/** @type {(view: View, reason: string) => Hint | undefined} */
function tableHint({ closing, paused, phase }, reason) {
  if (closing) return { text: words.closing() };
  if (!paused && phase !== "PHASE_PAUSED") return undefined;
  const why = reason ? words.pausedFor({ reason }) : words.paused();
  return { text: phase === "PHASE_PAUSED" ? why : `${words.pauseFollows()} ${why}` };
}

/** @type {(view: View) => Hint | undefined} */
function seatHint(view) {
  const [{ own, config, phase }, seat] = [view, seatAt(view, view.me)];
  if (isBarred(view)) return { text: words.barred() };
  if (seat.leaving) return { text: words.leaving() };
  if (seat.sittingOut) {
    const why = own.satOut ? words.satOut() : words.sittingOut();
    const isTimed = own.awayUntilMs && !view.paused && phase !== "PHASE_PAUSED";
    return { text: isTimed ? `${why} ${words.awayUntil({ time: timeOfDay(own.awayUntilMs) })}` : why };
  }
  if (seat.pending) return { text: words.pending({ amount: figure(seat.pending, config.currency) }) };
  const isShort = !holdsHand(view) && BigInt(seat.stack ?? 0) < BigInt(config.minBet);
  if (phase === "PHASE_WAITING" && view.deadlineMs) {
    const cure = isShort ? "topUp" : seat.refusesBank ? "welcome" : undefined;
    return { text: words.waitUntil({ time: timeOfDay(view.deadlineMs) }), cure };
  }
  if (isShort) return short(words.noBet({ least: figure(config.minBet, config.currency) }));
  if (seat.waitsForBank && !config.houseBanked) {
    return { text: words.bankYourself(), cure: seat.refusesBank ? "welcome" : "topUp" };
  }
  const count = (config.maxIdleRounds ?? 0) - (own.idleRounds ?? 0);
  if (count > 0 && count <= IDLE_WARNING_ROUNDS && !holdsHand(view)) return { text: words.idle({ count }) };
  const isOut = isLive(view) && !holdsHand(view) && !mayDo(view, "BET");
  return isOut ? { text: words.notInRound() } : undefined;
}

/** @type {(view: View) => Hint | undefined} */
function moveHint(view) {
  if (isBarred(view)) return undefined;
  const { rules, minBet, maxBet, currency } = view.config;
  const stack = BigInt(seatAt(view, view.me).stack ?? 0);
  const hand = view.hands.find((each) => each.seat === view.me && each.active);
  const least = figure(minBet, currency);

  /** @type {(legal: import("./messages.js").LegalAction, down: bigint) => Hint | undefined} */
  const capped = ({ range }, down) => {
    if (BigInt(range.max) >= BigInt(maxBet)) return undefined;
    const most = figure(range.max, currency);
    if (BigInt(range.max) < stack + down) return { text: words.bankCaps({ most }) };
    // A top-up would come too late for a hand in play.
    return down || hand ? { text: words.stackCaps({ most }) } : short(words.stackCaps({ most }));
  };

  const bet = view.legal.find((legal) => kindOf(legal) === "BET");
  if (bet && view.phase === "PHASE_STAKING") {
    const cap = capped(bet, BigInt(minBet));
    return { text: [words.stakeCounts({ least }), cap?.text].filter(Boolean).join(" ") };
  }
  if (bet) return rules.betAfterCard ? { text: words.stakeLater({ least }) } : capped(bet, 0n);
  if (!hand || !view.awaited.includes(view.me) || !mayDo(view, "STAND")) return undefined;
  if (!mayDo(view, "DRAW")) return { text: words.packEmpty() };
  if (view.phase !== "PHASE_PLAYING") return undefined;

  const stake = BigInt(hand.stake);
  const split = view.legal.find((legal) => kindOf(legal) === "SPLIT");
  if (split && rules.split === "at_least" && capped(split, 0n)) return capped(split, 0n);
  if (!split && rules.split !== "none" && hand.cards.length === 2 && hand.cards.every(isPicture)) {
    const say = stack < stake ? words.splitStack : words.splitBank;
    return { text: say({ stake: figure(stake, currency) }) };
  }
  if (rules.raiseOnDraw) {
    const raise = view.legal.find(isRaise);
    if (raise) return capped(raise, stake) ?? faceUpHint(view);
    if (stake >= BigInt(maxBet)) return { text: words.raiseTop() };
    return { text: stack ? words.raiseBank() : words.raiseStack() };
  }
  return faceUpHint(view);
}

/** @type {(view: View) => Hint | undefined} */
function faceUpHint({ config, legal }) {
  const isLost = config.rules.faceDown === "all" && !legal.some(({ action }) => action.faceDown);
  return isLost ? { text: words.faceUp() } : undefined;
}

/** @type {(view: View) => Hint | undefined} */
function saleHint(view) {
  const { rules, minBet, currency } = view.config;
  if (!rules.bankSale || view.phase !== "PHASE_STARTING" || isBarred(view)) return undefined;
  const others = view.seats.filter((s) => s.seat !== view.me && !s.sittingOut && !s.waitsForBank);
  if (view.offer?.buyer === view.me && !mayDo(view, "ACCEPT")) {
    if (seatAt(view, view.me).refusesBank) return { text: words.buyRefused(), cure: "welcome" };
    const cover = BigInt(minBet) * topMultiple(rules) * BigInt(others.length);
    return short(words.buyShort({ needed: figure(BigInt(view.offer.price) + cover, currency) }));
  }
  if (view.banker !== view.me || mayDo(view, "OFFER")) return undefined;
  return { text: others.every((seat) => seat.refusesBank) ? words.noBuyer() : words.justSold() };
}

/** @type {(text: string) => Hint} */
function short(text) {
  return { text, cure: "topUp" };
}
