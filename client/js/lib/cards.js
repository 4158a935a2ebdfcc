// A card is its rank and its suit, such as "7d".

/** @type {Record<string, string>} */
const RANKS = { A: "ace", J: "jack", Q: "horse", K: "king" };
/** @type {Record<string, string>} */
const SUITS = { d: "coins", h: "cups", s: "swords", c: "clubs" };

/** Stands for a card that the viewer may not see. */
export const HIDDEN = "??";

/**
 * In English, such as "king of coins".
 * @param {string} card
 */
export function cardName(card) {
  const [rank, suit] = card;
  return card === HIDDEN ? "face-down card" : `${RANKS[rank] ?? rank} of ${SUITS[suit]}`;
}
