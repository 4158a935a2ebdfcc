// A table's rules in plain words.

import { cardWords } from "./cards.js";
import { dialog, el } from "./dom.js";
import { locale } from "./language.js";
import { figure, money } from "./money.js";
import { percent, returnToPlayer } from "./odds.js";
import { isPicture, points } from "./score.js";
import { common } from "./words/common.js";
import { words } from "./words/rules.js";

/** @import { GetOddsRequest, TableConfig } from "./messages.js" */
/** @typedef {(config: TableConfig) => (string | false | 0 | undefined)[]} Lines */

const PRESETS = {
  basic: words.basic,
  italian: words.italian,
  spanish: words.spanish,
  brazilian: words.brazilian,
  casino: words.casino,
};
const FACE_DOWN = { one: words.faceDownOne, all: words.faceDownAll };
const SPLIT = { equal: words.splitEqual, at_least: words.splitAtLeast };
const TIES = {
  banker: words.tiesBanker,
  stand_off: words.tiesBack,
  stand_off_except_5: words.tiesExceptFive,
};
const BANK_PASSES = {
  any: words.passesAny,
  two_card: words.passesTwoCard,
  suited: words.passesSuited,
  never: words.passesNever,
};

/** @param {TableConfig} config */
export function stakes({ minBet, maxBet, currency }) {
  return words.range({ least: figure(minBet, currency), most: money(maxBet, currency) });
}

/** @param {number | string} time In milliseconds. */
export function duration(time) {
  const ms = Number(time);
  const [count, unit] =
    ms % 60_000 || ms < 120_000 ? [ms / 1000, "second"] : [ms / 60_000, "minute"];
  return count.toLocaleString(locale(), { style: "unit", unit, unitDisplay: "long" });
}

/** @type {(config: TableConfig) => string} */
export function gameName({ rules: { preset } }) {
  return (PRESETS[preset] ?? common.game)();
}

/** @type {(config: TableConfig) => string[]} */
export function highlights({ rules, houseBanked }) {
  return [
    houseBanked && words.tagHouse(),
    rules.openDeal && words.tagOpen(),
    rules.royalBonus && words.tagRoyal(),
    rules.twoCardBonus && words.tagTwoCard(),
    rules.wild !== "none" && words.tagWild({ card: cardWords(rules.wild) }),
    rules.pairOfSevens && words.tagSevens(),
    rules.split !== "none" && words.tagSplit(),
    rules.faceDown !== "none" && words.tagFaceDown(),
    rules.betAfterCard && words.tagLateBet(),
    rules.raiseOnDraw && words.tagRaise(),
    rules.bankSale && !houseBanked && words.tagSale(),
    rules.rakeBps > 0 && words.tagRake({ share: percent(rules.rakeBps / 100) }),
  ].filter(Boolean);
}

/**
 * @param {TableConfig} config
 * @param {GetOddsRequest} [game] Whose return to give; by default the table or pool that is open.
 */
export function openRules(config, game = openGame()) {
  /** @type {(title: string, lines: Lines) => HTMLElement[]} */
  const section = (title, lines) => [
    el("h3", title),
    el("ul", ...lines(config).map((line) => line && el("li", line))),
  ];
  dialog(
    gameName(config),
    section(words.play(), play),
    section(words.winning(), winning),
    returnToPlayer(game, config.houseBanked),
    section(words.bank(), bank),
    section(words.time(), time),
  );
}

/** @returns {GetOddsRequest} */
function openGame() {
  const address = new URLSearchParams(location.hash.slice(1));
  return address.get("table") ? { tableId: address.get("table") } : { poolId: address.get("pool") };
}

/** @type {Lines} */
function play(config) {
  const { rules } = config;
  const hasWild = rules.wild !== "none";
  const bet = (config.pool?.ownerId ? words.bet : words.betOrPass)({ stakes: stakes(config) });
  const wild = isPicture(rules.wild) ? words.wildPicture : words.wildSeven;
  return [
    words.aim(),
    words.values(),
    `${bet} ${rules.openDeal ? words.openDeal() : words.closedDeal()}`,
    rules.mustDraw && words.mustDraw(),
    rules.mustDraw && hasWild && words.loneWild(),
    rules.betAfterCard && words.lateBet(),
    rules.raiseOnDraw && words.raise(),
    hasWild && wild({ card: cardWords(rules.wild) }),
    FACE_DOWN[rules.faceDown]?.(),
    SPLIT[rules.split]?.(),
    rules.exchangeFour && words.exchange(),
  ];
}

/** @type {Lines} */
function winning({ rules }) {
  return [
    words.bust(),
    words.evenMoney(),
    rules.twoCardBonus && words.twoCard(),
    rules.royalBonus && words.royal(),
    rules.pairOfSevens && words.sevens(),
    rules.pairOfSevens && isPicture(rules.wild) && words.wildSevens(),
    TIES[rules.ties]?.(),
    rules.rakeBps > 0 && words.rake({ share: percent(rules.rakeBps / 100) }),
  ];
}

/** @type {Lines} */
function bank({ rules, houseBanked, maxBankPrice, currency }) {
  const total = points(rules.bankerStandsOn * 2);
  if (houseBanked) return [words.houseBanks({ total })];
  return [
    words.playerBanks(),
    BANK_PASSES[rules.bankPassesOn]?.(),
    rules.pairOfSevens && ["any", "two_card"].includes(rules.bankPassesOn) && words.passesSevens(),
    rules.bankerCalls && words.calls(),
    rules.bankSale && words.sale({ price: money(maxBankPrice, currency) }),
    words.lateBanker({ total }),
  ];
}

/** @type {Lines} */
function time({ timeLimits, rules, pool, maxIdleRounds, rejoinMs = 0 }) {
  return [
    pool?.ownerId
      ? words.betAtLeisure({ time: duration(timeLimits.awayMs) })
      : words.betInTime({ time: duration(timeLimits.betMs) }),
    (rules.mustDraw ? words.moveOrDraw : words.moveInTime)({ time: duration(timeLimits.turnMs) }),
    words.satOut(),
    maxIdleRounds > 0 && words.idle({ count: maxIdleRounds }),
    Number(rejoinMs) > 0 && words.rejoin({ time: duration(rejoinMs) }),
    words.leave(),
  ];
}
