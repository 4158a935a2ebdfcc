// A table's rules in plain words.

import { dialog, el } from "./dom.js";
import { cardName } from "./lib/index.js";
import { figure, money } from "./money.js";

const FACE_DOWN = {
  one: "You may draw a card face down. Your hidden card is turned up first, so you hide only one.",
  all: "You may draw cards face down, at the price of turning up your first card.",
};
const SPLIT = {
  equal: "Two pictures may be split into two hands, with the same stake on each.",
  at_least: "Two pictures may be split into two hands. The new one stakes as much, or more.",
};
const TIES = {
  banker: "Ties go to the banker.",
  stand_off: "On a tie, your stake comes back.",
  stand_off_except_5: "A tie on 5 goes to the banker. On any other tie, your stake comes back.",
};
const BANK_PASSES = {
  any: "Win with any 7½ and the bank is yours, if you can fund it.",
  two_card: "Win with 7½ in two cards and the bank is yours, if you can fund it.",
  suited: "Win with a seven and a picture of one suit and the bank is yours, if you can fund it.",
  never: "No hand wins the bank.",
};

export function stakes({ minBet, maxBet, currency }) {
  return `${figure(minBet, currency)} to ${money(maxBet, currency)}`;
}

export function duration(ms) {
  const [count, unit] =
    ms % 60_000 || ms < 120_000 ? [ms / 1000, "second"] : [ms / 60_000, "minute"];
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

export function gameName({ rules: { preset } }) {
  return `${preset[0].toUpperCase()}${preset.slice(1)} rules`;
}

export function highlights({ rules, houseBanked }) {
  return [
    houseBanked && "House banks",
    rules.openDeal && "Open cards",
    rules.royalBonus && "Royal pays 3 to 2",
    rules.twoCardBonus && "Two-card 7½ pays double",
    rules.wild !== "none" && `Wild ${cardName(rules.wild)}`,
    rules.pairOfSevens && "Two sevens pay triple",
    rules.split !== "none" && "Splits",
    rules.faceDown !== "none" && "Face-down draws",
    rules.betAfterCard && "Bet after your card",
    rules.raiseOnDraw && "Raises",
    rules.bankSale && !houseBanked && "Bank for sale",
    rules.rakeBps > 0 && `${rules.rakeBps / 100}% rake`,
  ].filter(Boolean);
}

export function openRules(config) {
  const sections = { "The game": play, Winning: winning, "The bank": bank, Time: time };
  dialog(
    gameName(config),
    Object.entries(sections).map(([title, lines]) => [
      el("h3", title),
      el(
        "ul",
        lines(config)
          .filter(Boolean)
          .map((line) => el("li", line)),
      ),
    ]),
  );
}

function play(config) {
  const { rules } = config;
  const wildValues = rules.wild === "7d" ? "1 to 7" : "½, or 1 to 7";
  const pass = config.pool?.ownerId ? "" : ", or pass";
  const first = rules.openDeal ? "face up, as the banker does" : "face down";
  return [
    "You play against the banker. Get closer to 7½ than they do, without going over.",
    "An ace counts 1, and 2 to 7 their number. The pictures (jack, horse and king) count ½.",
    `Bet ${stakes(config)}${pass}. You get one card ${first}, then draw until you stand.`,
    rules.mustDraw && "You must draw while below the banker's first card, and on 5 against a 5.",
    rules.mustDraw &&
      rules.wild !== "none" &&
      "A lone wild card counts 7 and must draw, for you and for the banker.",
    rules.betAfterCard &&
      "The minimum buys your first card. Having seen it, name your whole stake.",
    rules.raiseOnDraw && "You may raise your stake as you draw.",
    rules.wild !== "none" &&
      `The ${cardName(rules.wild)} is wild. It counts ${wildValues}, whichever is best for you.`,
    FACE_DOWN[rules.faceDown],
    SPLIT[rules.split],
    rules.exchangeFour && "If your first card is a four, you may exchange it once, before drawing.",
  ];
}

function winning({ rules }) {
  const wildPicture = !["none", "7d"].includes(rules.wild);
  return [
    "Over 7½ you are bust, and lose your stake at once. You never lose more than your stake.",
    "If your hand is higher than the banker's, or the banker busts, you win as much as you staked.",
    rules.twoCardBonus && "7½ in two cards beats a longer 7½, and wins double.",
    rules.royalBonus &&
      "7½ in two cards with the wild is a royal. It beats any other 7½, and wins 3 to 2, rounded down.",
    rules.pairOfSevens && "A pair of sevens is not bust. It is the best hand, and wins triple.",
    rules.pairOfSevens && wildPicture && "The wild card makes that pair with a seven or a picture.",
    TIES[rules.ties],
    rules.rakeBps > 0 && `The operator takes ${rules.rakeBps / 100}% of each hand's winnings.`,
  ];
}

function bank({ rules, houseBanked, maxBankPrice, currency }) {
  const standsOn = String(rules.bankerStandsOn).replace(/^0?\.5|\.5/, "½");
  if (houseBanked) return [`The house always banks. It draws below ${standsOn}, and then stands.`];
  return [
    "One player banks, plays last, and pays every win. The first banker is chosen by lot.",
    BANK_PASSES[rules.bankPassesOn],
    rules.pairOfSevens &&
      ["any", "two_card"].includes(rules.bankPassesOn) &&
      "A winning pair of sevens takes it too.",
    rules.bankerCalls &&
      "The banker may call one hand and settle it, then draw on against the rest.",
    rules.bankSale &&
      `Between rounds the banker may sell the bank, for up to ${money(maxBankPrice, currency)}.`,
    `A banker out of time draws below ${standsOn}, and then stands. You may refuse the bank.`,
  ];
}

function time({ timeLimits, rules, pool, maxIdleRounds, rejoinMs = 0 }) {
  const [bet, turn] = [timeLimits.betMs, timeLimits.turnMs].map(duration);
  return [
    pool?.ownerId
      ? `Bet when you like. After ${duration(timeLimits.awayMs)} without a bet, you are cashed out.`
      : `You have ${bet} to bet, or you pass.`,
    `You have ${turn} for each move, or you ${rules.mustDraw ? "draw what you must and " : ""}stand.`,
    "Run out of time in three rounds running and you are sat out.",
    maxIdleRounds && `Neither bet nor bank for ${maxIdleRounds} rounds and you are cashed out.`,
    Number(rejoinMs) &&
      `If you return within ${duration(rejoinMs)}, you must bring the stack that you left with.`,
    "You may leave at any moment. A bet that is down is played as if your time had run out.",
  ];
}
