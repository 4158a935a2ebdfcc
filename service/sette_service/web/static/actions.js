// The seat's legal actions as buttons. It knows no rule: what the view lists is what it offers.

import { amountPart, buttonPart } from "./controls.js";
import { deliberate, el } from "./dom.js";
import { keep } from "./keyed.js";
import { figure } from "./money.js";
import { isClosing, isSolo, kindOf, nameAt } from "./view.js";
import { moves as words } from "./words/moves.js";

/** @import { Part } from "./keyed.js" */
/** @import { Action, LegalAction } from "./messages.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Doings
 * @property {(action: Action) => void} act
 * @property {() => void} buyIn Sits down, or tops up.
 * @property {() => void} sell
 * @property {() => void} buy
 * @property {() => void} leave
 */

const SEAT_CHOICES = ["SIT_OUT", "REFUSE_BANK", "WELCOME_BANK", "LEAVE"];
const PRIMARY = ["START", "BET", "DRAW", "SIT_IN"];

export class Actions {
  moves = deliberate(el("div.moves", { role: "group", "aria-label": words.moves(), tabindex: -1 }));
  choices = deliberate(el("div.choices", { role: "group", "aria-label": words.choices() }));
  #does;
  /** @type {Record<string, bigint>} By phase, since a first bet and a whole stake differ. */
  #lastBets = {};

  /** @param {Doings} does */
  constructor(does) {
    this.#does = does;
  }

  /** @param {View} view */
  draw(view) {
    const { act, buyIn, sell, leave } = this.#does;
    // A pool finds a seat at another table if this one is full or closed.
    const { pool, seats } = view.config;
    const maySit = view.me === null && (pool || (!isClosing(view) && view.seats.length < seats));
    const sitting = isSolo(view) ? words.playAgain : pool ? words.findSeat : words.takeSeat;
    const choices = view.legal.filter((legal) => SEAT_CHOICES.includes(kindOf(legal)));
    const moves = view.legal
      .filter((legal) => !choices.includes(legal) && kindOf(legal) in words)
      .sort((a, b) => Number(isRaise(a)) - Number(isRaise(b)))
      .map((legal) => this.#move(view, legal));
    const offers = view.legal.some((legal) => kindOf(legal) === "OFFER");
    const before = [...this.moves.children];
    keep(this.moves, [
      ...moves,
      ...(offers ? [buttonPart(words.sell(), sell)] : []),
      ...(maySit ? [buttonPart(sitting(), buyIn, true)] : []),
    ]);
    keep(this.choices, [
      ...(view.me === null || isClosing(view) ? [] : [buttonPart(words.topUp(), buyIn)]),
      ...choices.map((legal) =>
        buttonPart(words[kindOf(legal)](), kindOf(legal) === "LEAVE" ? leave : () => act(legal.action)),
      ),
    ]);
    const isNew = [...this.moves.children].some((node) => !before.includes(node));
    // The group and not a button, so that a key pressed for the last move makes no new one.
    if (isNew && moves.length && document.activeElement === document.body) {
      this.moves.focus({ preventScroll: true });
    }
  }

  /** @type {(view: View, legal: LegalAction) => Part} */
  #move(view, legal) {
    const [{ action, range }, kind, { act, buy }] = [legal, kindOf(legal), this.#does];
    const { currency, minBet } = view.config;
    if (kind === "ACCEPT") {
      return buttonPart(words.ACCEPT({ price: figure(view.offer.price, currency) }), buy, true);
    }
    const label = labelOf(view, legal);
    const primary = PRIMARY.includes(kind) && !action.faceDown && !isRaise(legal);
    if (!range) {
      // Two players may have one name.
      return { ...buttonPart(label, () => act(action), primary), key: `${label}/${action.seat}` };
    }
    const step = BigInt(minBet);
    const start = { BET: this.#lastBets[view.phase], DRAW: BigInt(range.min) - 1n + step }[kind];
    const key = [label, action.round, action.decision].join("/");
    return amountPart(key, legal, { label, step, start, currency, primary }, (chosen) => {
      if (kind === "BET") this.#lastBets[view.phase] = BigInt(chosen.amount);
      act(chosen);
    });
  }
}

/** @param {LegalAction} legal */
export function isRaise(legal) {
  return kindOf(legal) === "DRAW" && Boolean(legal.range);
}

/** @type {(view: View, legal: LegalAction) => string} */
function labelOf(view, legal) {
  const [{ faceDown, seat = 0, hand = 0 }, kind] = [legal.action, kindOf(legal)];
  if (isRaise(legal)) return faceDown ? words.raiseDown() : words.raise();
  if (faceDown) return words.drawDown();
  if (kind === "BET" && view.phase === "PHASE_STAKING") return words.wholeStake();
  if (kind !== "CALL") return words[kind]();
  const isSplit = view.hands.some((each) => each.seat === seat && each.hand);
  return (isSplit ? words.callHand : words.CALL)({ name: nameAt(view, seat), hand: hand + 1 });
}
