// What has just happened at the table, in words.

import { cardWords } from "./cards.js";
import { HIDDEN } from "./lib/index.js";
import { figure } from "./money.js";
import { receivedWords, whyWords } from "./outcome.js";
import { gainOf } from "./round.js";
import { story as words } from "./words/story.js";

/**
 * The table as it was when an event happened, which a view may be well ahead of.
 * @typedef {object} Scene
 * @property {import("./messages.js").TableConfig} config
 * @property {number | null} me
 * @property {(seat: number) => string} nameAt
 * @property {import("./round.js").Round} round It has heard the event.
 * @property {bigint} stakeBefore What a bettor had down already.
 */

const OF_A_HAND = ["cardDealt", "handShown", "stakeRaised", "fourExchanged", "stood", "handSettled"];

/** @type {(event: import("./messages.js").Event, scene: Scene) => string} Empty if it is no news. */
export function tell(event, scene) {
  const [kind, fields = {}] = /** @type {[string, any]} */ (Object.entries(event)[0] ?? []);
  const line = sentence(kind, fields, scene) || "";
  const isSplit = OF_A_HAND.includes(kind) && scene.round.handsOf(fields.seat ?? 0).length > 1;
  return isSplit ? words.ofHand({ hand: (fields.hand ?? 0) + 1, line }) : line;
}

/** @type {(kind: string, fields: any, scene: Scene) => string | false | undefined} */
function sentence(kind, fields, { config, me, nameAt, round, stakeBefore }) {
  const { seat = 0, card } = fields;
  /** @param {bigint | string} amount */
  const sum = (amount) => figure(amount, config.currency);
  /** @type {(key: string, values?: object, who?: number) => string} A key has a twin for "you". */
  const does = (key, values = {}, who = seat) =>
    words[who === me ? `${key}You` : key]({ name: nameAt(who), ...values });
  const stake = { stake: sum(fields.stake) };
  switch (kind) {
    case "seatTaken":
    case "toppedUp":
      return does(kind, { amount: sum(fields.amount) });
    case "seatLeft":
      return [does(kind, { amount: sum(fields.stack) }), words[fields.cause]?.()].join(" ").trim();
    case "seatChanged":
      return fields.sittingOut && !fields.leaving && does("sitsOut");
    case "roundStarted":
      return does(kind, { round: fields.round }, fields.banker ?? 0);
    case "betPlaced":
      if (!stakeBefore) return does(kind, stake);
      return does(BigInt(fields.stake) === stakeBefore ? "keepsStake" : "namesStake", stake);
    case "passed":
    case "stood":
      return does(kind);
    case "cardDealt":
      return card === HIDDEN ? does("getsHidden") : does(kind, { card: cardWords(card) });
    case "fourExchanged":
      return does(kind, { card: cardWords(card) });
    case "handShown":
      return does(kind, { cards: fields.cards.map(cardWords).join(", ") });
    case "stakeRaised":
    case "handSplit":
      return does(kind, { ...stake, hand: (fields.hand ?? 0) + 1 });
    case "handSettled": {
      const hand = round.handAt(fields);
      const [gain, { rake }] = [gainOf(hand.settled), hand.settled];
      const key = gain > 0n ? (rake ? "winsRaked" : "wins") : gain ? "loses" : "getsBack";
      const lead = does(key, { ...stake, net: sum(gain), gross: sum(gain + rake), rake: sum(rake) });
      const banked = gain < 0n && rake > 0n && receivedWords(hand, config.currency, true);
      return [lead, whyWords(config.rules, hand), banked].filter(Boolean).join(" ");
    }
    case "roundEnded": {
      if (fields.void) return words.roundVoid({ round: fields.round });
      if (me === null || !round.settledFor(me).length) return "";
      const net = round.netOf(me);
      const say = net > 0n ? words.roundUp : net ? words.roundDown : words.roundEven;
      return say({ round: fields.round, net: sum(net < 0n ? -net : net) });
    }
    case "bankMoved":
      if (fields.seat === undefined) return words.noBanker();
      return does({ BANK_CAUSE_SOLD: "buysBank", BANK_CAUSE_WON: "winsBank" }[fields.cause] ?? kind);
    case "bankOffered":
      return does(kind, { price: sum(fields.price) }, fields.buyer ?? 0);
    case "offerEnded":
      return words[fields.end]?.({ price: sum(fields.offer?.price) });
    case "timedOut":
      return fields.seats?.map((late) => does(kind, {}, late)).join(" ");
    case "packReshuffled":
    case "deadlineRenewed":
      return words[kind]();
    case "pauseChanged":
      return fields.paused ? words.paused() : words.resumed();
    case "waitsForBank":
      return fields.waiting ? does(kind, { needed: sum(fields.bankNeeds) }) : does("dealtIn");
    case "settingsChanged":
      return fields.afterRound ? words.termsNext() : words.termsNow();
    case "controlled": {
      const say = {
        void_round: words.operatorVoids,
        change_table: words.operatorChanges,
        unseat_player: words.operatorUnseats,
      };
      return say[fields.what]?.({ reason: fields.reason ?? "" });
    }
  }
}
