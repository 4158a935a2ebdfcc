// Follows one round through its events, keeping each hand as it was when it was settled.

/** @import { Event, Result } from "./messages.js" */

/**
 * @typedef {object} Settled
 * @property {Result} result
 * @property {bigint} winnings From the banker, before rake; negative if the banker won.
 * @property {bigint} rake Taken from whoever won.
 * @property {string[]} against The banker's cards just then, since a banker may call and draw on.
 */
/**
 * @typedef {{seat: number, cards: string[], stake: bigint, settled?: Settled}} RoundHand
 */

export class Round {
  number = "";
  banker = 0;
  /** @type {RoundHand[]} The banker's too. Those of one seat are in order. */
  hands = [];

  /** @param {Event[]} events Those before the round's start do no harm. */
  constructor(events = []) {
    for (const event of events) this.hear(event);
  }

  /** @param {number} seat */
  handsOf(seat) {
    return this.hands.filter((hand) => hand.seat === seat);
  }

  /** @type {(place: {seat?: number, hand?: number}) => RoundHand} */
  handAt({ seat = 0, hand = 0 }) {
    while (!this.handsOf(seat)[hand]) this.hands.push({ seat, cards: [], stake: 0n });
    return this.handsOf(seat)[hand];
  }

  /** @param {Event} event */
  hear(event) {
    const { roundStarted, cardDealt, handShown, handSplit, fourExchanged, handSettled } = event;
    const staked = event.betPlaced ?? event.stakeRaised ?? handSettled;
    if (staked) this.handAt(staked).stake = BigInt(staked.stake ?? 0);
    if (roundStarted) {
      [this.number, this.banker, this.hands] = [roundStarted.round, roundStarted.banker ?? 0, []];
    } else if (cardDealt) this.handAt(cardDealt).cards.push(cardDealt.card);
    else if (handShown) this.handAt(handShown).cards = [...handShown.cards];
    else if (fourExchanged) this.handAt(fourExchanged).cards.shift();
    else if (handSplit) {
      const first = this.handAt({ seat: handSplit.seat, hand: handSplit.hand - 1 });
      const second = { seat: first.seat, cards: first.cards.splice(1), stake: BigInt(handSplit.stake) };
      this.hands.splice(this.hands.indexOf(first) + 1, 0, second);
    } else if (handSettled) {
      this.handAt(handSettled).settled = {
        result: handSettled.result,
        winnings: BigInt(handSettled.winnings ?? 0),
        rake: BigInt(handSettled.rake ?? 0),
        against: [...(this.handsOf(this.banker)[0]?.cards ?? [])],
      };
    }
  }

  /** @param {number} seat The settled hands that moved its money: for the banker, everyone's. */
  settledFor(seat) {
    return this.hands.filter((hand) => hand.settled && [hand.seat, this.banker].includes(seat));
  }

  /** @param {number} seat What its stack gained or lost, after rake. */
  netOf(seat) {
    const gains = this.settledFor(seat).map(({ settled }) => gainOf(settled, seat === this.banker));
    return gains.reduce((sum, gain) => sum + gain, 0n);
  }
}

/** @type {(settled: {winnings: bigint, rake: bigint}, asBanker?: boolean) => bigint} After rake. */
export function gainOf({ winnings, rake }, asBanker = false) {
  const gross = asBanker ? -winnings : winnings;
  return gross > 0n ? gross - rake : gross;
}
