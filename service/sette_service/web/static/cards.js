// Showing and naming the cards of cards.svg.

import { HIDDEN } from "./lib/index.js";
import { cards as words } from "./words/cards.js";

const SVG = "http://www.w3.org/2000/svg";

/** @param {string} card Gives such as "king of coins", in the page's language. */
export function cardWords(card) {
  if (card === HIDDEN) return words.hidden();
  const [rank, suit] = card;
  return words.card({ rank: words[rank]?.() ?? rank, suit: words[suit]() });
}

/**
 * @param {string} card
 * @param {{secret?: boolean, fresh?: boolean, wild?: boolean}} [looks]
 */
export function cardFace(card, { secret = false, fresh = false, wild = false } = {}) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  const name = wild ? words.wild({ card: cardWords(card) }) : cardWords(card);
  use.setAttribute("href", `cards.svg#card-${card === HIDDEN ? "back" : card}`);
  svg.setAttribute("viewBox", "0 0 200 320");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", secret ? words.secret({ card: name }) : name);
  svg.classList.add("card");
  for (const [look, has] of Object.entries({ secret, fresh, wild })) svg.classList.toggle(look, has);
  svg.append(use);
  return svg;
}
