// What the lobby lists: a seat, a pool and a table.

import { goToSeat, openQuickSeat, poolOrder, usualBuyIn } from "./buyin.js";
import { around, el, refill } from "./dom.js";
import { depositLink, remedyFor } from "./exits.js";
import { leftOf, tightestLimit } from "./limits.js";
import { clamp, money } from "./money.js";
import { owedOnReturn } from "./notices.js";
import { isPaying, pay, whyUnpaid } from "./payment.js";
import { gameName, highlights, openRules, stakes } from "./rules.js";
import { addressOf, heldAt } from "./view.js";
import { lobby as words } from "./words/lobby.js";
import { paying } from "./words/paying.js";

/** @import { Player, PlayerSeat, Pool, PoolView, TableConfig, TableSummary } from "./messages.js" */

// How long a button that pays is dead once its amount or its place has changed.
const HOLD_MS = 1000;

/** @param {PlayerSeat} seat */
export function seatLine(seat) {
  const { tableId, name, currency, leaving } = seat;
  const [phrase, amount] = [leaving ? words.leaving : words.seated, money(heldAt(seat), currency)];
  const link = el("a", { href: addressOf(tableId), "data-key": tableId }, el("bdi", name));
  const sentence = around((table) => phrase({ table, amount }), link);
  return el("li", sentence);
}

/** It outlives the lobby's readings, so that they undo nothing that the player was told. */
export class PoolTile {
  #about = el("div.about");
  #way = el("div.way-in");
  #group = el("div.tile", { role: "group" }, this.#about, this.#way);
  #rules = el("div");
  node = el("li", this.#group, this.#rules);
  #play = el("button.primary", {
    onclick: (/** @type {MouseEvent} */ e) => e.detail > 1 || this.#pay(),
  });
  #other = el("button", { onclick: () => this.#chooseAmount() }, words.otherAmount());
  #note = el("p.trouble", { role: "status" });
  /** @type {Pool} */
  #pool;
  #drawn = { about: "", way: "" };
  #amount = 0n;
  /** @type {bigint | null} What the pool has asked of a player who left with more. */
  #owed = null;
  #holding = 0;

  /** @param {AbortSignal} signal Ends when the lobby is left. */
  constructor(signal) {
    this.signal = signal;
  }

  /** @type {(view: PoolView, seat: PlayerSeat | undefined, balance: bigint | null, player: Player) => void} */
  draw({ pool, playerCount = 0 }, seat, balance, player) {
    const { poolId, config, solo } = pool;
    const about = JSON.stringify([pool, playerCount]);
    this.#pool = pool;
    if (about !== this.#drawn.about) {
      const playing = playerCount ? words.playing({ count: playerCount }) : words.nobody();
      this.#group.setAttribute("aria-label", config.name);
      refill(this.#about, describe(config), el("p.company", solo ? words.alone() : playing));
      refill(this.#rules, rulesButton(config, { poolId }));
    }
    const limit = tightestLimit(player, config.currency);
    const left = limit ? leftOf(limit) : null;
    const funds = left === null ? balance : clamp(balance ?? left, 0n, left);
    const amount = this.#owed ?? usualBuyIn(config, funds);
    const way = [
      seat?.tableId,
      player.restriction,
      amount,
      funds !== null && funds < amount && funds,
    ].join();
    if (way !== this.#drawn.way) {
      const [phrase, most] =
        funds === balance ? [words.holdsOnly, balance] : [words.limitLeaves, left];
      const lack =
        funds !== null && funds < amount && phrase({ amount: money(most, config.currency) });
      if (!this.#owed)
        refill(this.#note, lack && [el("span", lack), funds === balance && depositLink()]);
      const back = seat && el("a", { href: addressOf(seat.tableId) }, words.backToSeat());
      refill(this.#way, back ?? (!player.restriction && [this.#play, this.#other, this.#note]));
    }
    this.#drawn = { about, way };
    this.#price(amount);
  }

  place() {
    return `${this.node.offsetLeft} ${this.node.offsetTop}`;
  }

  hold() {
    clearTimeout(this.#holding);
    this.#holding = setTimeout(() => {
      this.#holding = 0;
      this.#enable();
    }, HOLD_MS);
    this.#enable();
  }

  /** @param {bigint} amount */
  #price(amount) {
    if (this.#amount && amount !== this.#amount) this.hold();
    this.#amount = amount;
    const label = words.playWith({ amount: money(amount, this.#pool.config.currency) });
    if (this.#play.textContent !== label) this.#play.textContent = label;
    this.#enable();
  }

  #enable() {
    this.#play.disabled = isPaying() || this.#holding > 0;
    this.#other.disabled = isPaying();
  }

  #chooseAmount() {
    openQuickSeat(this.#pool.poolId, this.#pool.config);
  }

  async #pay() {
    const { poolId, config } = this.#pool;
    refill(this.#note, paying.paying());
    try {
      const update = await pay(poolOrder(poolId, config, this.#amount), () => !this.signal.aborted);
      refill(this.#note);
      if (update) goToSeat(update);
    } catch (error) {
      refill(this.#note, el("span", whyUnpaid(error, config.currency)), remedyFor(error));
      this.#owed = owedOnReturn(error);
      this.#price(this.#owed ?? this.#amount);
    }
  }
}

/** @type {(table: TableSummary, seat?: PlayerSeat) => HTMLElement} */
export function tableTile({ tableId, config, takenCount = 0, botCount = 0, ...state }, seat) {
  const free = config.seats - takenCount;
  const people = takenCount - botCount - (config.houseBanked ? 1 : 0);
  const company = [
    people > 0 && words.people({ count: people }),
    botCount && words.bots({ count: botCount }),
    state.closing ? words.closing() : free ? words.free({ count: free }) : words.full(),
    state.paused && words.paused(),
  ];
  const dots = Array.from({ length: config.seats }, (_, n) => el(n < takenCount ? "i.taken" : "i"));
  return el(
    "li",
    el(
      "a.tile",
      { href: addressOf(tableId), "data-key": tableId },
      describe(config),
      el("p.company", el("span.dots", dots), company.filter(Boolean).join(", ")),
      seat && el("p.here", words.youSitHere()),
    ),
    rulesButton(config, { tableId }),
  );
}

/** @type {(config: TableConfig, game: {tableId?: string, poolId?: string}) => HTMLElement} */
function rulesButton(config, game) {
  const attributes = {
    "aria-label": words.rulesOf({ table: config.name }),
    "data-key": `rules/${game.tableId ?? game.poolId}`,
    onclick: () => openRules(config, game),
  };
  return el("button.rules", attributes, words.rules());
}

/** @param {TableConfig} config */
function describe(config) {
  const tags = highlights(config).map((each) => el("span", each));
  return [
    el("h2", el("bdi", config.name)),
    el("p", `${gameName(config)} · ${stakes(config)}`),
    el("p", words.leastBuyIn({ amount: money(config.minBuyIn, config.currency) })),
    el("p.tags", tags),
  ];
}
