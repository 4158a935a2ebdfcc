// Draws the table from a view: the seats round it, their hands, and what is going on.

import { cardFace } from "./cards.js";
import { el, refill } from "./dom.js";
import { HIDDEN } from "./lib/index.js";
import { figure, signed } from "./money.js";
import { rankWords } from "./outcome.js";
import { gainOf } from "./round.js";
import { points, rakeOn, scoreOf } from "./score.js";
import { situation } from "./situation.js";
import { isClosing, isLive, nameAt, seatAt } from "./view.js";
import { common } from "./words/common.js";
import { felt as words } from "./words/felt.js";

/** @import { LastResult } from "./lastround.js" */
/** @import { Hand, Seat } from "./messages.js" */
/** @import { View } from "./view.js" */

export class Felt {
  node = el("section.felt", { "aria-label": words.table() });
  #onTable = new Set();
  #sitAt;

  /** @param {(seat: number) => void} [sitAt] Without it, no seat is offered. */
  constructor(sitAt) {
    this.#sitAt = sitAt;
  }

  /** @type {(view: View, last: LastResult | null) => void} */
  draw(view, last) {
    // The viewer sits at the bottom, and play goes on to their right.
    const count = view.config.seats;
    const [near, ...others] = Array.from({ length: count }, (_, step) =>
      this.#place(view, ((view.me ?? 0) + step) % count),
    );
    const perSide = count > 7 ? 2 : count > 3 ? 1 : 0;
    const [right, left] = [others.splice(0, perSide), others.splice(others.length - perSide)];
    this.node.classList.toggle("crowded", count > 6);
    refill(
      this.node,
      el("div.near", near),
      el("div.right", right),
      el("div.far", others),
      el("div.left", left),
      el("div.middle", headline(view, last), el("p", situation(view))),
    );
    this.#onTable = new Set(view.hands.flatMap((hand) => hand.cards.map((c) => hand.seat + c)));
  }

  /** @type {(view: View, number: number) => HTMLElement} */
  #place(view, number) {
    const seat = seatAt(view, number);
    if (!seat) return el("div.place.vacant", this.#vacancy(view, number));
    const hands = view.hands.filter((hand) => hand.seat === number);
    const mine = number === view.me;
    return el(
      "div.place",
      {
        role: "group",
        "aria-label": mine ? words.yourSeat() : nameAt(view, number),
        class: [
          mine && "mine",
          number === view.banker && "banks",
          seat.sittingOut && "away",
          view.awaited.includes(number) && "awaited",
        ],
      },
      plate(view, seat),
      el(
        "div.hands",
        hands.map((hand) => this.#hand(view, hand, hands.length > 1)),
      ),
    );
  }

  /** @type {(view: View, number: number) => HTMLElement} */
  #vacancy(view, number) {
    const isOffered = this.#sitAt && view.me === null && !isClosing(view) && !view.config.pool;
    if (!isOffered) return el("span", words.free());
    const attributes = { "aria-label": words.sitIn({ seat: number + 1 }), "data-key": number };
    return el("button", { ...attributes, onclick: () => this.#sitAt(number) }, words.sit());
  }

  /** @type {(view: View, hand: Hand, isSplit: boolean) => HTMLElement} */
  #hand(view, { seat, hand, cards, faceDown, stake, active, result, winnings = "0" }, isSplit) {
    const { currency, rules } = view.config;
    const faces = cards.map((card, i) =>
      cardFace(card, {
        secret: Boolean(faceDown[i]) && card !== HIDDEN,
        fresh: !this.#onTable.has(seat + card),
        wild: card === rules.wild,
      }),
    );
    const score = scoreOf(rules, cards);
    const gain = gainOf({ winnings: BigInt(winnings), rake: rakeOn(rules, BigInt(winnings)) });
    const rank = score?.kind === "twoCards" ? words.inTwo() : rankWords(rules, cards);
    const wild = score?.wildHalves ? words.wildAs({ value: points(score.wildHalves) }) : common.wild();
    const isBust = score?.kind === "bust";
    return el(
      "div.hand",
      { class: [active && "active", isBust && "bust", cards.length > 4 && "long"] },
      el("div.cards", faces),
      el(
        "div.marks",
        isSplit && el("span.nth", words.nth({ hand: hand + 1 })),
        rank && el("span.rank", rank),
        cards.includes(rules.wild) && el("span.wild", wild),
        !result && stake && el("span.stake", unseen(common.stake()), figure(stake, currency)),
        (result || isBust) &&
          el(
            "span.result",
            { class: [gain > 0n && "won", gain < 0n && "lost"] },
            words[result ?? "RESULT_BUST"](),
            gain !== 0n && ` ${signed(gain, currency)}`,
          ),
      ),
    );
  }
}

/** @type {(view: View, last: LastResult | null) => HTMLElement[]} What the stack has just received. */
function headline(view, last) {
  const isFresh = last && !isLive(view) && BigInt(last.round) + 1n === BigInt(view.round ?? 0);
  if (!isFresh) return [el("p.motto", { "aria-hidden": "true" }, "7½")];
  const net = last.net ? signed(last.net, view.config.currency) : words.even();
  return [el("p.outcome", { class: [last.net > 0n && "passed"] }, net), last.why && el("p.why", last.why)];
}

/** @type {(view: View, seat: Seat) => HTMLElement} */
function plate(view, seat) {
  const { currency } = view.config;
  const name = nameAt(view, seat.seat);
  const badges = [
    seat.seat === view.me && common.you(),
    seat.house && words.house(),
    seat.bot && words.bot(),
    seat.leaving ? words.leaving() : seat.sittingOut && words.away(),
    seat.waitsForBank && words.waiting(),
  ];
  const banks = seat.seat === view.banker;
  const initial = seat.house ? "7½" : seat.name ? [...name][0] : String(seat.seat + 1);
  return el(
    "div.plate",
    el("span.face", { "aria-hidden": "true", "data-hue": seat.seat % 5 }, initial),
    el(
      "div",
      el(
        "div.name",
        el("bdi", { title: name }, name),
        banks && el("span.bank", words.bank()),
        badges.map((badge) => badge && el("span.badge", badge)),
      ),
      el(
        "div.stack",
        unseen(common.stack()),
        figure(seat.stack, currency),
        seat.pending && ` ${signed(seat.pending, currency)}`,
      ),
      banks &&
        view.cover &&
        el("div.cover", { title: words.coverMeans() }, words.cover({ cover: figure(view.cover, currency) })),
    ),
  );
}

/** @param {string} name */
function unseen(name) {
  return el("span.unseen", `${name} `);
}
