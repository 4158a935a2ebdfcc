// The table in words: what is going on now, and what has just happened.

import { HIDDEN, cardName } from "./lib/index.js";
import { figure } from "./money.js";
import { isSolo, mayDo, nameAt, seatAt } from "./view.js";

const LEAVE_CAUSES = {
  LEAVE_CAUSE_AWAY: " after too long without play",
  LEAVE_CAUSE_IDLE: " after too many rounds without a bet",
  LEAVE_CAUSE_TABLE_CLOSED: " as the table closes",
  LEAVE_CAUSE_REMOVED: " at the operator's word",
};
const CONTROLS = { void_round: "voids the round", change_table: "changes the table" };

export function situation(view) {
  const [first] = view.awaited;
  const mine = view.awaited.includes(view.me);
  const playing = mine ? ownTurn(view) : `${nameAt(view, first ?? view.banker)} is playing`;
  const starting = mine ? "You hold the bank" : `${nameAt(view, view.banker)} is about to deal`;
  if (seatAt(view, view.me)?.waitsForBank && !view.closing && !view.paused) {
    return "You wait until a bank can cover you too";
  }
  if (view.offer) {
    const { seller, buyer, price } = view.offer;
    const to = buyer === view.me ? "you" : nameAt(view, buyer);
    const sum = figure(price, view.config.currency);
    return `${does(view, seller, "offer", "offers")} ${to} the bank for ${sum}`;
  }
  const now = {
    PHASE_WAITING: waitingFor(view),
    PHASE_LOTS: "Drawing lots for the bank",
    PHASE_STARTING: isSolo(view) ? "Place your bet" : starting,
    PHASE_BETTING: mine ? "Place your bet" : "Bets are going down",
    PHASE_STAKING: mine ? "Name your whole stake" : "Stakes are being named",
    PHASE_PLAYING: playing,
    PHASE_BANKING: playing,
    PHASE_RESTING: "The next round begins shortly",
    PHASE_PAUSED: "Play is paused. Your stack is safe, and you may leave at any time.",
    PHASE_CLOSED: "This table has closed. Every stack goes back to its wallet.",
  }[view.phase];
  if (view.closing) return `${now}. The table closes after this round.`;
  return view.paused && view.phase !== "PHASE_PAUSED" ? `${now}. A pause follows this round.` : now;
}

function waitingFor(view) {
  const own = seatAt(view, view.me);
  if (own && BigInt(own.stack ?? 0) < BigInt(view.config.minBet)) {
    return "Your stack is below the least bet. Top up to play on";
  }
  if (own?.sittingOut) return "You are sitting out";
  return isSolo(view)
    ? "Waiting for the house to fund the bank"
    : "Waiting for players, or for one who can fund the bank";
}

/** The service says whether the hand may stand. This only finds the words for why not. */
function ownTurn(view) {
  const hand = view.hands.find((each) => each.active);
  if (!hand || !mayDo(view, "DRAW") || mayDo(view, "STAND")) return "Your turn";
  if (String(hand.cards) === view.config.rules.wild) return "You must draw to a lone wild card";
  const banker = view.hands.at(-1);
  return hand.totalHalves < banker.totalHalves
    ? `You must draw: ${hand.rank} is below the banker's ${banker.rank}`
    : `You must draw on ${hand.rank} against the banker's ${banker.rank}`;
}

/** One sentence, or nothing for an event that a player need not hear of. */
export function tell(event, view) {
  const [kind, fields] = Object.entries(event)[0] ?? [];
  const { seat = 0, card, stake, winnings = 0, rake, result, price, buyer = 0 } = fields ?? {};
  const who = (you, they) => does(view, seat, you, they);
  const sum = (amount) => figure(amount, view.config.currency);
  switch (kind) {
    case "seatTaken":
      return `${who("sit", "sits")} down with ${sum(fields.amount)}.`;
    case "toppedUp":
      return `${who("top", "tops")} up by ${sum(fields.amount)}.`;
    case "seatLeft":
      return `Seat ${seat + 1} is given up${LEAVE_CAUSES[fields.cause] ?? ""}, and ${sum(fields.stack)} goes back to its wallet.`;
    case "roundStarted":
      return `Round ${fields.round}. ${does(view, fields.banker ?? 0, "bank", "banks")}.`;
    case "betPlaced":
      return `${who("bet", "bets")} ${sum(stake)}.`;
    case "passed":
      return `${who("pass", "passes")}.`;
    case "cardDealt":
      return `${who("get", "gets")} ${card === HIDDEN ? "a" : "the"} ${cardName(card)}.`;
    case "handShown":
      return `${who("show", "shows")} ${fields.cards.map(cardName).join(", ")}.`;
    case "stakeRaised":
      return `${who("raise", "raises")} to ${sum(stake)}.`;
    case "handSplit":
      return `${who("split", "splits")}, with ${sum(stake)} on the new hand.`;
    case "fourExchanged":
      return `${who("exchange", "exchanges")} the ${cardName(card)}.`;
    case "stood":
      return `${who("stand", "stands")}.`;
    case "packReshuffled":
      return "The discards are shuffled into a new pack.";
    case "handSettled":
      if (result === "RESULT_WON") {
        return `${who("win", "wins")} ${sum(winnings)}${rake ? `, less ${sum(rake)} rake` : ""}.`;
      }
      if (result === "RESULT_BUST")
        return `${who("bust and lose", "busts and loses")} ${sum(stake)}.`;
      if (result === "RESULT_LOST") return `${who("lose", "loses")} ${sum(stake)}.`;
      return `${who("get", "gets")} the stake of ${sum(stake)} back.`;
    case "roundEnded":
      return fields.void && `Round ${fields.round} is void.`;
    case "bankMoved":
      if (fields.seat === undefined) return "Nobody holds the bank.";
      if (fields.cause === "BANK_CAUSE_SOLD") return `${who("buy", "buys")} the bank.`;
      return `${who("take", "takes")} the bank.`;
    case "bankOffered":
      return `The bank is offered to ${buyer === view.me ? "you" : nameAt(view, buyer)} for ${sum(price)}.`;
    case "offerEnded":
      return fields.end === "OFFER_END_DECLINED" && "The offer is declined.";
    case "timedOut":
      return fields.seats
        ?.map((late) => `${does(view, late, "run", "runs")} out of time.`)
        .join(" ");
    case "deadlineRenewed":
      return "The service was held up, so the clock starts again.";
    case "pauseChanged":
      return fields.paused ? "The operator has paused play." : "Play resumes.";
    case "waitsForBank":
      return fields.waiting
        ? `${who("wait", "waits")} until a banker has ${sum(fields.bankNeeds)}, to cover one more.`
        : `${who("are", "is")} dealt in.`;
    case "settingsChanged":
      return fields.afterRound ? "New terms apply from the next round." : "New terms apply now.";
    case "controlled":
      return (
        CONTROLS[fields.what] && `The operator ${CONTROLS[fields.what]}: ${fields.reason ?? ""}`
      );
  }
}

function does(view, seat, you, they) {
  return seat === view.me ? `You ${you}` : `${nameAt(view, seat)} ${they}`;
}
