// Tells the players what the operator has changed at their table, before and after it applies.

import { el } from "./dom.js";
import { figure, money } from "./money.js";
import { duration, stakes } from "./rules.js";

/** Each setting that can change, in words. Those whose words differ have changed. */
function terms(config) {
  const { name, currency, timeLimits, minRoundMs, maxIdleRounds, rejoinMs = 0 } = config;
  return [
    `the name is ${name}`,
    `bets are ${stakes(config)}`,
    `a buy-in is ${figure(config.minBuyIn, currency)} to ${money(config.maxBuyIn, currency)}`,
    config.rules.bankSale && `the bank sells for up to ${money(config.maxBankPrice, currency)}`,
    `you have ${duration(timeLimits.betMs)} to bet`,
    `you have ${duration(timeLimits.turnMs)} for each move`,
    !config.houseBanked && `the banker has ${duration(timeLimits.startMs)} to deal`,
    `the wait for cuts is ${duration(timeLimits.cutMs)}`,
    `a seat is kept for ${duration(timeLimits.awayMs)} while you are away`,
    minRoundMs ? `a round lasts at least ${duration(minRoundMs)}` : "a round has no least length",
    maxIdleRounds
      ? `a seat is cashed out after ${maxIdleRounds} rounds without a bet`
      : "you may keep a seat without betting",
    Number(rejoinMs)
      ? `if you return within ${duration(rejoinMs)}, you bring the stack that you left with`
      : "you may return with any buy-in",
  ];
}

function difference(before, after) {
  const old = terms(before);
  return terms(after)
    .filter((words) => words && !old.includes(words))
    .join("; ");
}

export class ChangeNotice {
  node = el("p.change", { role: "status" });
  #config;
  #applied = { words: "", round: "" };

  /** A change that has applied stays in sight until its first round is over. */
  draw({ config, nextConfig, round }) {
    const changed = difference(this.#config ?? config, config);
    if (changed) this.#applied = { words: `This table has changed: ${changed}.`, round };
    this.#config = config;
    const coming = nextConfig && difference(config, nextConfig);
    const past = this.#applied.round === round ? this.#applied.words : "";
    const words = coming ? `From the next round: ${coming}.` : past;
    if (this.node.textContent !== words) this.node.textContent = words;
  }
}
