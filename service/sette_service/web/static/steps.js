// A finished round as steps: what happened at each, and the hands as the player then saw them.

import { cardWords } from "./cards.js";
import { locale } from "./language.js";
import { HIDDEN } from "./lib/index.js";
import { figure } from "./money.js";
import { receivedWords, whyWords } from "./outcome.js";
import { configOf, eventsOf, nameIn, ownOutcome, recordsOf } from "./recalled.js";
import { Round } from "./round.js";
import { words } from "./words/history.js";

/** @import { Event, GetRoundResponse, Rules } from "./messages.js" */
/** @import { RoundHand } from "./round.js" */

/** @typedef {RoundHand & {secret: boolean[], moved: boolean}} StepHand */
/** @typedef {{event: Event, words: string, hands: StepHand[]}} Step */

/**
 * The last step turns up every card.
 * @param {GetRoundResponse} recalled
 * @param {{records?: import("./recalled.js").Recorded[], namesAll?: boolean}} [options] With
 *   `namesAll`, a face-down card is named as it is dealt.
 * @returns {Step[]}
 */
export function stepsOf(recalled, { records = recordsOf(recalled), namesAll = false } = {}) {
  const [events, own] = [eventsOf(records), ownOutcome(recalled)];
  const { rules } = configOf(recalled);
  const [me, pack] = [own && (own.seat ?? 0), [...(recalled.pack ?? [])]];
  const [shown, whole] = [new Round(), new Round()];
  return events.flatMap((event, index) => {
    const [kind, fields] = Object.entries(event)[0] ?? [];
    const isLateBet = kind === "betPlaced" && whole.handAt(event.betPlaced).stake > 0n;
    shown.hear(event);
    whole.hear(event.cardDealt ? turnedUp(event, pack.shift()) : event);
    // The new card comes just before the four goes, and the two are never one hand.
    if (events[index + 1]?.fourExchanged) return [];
    const mover = /^(bet|card|hand|stake|four|stood)/.test(kind) ? whole.handAt(fields) : null;
    const hands = whole.hands.map((hand) => {
      const { cards } = shown.handAt(placeOf(whole, hand));
      const isKnown = namesAll || hand.seat === me || Boolean(event.roundEnded);
      return {
        ...hand,
        cards: [...(isKnown ? hand.cards : cards)],
        secret: cards.map((card) => card === HIDDEN && hand.seat === me && !event.roundEnded),
        moved: hand === mover,
      };
    });
    const said = tell(event, { recalled, rules, hands, isLateBet });
    return said ? [{ event, words: said, hands }] : [];
  });
}

/** @type {(rules: Rules, hand: RoundHand, currency: string) => string} */
export function outcomeWords(rules, hand, currency) {
  return `${whyWords(rules, hand)} ${receivedWords(hand, currency)}`.trim();
}

/**
 * The pack gives no card if its seed was lost, or after a reshuffle. Such a card is known once shown.
 * @type {(event: Event, top?: string) => Event}
 */
function turnedUp({ cardDealt }, top = HIDDEN) {
  return { cardDealt: { ...cardDealt, card: cardDealt.card === HIDDEN ? top : cardDealt.card } };
}

/** @type {(round: Round, hand: RoundHand) => {seat: number, hand: number}} */
function placeOf(round, hand) {
  return { seat: hand.seat, hand: round.handsOf(hand.seat).indexOf(hand) };
}

/**
 * @param {Event} event
 * @param {{recalled: GetRoundResponse, rules: Rules, hands: StepHand[], isLateBet: boolean}} after
 * @returns {string | undefined} Nothing for an event that is no part of the play.
 */
function tell(event, { recalled, rules, hands, isLateBet }) {
  /** @type {[string?, any?]} */
  const [kind, fields = {}] = Object.entries(event)[0] ?? [];
  const { seat = 0, hand = 0, banker = 0, stake, card, cards, seats = [] } = fields;
  const { currency } = recalled.summary;
  const [player, held] = [nameIn(recalled, seat), hands.filter((each) => each.seat === seat)];
  const name = held.length > 1 ? words.ofHand({ name: player, hand: hand + 1 }) : player;
  const amount = figure(stake, currency);
  const list = new Intl.ListFormat(locale());
  switch (kind) {
    case "roundStarted":
      return words.banks({ name: nameIn(recalled, banker) });
    case "betPlaced":
      return (isLateBet ? words.namesStake : words.bets)({ name, amount });
    case "passed":
      return words.passes({ name });
    case "cardDealt": {
      const seen = held[hand].cards.at(-1);
      if (seen === HIDDEN) return words.getsHidden({ name });
      return (card === HIDDEN ? words.getsSecret : words.gets)({ name, card: cardWords(seen) });
    }
    case "handShown":
      return words.shows({ name, cards: list.format(cards.map(cardWords)) });
    case "stakeRaised":
      return words.raises({ name, amount });
    case "handSplit":
      return words.splits({ name: player, amount });
    case "fourExchanged":
      return words.exchanges({ name, card: cardWords(card) });
    case "stood":
      return words.stands({ name });
    case "timedOut":
      return words.timesOut({ names: list.format(seats.map((late) => nameIn(recalled, late))) });
    case "packReshuffled":
      return words.reshuffled();
    case "handSettled":
      return words.settles({ name, outcome: outcomeWords(rules, held[hand], currency) });
    case "roundEnded":
      return fields.void ? words.overVoid() : words.over();
  }
}
