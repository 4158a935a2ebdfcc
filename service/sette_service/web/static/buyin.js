// Bringing money to a table: a seat of the player's choice, a pool's choice, or a top-up.

import { amountForm } from "./amount.js";
import { balanceOf, readWallet, refreshBalance } from "./balance.js";
import { dialog, el, refill } from "./dom.js";
import { depositLink, remedyFor } from "./exits.js";
import { clamp, figure, money } from "./money.js";
import { explain, owedOnReturn } from "./notices.js";
import { service } from "./service.js";
import { addressOf, seatAt } from "./view.js";

const USUAL_BETS = 10n;

/**
 * Within the table's limits, and within the balance unless that is below them or unknown.
 * @type {(config: import("./messages.js").TableConfig, balance: bigint | null) => bigint}
 */
export function usualBuyIn({ maxBet, minBuyIn, maxBuyIn }, balance) {
  const [least, most] = [BigInt(minBuyIn), BigInt(maxBuyIn)];
  return clamp(BigInt(maxBet) * USUAL_BETS, least, clamp(balance ?? most, least, most));
}

/** Goes to the table that the pool chooses. */
export async function quickSeat(poolId, amount, currency) {
  const { update } = await buyIn("QuickSeat", { poolId, amount, currency });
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
    const sent = own ? buyIn("TopUp", request) : buyIn("Sit", { ...request, seat });
    hear((await sent).update);
  });
}

/** @type {(method: "QuickSeat" | "Sit" | "TopUp", request: object) => Promise<{update?: any}>} */
function buyIn(method, request) {
  // Even a refusal may leave money on its way back.
  return service.call(method, request).finally(() => void refreshBalance());
}

async function ask(config, own, buy) {
  const { currency, minBet, maxBet, minBuyIn, maxBuyIn } = config;
  const [body, trouble] = [el("div"), el("p.trouble", { role: "alert" })];
  const box = dialog(own ? "Top up" : "Take a seat", body, trouble);
  const complain = (error) =>
    refill(trouble, el("span.failed", explain(error, currency)), remedyFor(error));

  async function pay(amount) {
    body.inert = true;
    refill(trouble, el("span.faint", "Paying…"));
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
    const balance = balanceOf(await readWallet(currency));
    const room = BigInt(maxBuyIn) - BigInt(own?.stack ?? 0) - BigInt(own?.pending ?? 0);
    const [least, most] = [own ? 1n : BigInt(minBuyIn), clamp(balance ?? room, 0n, room)];
    const usual = own ? BigInt(minBet) * USUAL_BETS : usualBuyIn(config, balance);
    const typed = figure(wish ?? usual, currency);
    const label = own ? "Add" : "Sit down with";
    const form = { label, least, most, step: BigInt(maxBet), typed, currency, primary: true };
    const why =
      room < least
        ? el("p", "Your stack is as large as this table allows.")
        : el("p.trouble", el("span", "That is too little."), depositLink());
    const holds =
      balance === null
        ? "The casino did not give your balance just now."
        : `Your wallet holds ${money(balance, currency)}.`;
    refill(body, el("p", holds), most < least ? why : amountForm({ ...form, send: pay }));
    body.querySelector("input")?.focus();
  }

  await offer().catch(complain);
}
