// Showing the cards of cards.svg.

import { HIDDEN, cardName } from "./lib/index.js";

const SVG = "http://www.w3.org/2000/svg";

export function cardFace(card, { secret = false, fresh = false } = {}) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  use.setAttribute("href", `cards.svg#card-${card === HIDDEN ? "back" : card}`);
  svg.setAttribute("viewBox", "0 0 200 320");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", cardName(card) + (secret ? ", seen only by you" : ""));
  svg.classList.add("card");
  svg.classList.toggle("secret", secret);
  svg.classList.toggle("fresh", fresh);
  svg.append(use);
  return svg;
}
