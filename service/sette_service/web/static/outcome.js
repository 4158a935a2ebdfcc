// Says why a hand won or lost, and what that did to a stack. The hands are those of a `Round`.

import { figure } from "./money.js";
import { gainOf } from "./round.js";
import { points, scoreOf } from "./score.js";
import { outcome as words } from "./words/outcome.js";

/** @import { Rules } from "./messages.js" */
/** @import { RoundHand } from "./round.js" */

/** @type {(rules: Rules, cards: string[]) => string} Such as "6½". Empty if a card is hidden. */
export function rankWords(rules, cards) {
  const score = scoreOf(rules, cards);
  if (!score) return "";
  return score.kind === "plain" || score.kind === "bust" ? points(score.halves) : words[score.kind]();
}

/** @type {(rules: Rules, hand: RoundHand) => string} Empty if the cards are not known. */
export function whyWords(rules, { cards, settled: { result, against } }) {
  if (result === "RESULT_VOID") return words.voided();
  const ranks = { own: rankWords(rules, cards), bank: rankWords(rules, against) };
  if (result === "RESULT_BUST") return ranks.own && words.bust(ranks);
  if (!ranks.own || !ranks.bank) return "";
  if (result === "RESULT_STAND_OFF") return words.standOff(ranks);
  if (result === "RESULT_LOST") {
    if (ranks.own !== ranks.bank) return words.lower(ranks);
    return rules.ties === "banker" ? words.tieLost(ranks) : words.tieOnFive();
  }
  const won = scoreOf(rules, against).kind === "bust" ? words.bankBust : words.higher;
  const bonuses = { twoCards: words.double, pair: words.triple, royal: words.threeToTwo };
  const bonus = bonuses[scoreOf(rules, cards).kind];
  return bonus ? `${won(ranks)} ${bonus()}` : won(ranks);
}

/** @type {(hand: RoundHand, currency: string, asBanker?: boolean) => string} */
export function receivedWords({ stake, settled }, currency, asBanker = false) {
  const gain = gainOf(settled, asBanker);
  const [net, rake, gross, back] = [gain < 0n ? -gain : gain, settled.rake, gain + settled.rake, stake].map(
    (amount) => figure(amount, currency),
  );
  if (gain < 0n) return asBanker ? words.bankPays({ net }) : words.stakeLost({ net });
  if (gain === 0n) return words.stakeBack({ back });
  if (asBanker) return settled.rake ? words.bankGainsRaked({ net, gross, rake }) : words.bankGains({ net });
  return settled.rake ? words.gainsRaked({ net, gross, rake }) : words.gains({ net });
}
