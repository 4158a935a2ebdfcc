// Draws the table from a view: the seats round it, their hands, and what is going on.

import { cardFace } from "./cards.js";
import { el, refill } from "./dom.js";
import { HIDDEN } from "./lib/index.js";
import { figure, signed } from "./money.js";
import { situation } from "./story.js";
import { nameAt, seatAt } from "./view.js";

const RESULTS = {
  RESULT_WON: "Won",
  RESULT_LOST: "Lost",
  RESULT_BUST: "Bust",
  RESULT_STAND_OFF: "Stand-off",
  RESULT_VOID: "Void",
};

const IN_PLAY = ["PHASE_BETTING", "PHASE_STAKING", "PHASE_PLAYING", "PHASE_BANKING"];

export class Felt {
  node = el("section.felt", { "aria-label": "Table" });
  #onTable = new Set();

  constructor(sitAt) {
    this.sitAt = sitAt;
  }

  draw(view) {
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
      el("div.middle", headline(view), el("p", situation(view))),
    );
    this.#onTable = new Set(view.hands.flatMap((hand) => hand.cards.map((c) => hand.seat + c)));
  }

  #place(view, number) {
    const seat = seatAt(view, number);
    if (!seat) return el("div.place.vacant", this.#vacancy(view, number));
    const hands = view.hands.filter((hand) => hand.seat === number);
    const mine = number === view.me;
    return el(
      "div.place",
      {
        role: "group",
        "aria-label": mine ? "Your seat" : nameAt(view, number),
        class: [
          mine && "mine",
          seat.sittingOut && "away",
          view.awaited.includes(number) && "awaited",
        ],
      },
      plate(view, seat),
      el(
        "div.hands",
        hands.map((hand) => this.#hand(view, hand)),
      ),
    );
  }

  #vacancy(view, number) {
    const closed = view.closing || view.phase === "PHASE_CLOSED";
    if (view.me !== null || closed || view.config.pool) return el("span", "Free");
    const attributes = { "aria-label": `Sit here, in seat ${number + 1}`, "data-key": number };
    return el("button", { ...attributes, onclick: () => this.sitAt(number) }, "Sit here");
  }

  #hand(view, { seat, cards, faceDown, rank, stake, active, result, winnings }) {
    const { currency } = view.config;
    const faces = cards.map((card, i) =>
      cardFace(card, {
        secret: faceDown[i] && card !== HIDDEN,
        fresh: !this.#onTable.has(seat + card),
      }),
    );
    const outcome = winnings ? `${RESULTS[result]} ${signed(winnings, currency)}` : RESULTS[result];
    const staked = !result && stake && figure(stake, currency);
    return el(
      "div.hand",
      {
        class: [active && "active", result === "RESULT_BUST" && "bust", cards.length > 4 && "long"],
      },
      el("div.cards", faces),
      el(
        "div.marks",
        rank &&
          result !== "RESULT_BUST" &&
          el("span.rank", rank.replace(" in two cards", " in two")),
        staked && el("span.stake", el("span.unseen", "stake "), staked),
        result &&
          el("span.result", { class: [winnings > 0 && "won", winnings < 0 && "lost"] }, outcome),
      ),
    );
  }
}

/** Between rounds, what the viewer's seat made of the last one, before any rake. */
function headline({ hands, me, phase, config }) {
  const settled = hands.filter((hand) => hand.result);
  const banked = hands.at(-1)?.seat === me;
  const own = banked ? settled : settled.filter((hand) => hand.seat === me);
  if (!own.length || IN_PLAY.includes(phase)) return el("p.motto", { "aria-hidden": "true" }, "7½");
  const won = own.reduce((sum, hand) => sum + BigInt(hand.winnings ?? 0), 0n);
  const net = banked ? -won : won;
  return el(
    "p.outcome",
    { class: [net > 0n && "passed"] },
    net ? signed(net, config.currency) : "Even",
  );
}

function plate(view, seat) {
  const { currency } = view.config;
  const name = nameAt(view, seat.seat);
  const badges = [
    seat.seat === view.me && "You",
    seat.house && "House",
    seat.bot && "Bot",
    seat.leaving ? "Leaving" : seat.sittingOut && "Away",
    seat.waitsForBank && "Waiting",
  ];
  const banks = seat.seat === view.banker;
  return el(
    "div.plate",
    el(
      "span.face",
      { "aria-hidden": "true", "data-hue": seat.seat % 5 },
      seat.house ? "H" : seat.name ? [...name][0] : String(seat.seat + 1),
    ),
    el(
      "div",
      el(
        "div.name",
        el("bdi", name),
        badges.map((words) => words && el("span.badge", words)),
      ),
      el(
        "div.stack",
        el("span.unseen", "stack "),
        figure(seat.stack, currency),
        seat.pending && ` ${signed(seat.pending, currency)}`,
      ),
    ),
    banks && el("span.bank", "Bank"),
  );
}
