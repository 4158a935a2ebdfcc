// Sends buy-ins and top-ups, one at a time. A payment is written down before it is sent, and the
// very same request is sent until the service says what became of it, so it is charged at most once.

import { refreshBalance } from "./balance.js";
import { uuid } from "./lib/bytes.js";
import { SetteError } from "./lib/index.js";
import { money } from "./money.js";
import { explain, pin, unpin } from "./notices.js";
import { service } from "./service.js";
import { keep, kept } from "./session.js";
import { noteCurrency, noteRound } from "./tally.js";
import { sleep } from "./times.js";
import { paying as words } from "./words/paying.js";

/**
 * @typedef {object} Order
 * @property {"QuickSeat" | "Sit" | "TopUp"} method
 * @property {{amount: string, currency: string, tableId?: string, poolId?: string, seat?: number}} request
 * @property {string} name That of the table or the pool.
 */
/**
 * @typedef {object} Outcome
 * @property {import("./messages.js").Update} [update]
 * @property {{code?: any, reason?: string, message?: string}} [refusal]
 * @property {boolean} [wasSeated] The pool gave back a seat, and took nothing.
 */
/** @typedef {Order & {playerId: string, outcome?: Outcome}} Payment */

// Most payments are over before a notice of them could be read.
const QUIET_MS = 700;
const PAUSE_MS = 1000;

/** Has a `change` whenever a payment begins or ends, and a `settled` when it ends. */
export const payments = new EventTarget();
let playerId = "";
let signedIn = AbortSignal.abort();

/** @returns {Payment | null} One that is pending, or that ended while nobody was looking. */
export function lastPayment() {
  const { payment } = kept();
  return payment && payment.playerId === playerId ? payment : null;
}

export function isPaying() {
  return Boolean(lastPayment() && !lastPayment().outcome);
}

/** @type {(id: string | undefined, signal: AbortSignal) => void} */
export function resumePayment(id, signal) {
  [playerId, signedIn] = [id ?? "", signal];
  show();
  const payment = isPaying() && lastPayment();
  // After the opening stacks are counted, or the result could hold this payment twice.
  if (payment) noteRound().then(() => (signal.aborted ? null : settle(payment, () => false)));
}

/**
 * @param {Order} order
 * @param {() => boolean} isWatched Whether the caller can still show the outcome. If not, it is pinned.
 * @returns {Promise<import("./messages.js").Update | null>} Null if nothing is left for the caller to do.
 */
export async function pay(order, isWatched) {
  if (isPaying()) return null;
  const stamps = { requestId: uuid(), issuedMs: String(service.nowMs()) };
  const payment = { ...order, request: { ...order.request, ...stamps }, playerId };
  unpin("payment");
  keep({ payment });
  payments.dispatchEvent(new Event("change"));
  setTimeout(show, QUIET_MS);
  const outcome = await settle(payment, isWatched);
  if (outcome?.refusal) throw new SetteError(outcome.refusal);
  return outcome?.update ?? null;
}

/** @type {(payment: Payment) => string} */
export function describe({ method, request: { amount, currency }, name, outcome }) {
  const values = { amount: money(amount, currency), table: name };
  const isTopUp = method === "TopUp";
  if (!outcome) return (isTopUp ? words.topUpPending : words.buyInPending)(values);
  if (outcome.wasSeated) return words.wasSeated(values);
  if (!outcome.refusal) return (isTopUp ? words.topUpPaid : words.buyInPaid)(values);
  if (outcome.refusal.code === "internal") return words.inDoubt(values);
  const why = whyUnpaid(new SetteError(outcome.refusal), currency);
  return `${(isTopUp ? words.topUpUnpaid : words.buyInUnpaid)(values)} ${why}`;
}

/** @type {(error: SetteError, currency: string) => string} */
export function whyUnpaid(error, currency) {
  // The service remembers an accepted payment for ever, so this one was never accepted.
  if (error.reason === "REQUEST_EXPIRED") return words.expired();
  return error.code === "internal" ? words.lookFirst() : explain(error, currency);
}

/** @type {(payment: Payment, isWatched: () => boolean) => Promise<Outcome | null>} */
async function settle(payment, isWatched) {
  const outcome = await send(payment, signedIn);
  if (!outcome) return null;
  const { refusal, wasSeated } = outcome;
  const isShown = isWatched();
  keep({ payment: isShown ? null : { ...payment, outcome: { refusal, wasSeated } } });
  show();
  // Even a refusal may leave money on its way back.
  refreshBalance();
  noteCurrency(payment.request.currency);
  payments.dispatchEvent(new Event("settled"));
  payments.dispatchEvent(new Event("change"));
  return isShown ? outcome : null;
}

/** @type {(order: Order, signal: AbortSignal) => Promise<Outcome | null>} */
async function send({ method, request }, signal) {
  while (!signal.aborted) {
    try {
      const { update } = await service.call(method, request, { signal });
      return { update, wasSeated: method === "QuickSeat" && !update.changes };
    } catch (error) {
      // It stays written down, and the player's next sign-in finds out.
      if (signal.aborted || error.code === "unauthenticated") break;
      const { code, reason, message } = error;
      if (!error.mayPass) return { refusal: { code, reason, message } };
      await sleep(PAUSE_MS + error.retryAfterMs);
    }
  }
  return null;
}

function show() {
  const payment = !signedIn.aborted && lastPayment();
  if (!payment) return unpin("payment");
  pin("payment", () => [describe(payment)], payment.outcome ? () => keep({ payment: null }) : null);
}
