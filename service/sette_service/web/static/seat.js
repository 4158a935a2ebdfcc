// What a player sends to a table: buy-ins, and actions with their cut.

import { kindOf } from "./actions.js";
import { amountForm } from "./amount.js";
import { nowMs } from "./clock.js";
import { command } from "./connect.js";
import { dialog, el, refill } from "./dom.js";
import { clamp, figure, money } from "./money.js";
import { explain } from "./notices.js";
import { nameAt, seatAt } from "./view.js";
import { balanceIn } from "./wallet.js";
import { cutFor, noteCut } from "./witness.js";

const CARRY_A_CUT = ["START", "BET", "CUT"];
const USUAL_BUY_IN_MAX_BETS = 10n;

async function send(view, method, fields) {
  const request = { tableId: view.tableId, issuedMs: String(nowMs()), ...fields };
  return (await command(`TableService/${method}`, request)).update;
}

export function cutIn(view) {
  return view.legal.find(({ action }) => kindOf(action) === "CUT")?.action;
}

export async function act(view, action) {
  // Whoever takes the seat next, before the deal, replaces its cut.
  if (kindOf(action) === "LEAVE") noteCut(view, { binding: false });
  const cutting = CARRY_A_CUT.includes(kindOf(action)) && cutIn(view);
  if (!cutting) return send(view, "Act", { action });
  const cut = { ...cutting.cut, value: cutFor(view) };
  try {
    const update = await send(view, "Act", { action: { ...action, cut } });
    noteCut(view, { value: cut.value, binding: true });
    return update;
  } catch (error) {
    if (error.reason !== "CUT_CLOSED" || kindOf(action) === "CUT") throw error;
    // The seat has cut meanwhile, from another tab.
    return send(view, "Act", { action });
  }
}

/** Asks how much to sit down with or, from a seat, to add. `hear` gets the table's answer. */
export async function openBuyIn(view, seat, hear) {
  const { currency, minBet, maxBet, minBuyIn, maxBuyIn } = view.config;
  const own = seatAt(view, view.me);
  const [body, trouble] = [el("div"), el("p.failed", { role: "alert" })];
  const box = dialog(own ? "Top up" : "Take a seat", body, trouble);
  const complain = (error) => (trouble.textContent = explain(error));

  async function pay(amount) {
    body.inert = true;
    try {
      hear(await send(view, own ? "TopUp" : "Sit", { amount: String(amount), currency, seat }));
      box.close();
    } catch (error) {
      complain(error);
    }
    body.inert = false;
  }

  try {
    const balance = await balanceIn(currency);
    const room = BigInt(maxBuyIn) - BigInt(own?.stack ?? 0) - BigInt(own?.pending ?? 0);
    const [least, most] = [own ? 1n : BigInt(minBuyIn), clamp(balance, 0n, room)];
    const typed = figure(BigInt(own ? minBet : maxBet) * USUAL_BUY_IN_MAX_BETS, currency);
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
  } catch (error) {
    complain(error);
  }
}

export function openSale(view, offers, offer) {
  const { currency, minBet } = view.config;
  const forms = offers.map(({ action, range }) =>
    amountForm({
      label: `Offer to ${nameAt(view, action.seat)} for`,
      least: BigInt(range.min ?? 0),
      most: BigInt(range.max ?? 0),
      step: BigInt(minBet),
      typed: figure(minBet, currency),
      currency,
      send: (amount) => {
        box.close();
        offer({ ...action, amount: String(amount) });
      },
    }),
  );
  const box = dialog(
    "Sell the bank",
    el("p", "Name a buyer and a price. Your clock runs on."),
    forms,
  );
}
