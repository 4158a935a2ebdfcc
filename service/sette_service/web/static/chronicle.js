// Follows a table's events for one player: which seat was theirs, their last round, and how they
// lost the seat. It is bookmarked, so that a page that comes back can hear what it missed.

import { Bookmarks } from "./bookmarks.js";
import { Round } from "./round.js";
import { rakeOn } from "./score.js";
import { tell } from "./story.js";
import { isLive, seatAt } from "./view.js";
import { common } from "./words/common.js";

/** @import { Event, SeatLeft, Update } from "./messages.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Bookmark
 * @property {string} sequence The last record heard.
 * @property {string} playerId
 * @property {number | null} seat The player's, as of that record.
 * @property {Record<number, {playerId: string, name?: string}>} holders By seat.
 * @property {Event[]} events Of the present round.
 * @property {string} pauseReason
 * @property {{events: Event[], seat: number, names: Record<number, string>}} [last] The last round
 *   in which the player had money.
 */
/** @typedef {{text: string, event: Event, timeMs: number, isOwn: boolean}} Line */

// After a longer absence, the player is told only how things stand.
const MOST_MISSED_RECORDS = 2000n;
const OWN_NEWS = ["handSettled", "seatLeft", "seatChanged", "toppedUp", "bankMoved"];

export class Chronicle {
  #bookmarks;
  #tableId;
  /** @type {Bookmark} */
  #state;
  #round = new Round();
  #isFollowing = false;
  /** @type {SeatLeft | null} Empty if the seat went while nobody here was listening. */
  gone = null;

  /**
   * @param {string} tableId
   * @param {Pick<Bookmarks, "get" | "set">} [bookmarks]
   */
  constructor(tableId, bookmarks = new Bookmarks()) {
    [this.#tableId, this.#bookmarks] = [tableId, bookmarks];
    const blank = { sequence: "0", playerId: "", seat: null, holders: {}, events: [], pauseReason: "" };
    this.#state = { ...blank, ...this.#bookmarks.get(tableId) };
  }

  get wasSeated() {
    return this.#state.seat !== null;
  }

  get last() {
    return this.#state.last;
  }

  get pauseReason() {
    return this.#state.pauseReason;
  }

  set pauseReason(reason) {
    this.#state.pauseReason = reason;
  }

  /** @param {View} view Gives the record to listen after, unless the bookmark is of no use. */
  resume(view) {
    const missed = BigInt(view.sequence) - BigInt(this.#state.sequence);
    this.#isFollowing = missed >= 0n && missed <= MOST_MISSED_RECORDS;
    this.#round = new Round(this.#state.events);
    return this.#isFollowing ? this.#state.sequence : undefined;
  }

  /** The next update is taken as it stands, with no events before it. */
  skip() {
    this.#isFollowing = false;
  }

  /** @type {(update: Update, view: View) => Line[]} The view is that of the update. */
  hear({ sequence, changes = [] }, view) {
    const [state, wasSeated] = [this.#state, this.wasSeated];
    state.playerId = seatAt(view, view.me)?.playerId ?? state.playerId;
    if (!this.#isFollowing) this.#begin(view);
    const lines = changes.flatMap(({ events = [], timeMs }) =>
      events.map((event) => ({ ...this.#hear(event, view), event, timeMs: Number(timeMs) })),
    );
    state.sequence = sequence;
    if (wasSeated || this.wasSeated || this.gone) this.#bookmarks.set(this.#tableId, state);
    return lines;
  }

  /** @param {View} view */
  #begin(view) {
    if (this.wasSeated && view.me === null) this.gone = {};
    const events = isLive(view) ? eventsBehind(view) : [];
    const holders = Object.fromEntries(view.seats.map((s) => [s.seat, { playerId: s.playerId }]));
    Object.assign(this.#state, { seat: view.me, events, holders, pauseReason: "" });
    for (const { seat } of view.seats) this.#nameAt(seat, view);
    [this.#round, this.#isFollowing] = [new Round(events), true];
  }

  /** @type {(event: Event, view: View) => {text: string, isOwn: boolean}} */
  #hear(event, view) {
    const [state, round] = [this.#state, this.#round];
    const { seatTaken, seatLeft, betPlaced, roundStarted, roundEnded, controlled } = event;
    if (seatTaken) {
      state.holders[seatTaken.seat ?? 0] = { playerId: seatTaken.playerId };
      if (seatTaken.playerId === state.playerId) [state.seat, this.gone] = [seatTaken.seat ?? 0, null];
    }
    if (controlled?.what.startsWith("pause_")) state.pauseReason = controlled.reason ?? "";
    if (event.pauseChanged && !event.pauseChanged.paused) state.pauseReason = "";
    if (roundStarted) state.events = [];
    if (roundStarted || state.events.length) state.events.push(event);
    const stakeBefore = betPlaced ? round.handAt(betPlaced).stake : 0n;
    round.hear(event);

    const me = state.seat;
    /** @param {number} seat */
    const nameAt = (seat) => this.#nameAt(seat, view);
    const text = tell(event, { config: view.config, me, nameAt, round, stakeBefore });
    const hadMoney = Boolean(roundEnded) && me !== null && round.settledFor(me).length > 0;
    if (hadMoney) {
      const names = Object.fromEntries(round.hands.map(({ seat }) => [seat, nameAt(seat)]));
      state.last = { events: state.events, seat: me, names };
    }
    if (roundEnded) state.events = [];
    if (seatLeft && (seatLeft.seat ?? 0) === me) [state.seat, this.gone] = [null, seatLeft];
    return { text, isOwn: me !== null && (hadMoney || concerns(event, me)) };
  }

  /** @type {(number: number, view: View) => string} Someone else may sit there by now. */
  #nameAt(number, view) {
    const holder = this.#state.holders[number] ?? { playerId: "", name: "" };
    if (holder.playerId === "house") return common.house();
    holder.name = view.seats.find((s) => s.playerId === holder.playerId)?.name ?? holder.name;
    return holder.name || common.seat({ seat: number + 1 });
  }
}

/** @type {(event: Event, me: number) => boolean} */
function concerns(event, me) {
  const { offer, end } = event.offerEnded ?? {};
  if (end === "OFFER_END_ACCEPTED") return [offer.seller ?? 0, offer.buyer ?? 0].includes(me);
  if (event.timedOut) return Boolean(event.timedOut.seats?.includes(me));
  return OWN_NEWS.some((kind) => event[kind] && (event[kind].seat ?? 0) === me);
}

/** @type {(view: View) => Event[]} Events that would have left a live round as the view has it. */
function eventsBehind({ round, banker, hands, config }) {
  // Without the banker's cards, which may not be those that a settled hand met.
  const settled = hands.flatMap(({ seat, hand, stake, result, winnings = "0" }) => {
    const rake = /** @type {`${bigint}`} */ (`${rakeOn(config.rules, BigInt(winnings))}`);
    return result ? [{ handSettled: { seat, hand, stake, result, winnings, rake } }] : [];
  });
  const dealt = hands.flatMap(({ seat, hand, stake, cards }) => [
    { betPlaced: { seat, hand, stake } },
    { handShown: { seat, hand, cards } },
  ]);
  return [{ roundStarted: { round, banker } }, ...settled, ...dealt];
}
