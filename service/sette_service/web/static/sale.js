// Selling and buying the bank. Either dialog closes when what it is about has gone.

import { amountPart } from "./controls.js";
import { confirm, dialog, el } from "./dom.js";
import { keep } from "./keyed.js";
import { figure, money } from "./money.js";
import { announce } from "./notices.js";
import { kindOf, nameAt, seatAt } from "./view.js";
import { moves as words } from "./words/moves.js";

/** @import { Action } from "./messages.js" */
/** @import { View } from "./view.js" */

export class Sale {
  #act;
  /** @type {View} */
  #view;
  /** @type {{box: HTMLDialogElement, forms: HTMLElement} | null} */
  #selling = null;
  /** @type {{offer: string, question: AbortController} | null} */
  #buying = null;

  /** @param {(action: Action) => void} act */
  constructor(act) {
    this.#act = act;
  }

  sell() {
    const forms = el("div.offers");
    this.#selling = { box: dialog(words.saleTitle(), el("p", words.saleHelp()), forms), forms };
    this.draw(this.#view);
  }

  /** A seller can change the price under the buyer's pointer, so the purchase is agreed apart. */
  async buy() {
    const view = this.#view;
    const { action } = view.legal.find((legal) => kindOf(legal) === "ACCEPT");
    const [{ offer, price, seller }, { currency }] = [view.offer, view.config];
    const question = new AbortController();
    this.#buying = { offer, question };
    const terms = words.buyTerms({ price: money(price, currency), name: nameAt(view, seller) });
    const pay = words.pay({ price: figure(price, currency) });
    const agreed = await confirm(words.buyTitle(), terms, pay, question.signal);
    this.#buying = null;
    if (agreed) this.#act(action);
  }

  /** @param {View} view */
  draw(view) {
    this.#view = view;
    if (this.#buying && this.#buying.offer !== view.offer?.offer) {
      this.#buying.question.abort();
      announce(words.offerGone());
    }
    if (!this.#selling?.box.open) return;
    const { box, forms } = this.#selling;
    const offers = view.legal.filter((legal) => kindOf(legal) === "OFFER");
    if (!offers.length) {
      box.close();
      announce(words.saleOver());
    }
    const [currency, step] = [view.config.currency, BigInt(view.config.minBet)];
    const parts = offers.map((legal) => {
      const buyer = legal.action.seat ?? 0;
      const label = words.offerTo({ name: nameAt(view, buyer) });
      const form = { label, key: `offer/${buyer}`, step, start: step, currency };
      return amountPart(`${buyer}/${seatAt(view, buyer).playerId}`, legal, form, (action) => {
        box.close();
        this.#act(action);
      });
    });
    keep(forms, parts);
  }

  /** @returns {HTMLElement[]} */
  get areas() {
    return this.#selling?.box.open ? [this.#selling.forms] : [];
  }
}
