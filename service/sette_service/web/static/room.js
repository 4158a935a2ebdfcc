// The parts of a table's page, and drawing them from a view.

import { Actions } from "./actions.js";
import { ChangeNotice } from "./changes.js";
import { el } from "./dom.js";
import { Felt } from "./felt.js";
import { hintsFor } from "./hints.js";
import { keep, write } from "./keyed.js";
import { LastRound } from "./lastround.js";
import { fromBase64, toHex } from "./lib/index.js";
import { News } from "./news.js";
import { gameName, openRules, stakes } from "./rules.js";
import { Sale } from "./sale.js";
import { turnWords } from "./situation.js";
import { standing } from "./standing.js";
import { Steady } from "./steady.js";
import { timer } from "./timer.js";
import { kindOf, seatAt } from "./view.js";
import { common } from "./words/common.js";
import { hints as cures } from "./words/hints.js";
import { table as words } from "./words/table.js";

/** @import { View } from "./view.js" */

/**
 * @typedef {object} RoomDoings
 * @property {(action: import("./messages.js").Action) => void} act
 * @property {(seat?: number) => void} buyIn Sits down, or tops up.
 * @property {() => void} leave
 */

export class Room {
  news = new News();
  /** @type {View} */
  #view;
  #pauseReason = "";
  #does;
  #felt;
  #sale;
  #actions;
  #steady;
  #change = new ChangeNotice();
  #title = el("h1");
  #subtitle = el("p.faint");
  #seal = el("p.seal");
  #hints = el("div.hints", { role: "status" });
  #prompt = el("p.unseen", { role: "status" });
  #cloth = el("div.cloth", { tabindex: 0 });

  /**
   * @param {string} tableId
   * @param {RoomDoings} does
   * @param {AbortSignal} signal
   */
  constructor(tableId, does, signal) {
    const sale = new Sale(does.act);
    const [buyIn, sell, buy] = [() => does.buyIn(), () => sale.sell(), () => sale.buy()];
    const actions = new Actions({ ...does, buyIn, sell, buy });
    [this.#does, this.#sale, this.#actions] = [does, sale, actions];
    this.#felt = new Felt(does.buyIn);
    this.#steady = new Steady(() => [this.#hints, actions.moves, actions.choices, ...sale.areas]);
    this.last = new LastRound(tableId);
    this.#cloth.append(this.#felt.node);
    const rules = el("button", { onclick: () => openRules(this.#view.config, { tableId }) }, words.rules());
    const clock = timer(() => this.#view, signal);
    this.node = el(
      "div.room",
      el(
        "div.stage",
        el("div.heading", el("div", this.#title, this.#subtitle), rules),
        el("div.notices", this.news.farewell, this.news.missed, this.#change.node),
        this.#cloth,
        el("div.bar", this.#hints, clock, actions.moves, this.#prompt),
      ),
      el(
        "aside",
        actions.choices,
        this.last.node,
        el("section", el("h2", words.fair()), this.#seal),
        el("section.story", el("h2", words.story()), this.news.log),
      ),
    );
    // The stage takes what is left of the screen, so that the buttons need never cover the felt.
    const fit = new ResizeObserver(() => this.node.style.setProperty("--above", `${this.node.offsetTop}px`));
    for (const part of document.body.children) fit.observe(part);
    signal.addEventListener("abort", () => fit.disconnect());
    standing.addEventListener("change", () => this.#view && this.draw(this.#view, this.#pauseReason), { signal });
  }

  /** @param {boolean} isBusy */
  showBusy(isBusy) {
    this.#actions.moves.setAttribute("aria-busy", String(isBusy));
  }

  /** @type {(view: View, pauseReason?: string) => void} */
  draw(view, pauseReason = "") {
    [this.#view, this.#pauseReason] = [view, pauseReason];
    const { config } = view;
    document.title = `${config.name} · ${common.game()}`;
    this.#steady.during(() => {
      write(this.#title, config.name);
      write(this.#subtitle, `${gameName(config)} · ${stakes(config)}`);
      this.#change.draw(view);
      this.#felt.draw(view, this.last.result);
      this.#actions.draw(view);
      this.#sale.draw(view);
      keep(
        this.#hints,
        hintsFor(view, pauseReason).map((hint) => this.#hint(hint)),
      );
    });
    write(this.#seal, sealWords(view));
    const asked = turnWords(view);
    // The felt scrolls from its foot, where the player's own cards are.
    if (asked && asked !== this.#prompt.textContent) this.#cloth.scrollTop = 0;
    write(this.#prompt, asked);
  }

  /** @type {(hint: import("./hints.js").Hint) => import("./keyed.js").Part} */
  #hint({ text, cure }) {
    const onclick = () => {
      const welcome = this.#view.legal.find((legal) => kindOf(legal) === "WELCOME_BANK");
      if (cure === "topUp") this.#does.buyIn();
      else if (welcome) this.#does.act(welcome.action);
    };
    const make = () => el("p", el("span", text), cure && el("button", { onclick }, cures[cure]()));
    return { key: `${text}/${cure}`, make };
  }
}

/** @param {View} view */
function sealWords(view) {
  if (!view.commitment) return words.noRound();
  const seal = toHex(fromBase64(view.commitment)).slice(0, 12);
  const cut = seatAt(view, view.me)?.hasCut ? words.cutIn() : words.cutToCome();
  return `${words.sealed({ round: view.round, seal })} ${cut}`;
}
