// The seat's legal actions as buttons. It knows no rule: what the view lists is what it offers.

import { amountForm } from "./amount.js";
import { el, refill } from "./dom.js";
import { figure } from "./money.js";
import { isSolo, nameAt } from "./view.js";

const MOVES = {
  START: "Deal",
  BET: "Bet",
  PASS: "Pass",
  DRAW: "Draw",
  STAND: "Stand",
  SPLIT: "Split for",
  EXCHANGE: "Exchange the four",
  CALL: "Call",
  ACCEPT: "Buy the bank for",
  DECLINE: "Decline",
  WITHDRAW_OFFER: "Withdraw the offer",
  SIT_IN: "Sit back in",
};
const SEAT_CHOICES = {
  SIT_OUT: "Sit out",
  REFUSE_BANK: "Refuse the bank",
  WELCOME_BANK: "Welcome the bank",
  LEAVE: "Leave",
};
const PRIMARY = ["START", "BET", "DRAW", "ACCEPT", "SIT_IN"];

const kindOf = (action) => action.kind.replace("ACTION_KIND_", "");

export class Actions {
  moves = el("div.moves", { role: "group", "aria-label": "Your moves", tabindex: -1 });
  choices = el("div.choices", { role: "group", "aria-label": "Your place" });
  #drawn = "";
  #lastBet = "";

  /** `does` has `act(action)`, `sit()`, `topUp()` and `sell(offers)`. */
  constructor(does) {
    this.does = does;
    // The second half of a double click, or a held key, would answer the next decision.
    const ignore = (event) => {
      event.preventDefault();
      event.stopPropagation();
    };
    const onMove = ({ target }) => !target.closest(".stepper");
    this.moves.addEventListener("click", (e) => e.detail > 1 && onMove(e) && ignore(e), true);
    this.moves.addEventListener("keydown", (e) => e.repeat && e.key === "Enter" && ignore(e));
  }

  draw(view) {
    const closed = view.closing || view.phase === "PHASE_CLOSED";
    // A pool finds a seat at another table if this one is full or closed.
    const { pool, seats } = view.config;
    const maySit = view.me === null && Boolean(pool || (!closed && view.seats.length < seats));
    const sitting = isSolo(view) ? "Play again" : pool ? "Find me a seat" : "Take a seat";
    // Others' moves must not take a button from under a finger.
    const signature = JSON.stringify([view.legal, view.me, maySit]);
    if (signature === this.#drawn) return;
    this.#drawn = signature;
    this.#lastBet = this.moves.querySelector("[data-key='Bet/amount']")?.value ?? this.#lastBet;
    const among = (words) => view.legal.filter(({ action }) => kindOf(action) in words);
    const offers = among({ OFFER: true });
    const raises = ({ action, range }) => Boolean(range) && kindOf(action) === "DRAW";
    const moves = among(MOVES)
      .sort((a, b) => Number(raises(a)) - Number(raises(b)))
      .map((legal) => this.#move(view, legal));
    refill(
      this.moves,
      moves,
      offers.length > 0 && button("Sell the bank…", () => this.does.sell(offers)),
      maySit && button(sitting, () => this.does.sit(), true),
    );
    refill(
      this.choices,
      view.me !== null && !closed && button("Top up", () => this.does.topUp()),
      among(SEAT_CHOICES).map(({ action }) =>
        button(SEAT_CHOICES[kindOf(action)], () => this.does.act(action)),
      ),
    );
    // The group and not a button, so that a key pressed for the last move makes no new one.
    if (moves.length && document.activeElement === document.body) {
      this.moves.focus({ preventScroll: true });
    }
  }

  #move(view, { action, range }) {
    const [label, kind] = [labelOf(view, action, range), kindOf(action)];
    const primary = PRIMARY.includes(kind) && !action.faceDown && !(kind === "DRAW" && range);
    if (!range) return button(label, () => this.does.act(action), primary);
    const { currency, minBet } = view.config;
    const [least, most] = [BigInt(range.min ?? 0), BigInt(range.max ?? 0)];
    const send = (amount) => this.does.act({ ...action, amount: String(amount) });
    const roundRaise = figure(least - 1n + BigInt(minBet), currency);
    const typed = { BET: this.#lastBet, DRAW: roundRaise }[kind];
    return amountForm({ label, least, most, step: BigInt(minBet), typed, currency, primary, send });
  }
}

function labelOf(view, action, range) {
  const kind = kindOf(action);
  const draw = action.faceDown ? "Draw face down" : "Draw";
  switch (kind) {
    case "DRAW":
      return range ? `${draw}, raising to` : draw;
    case "CALL":
      return `${MOVES.CALL} ${nameAt(view, action.seat)}${action.hand ? `, hand ${action.hand + 1}` : ""}`;
    case "ACCEPT":
      return `${MOVES.ACCEPT} ${figure(view.offer.price, view.config.currency)}`;
    default:
      return MOVES[kind];
  }
}

function button(label, onclick, primary) {
  return el("button", { "data-key": label, class: [primary && "primary"], onclick }, label);
}
