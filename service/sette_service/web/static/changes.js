// Tells the players what the operator has changed at their table, before and after it applies.

import { el } from "./dom.js";
import { write } from "./keyed.js";
import { figure, money } from "./money.js";
import { duration, stakes } from "./rules.js";
import { changes as words } from "./words/changes.js";

/** @import { TableConfig } from "./messages.js" */

/** @param {TableConfig} config Each setting that can change. Those whose words differ have changed. */
function terms(config) {
  const { name, currency, timeLimits, minRoundMs, maxIdleRounds, rejoinMs = 0 } = config;
  /** @param {string | number} ms */
  const time = (ms) => ({ time: duration(Number(ms)) });
  return [
    words.name({ name }),
    words.bets({ stakes: stakes(config) }),
    words.buyIn({ least: figure(config.minBuyIn, currency), most: money(config.maxBuyIn, currency) }),
    config.rules.bankSale && words.bankPrice({ most: money(config.maxBankPrice, currency) }),
    words.toBet(time(timeLimits.betMs)),
    words.toMove(time(timeLimits.turnMs)),
    !config.houseBanked && words.toDeal(time(timeLimits.startMs)),
    words.toCut(time(timeLimits.cutMs)),
    words.away(time(timeLimits.awayMs)),
    minRoundMs ? words.roundLasts(time(minRoundMs)) : words.roundFree(),
    maxIdleRounds ? words.idle({ count: maxIdleRounds }) : words.idleFree(),
    Number(rejoinMs) ? words.rejoin(time(rejoinMs)) : words.rejoinFree(),
  ];
}

/** @type {(before: TableConfig, after: TableConfig) => string} */
function difference(before, after) {
  const old = terms(before);
  return terms(after)
    .filter((term) => term && !old.includes(term))
    .join("; ");
}

export class ChangeNotice {
  node = el("p.change", { role: "status" });
  /** @type {TableConfig} */
  #config;
  #applied = { text: "", round: "" };

  /** @param {import("./view.js").View} view A change stays in sight until its first round is over. */
  draw({ config, nextConfig, round }) {
    const changed = difference(this.#config ?? config, config);
    if (changed) this.#applied = { text: words.changed({ terms: changed }), round };
    this.#config = config;
    const coming = nextConfig && difference(config, nextConfig);
    const past = this.#applied.round === round ? this.#applied.text : "";
    write(this.node, coming ? words.coming({ terms: coming }) : past);
  }
}
