// The game's name, with a fan of cards.

import { cardFace } from "./cards.js";
import { el } from "./dom.js";
import { common } from "./words/common.js";

/** @type {(words: string) => HTMLElement} */
export function banner(words) {
  const cards = ["As", "Qh", "7d", "Kc"].map((card) => cardFace(card));
  return el(
    "div.banner",
    el("div.fan", { "aria-hidden": "true" }, cards),
    el("div", el("h1", common.game()), el("p", words)),
  );
}
