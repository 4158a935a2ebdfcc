// What cards count, for explaining a hand. It is the service that settles it.

import { HIDDEN } from "./lib/index.js";

/** @import { Rules } from "./messages.js" */

/**
 * @typedef {object} Score
 * @property {number} halves The total, in half points.
 * @property {"plain" | "bust" | "twoCards" | "pair" | "royal"} kind
 * @property {number} wildHalves What the wild card counts; zero if the hand lacks it.
 */

const SEVEN_AND_A_HALF = 15;
const WILD_WHOLES = [14, 12, 10, 8, 6, 4, 2];

/** @param {string} card */
export function isPicture(card) {
  return "JQK".includes(card[0]);
}

/** @type {(rules: Rules, cards: string[]) => Score | null} Null unless every card is seen. */
export function scoreOf(rules, cards) {
  if (!cards.length || cards.includes(HIDDEN)) return null;
  const plain = cards.filter((card) => card !== rules.wild);
  const rest = plain.reduce((sum, card) => sum + halvesOf(card), 0);
  const hasWild = plain.length < cards.length;
  const values = !hasWild ? [0] : isPicture(rules.wild) ? [...WILD_WHOLES, 1] : WILD_WHOLES;
  const wildHalves = values.find((value) => rest + value <= SEVEN_AND_A_HALF) ?? values.at(-1);
  const halves = rest + wildHalves;
  if (rules.pairOfSevens && isPair(rules, cards)) return { halves, kind: "pair", wildHalves: 0 };
  if (halves > SEVEN_AND_A_HALF) return { halves, kind: "bust", wildHalves };
  const inTwo = halves === SEVEN_AND_A_HALF && cards.length === 2;
  if (inTwo && rules.royalBonus && hasWild) return { halves, kind: "royal", wildHalves };
  return { halves, kind: inTwo && rules.twoCardBonus ? "twoCards" : "plain", wildHalves };
}

/** @param {number} halves Gives such as "6½". */
export function points(halves) {
  return `${Math.floor(halves / 2) || ""}${halves % 2 ? "½" : ""}`;
}

/** @type {(rules: Rules, winnings: bigint) => bigint} What is taken from whoever won. */
export function rakeOn(rules, winnings) {
  return ((winnings < 0n ? -winnings : winnings) * BigInt(rules.rakeBps ?? 0)) / 10_000n;
}

/** @param {string} card */
function halvesOf(card) {
  return isPicture(card) ? 1 : card[0] === "A" ? 2 : Number(card[0]) * 2;
}

/** @type {(rules: Rules, cards: string[]) => boolean} */
function isPair({ wild }, cards) {
  if (cards.length !== 2) return false;
  if (cards.every((card) => card[0] === "7")) return true;
  return cards.includes(wild) && isPicture(wild) && cards.every((c) => c[0] === "7" || isPicture(c));
}
