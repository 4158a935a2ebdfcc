// Bringing money to a table: a seat of the player's choice, a pool's choice, or a top-up.

import { amountForm } from "./amount.js";
import { balanceOf, readWallet } from "./balance.js";
import { dialog, el, refill } from "./dom.js";
import { depositLink, remedyFor } from "./exits.js";
import { leftOf, limitLine, tightestLimit } from "./limits.js";
import { clamp, money } from "./money.js";
import { explain, owedOnReturn } from "./notices.js";
import { describe, isPaying, lastPayment, pay, payments, whyUnpaid } from "./payment.js";
import { barring, readPlayer } from "./standing.js";
import { addressOf, seatAt } from "./view.js";
import { common } from "./words/common.js";
import { paying as words } from "./words/paying.js";

/** @import { PlayerSeat, TableConfig, Update } from "./messages.js" */
/** @import { Order } from "./payment.js" */

const USUAL_BETS = 10n;

/**
 * Within the table's limits, and within the funds unless those are below them or unknown.
 * @type {(config: TableConfig, funds: bigint | null) => bigint}
 */
export function usualBuyIn({ maxBet, minBuyIn, maxBuyIn }, funds) {
  const [least, most] = [BigInt(minBuyIn), BigInt(maxBuyIn)];
  return clamp(BigInt(maxBet) * USUAL_BETS, least, clamp(funds ?? most, least, most));
}

/** @type {(poolId: string, config: TableConfig, amount: bigint) => Order} */
export function poolOrder(poolId, { name, currency }, amount) {
  return { method: "QuickSeat", request: { poolId, amount: String(amount), currency }, name };
}

/** @param {Update} update */
export function goToSeat(update) {
  location.hash = addressOf(update.table.tableId);
}

/** @type {(poolId: string, config: TableConfig) => void} */
export function openQuickSeat(poolId, config) {
  ask(config, undefined, (amount) => poolOrder(poolId, config, amount), goToSeat);
}

/**
 * Asks how much to sit down with or, from a seat, to add.
 * @param {any} view As `readUpdate` gives it.
 * @param {number | undefined} seat
 * @param {(update: Update) => void} hear Gets the table's answer.
 */
export function openBuyIn(view, seat, hear) {
  const { tableId, config } = view;
  const { currency, pool, name } = config;
  const own = seatAt(view, view.me);
  if (pool && !own) return openQuickSeat(pool.poolId, config);
  /** @type {(amount: bigint) => Order} */
  const orderOf = (amount) => ({
    method: own ? "TopUp" : "Sit",
    request: { tableId, amount: String(amount), currency, ...(!own && { seat }) },
    name,
  });
  ask(config, own, orderOf, hear);
}

/**
 * @param {TableConfig} config
 * @param {Pick<PlayerSeat, "stack" | "pending"> | undefined} own
 * @param {(amount: bigint) => Order} orderOf
 * @param {(update: Update) => void} hear
 */
function ask(config, own, orderOf, hear) {
  const { currency, minBet, maxBet, minBuyIn, maxBuyIn } = config;
  const [earlier, body] = [el("p.earlier", { role: "status" }), el("div")];
  const trouble = el("p.trouble", { role: "alert" });
  const box = dialog(own ? words.topUp() : words.takeSeat(), earlier, body, trouble);

  /** @param {bigint} amount */
  async function send(amount) {
    if (isPaying()) return;
    body.inert = true;
    refill(earlier);
    refill(trouble, el("span.faint", words.paying()));
    try {
      const update = await pay(orderOf(amount), () => box.open);
      box.close();
      if (update) hear(update);
    } catch (error) {
      const owed = owedOnReturn(error);
      const bring = owed && words.choose({ amount: money(owed, currency) });
      const cure = owed ? el("button", { onclick: () => offer(owed) }, bring) : remedyFor(error);
      refill(trouble, el("span.failed", whyUnpaid(error, currency)), cure);
      body.inert = false;
      body.querySelector("input")?.focus();
    }
  }

  /** @param {bigint} [wish] */
  async function offer(wish) {
    refill(earlier, lastPayment() && describe(lastPayment()));
    refill(trouble);
    if (isPaying()) {
      // Whoever came to pay again must first see that they need not.
      const tell = () => refill(earlier, lastPayment() && describe(lastPayment()));
      payments.addEventListener("change", tell, { once: true });
      return;
    }
    refill(body, el("p.faint", common.loading()));
    try {
      const [wallet, player] = await Promise.all([readWallet(currency), readPlayer()]);
      const limit = tightestLimit(player, currency);
      refill(body, barring(player) ?? choice(balanceOf(wallet), limit, wish));
      body.querySelector("input")?.select();
      body.querySelector("input")?.focus();
    } catch (error) {
      const again = el("button", { onclick: () => offer(wish) }, words.tryAgain());
      refill(body);
      refill(trouble, el("span.failed", explain(error)), again);
    }
  }

  /** @type {(balance: bigint | null, limit?: import("./messages.js").LimitInUse, wish?: bigint) => unknown[]} */
  function choice(balance, limit, wish) {
    const room = BigInt(maxBuyIn) - BigInt(own?.stack ?? 0) - BigInt(own?.pending ?? 0);
    const least = own ? 1n : BigInt(minBuyIn);
    const affordable = clamp(balance ?? room, 0n, room);
    const most = limit ? clamp(leftOf(limit), 0n, affordable) : affordable;
    const holds =
      balance === null ? words.noBalance() : words.holds({ amount: money(balance, currency) });
    const facts = [el("p", holds), limit && limitLine(limit)];
    if (room < least) return [el("p", words.stackFull())];
    if (most < least) {
      const why = words.leastIs({ amount: money(least, currency) });
      return [facts, el("p.trouble", el("span", why), affordable < least && depositLink())];
    }
    const start = wish ?? (own ? BigInt(minBet) * USUAL_BETS : usualBuyIn(config, balance));
    const [label, withAmount] = own ? [words.add(), words.addSum] : [words.sit(), words.sitWith];
    /** @param {string} amount */
    const labelWith = (amount) => withAmount({ amount });
    const range = { least, most, step: BigInt(maxBet), start, currency };
    return [facts, amountForm({ label, labelWith, ...range, primary: true, send })];
  }

  offer();
}
