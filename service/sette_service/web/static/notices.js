// Telling the player what went wrong, and what they can do about it.

import { SetteError } from "./lib/index.js";
import { money } from "./money.js";

const SHOWN_MS = 8000;
const TOO_LATE = "The table had already moved on, so that did not count.";
const WORDS = {
  WALLET_SHORT: "Your wallet does not hold that much.",
  STACK_SHORT: "Your stack is too short for that. Stake less, or top up.",
  BANK_SHORT: "The bank cannot cover that much. Try a smaller stake.",
  BANK_UNFUNDED: "The bank lacks the money for that just now.",
  BELOW_MINIMUM: "That is less than this table allows.",
  ABOVE_MAXIMUM: "That is more than this table allows.",
  SEAT_TAKEN: "Someone has just taken that seat. Try another.",
  TABLE_FULL: "The table has just filled up. You can watch, or try another.",
  TABLE_CLOSED: "This table has closed. Stacks go back to their wallets.",
  UNKNOWN_TABLE: "There is no such table. The lobby lists those that are open.",
  UNKNOWN_POOL: "There is no such game. The lobby lists those that are open.",
  POOL_CLOSED: "This game has closed. The lobby lists those that are open.",
  SEAT_LEAVING: "You are still leaving your seat. Try again when its round is over.",
  REJOIN_SHORT: "You left a moment ago with more. Bring as much back, or come again later.",
  MUST_DRAW: "The rules make this hand draw.",
  PAUSED: "Play is paused for now. Your stack is safe.",
  PLAYER_BARRED: "Your account is closed to new play. You can finish a hand and leave.",
  LIMIT_REACHED: "That would pass one of your limits. Your wallet or your casino shows them.",
  PLATFORM_FAILED:
    "The casino did not confirm the payment. Whatever it took is being returned. Try again soon.",
  NOT_LAUNCHED: "The casino has not opened this game for you. Open it from the casino again.",
  NO_SUCH_OFFER: "That offer is no longer open.",
  WRONG_ROUND: TOO_LATE,
  WRONG_PHASE: TOO_LATE,
  WRONG_COMMITMENT: TOO_LATE,
  DECISION_OVER: TOO_LATE,
  NOT_YOUR_TURN: TOO_LATE,
  REQUEST_EXPIRED: "That took too long to arrive. Look at the table before you try again.",
  TOKEN_EXPIRED: "Your sign-in has expired. Sign in again to carry on where you were.",
  TOKEN_MISSING: "That is not a token. Paste the whole of it.",
  TOKEN_INVALID: "That token is not valid here. Check that you pasted the whole of it.",
  WRONG_AUDIENCE: "That token was made for another service.",
  WRONG_ROLE: "This token may watch, but only a player's can do that.",
  BOOK_QUARANTINED: "This has been stopped for a check. Your money is kept as it was.",
  INTERNAL: "Something went wrong on our side. Please try again.",
};

/** The least buy-in that a `REJOIN_SHORT` names, or null. */
export function owedOnReturn({ reason, message }) {
  const named = reason === "REJOIN_SHORT" && /\bbring (\d+)/.exec(message);
  return named ? BigInt(named[1]) : null;
}

/** With the `currency` of a buy-in, it can name the amount that would do. */
export function explain(error, currency = "") {
  if (!(error instanceof SetteError)) {
    reportError(error);
    return "Something went wrong in this page. Reloading it is safe.";
  }
  if (error.code === "unavailable") {
    return "The service is out of reach. When it is back, look before you try again.";
  }
  if (currency && owedOnReturn(error)) {
    const owed = money(owedOnReturn(error), currency);
    return `You left a moment ago with more. Bring at least ${owed}, or come again later.`;
  }
  return WORDS[error.reason] ?? `That was refused: ${error.message}.`;
}

let timer;

export function notify(error) {
  announce(explain(error));
}

/** @param {string} words */
export function announce(words) {
  const notice = document.getElementById("notice");
  notice.textContent = words;
  clearTimeout(timer);
  timer = setTimeout(() => (notice.textContent = ""), SHOWN_MS);
}
