// Bringing money to a table: a seat of the player's choice, a pool's choice, or a top-up.

import { amountForm } from "./amount.js";
import { dialog, el, refill } from "./dom.js";
import { clamp, figure, money } from "./money.js";
import { explain, owedOnReturn } from "./notices.js";
import { service } from "./service.js";
import { addressOf, seatAt } from "./view.js";
import { balanceIn } from "./wallet.js";

const USUAL_BETS = 10n;

/** Within the table's limits, and within the balance unless that is below them. */
export function usualBuyIn({ maxBet, minBuyIn, maxBuyIn }, balance) {
  const least = BigInt(minBuyIn);
  return clamp(BigInt(maxBet) * USUAL_BETS, least, clamp(balance, least, BigInt(maxBuyIn)));
}

/** Goes to the table that the pool chooses. */
export async function quickSeat(poolId, amount, currency) {
  const { update } = await service.call("QuickSeat", { poolId, amount, currency });
  location.hash = addressOf(update.table.tableId);
}

export function openQuickSeat(poolId, config) {
  return ask(config, undefined, (amount) => quickSeat(poolId, amount, config.currency));
}

/** Asks how much to sit down with or, from a seat, to add. `hear` gets the table's answer. */
export function openBuyIn(view, seat, hear) {
  const { currency, pool } = view.config;
  const own = seatAt(view, view.me);
  if (pool && !own) return openQuickSeat(pool.poolId, view.config);
  return ask(view.config, own, async (amount) => {
    const request = { tableId: view.tableId, amount, currency };
    const sent = own ? service.call("TopUp", request) : service.call("Sit", { ...request, seat });
    hear((await sent).update);
  });
}

async function ask(config, own, buy) {
  const { currency, minBet, maxBet, minBuyIn, maxBuyIn } = config;
  const [body, trouble] = [el("div"), el("p.failed", { role: "alert" })];
  const box = dialog(own ? "Top up" : "Take a seat", body, trouble);
  const complain = (error) => (trouble.textContent = explain(error, currency));

  async function pay(amount) {
    body.inert = true;
    try {
      await buy(amount);
      box.close();
    } catch (error) {
      complain(error);
      if (owedOnReturn(error)) await offer(owedOnReturn(error)).catch(complain);
    }
    body.inert = false;
  }

  async function offer(wish) {
    const balance = await balanceIn(currency);
    const room = BigInt(maxBuyIn) - BigInt(own?.stack ?? 0) - BigInt(own?.pending ?? 0);
    const [least, most] = [own ? 1n : BigInt(minBuyIn), clamp(balance, 0n, room)];
    const usual = own ? BigInt(minBet) * USUAL_BETS : usualBuyIn(config, balance);
    const typed = figure(wish ?? usual, currency);
    const label = own ? "Add" : "Sit down with";
    const form = { label, least, most, step: BigInt(maxBet), typed, currency, primary: true };
    const why =
      room < least ? "Your stack is as large as this table allows." : "That is too little.";
    refill(
      body,
      el("p", `Your wallet holds ${money(balance, currency)}.`),
      most < least ? el("p", why) : amountForm({ ...form, send: pay }),
    );
    body.querySelector("input")?.focus();
  }

  await offer().catch(complain);
}
