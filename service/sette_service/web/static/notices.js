// Telling the player what went wrong, and what they can do about it.

import { el, refill } from "./dom.js";
import { SetteError } from "./lib/index.js";
import { money } from "./money.js";
import { refusals as words } from "./words/refusals.js";
import { shell } from "./words/shell.js";

const SHOWN_MS = 8000;
/** Reasons that are all one to a player. Any other has a phrase under its own name. */
const ALIKE = {
  tooLate: "WRONG_ROUND WRONG_PHASE WRONG_COMMITMENT DECISION_OVER NOT_YOUR_TURN CUT_CLOSED",
  notAllowed: "NOT_THE_BANKER NOT_IN_RULES HAND_NOT_ELIGIBLE WRONG_SEAT",
  outOfReach:
    "STORE_UNAVAILABLE CONTENDED WORKER_OUTDATED SHUTTING_DOWN ISSUER_UNAVAILABLE OVERLOADED",
  notUnderstood:
    "MALFORMED_REQUEST MESSAGE_TOO_LARGE INVALID_ID INVALID_TEXT INVALID_CURRENCY INVALID_CUT " +
    "INVALID_PAGE_TOKEN REQUEST_ID_REUSED SEQUENCE_AHEAD",
  notYours: "NOT_YOURS OTHER_BRAND UNKNOWN_BRAND",
  tooMuch: "AMOUNT_OVER_CAP BALANCE_OVER_CAP",
};

/** @type {(error: {reason?: string, message?: string}) => bigint | null} After `REJOIN_SHORT`. */
export function owedOnReturn({ reason, message }) {
  const named = reason === "REJOIN_SHORT" && /\bbring (\d+)/.exec(message);
  return named ? BigInt(named[1]) : null;
}

/**
 * @param {unknown} error
 * @param {string} [currency] That of a buy-in, so as to name the amount that would do.
 * @returns {string}
 */
export function explain(error, currency = "") {
  if (!(error instanceof SetteError)) {
    reportError(error);
    return words.pageFault();
  }
  const { reason, code } = error;
  if (currency && owedOnReturn(error)) {
    return words.bringBack({ amount: money(owedOnReturn(error), currency) });
  }
  const key = Object.keys(ALIKE).find((each) => ALIKE[each].split(" ").includes(reason)) ?? reason;
  if (Object.hasOwn(words, key)) return words[key]();
  return error.mayPass ? words.outOfReach() : words.refused({ reason: reason || code });
}

let timer = 0;

/** @param {unknown} error */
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

/** @type {Map<string, {parts: () => unknown[], onDismiss: (() => void) | null}>} */
const pinned = new Map();

/**
 * Shows a notice under the header until it is dismissed or unpinned.
 * @param {string} key A notice replaces the one with the same key.
 * @param {() => unknown[]} parts A sentence, and then any controls.
 * @param {(() => void) | null} [onDismiss] Null if the player cannot dismiss it.
 */
export function pin(key, parts, onDismiss = () => {}) {
  pinned.set(key, { parts, onDismiss });
  redrawPinned();
}

/** @param {string} key */
export function unpin(key) {
  if (pinned.delete(key)) redrawPinned();
}

export function unpinAll() {
  pinned.clear();
  redrawPinned();
}

export function redrawPinned() {
  const notices = [...pinned].map(([key, { parts, onDismiss }]) => {
    const [sentence, ...controls] = parts();
    const onclick = () => {
      unpin(key);
      onDismiss();
    };
    const dismiss = onDismiss && el("button", { "data-key": key, onclick }, shell.dismiss());
    return el("div", el("p", sentence), controls, dismiss);
  });
  refill(document.getElementById("pinned"), notices);
}
